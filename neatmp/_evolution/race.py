"""Scores one generation, and spends fewer runs on the programs that are behind."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median, quantiles

import numpy as np

from neatmp._evolution.fitness import Goal, Runs
from neatmp._evolution.scorer import Scorer
from neatmp._evolution.seeds import Panel, first_runs, runs_in, seeds_of
from neatmp._program import Program

FIRST_LAP = 2  # seeds or runs
FEWEST_TO_CUT = 8  # fewer programs say too little about the noise
MARGIN_ERRORS = 3.0  # two seeds' median deviation is 2/3 of the true one, so this is about two standard errors
HALVINGS = 3
_LEAST_FITNESS = 1e-300

Standings = tuple[list[float], list[int]]  # each program's fitness, and the indices of those that finished, best first
_Cut = Callable[[dict[int, float], Sequence[Runs], Runs], list[int]]  # who goes on, from a lap's fitness and runs


@dataclass(frozen=True)
class Race:
    scorer: Scorer
    goal: Goal
    programs: Sequence[Program]
    panel: Panel
    references: Sequence[Program]
    incumbents: int = 0  # so many of the first programs are never cut

    def in_full(self) -> Standings:
        return self._run([self.panel], lambda fitness, *_: list(fitness))

    def by_seeds(self) -> Standings:
        """Seed by seed, on all scenarios. Only a program that is clearly behind the upper quartile is cut."""

        def cut(fitness: dict[int, float], all_runs: Sequence[Runs], reference: Runs) -> list[int]:
            if len(fitness) < FEWEST_TO_CUT:
                return list(fitness)
            seeds = len(next(iter(reference.values())))
            error = _seed_noise(self.goal, all_runs, reference, seeds) / math.sqrt(seeds)
            bar = min(quantiles(fitness.values(), n=4)[-1] * math.exp(-MARGIN_ERRORS * error), max(fitness.values()))
            return [index for index, value in fitness.items() if value >= bar]

        counts = _seed_laps(len(seeds_of(self.panel)))
        return self._run([{index: seeds[:count] for index, seeds in self.panel.items()} for count in counts], cut)

    def by_halves(self, needs_winner: bool = True) -> Standings:
        """Successive halving, for which one seed on each scenario will do: the better half gets twice the runs."""

        def cut(fitness: dict[int, float], *_: object) -> list[int]:
            ranked = self._ranked({index: value for index, value in fitness.items() if index >= self.incumbents})
            return ranked[: math.ceil(len(ranked) / 2)]

        counts = _run_laps(len(self.programs), runs_in(self.panel), needs_winner)
        return self._run([first_runs(self.panel, count) for count in counts], cut)

    def _run(self, laps: Sequence[Panel], cut: _Cut) -> Standings:
        """Each lap includes those before it."""
        fitness = [0.0] * len(self.programs)
        running = list(range(len(self.programs)))
        for lap in laps:
            all_runs, reference = self.scorer.run([self.programs[index] for index in running], lap, self.references)
            now = dict(zip(running, (self.goal.rate(runs, reference).fitness for runs in all_runs), strict=True))
            # Those who were cut share in whatever luck the later runs brought the rest.
            before = fmean(fitness[index] for index in running)
            luck = fmean(now.values()) / before if before else 1
            fitness = [now.get(index, value * luck) for index, value in enumerate(fitness)]
            if lap is not laps[-1]:
                running = sorted({*range(self.incumbents), *cut(now, all_runs, reference)})
        return fitness, self._ranked(now)

    def _ranked(self, fitness: dict[int, float]) -> list[int]:
        return sorted(fitness, key=lambda index: (-fitness[index], len(self.programs[index].source)))


def runs_by_halves(programs: int, runs: int, incumbents: int, needs_winner: bool = True) -> int:
    """What `by_halves` simulates, the reference aside."""
    added = np.diff([0, *_run_laps(programs, runs, needs_winner)]).tolist()
    return sum((incumbents + math.ceil((programs - incumbents) / 2**lap)) * more for lap, more in enumerate(added))


def _run_laps(programs: int, runs: int, needs_winner: bool) -> list[int]:
    """The runs that a program has had at each cut, and at the end. The last lap only orders the leading eighth."""
    counts = (math.ceil(runs / 2**left) for left in range(HALVINGS * (programs >= FEWEST_TO_CUT), 0, -1))
    cuts = [count for count in counts if count >= FIRST_LAP]
    return [*cuts, runs] if needs_winner or len(cuts) < HALVINGS else cuts


def _seed_laps(seeds: int) -> list[int]:
    """The seeds that have been run at each cut, and at the end."""
    laps, count = [], FIRST_LAP
    while 3 * count <= 2 * seeds:
        laps.append(count)
        count *= 2
    return [*laps, seeds]


def _seed_noise(goal: Goal, all_runs: Sequence[Runs], reference: Runs, seeds: int) -> float:
    """How much a typical program's log fitness varies from seed to seed, beyond what the seed does to them all."""

    def on_seed(runs: Runs, place: int) -> Runs:
        return {index: outcomes[place : place + 1] for index, outcomes in runs.items()}

    references = [on_seed(reference, place) for place in range(seeds)]
    logarithms = np.array(
        [
            [
                math.log(max(goal.rate(on_seed(runs, place), references[place]).fitness, _LEAST_FITNESS))
                for place in range(seeds)
            ]
            for runs in all_runs
        ]
    )
    residuals = logarithms - logarithms.mean(axis=1, keepdims=True)
    residuals -= np.median(residuals, axis=0)
    return float(median(residuals.std(axis=1, ddof=1).tolist()))
