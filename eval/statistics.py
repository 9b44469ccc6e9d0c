"""Estimates with 95% confidence intervals. Within a scenario the seed is the unit; across scenarios, the scenario."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neatmp._engines.result import quantile

CONFIDENCE = 0.95
_ROUNDING = 1e-9  # ratios this close to 1 differ by floating-point error alone
_MAX_EXPONENT = 700.0  # math.exp overflows a little above

Verdict = Literal["better", "worse", "no clear difference"]


@dataclass(frozen=True)
class Interval:
    """A single observation has no interval, and its `low` and `high` are None."""

    estimate: float
    low: float | None = None
    high: float | None = None

    @property
    def verdict(self) -> Verdict:
        """What a ratio of scores says about its numerator."""
        if self.low is not None and self.low > 1 + _ROUNDING:
            return "better"
        if self.high is not None and self.high < 1 - _ROUNDING:
            return "worse"
        return "no clear difference"


def mean_interval(values: ArrayLike) -> Interval:
    """The mean, with Student's interval."""
    array = np.asarray(values, dtype=float)
    mean = float(array.mean())
    if len(array) < 2:
        return Interval(mean)
    margin = _margin(array)
    return Interval(mean, mean - margin, mean + margin)


def paired_ratio(values: ArrayLike, baseline: ArrayLike) -> Interval:
    """The ratio of two means of positive values, paired by seed.

    The interval is the delta method's for the ratio's logarithm, so swapping the two sides inverts it exactly.
    """
    ours, theirs = np.asarray(values, dtype=float), np.asarray(baseline, dtype=float)
    if ours.shape != theirs.shape:
        raise ValueError("paired samples must be equally long")
    ratio = float(ours.mean() / theirs.mean())
    if len(ours) < 2:
        return Interval(ratio)
    return _around(ratio, _margin(ours / ours.mean() - theirs / theirs.mean()))


def geometric_mean(ratios: Sequence[Interval]) -> Interval:
    """Several scenarios' ratios as one, with an interval from how they differ. A lone ratio keeps its own."""
    if len(ratios) == 1:
        return ratios[0]
    logarithms = np.log([ratio.estimate for ratio in ratios])
    return _around(math.exp(logarithms.mean()), _margin(logarithms))


def pooled_quantile(samples: Sequence[NDArray[np.float64]], share: float) -> Interval:
    """A quantile of all seeds' samples together.

    One run's samples depend on each other, so the interval rests on how the runs differ (Woodruff's method): find the
    margin of the share of samples below the estimate, and read off the quantiles that far to either side.
    """
    pooled = np.sort(np.concatenate(samples))
    estimate = quantile(pooled, share)
    if len(samples) < 2:
        return Interval(estimate)
    sizes = np.array([len(run) for run in samples])
    below = np.array([np.count_nonzero(run <= estimate) for run in samples])
    margin = _margin((below - sizes * below.sum() / sizes.sum()) / sizes.mean())
    return Interval(estimate, quantile(pooled, max(0.0, share - margin)), quantile(pooled, min(1.0, share + margin)))


def _margin(values: NDArray[np.float64]) -> float:
    """Half the width of the interval for these values' mean."""
    from scipy.special import stdtrit

    count = len(values)
    return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * values.std(ddof=1) / math.sqrt(count))


def _around(ratio: float, log_margin: float) -> Interval:
    centre = math.log(ratio)
    high = math.exp(min(centre + log_margin, _MAX_EXPONENT))
    return Interval(ratio, min(ratio, math.exp(centre - log_margin)), max(ratio, high))
