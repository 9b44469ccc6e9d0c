"""Where the CPU time of an evolution with a Python objective goes: how much is outside the engine, and to what stage.

All CPU time is that of this process and its workers, during the call of `evolve`.
"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence

from common import ROOT, Figures, print_figures, run_script

import neatmp

STAGES = ("set-up", "generations", "selection", "tables")
DEFAULT_SCENARIOS = (str(ROOT / "examples" / "video.toml"),)
DEFAULT_SIZES = {"population": 50, "generations": 20, "seeds": 4}


class Meter:
    """An objective and a listener for `evolve`, which add up the CPU seconds of each of STAGES.

    A stage shows in the runs that are scored: candidates are named "genome N", and the tables have "winner".
    """

    def __init__(self, score: Callable[[neatmp.Record], float], generations: int) -> None:
        self.engine_seconds, self.parent_seconds = Counter[str](), Counter[str]()
        self._score, self._generations = score, generations
        self._stage, self._clock, self._charged = "set-up", time.process_time(), {}

    def objective(self, run: neatmp.Record) -> float:
        if run.scheduler == "winner":
            self._stage = "tables"
        elif self._stage == "set-up" and run.scheduler.startswith("genome"):
            self._stage = "generations"
        self._charge()
        self.engine_seconds[self._stage] += run.cpu_seconds
        if self._stage in ("selection", "tables"):  # a table tries the objective on its first run, then scores it again
            key = run.scenario, run.scheduler, run.seed, run.cpu_seconds
            if key in self._charged:
                self.engine_seconds[self._charged[key]] -= run.cpu_seconds
            self._charged[key] = self._stage
        return self._score(run)

    def listener(self, event: neatmp.Generation | neatmp.Trial) -> None:
        self._charge()
        if isinstance(event, neatmp.Generation) and event.generation == self._generations:
            self._stage = "selection"

    def seconds(self, stage: str) -> float:
        return self.engine_seconds[stage] + self.parent_seconds[stage]

    def _charge(self) -> None:
        before, self._clock = self._clock, time.process_time()
        self.parent_seconds[self._stage] += self._clock - before


def metered(score: Callable[[neatmp.Record], float], generations: int, **settings) -> Meter:
    """An evolution that finds no winner has no tables, and is measured all the same."""
    meter = Meter(score, generations)
    try:
        neatmp.evolve(
            mode="meta", objective=meter.objective, listeners=[meter.listener], generations=generations, **settings
        )
    except neatmp.RunError as error:
        if "no winner" not in str(error):
            raise
    return meter


def quick_and_cheap(run: neatmp.Record) -> float:
    return 1 / (1 + run.cost) / (1 + run.latency_p95_ms / 150)


def shares(scenarios: Sequence[str] = DEFAULT_SCENARIOS, engine: str = "fast", **settings) -> Figures:
    before = sum(os.times()[:4])
    meter = metered(quick_and_cheap, scenarios=scenarios, engine=engine, **DEFAULT_SIZES | settings)
    all_seconds = sum(os.times()[:4]) - before  # the workers have ended, so their time is in it
    engine_seconds = meter.engine_seconds.total()
    yield (
        "CPU time of an evolution, outside the engine",
        f"{1 - engine_seconds / all_seconds:.1%} of {all_seconds:.1f} s",
    )
    for stage in STAGES:
        yield f"The engine's time, for the {stage}", f"{meter.engine_seconds[stage] / engine_seconds:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenarios", nargs="+", default=DEFAULT_SCENARIOS)
    parser.add_argument("--engine", choices=("fast", "hybrid", "ns3"), default="fast")
    parser.add_argument("--mode", choices=("meta", "static"))
    for name, default in (DEFAULT_SIZES | {"final-seeds": None, "batch": None, "jobs": None}).items():
        parser.add_argument(f"--{name}", type=int, default=default, help="as for `neatmp evolve`")
    print_figures(shares(**vars(parser.parse_args())))


if __name__ == "__main__":
    run_script(main)
