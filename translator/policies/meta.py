"""The network chooses which of a pool's schedulers runs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

from neatmp._errors import InputError
from neatmp._program import Program, split_constants
from neatmp.translator.circuit import MEMORY_PREFIX, Circuit, Wiring
from neatmp.translator.definitions import Definitions
from neatmp.translator.inputs import INPUTS
from neatmp.translator.meter import NOW_MS
from neatmp.translator.model import Model, Rows
from neatmp.translator.policies.common import beats, register_stores
from neatmp.translator.sensor import Sensor
from neatmp.translator.words import LogLine, all_of, register

MAX_POOL = 16

_TAKEN = {*INPUTS, *(each.name for sensor in INPUTS.values() for each in sensor.shared), NOW_MS.text}
_PLAIN = re.compile(rf"(?!(n|target_|source_)\d+$|member\d+_|own_|{MEMORY_PREFIX})[a-z]\w*")


@dataclass(frozen=True)
class MetaPolicy(Model):
    """One output for each pool member."""

    mode = template = "meta"
    rule = "The member with the largest output schedules the packet, the first on a tie."
    chooses_paths = False
    default_inputs: ClassVar[Mapping[str, str]] = {
        "thesis": "rtt_ratio cwnd_ratio fastest_rtt slowest_rtt",
        "latency": "rtt_ratio queue backlog fastest_window_free fastest_lost fastest_rtt slowest_rtt",
        "cost": "queue unacked primary_rtt primary_in_flight primary_window_free backup_rtt",
    }
    default_pools: ClassVar[Mapping[str, str]] = {
        "thesis": "min_rtt_50_portable round_robin_portable",
        "latency": "min_rtt_portable redundant_portable redundant_if_q_empty_portable selective_compensating_portable",
        # Four degrees of using a backup: never, for what the others have no room for, when it is faster, and always.
        "cost": "min_rtt_portable tap_portable:R1=1000000 rtt_preference_portable:R1=1 redundant_portable",
    }

    def validate(self, named: Sequence[Sensor]) -> None:
        if name := next((sensor.name for sensor in named if sensor.per_subflow), None):
            raise InputError(
                f"'{name}' belongs to one subflow, and a meta scheduler sees the whole connection",
                f'use fastest_{name}, slowest_{name}, primary_{name} or backup_{name}, or `mode="static"`',
            )
        if not 2 <= len(self.pool) <= MAX_POOL:
            raise InputError(f"a pool needs 2 to {MAX_POOL} schedulers, not {len(self.pool)}", "change `pool=`")
        for member in self.pool:
            if member.is_stock:
                raise InputError(f"{member.label} is not a ProgMP program, so no pool can hold it", "use linux_model")

    @property
    def output_names(self) -> list[str]:
        return [_member_name(member) for member in self.pool]

    @property
    def output_variables(self) -> list[str]:
        """Each member's name, with its place in the pool where that could be mistaken for something else."""
        names = [member.name[:40] for member in self.pool]
        return [
            f"member{place}_{name}" if names.count(name) > 1 or name in _TAKEN or not _PLAIN.fullmatch(name) else name
            for place, name in enumerate(names, 1)
        ]

    def header_fields(self) -> dict[str, object]:
        return {"pool": [member.label for member in self.pool]}

    def parts(self, wiring: Wiring) -> dict[str, object]:
        resources, names = self.resources, self.output_names
        pool, homes = resources.pool, [register(name) for name in resources.registers]
        circuit = wiring.circuit(homes) if any(wiring.live_outputs[1:]) else None
        if not circuit or not any(circuit.outputs[1:]):
            circuit = Circuit([], {}, [], 1, [])
        outputs, variables = circuit.outputs, Definitions(circuit.variables, self.is_extended)
        tests = {index: all_of(beats(each, outputs[:index])) for index, each in enumerate(outputs) if each and index}
        chosen = [*reversed(tests), 0]
        members, on_push = [pool.members[index] for index in chosen], register_stores(circuit)
        given_up = variables.fit(resources.variables, list(tests.values()), circuit.stores, members, bool(on_push))
        texts = variables.replacements()
        branches = [
            {
                "name": names[index],
                "test": tests[index].written(texts, self.is_extended) if index else "",
                "text": member.text(pool.moved[index], count, on_push),
            }
            for index, member, count in zip(chosen, members, given_up, strict=True)
        ]
        resends = any(member.reads_unacked for member in pool.members)
        return {
            "circuit": circuit,
            "variables": variables.declarations(texts),
            "branches": branches,
            "resends": resends,
        }

    def options(self, line: LogLine, rows: Rows) -> list[int]:
        return list(range(len(self.pool)))

    def has_choice(self, line: LogLine, pushed: bool) -> bool:
        """A member may push even with no new data, or with every window full."""
        return pushed or super().has_choice(line, pushed)


@lru_cache(maxsize=256)
def _member_name(member: Program) -> str:
    """The same wherever the member's file lies."""
    constants = ",".join(f"{name}={value}" for name, value in split_constants(member.label)[1].items())
    return f"{member.name}:{constants}" if constants else member.name


POLICY = MetaPolicy
