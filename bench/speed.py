"""How much faster `fast` is than `ns3`, and how the cost of a run grows with its size."""

import argparse
import re
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import psutil
from common import print_table, run_script
from evolution import DUMBBELLS, Enough
from overhead import Meter

import neatmp

DEFAULT_ROUNDS = 20
RUNS_PER_ROUND = {"fast": 100, "ns3": 1}  # so that both engines have about the same time
SCALED_RUNS = 20

Cost = tuple[float, float]  # CPU seconds, and the peak memory of the largest process in MB


def engine_speeds(scheduler: str, scenarios: Sequence[str], rounds: int = DEFAULT_ROUNDS) -> list[float]:
    """Delivered packets per CPU second. The engines take turns, so that a change in the load falls on both.

    Each round has one scenario, and the rounds are spread evenly over them.
    """
    loaded, done = neatmp.load_scenarios(scenarios), {engine: [] for engine in RUNS_PER_ROUND}
    for turn in range(rounds):
        scenario = loaded[turn * len(loaded) // rounds]
        for engine, count in RUNS_PER_ROUND.items():
            runs = neatmp.simulate(scenario, scheduler, engine=engine, seeds=count + 1, seed=len(done[engine]), jobs=1)
            done[engine] += runs[1:]  # a worker's first run also pages the engine in
    return [sum(run.packets for run in runs) / sum(run.cpu_seconds for run in runs) for runs in done.values()]


def usage() -> Cost:
    """So far, of this process and of the workers that are running."""
    workers = [Path(f"/proc/{child.pid}") for child in psutil.Process().children(recursive=True)]
    workers_ns = sum(int((each / "schedstat").read_text().split()[0]) for each in workers)
    statuses = "".join((each / "status").read_text() for each in (Path("/proc/self"), *workers))
    peak_mb = max(map(int, re.findall(r"VmHWM:\s*(\d+) kB", statuses))) * 1024 / 1e6
    return time.process_time() + workers_ns / 1e9, peak_mb


def cost_of_runs(duration_s: int = 20, rate_mbps: int = 20, trace_rows: int = 0) -> Cost:
    """Reading the scenario counts, and so does computing each result. Start-up would flatter the ratio."""
    neatmp.load_scenarios("ddumbbell_2")
    with tempfile.TemporaryDirectory() as folder:
        trace, rate = Path(folder, "near.csv"), {"rate": f"{rate_mbps}Mbit"}
        rows = (f"{row / 100},{rate_mbps + row * 7 % 11 - 5}\n" for row in range(trace_rows))
        trace.write_text("time_s,rate_mbps\n" + "".join(rows))
        started = time.process_time()
        near = neatmp.Path("near", **{"trace": trace} if trace_rows else rate, delay="10ms", queue=5 * rate_mbps)
        far = neatmp.Path("far", **rate, delay="30ms", queue=5 * rate_mbps)
        scenario = neatmp.Scenario(duration=f"{duration_s}s", paths=[near, far])
        reading_seconds = time.process_time() - started
    with neatmp.Problem(scenario, reference="min_rtt_portable", jobs=1) as problem:
        problem.score(["min_rtt_portable"], seeds=1, seed=0)
        before, _ = usage()
        problem.score(["min_rtt_portable"], seeds=SCALED_RUNS)
        after, peak_mb = usage()
    return reading_seconds + after - before, peak_mb


def cost_of_a_generation(population: int) -> Cost:
    def stop(_: neatmp.Generation) -> None:
        raise Enough

    meter = Meter(lambda run: run.value, generations=1)
    with neatmp.Problem(DUMBBELLS, objective=meter.objective) as problem:
        with suppress(Enough):
            neatmp.evolve(
                problem, params="p2nv", population=population, engine="fast", listeners=[meter.listener, stop]
            )
        return meter.seconds("generations"), usage()[1]


SIZES = {
    "population": (cost_of_a_generation, "population", 200),
    "duration": (cost_of_runs, "duration_s", 20),
    "link rate": (cost_of_runs, "rate_mbps", 20),
    "trace length": (cost_of_runs, "trace_rows", 36_000),
}


def tenfold(size: str) -> tuple[float, float]:
    """The ratio of CPU times at ten times one of SIZES, and the peak memory in MB there. Each run has a new process."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        measure, keyword, value = SIZES[size]
        futures = [pool.submit(measure, **{keyword: factor * value}) for factor in (1, 10)]
        (small_seconds, _), (large_seconds, peak_mb) = (future.result() for future in futures)
    return large_seconds / small_seconds, peak_mb


def main() -> None:
    parser = argparse.ArgumentParser(description="Delivered packets per CPU second in `fast` and `ns3`.")
    parser.add_argument("--schedulers", nargs="+", default=["min_rtt", "meta2"])
    parser.add_argument("--scenario", nargs="+", default=["ddumbbell_2"])
    parser.add_argument("--rounds", type=int, default=DEFAULT_ROUNDS, help="in each, the engines take one turn")
    options = parser.parse_args()
    speeds = {name: engine_speeds(name, options.scenario, options.rounds) for name in options.schedulers}
    rows = ([name, f"{fast:,.0f}", f"{ns3:,.0f}", f"{fast / ns3:.0f}x"] for name, (fast, ns3) in speeds.items())
    print_table(["scheduler", "fast", "ns3", "ratio"], rows)


if __name__ == "__main__":
    run_script(main)
