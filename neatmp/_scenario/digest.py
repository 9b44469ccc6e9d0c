"""What identifies a scenario. Checkpoints hold these digests, so their form must stay as it is."""

import hashlib
import json
from dataclasses import fields, is_dataclass

from neatmp._scenario.client import rehearse
from neatmp._scenario.series import Series
from neatmp._scenario.setup import Setup, Trace
from neatmp._scenario.traces import trace_digest
from neatmp._scenario.workload import Workload, keys_of
from neatmp._scenario.workloads.bulk import Bulk
from neatmp._scenario.workloads.objects import Objects
from neatmp._scenario.workloads.stream import Stream

_SEEDS_SAMPLED = 4


def digest_of(template: Setup, *more: object) -> str:
    def content(value: object) -> object:
        if isinstance(value, Trace | Series):
            return trace_digest(value)
        if isinstance(value, Workload):
            return _workload_content(value, template)
        assert is_dataclass(value)
        values = [(field, getattr(value, field.name)) for field in fields(value)]
        named = {field.name: each for field, each in values if field.kw_only and each != field.default}
        return [each for field, each in values if not field.kw_only] + ([named] if named else [])

    return hashlib.sha256(json.dumps([template, *more], default=content).encode()).hexdigest()


def _workload_content(workload: Workload, setup: Setup) -> list[object]:
    """Any but the first three kinds is known by its keys and by what it writes, since its code may have no file."""
    if type(workload) is Bulk:
        return ["bulk", 0, 0, None, None, []]
    if type(workload) is Stream:
        return ["stream", setup.mss, workload._interval_ns(setup.mss), None, None, []]
    if type(workload) is Objects:
        kind = "coded objects" if workload.coded else "objects"
        return [kind, workload.size, workload.interval, workload.deadline, workload.end_register, workload.tags]
    make = rehearse if workload._reacts else Workload._schedule
    schedules = (make(workload, setup.duration_ns, setup.mss, seed) for seed in range(_SEEDS_SAMPLED))
    keys = {key: repr(getattr(workload, key)) for key in keys_of(type(workload)) if key not in ("registers", "file")}
    return [workload.type, keys, [schedule and schedule._digest() for schedule in schedules]]
