"""Fitness: a program's runs, set against the reference's runs on the same seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from neatmp._engines import Result
from neatmp._evolution.means import MeanBound
from neatmp._program import Program
from neatmp.eval import Case, Requirement

MAX_SAMPLES = 1024  # kept of one run while screening
STEEPNESS = 5.0  # a miss by the share s scales fitness by 1 / (1 + 5 s)^2
_MAX_SEED_RATIO = 1e3
_AMOUNTS = {"goodput", "on_time", "cost", "traffic"}  # objectives in which a difference counts, more than a factor
_CUSHION = 0.5  # of the reference's mean score
_LEAST_GOODPUT_MBPS = 1e-9


class ScoredRun(NamedTuple):
    score: float
    result: Result
    stride: int = 1  # the result keeps one in so many of its sorted latency samples
    anchors: Sequence[float] = ()  # for each of the goal's means, its anchor's figure on the same seed

    def thinned(self, stride: int) -> "ScoredRun":
        samples, step = self.result.samples, stride // self.stride
        if samples is None:
            return self
        kept_ms = np.sort(samples.latency_ms)[step // 2 :: step].copy()
        result = replace(self.result, samples=replace(samples, written_ms=np.empty(0), latency_ms=kept_ms))
        return self._replace(result=result, stride=stride)

    def compact(self) -> "ScoredRun":
        """A whole generation's samples would not fit in memory, and a quantile needs few of them."""
        samples = self.result.samples
        return self.thinned(1 << (len(samples.latency_ms) // MAX_SAMPLES).bit_length()) if samples else self


Runs = Mapping[int, Sequence[ScoredRun]]  # by the scenario's index, then by seed


@dataclass(frozen=True)
class Rating:
    ratio: float  # to the reference
    shortfall: float  # from the floor and the requirements; 0 if the means meet them all

    @property
    def fitness(self) -> float:
        penalty = 1 + STEEPNESS * self.shortfall
        return self.ratio / (penalty * penalty)


@dataclass(frozen=True)
class Goal:
    cases: Sequence[Case]
    floor: float
    requirements: Sequence[Requirement]
    worst_share: float = 0
    # Each scenario has too few seeds to be judged alone. The floor then applies to their mean, and their ratios have a
    # geometric mean, since an arithmetic one of noisy ratios rewards luck.
    batched: bool = False
    means: Sequence[MeanBound] = ()
    by_seed: bool = False  # every scenario counts as a family, as one does whose seeds play other parts of a trace

    @property
    def anchors(self) -> list[Program]:
        return list(dict.fromkeys(bound.anchor for bound in self.means if bound.anchor))

    def anchored(self, all_runs: Sequence[Runs], of_anchors: Mapping[Program, Runs]) -> list[Runs]:
        """Each program's runs, with what the means' anchors got on the same scenarios and seeds."""
        if not (self.means and all_runs):
            return list(all_runs)
        anchors = [(each, of_anchors[each.anchor] if each.anchor else None) for each in self.means]
        figures = {
            index: [
                [each.value(theirs[index][place].result) if theirs else 0 for each, theirs in anchors]
                for place in range(len(own))
            ]
            for index, own in all_runs[0].items()
        }
        return [
            {
                index: [
                    ScoredRun(run.score, run.result, run.stride, each)
                    for run, each in zip(own, figures[index], strict=True)
                ]
                for index, own in runs.items()
            }
            for runs in all_runs
        ]

    def measured_means(self, runs: Runs) -> list[tuple[Requirement, float]]:
        """For each of the means, its bound as a number and the runs' figure."""
        return [
            (
                bound.against([[run.anchors[place] for run in own] for own in runs.values()]),
                bound.mean([[bound.value(run.result) for run in own] for own in runs.values()]),
            )
            for place, bound in enumerate(self.means)
        ]

    def rate(self, runs: Runs, reference: Runs) -> Rating:
        cushion = self._cushion(reference)
        ratios = [
            self._ratio(index, *([run.score + cushion for run in each] for each in (own, reference[index])))
            ** (1 + _CUSHION * bool(cushion))
            for index, own in runs.items()
        ]
        mean = _geometric_mean(ratios) if self.batched else fmean(ratios)
        ratio = (1 - self.worst_share) * mean + self.worst_share * min(ratios)
        shares = self._goodput_shares(runs, reference).values()
        below_floor = fmean(max(0.0, 1 - share / self.floor) for share in shares) if self.floor else 0
        return Rating(ratio, below_floor + self.requirement_shortfall(runs))

    def requirement_shortfall(self, runs: Runs) -> float:
        on_average = sum(bound.shortfall(value) for bound, value in self.measured_means(runs))
        if not self.requirements:
            return on_average
        return on_average + fmean(
            sum(requirement.shortfall(requirement.measure(results)) for requirement in self.requirements)
            for results in map(_poolable, runs.values())
        )

    def misses(self, runs: Runs, reference: Runs) -> list[str]:
        """What keeps a program from winning: the floor on average, and each requirement with its whole interval."""
        found = [
            f"{share:.1%} of the reference's goodput on {place}, below the floor of {self.floor:.0%}"
            for place, share in self._goodput_shares(runs, reference).items()
            if share < self.floor
        ]
        found += [
            f"{mean} missed: {value:.4g}, against {bound.bound:.4g}"
            for mean, (bound, value) in zip(self.means, self.measured_means(runs), strict=True)
            if not bound.holds(value)
        ]
        for index, own in runs.items():
            for assessment in (requirement.assess(_poolable(own)) for requirement in self.requirements):
                if not assessment.met:
                    interval = assessment.interval
                    span = "" if interval.low is None else f" ({interval.low:.4g} to {interval.high:.4g})"
                    found.append(
                        f"{assessment.requirement} {assessment.verdict} on {self.cases[index].scenario.name}: "
                        f"{interval.estimate:.4g}{span}, and {assessment.miss_share:.0%} of the seeds miss"
                    )
        return found

    def tightened(self, margin: float) -> "Goal":
        """Stricter bounds, which leave room for the final stage's noise and for its other engine."""
        requirements = [
            replace(each, bound=each.bound / (1 + margin) if each.at_most else each.bound * (1 + margin / 2))
            for each in self.requirements
        ]
        return replace(self, floor=min(1.0, self.floor * (1 + margin / 2)), requirements=requirements)

    def _cushion(self, reference: Runs) -> float:
        """What is added to every score before ratios are taken seed by seed.

        In an outage, one scheduler's trickle can be many times another's, and such runs would drown out all others.
        """
        objectives = {self.cases[index].objective.digest for index in reference}
        if not (self.by_seed and len(objectives) == 1 and objectives <= _AMOUNTS):
            return 0
        return _CUSHION * fmean([run.score for runs in reference.values() for run in runs])

    def _goodput_shares(self, runs: Runs, reference: Runs) -> dict[str, float]:
        def goodputs(outcomes: Sequence[ScoredRun]) -> list[float]:
            return [max(outcome.result.goodput_mbps, _LEAST_GOODPUT_MBPS) for outcome in outcomes]

        shares = {
            self.cases[index].scenario.name: self._ratio(index, goodputs(own), goodputs(reference[index]))
            for index, own in runs.items()
        }
        return {"average": fmean(shares.values())} if self.batched else shares

    def _ratio(self, index: int, ours: Sequence[float], theirs: Sequence[float]) -> float:
        """A ratio of means. In a family each seed is another network, and each counts alike, however fast it is."""
        if not (self.by_seed or self.cases[index].scenario.ranges):
            return fmean(ours) / fmean(theirs)
        return _geometric_mean([own / other for own, other in zip(ours, theirs, strict=True)])


def _geometric_mean(ratios: Sequence[float]) -> float:
    """Of the ratios held within bounds. The standard library's takes several times as long."""
    logarithms = [math.log(min(max(ratio, 1 / _MAX_SEED_RATIO), _MAX_SEED_RATIO)) for ratio in ratios]
    return math.exp(math.fsum(logarithms) / len(logarithms))


def best_of(goal: Goal, candidates: Sequence[Runs], reference: Runs) -> int:
    """The best of the candidates that meet the requirements, or else the closest. The floor plays no part."""
    ranks = [(-goal.requirement_shortfall(runs), goal.rate(runs, reference).ratio) for runs in candidates]
    return ranks.index(max(ranks))


def choose_references(goal: Goal, candidates: Sequence[Runs]) -> dict[int, int]:
    """For each scenario, the candidate that is best on it."""
    return {
        index: best_of(goal, [{index: runs[index]} for runs in candidates], {index: first})
        for index, first in candidates[0].items()
    }


def _poolable(outcomes: Sequence[ScoredRun]) -> list[Result]:
    """The results, with all their samples thinned alike, so that a run weighs as much as it has packets."""
    stride = max(outcome.stride for outcome in outcomes)
    return [(outcome if outcome.stride == stride else outcome.thinned(stride)).result for outcome in outcomes]
