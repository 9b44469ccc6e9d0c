"""How much faster `fast` is than `ns3`, and how the cost of a run grows with its size."""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import psutil

from neatmp._engines import Job, Result, run_job
from neatmp._program import load_scheduler
from neatmp._scenario import load_scenarios

DEFAULT_ROUNDS = 20
FAST_RUNS_PER_ROUND = 100  # so that both engines have about the same time
SCALED_RUNS = 20
TWO_PATHS = """
duration = "{duration_s}s"
[[path]]
name = "near"
{near}
delay = "10ms"
queue = {queue}
[[path]]
name = "far"
rate = "{rate_mbps}Mbit"
delay = "30ms"
queue = {queue}
"""


class Speeds(NamedTuple):
    """Delivered packets per CPU second."""

    fast: float
    ns3: float


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mb: float  # of the largest process


def engine_speeds(scheduler: str, rounds: int = DEFAULT_ROUNDS, scenario_name: str = "ddumbbell_2") -> Speeds:
    """The engines take turns, so that a change in the machine's load falls on both."""
    [scenario], program = load_scenarios(scenario_name), load_scheduler(scheduler)
    runs_per_round = {"fast": FAST_RUNS_PER_ROUND, "ns3": 1}
    results: dict[str, list[Result]] = {engine: [] for engine in runs_per_round}
    for engine in runs_per_round:
        run_job(Job(engine, scenario, program, 0))  # a first run also pages the engine in
    for _ in range(rounds):
        for engine, runs in runs_per_round.items():
            done = results[engine]
            done += [run_job(Job(engine, scenario, program, len(done) + run + 1)) for run in range(runs)]
    return Speeds(*(sum(r.packets for r in done) / sum(r.cpu_seconds for r in done) for done in results.values()))


def _peak_mb() -> float:
    """Of this process, or of a worker that is still running."""
    pids = [os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True))]
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return max(map(int, re.findall(r"VmHWM:\s*(\d+) kB", statuses))) * 1024 / 1e6


def _simulate(duration_s: int = 20, rate_mbps: int = 20, trace_rows: int = 0) -> Cost:
    """Reading the scenario counts, and so does computing each result."""
    program = load_scheduler("min_rtt")
    near = 'trace = "near.csv"' if trace_rows else f'rate = "{rate_mbps}Mbit"'
    with tempfile.TemporaryDirectory() as folder:
        rows = (f"{row / 100},{rate_mbps + row * 7 % 11 - 5}\n" for row in range(trace_rows))
        Path(folder, "near.csv").write_text("time_s,rate_mbps\n" + "".join(rows))
        file = Path(folder, "scaled.toml")
        file.write_text(TWO_PATHS.format(duration_s=duration_s, rate_mbps=rate_mbps, near=near, queue=5 * rate_mbps))
        run_job(Job("fast", load_scenarios("ddumbbell_2")[0], program, 0))  # start-up would flatter the ratio
        started = time.process_time()
        [scenario] = load_scenarios(str(file))
    for seed in range(1, SCALED_RUNS + 1):
        run_job(Job("fast", scenario, program, seed))
    return Cost(time.process_time() - started, _peak_mb())


def _population(factor: int) -> Cost:
    from evolution import evolution

    with evolution(params="p2nv", population=200 * factor, engine="fast") as run:
        before = run.runner.cpu_seconds()
        run.run(1)
        return Cost(run.runner.cpu_seconds() - before, _peak_mb())


def _duration(factor: int) -> Cost:
    return _simulate(duration_s=20 * factor)


def _link_rate(factor: int) -> Cost:
    return _simulate(rate_mbps=20 * factor)


def _trace_length(factor: int) -> Cost:
    return _simulate(trace_rows=36_000 * factor)


SIZES: dict[str, Callable[[int], Cost]] = {
    "population": _population,
    "duration": _duration,
    "link rate": _link_rate,
    "trace length": _trace_length,
}


def tenfold(size: str) -> tuple[float, float]:
    """The ratio of CPU times at ten times one of SIZES, and the peak memory in MB there. Each run has a new process."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        small, large = pool.map(SIZES[size], (1, 10))
    return large.cpu_seconds / small.cpu_seconds, large.peak_mb


def main() -> None:
    parser = argparse.ArgumentParser(description="Delivered packets per CPU second in `fast` and `ns3`.")
    parser.add_argument("--schedulers", nargs="+", default=["min_rtt", "meta2"])
    parser.add_argument("--scenario", default="ddumbbell_2")
    parser.add_argument("--rounds", type=int, default=DEFAULT_ROUNDS, help="in each, the engines take one turn")
    options = parser.parse_args()
    print(f"{'scheduler':<20}{'fast':>12}{'ns3':>10}{'ratio':>8}")
    for scheduler in options.schedulers:
        fast, ns3 = engine_speeds(scheduler, options.rounds, options.scenario)
        print(f"{scheduler:<20}{fast:12,.0f}{ns3:10,.0f}{fast / ns3:7.0f}x", flush=True)


if __name__ == "__main__":
    main()
