"""What the guest's testbed wrote, as every engine's counters and log."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neatmp._engines.counters import Counters, FlowCounters
from neatmp._engines.log import Log
from neatmp._errors import RunError
from neatmp._scenario.setup import Setup

_MARK = np.dtype([("time_ns", np.int64), ("offset", np.int64)])
_STALL_WORTH_A_WARNING_NS = 10**9
_LOST_RUNS = (
    "the log reached the limit of the kernel's trace, which is 512 KiB for one run of the scheduler and 16 MiB in 0.1 s"
    '\n  fix: take PRINT out of the program\'s loops, or log it with `engine="fast"`'
)


def counters(setup: Setup, folder: Path, cpu_seconds: float) -> Counters:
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
        "warnings": _warnings(setup, folder / "info") if (folder / "info").exists() else [],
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


def _warnings(setup: Setup, info: Path) -> list[str]:
    """The kernel's counts of the program's faults, in the words of the simulators."""
    count = {key: int(value) for key, value in map(str.split, info.read_text(encoding="utf-8").splitlines())}
    stall_ms = count["longest_stall_ms"]
    faults = {
        f"stalled: sent nothing for {stall_ms} ms while data waited and a subflow was idle": (
            stall_ms * 10**6 >= min(_STALL_WORTH_A_WARNING_NS, setup.duration_ns // 2)
        ),
        "pushed more onto one subflow than the send buffer holds": count["overfills"],
        f"dropped unsent data: {count['dropped_unsent']} packets left Q without a PUSH": count["dropped_unsent"],
        f"wrapped an integer on line {count['wrapped_line']}": count["wrapped_line"],
        "hit the step limit": count["step_limits"],
    }
    return [warning for warning, happened in faults.items() if happened]


def trace_error(cause: str, folder: Path, log: Log) -> RunError:
    """Why experiment.py stopped copying the kernel's trace."""
    known = {"overflow": log.overflow(), "lost": RunError(_LOST_RUNS)}
    return known.get(cause, RunError(f"cannot write the log's copy in {folder.parent}: {cause}"))


def append_log(setup: Setup, folder: Path, log: Log) -> None:
    size_bytes = 0
    try:
        with log.file.open("a", encoding="ascii") as out:
            for lines, record in enumerate(_records(setup, folder), 1):
                line = log.opening + json.dumps(record, separators=(",", ":"))[1:] + "\n"
                size_bytes += len(line)
                if not log.holds(size_bytes, lines):
                    raise log.overflow()
                out.write(line)
    except OSError as error:
        raise log.failure(error) from None


def _records(setup: Setup, folder: Path) -> Iterator[dict[str, Any]]:
    """The kernel's trace of the scheduler's runs, on the run's clock and with each subflow's path named."""
    if not (folder / "trace").exists():  # the stock scheduler has none
        return
    zero_ms = int((folder / "zero_ns").read_text(encoding="utf-8")) / 1e6
    with (folder / "trace").open("rb") as trace:
        for number, line in enumerate(trace, 1):
            try:
                record = json.loads(line.decode())
            except ValueError as error:
                raise RunError(f"line {number} of the kernel's trace is damaged: {error}") from None
            if "lost" in record:
                raise RunError(_LOST_RUNS)
            record["time_ms"] = round(record["time_ms"] - zero_ms, 6)
            if 0 <= record["time_ms"] <= setup.duration_ns / 1e6:
                yield _with_paths(setup, record)


def _with_paths(setup: Setup, record: dict[str, Any]) -> dict[str, Any]:
    del record["connection"], record["program"]
    record["subflows"] = [{"path": setup.paths[subflow["ID"] - 1].name, **subflow} for subflow in record["subflows"]]
    for action in record["actions"]:
        if "ID" in action:
            action["path"] = setup.paths[action.pop("ID") - 1].name
    return record
