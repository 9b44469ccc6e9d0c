"""The PS and CCA scores of Dimopoulos et al. (equations 20 to 23), for a comparison with a sweep.

A scenario is one of their families, and its swept values, congestion control aside, are its sub-scenarios.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neatmp._scenario.setup import Setup
from neatmp.eval.comparison import Comparison


@dataclass(frozen=True)
class ControlScore:
    control: str
    score: float  # the mean over families of the mean PS score
    variation: float | None  # the families' standard deviation over their mean; None if they don't differ
    overall: float | None  # score / variation


@dataclass(frozen=True, eq=False)
class Scores:
    controls: list[str]
    families: list[str]
    schedulers: list[str]
    capacity_mbps: float  # the most that any case's paths can carry together
    ps: NDArray[np.float64]  # by control, family and scheduler: mean goodput / capacity, or NaN if it didn't run

    @property
    def cca(self) -> NDArray[np.float64]:
        """By control and family."""
        return np.asarray(self.ps.mean(axis=2))

    def ranked_controls(self) -> list[ControlScore]:
        """Best first: by overall score if every control has one, and else by score."""
        found = []
        for control, by_family in zip(self.controls, self.cca, strict=True):
            score, deviation = float(np.nanmean(by_family)), float(np.nanstd(by_family))
            variation = deviation / score if deviation > 1e-12 else None
            found.append(ControlScore(control, score, variation, score / variation if variation else None))
        complete = all(each.overall for each in found)
        return sorted(found, key=lambda each: -((complete and each.overall) or each.score))


def study_scores(comparison: Comparison) -> Scores:
    schedulers = [program.label for program in comparison.programs]
    goodputs_mbps = defaultdict(list)
    for case, rows in zip(comparison.cases, comparison.rows, strict=True):
        cell = case.scenario.template.congestion_control, case.network
        goodputs_mbps[cell].append([row.mean("goodput_mbps") or 0.0 for row in rows[: len(schedulers)]])
    controls, families = (list(dict.fromkeys(names)) for names in zip(*goodputs_mbps, strict=True))
    most_mbps = max(capacity_mbps(case.scenario.template) for case in comparison.cases)
    ps = np.full((len(controls), len(families), len(schedulers)), np.nan)
    for (control, family), values in goodputs_mbps.items():
        ps[controls.index(control), families.index(family)] = np.mean(values, axis=0) / most_mbps
    return Scores(controls, families, schedulers, most_mbps, ps)


def capacity_mbps(setup: Setup) -> float:
    """The largest flow over the paths, with each link at the highest rate that it is given, or its trace's mean."""
    rates_mbps = np.array([link.rate_bps for link in setup.links]) / 1e6
    for change in setup.link_changes:
        rates_mbps[change.link] = max(rates_mbps[change.link], (change.rate_bps or 0) / 1e6)
    uses = np.array([[link in path.links for path in setup.paths] for link in range(len(rates_mbps))], dtype=float)
    alone_mbps = np.array([rates_mbps[list(path.links)].min() for path in setup.paths])
    if (uses @ alone_mbps <= rates_mbps).all():
        return float(alone_mbps.sum())
    from scipy.optimize import linprog

    return -float(linprog(-np.ones(len(setup.paths)), A_ub=uses, b_ub=rates_mbps).fun or 0)
