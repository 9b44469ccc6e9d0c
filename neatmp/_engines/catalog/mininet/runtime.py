"""What the kernel's ProgMP runtime wrote, as every engine's warnings and log."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from neatmp._engines.log import Log
from neatmp._errors import RunError
from neatmp._scenario.setup import Setup

_STALL_WORTH_A_WARNING_NS = 10**9
_LOST_RUNS = (
    "the log reached the limit of the kernel's trace, which is 512 KiB for one run of the scheduler and 16 MiB in 0.1 s"
    '\n  fix: take PRINT out of the program\'s loops, or log it with `engine="fast"`'
)


def warnings(setup: Setup, info: Path) -> list[str]:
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
        "read SIGNAL on a path where nothing had set it, and got NULL": count["missed_signals"],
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
