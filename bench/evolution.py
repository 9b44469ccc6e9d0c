"""Evolution: does it learn in ns-3 alone, what does a generation cost, and does `fast` rank genomes as ns-3 does?"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scipy.stats import spearmanr

from neatmp._cli.progress import progress_bar, warn
from neatmp._engines import Job, Result, Runner, open_runner
from neatmp._engines.runner import OnDone
from neatmp._evolution import Console
from neatmp._evolution.plan import Plan, make_plan
from neatmp._evolution.scorer import Scorer
from neatmp._evolution.search import Search, begin
from neatmp._evolution.selection import Selector
from neatmp._evolution.settings import load_settings
from neatmp._evolution.state import State
from neatmp._neat import Genome, Population
from neatmp._program import Program

CONSOLE = Console(show=print, note=print, warn=warn, bar=progress_bar)


class MeteredRunner:
    """Adds up the simulations' CPU time and this process's own."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._simulated_seconds = runner, 0.0

    def run(self, jobs: Sequence[Job], on_done: OnDone | None = None) -> list[Result]:
        results = self._runner.run(jobs, on_done)
        self._simulated_seconds += sum(result.cpu_seconds for result in results)
        return results

    def cpu_seconds(self) -> float:
        return self._simulated_seconds + time.process_time()


@dataclass
class Evolution:
    plan: Plan
    runner: MeteredRunner
    state: State

    def run(self, generations: int) -> None:
        search = Search(self.plan, self.runner, self.state)
        for _ in range(generations):
            self.state = search.step(self.state)

    def programs(self, genomes: Sequence[Genome] = ()) -> list[Program]:
        """By default the current generation's. Genomes that don't fit are left out."""
        return list(
            filter(
                None, map(self.plan.blueprint.program, genomes or Population.from_state(self.state.population).genomes)
            )
        )

    def fitness(self, engine: str, programs: Sequence[Program], seeds: int) -> list[float]:
        """On seeds from 1, which no evolution uses."""
        goal = self.plan.goal
        panel = dict.fromkeys(range(len(goal.cases)), range(1, seeds + 1))
        scorer = Scorer(self.runner, engine, goal)
        all_runs, reference = scorer.run(programs, panel, self.plan.references(self.state), (CONSOLE, engine))
        return [goal.rate(runs, reference).fitness for runs in all_runs]


@contextmanager
def evolution(**flags: Any) -> Iterator[Evolution]:
    with tempfile.TemporaryDirectory() as folder, open_runner() as plain:
        plan, runner = make_plan(load_settings(None, flags), Path(folder), warn), MeteredRunner(plain)
        yield Evolution(plan, runner, begin(plan, runner, CONSOLE))


def learns_in_ns3(population: int = 12, generations: int = 4, seeds: int = 8) -> dict[str, float]:
    """With `--engine ns3`: the winner's fitness and the first generation's median, on fresh seeds."""
    sizes = {"population": population, "generations": generations, "seeds": 2, "final_seeds": 6}
    with evolution(engine="ns3", params="p2nv", **sizes) as run:
        first = run.programs()
        run.run(generations)
        winner = Selector(run.plan, run.runner, run.state, CONSOLE).select().winner
        if winner is None:
            raise SystemExit("the evolution in ns-3 ended without a winner")
        own, *others = run.fitness("ns3", [*run.programs([Genome.from_text(winner.genome)]), *first], seeds)
    return {"winner's fitness": own, "first generation's median": statistics.median(others)}


def generation_cost(generations: int = 5, sample: int = 10) -> dict[str, float]:
    """The CPU time of a default generation, against running every genome on every scenario and seed in ns-3.

    ns-3 scores the finalists once, at the end, so a generation bears its share of a default run's selection.
    """
    with evolution() as run:
        config, clock = run.plan.config, run.runner.cpu_seconds
        before = clock()
        run.run(generations)
        screening_seconds = (clock() - before) / generations
        before = clock()
        Selector(run.plan, run.runner, run.state, CONSOLE).select()
        selection_seconds = clock() - before
        programs = random.Random(1).sample(run.programs(), sample)
        jobs = [
            Job("ns3", case.scenario, program, seed)
            for case in run.plan.goal.cases
            for seed, program in enumerate(programs, 1)
        ]
        run_seconds = statistics.fmean(result.cpu_seconds for result in run.runner.run(jobs))
        all_seconds = run_seconds * run.plan.params["pop_size"] * len(run.plan.goal.cases) * config.seeds
    generation_seconds = screening_seconds + selection_seconds / config.generations
    return {
        "screening, CPU s per generation": screening_seconds,
        "selection with ns-3, CPU s per run": selection_seconds,
        "all in ns-3, CPU s per generation": all_seconds,
        "generation / all in ns-3, %": 100 * generation_seconds / all_seconds,
    }


def rank_correlation(genomes: int = 40, seeds: int = 5) -> dict[str, float]:
    """Spearman's correlation of `fast` and ns-3 fitness, on the same seeds.

    Many random networks always pick one member, and such ties would flatter the figure. So the genomes come from the
    first and the fifth generation, all differ in behaviour, and are spread evenly over their ranking on another seed.
    """
    with evolution(params="p2nv", population=3 * genomes, seeds=2) as run:
        programs = run.programs()
        run.run(4)
        programs += run.programs()
        goal, panel = run.plan.goal, dict.fromkeys(range(len(run.plan.goal.cases)), range(9000, 9001))
        all_runs, reference = Scorer(run.runner, "fast", goal).run(programs, panel, run.plan.references(run.state))
        distinct = {goal.rate(runs, reference).fitness: each for runs, each in zip(all_runs, programs, strict=True)}
        ranked = [distinct[fitness] for fitness in sorted(distinct)]
        count = min(genomes, len(ranked))
        varied = [ranked[place * len(ranked) // count] for place in range(count)]
        correlation = spearmanr(run.fitness("fast", varied, seeds), run.fitness("ns3", varied, seeds)).statistic
    return {"genomes": count, "rank correlation": float(correlation)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["ns3", "cost", "rank"])
    parser.add_argument("--population", type=int, default=12, help="of the evolution in ns-3")
    parser.add_argument("--generations", type=int, default=4, help="of the evolution in ns-3, and of those timed")
    parser.add_argument("--genomes", type=int, default=40, help="that are ranked")
    parser.add_argument("--seeds", type=int, default=5, help="that fitness is measured on")
    options = parser.parse_args()
    measurements = {
        "ns3": lambda: learns_in_ns3(options.population, options.generations, options.seeds),
        "cost": lambda: generation_cost(options.generations),
        "rank": lambda: rank_correlation(options.genomes, options.seeds),
    }
    for name, measure in measurements.items():
        if options.only in (None, name):
            for label, value in measure().items():
                print(f"{label:<40} {value:10.4g}", flush=True)


if __name__ == "__main__":
    main()
