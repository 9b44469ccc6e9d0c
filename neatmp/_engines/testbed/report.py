"""What the guest's testbed wrote, as every engine's counters."""

import json
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from neatmp._engines.counters import Counters, FlowCounters
from neatmp._errors import RunError
from neatmp._scenario.setup import Setup

_MARK = np.dtype([("time_ns", np.int64), ("offset", np.int64)])


def counters(setup: Setup, folder: Path, cpu_seconds: float, warnings: list[str]) -> Counters:
    report = json.loads((folder / "report.json").read_text(encoding="utf-8"))
    if report["failure"]:
        detail = f": {os.strerror(report['errno'])}" if report["errno"] else ""
        raise RunError(f"the Mininet experiment failed: {report['failure']}{detail}")
    flows = [_flow(route) for route in report["routes"]]
    writes, reads = (np.fromfile(folder / name, _MARK) for name in ("writes", "reads"))
    written_ns, ends = _samples(setup, writes, folder)
    delivered_ns = np.append(reads["time_ns"], setup.duration_ns)[np.searchsorted(reads["offset"], ends)]
    bytes_delivered = int(reads["offset"].max(initial=0))
    return {
        "bytes_delivered": bytes_delivered,
        "paths": flows[: len(setup.paths)],
        "cross": flows[len(setup.paths) :],
        "written_ms": written_ns / 1e6,
        "latency_ms": (delivered_ns - written_ns) / 1e6,
        "samples_delivered": int(np.count_nonzero(ends <= bytes_delivered)),
        "warnings": warnings,
        "cpu_seconds": cpu_seconds,
    }


def _flow(route: dict[str, int]) -> FlowCounters:
    return {
        "bytes_sent": route["bytes_sent"],
        "bytes_delivered": route["bytes_delivered"],
        "retransmissions": route["retransmissions"],
        "packets_arrived": route["packets_arrived"],
        "delay_sum_ms": route["delay_sum_ns"] / 1e6,
        "rtt_ms": route["rtt_sum_us8"] / 8000 / max(route["rtt_samples"], 1),
    }


def _samples(setup: Setup, writes: NDArray[np.void], folder: Path) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """When each sample's latency starts, and the offset in the stream where it ends."""
    if setup.workload._reacts:
        due_ns, sizes_bytes, _ = np.fromfile(folder / "schedule", np.int64).reshape(-1, 3).T
        return due_ns, np.cumsum(sizes_bytes)
    if setup.writes is None:
        ends = np.arange(setup.mss, writes["offset"].max(initial=0) + 1, setup.mss, dtype=np.int64)
        return writes["time_ns"][np.searchsorted(writes["offset"], ends)], ends
    return setup.writes.due_ns, np.cumsum(setup.writes.sizes_bytes)
