"""How much faster two cores are than one, and two Dask workers than one.

These are ratios of wall time, so they need two idle cores. Start-up is left out, as it is paid once in an evolution.
For more cores than the machine has, the parent's own CPU time tells how many workers it could keep busy.
"""

import argparse
import logging
import os
import statistics
import tempfile
import time
from contextlib import suppress
from functools import partial

import psutil
from common import ROOT, Figures, print_figures, run_script
from evolution import DUMBBELLS, POOL, Enough

import neatmp

DEFAULT_JOBS = 2000  # a default generation: 200 genomes, 2 scenarios, 5 seeds
DEFAULT_ROUNDS = 3
LARGE_SEARCHES = {
    "meta on the dumbbells": {"scenarios": DUMBBELLS},
    "full on the video": {"scenarios": ROOT / "examples" / "video.toml", "reference": "min_rtt", "start": "earliest"},
}


def core_speedup(jobs: int = DEFAULT_JOBS, rounds: int = DEFAULT_ROUNDS, engine: str = "fast") -> Figures:
    yield "Two cores against one", speedup({"jobs": 1}, {"jobs": 2}, jobs, rounds, engine)


def dask_speedup(jobs: int = DEFAULT_JOBS, rounds: int = DEFAULT_ROUNDS, engine: str = "fast") -> Figures:
    """The schedulers and the client share the machine's cores with the workers."""
    from distributed import LocalCluster

    cluster = partial(
        LocalCluster,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )
    with cluster(n_workers=1) as small, cluster(n_workers=2) as large:
        figure = speedup({"dask": small.scheduler_address}, {"dask": large.scheduler_address}, jobs, rounds, engine)
    yield "Two Dask workers against one", figure


def workers_fed(population: int = 200, generations: int = 2) -> Figures:
    """The workers' CPU time over the parent's, after the first generation. With so many, half the time is waiting."""
    for name, settings in LARGE_SEARCHES.items():
        marks = []

        def mark(event: neatmp.Generation, marks: list[tuple[float, float]] = marks) -> None:
            marks.append((time.process_time(), sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children())))
            if event.generation > generations:
                raise Enough

        with tempfile.TemporaryDirectory() as folder, suppress(Enough):
            sizes = {"population": population, "generations": generations + 1, "jobs": 2}
            neatmp.evolve(**settings, **sizes, engine="fast", out=folder, listeners=[mark])
        parent_s, workers_s = (last - first for first, last in zip(marks[0], marks[-1], strict=True))
        each_ms = 1e3 * parent_s / population / generations
        yield f"Workers' CPU / the parent's, {name}", f"{workers_s / parent_s:.0f}x ({each_ms:.2f} ms a candidate)"


def speedup(few: dict, more: dict, jobs: int, rounds: int, engine: str) -> str:
    """The median over rounds, in which the two take turns. Each round has new seeds, as a problem keeps its runs."""
    if len(os.sched_getaffinity(0)) < 2:
        return "needs two cores"
    seeds, ratios = max(2, jobs // (len(DUMBBELLS) * len(POOL))), []
    problem = partial(neatmp.Problem, DUMBBELLS, reference=POOL)
    with problem(**few) as one, problem(**more) as two:
        for each in (one, two):
            each.score(POOL, engine=engine, seeds=max(2, seeds // 10), seed=0)
        for first in range(seeds, (rounds + 1) * seeds, seeds):
            started = time.perf_counter()
            expected = one.score(POOL, engine=engine, seeds=seeds, seed=first)
            halfway = time.perf_counter()
            scores = two.score(POOL, engine=engine, seeds=seeds, seed=first)
            ratios.append((halfway - started) / (time.perf_counter() - halfway))
            if scores != expected:
                raise AssertionError("the results depend on the number of workers")
    return f"{statistics.median(ratios):.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=DEFAULT_JOBS, help="simulations in a round")
    parser.add_argument("--rounds", type=int, default=DEFAULT_ROUNDS)
    parser.add_argument("--engine", choices=("fast", "ns3"), default="fast")
    options = parser.parse_args()
    print_figures(workers_fed())
    for measure in (core_speedup, dask_speedup):
        print_figures(measure(options.jobs, options.rounds, options.engine))


if __name__ == "__main__":
    run_script(main)
