"""How much faster two cores are than one, and two Dask workers than one.

These are ratios of wall time, so they need two idle cores. Start-up is left out, as it is paid once in an evolution.
"""

import argparse
import logging
import statistics
import time
from collections.abc import Sequence
from typing import Any

from neatmp._engines import Job, Runner, open_runner, usable_cores
from neatmp._program import load_scheduler
from neatmp._scenario import load_scenarios

DEFAULT_JOBS = 2000  # a default generation: 200 genomes, 2 scenarios, 5 seeds
DEFAULT_ROUNDS = 3


def core_speedup(jobs: int = DEFAULT_JOBS, rounds: int = DEFAULT_ROUNDS, engine: str = "fast") -> float:
    with open_runner(1) as one, open_runner(2) as two:
        return _speedup(one, two, _generation(jobs, engine), rounds)


def dask_speedup(jobs: int = DEFAULT_JOBS, rounds: int = DEFAULT_ROUNDS, engine: str = "fast") -> float:
    """The schedulers and the client share the machine's cores with the workers."""
    with (
        _cluster(1) as small,
        _cluster(2) as large,
        open_runner(dask=small.scheduler_address) as one,
        open_runner(dask=large.scheduler_address) as two,
    ):
        return _speedup(one, two, _generation(jobs, engine), rounds)


def _cluster(workers: int) -> Any:
    import distributed

    start: Any = distributed.LocalCluster
    return start(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )


def _generation(count: int, engine: str) -> list[Job]:
    scenarios = load_scenarios("ddumbbell_1") + load_scenarios("ddumbbell_2")
    programs = [load_scheduler(name) for name in ("min_rtt_50", "round_robin")]
    return [Job(engine, scenarios[index % 2], programs[index // 2 % 2], index // 4) for index in range(count)]


def _speedup(one: Runner, two: Runner, jobs: Sequence[Job], rounds: int) -> float:
    """The median over rounds, in each of which the two take turns."""
    for runner in (one, two):
        runner.run(jobs[: max(8, len(jobs) // 10)])
    ratios = []
    for _ in range(rounds):
        started = time.perf_counter()
        expected = one.run(jobs)
        halfway = time.perf_counter()
        results = two.run(jobs)
        ratios.append((halfway - started) / (time.perf_counter() - halfway))
        if results != expected:
            raise AssertionError("the results depend on the number of workers")
    return statistics.median(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=DEFAULT_JOBS, help="simulations in a round")
    parser.add_argument("--rounds", type=int, default=DEFAULT_ROUNDS)
    parser.add_argument("--engine", choices=("fast", "ns3"), default="fast")
    options = parser.parse_args()
    if usable_cores() < 2:
        parser.error("this needs two cores")
    for title, measure in (("Two cores against one", core_speedup), ("Two Dask workers against one", dask_speedup)):
        print(f"{title:<30}{measure(options.jobs, options.rounds, options.engine):.2f}x", flush=True)


if __name__ == "__main__":
    main()
