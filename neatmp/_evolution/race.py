"""Scores one generation, and spends fewer seeds on the programs that are clearly behind."""

import math
from collections.abc import Sequence
from statistics import fmean, median, quantiles

import numpy as np

from neatmp._evolution.fitness import Goal, Runs
from neatmp._evolution.scorer import Scorer
from neatmp._evolution.seeds import Panel, seeds_of
from neatmp._program import Program

FIRST_LAP_SEEDS = 2
FEWEST_TO_CUT = 8  # fewer programs say too little about the noise
MARGIN_ERRORS = 3.0  # two seeds' median deviation is 2/3 of the true one, so this is about two standard errors
_LEAST_FITNESS = 1e-300


def race(
    scorer: Scorer, goal: Goal, programs: Sequence[Program], panel: Panel, references: Sequence[Program]
) -> tuple[list[float], list[int]]:
    """Each program's fitness, and the indices of those that ran every seed, best first."""
    fitness = [0.0] * len(programs)
    running = list(range(len(programs)))
    laps = _laps(len(seeds_of(panel)))
    for count in laps:
        lap = {index: seeds[:count] for index, seeds in panel.items()}
        all_runs, reference = scorer.run([programs[index] for index in running], lap, references)
        now = [goal.rate(runs, reference).fitness for runs in all_runs]
        # Those who were cut share in whatever luck the later seeds brought the rest.
        before = fmean(fitness[index] for index in running)
        luck = fmean(now) / before if before else 1
        fitness = [value * luck for value in fitness]
        for index, value in zip(running, now, strict=True):
            fitness[index] = value
        if count < laps[-1] and len(running) >= FEWEST_TO_CUT:
            error = _seed_noise(goal, all_runs, reference, count) / math.sqrt(count)
            cut = quantiles(now, n=4)[-1] * math.exp(-MARGIN_ERRORS * error)
            running = [index for index in running if fitness[index] >= min(cut, max(now))]
    return fitness, sorted(running, key=lambda index: (-fitness[index], len(programs[index].source)))


def _laps(seeds: int) -> list[int]:
    """The seeds that have been run at each cut, and at the end."""
    laps, count = [], FIRST_LAP_SEEDS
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
