"""Requirements: bounds on a result field, such as `latency_p95_ms<=150`, that must hold on every scenario."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from neatmp._engines import Result
from neatmp._engines.result import MEASURES, quantile
from neatmp._errors import InputError
from neatmp._files import suggest
from neatmp._scenario.workload import own_fields
from neatmp._scenario.workloads import built_in
from neatmp.eval.statistics import Interval, mean_interval, pooled_quantile

if TYPE_CHECKING:
    from neatmp._scenario import Scenario

_FIELDS = (*MEASURES, "packets")
_QUANTILES = {"latency_p50_ms": 0.5, "latency_p95_ms": 0.95}
_SHARES = ("_share", "fairness")  # how their names end
_COUNTS = ("late_frames", "stalls", "switches")
_FORM = re.compile(r"(\w+)\s*(<=|>=)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(\S*)", re.IGNORECASE)
_EXAMPLE = 'write FIELD<=X or FIELD>=X in quotes, as in "latency_p95_ms<=150"'


@dataclass(frozen=True)
class Requirement:
    field: str
    at_most: bool
    bound: float

    def __str__(self) -> str:
        return f"{self.field}{'<=' if self.at_most else '>='}{self.bound:.12g}"

    @property
    def needs_samples(self) -> bool:
        """Whether its jobs must be run with `keep_samples`."""
        return self.field in _QUANTILES

    def holds(self, value: float) -> bool:
        slack = 1e-12 * abs(self.bound)  # a mean of equal values may differ from them in the last digit
        return value <= self.bound + slack if self.at_most else value >= self.bound - slack

    def measure(self, results: Sequence[Result]) -> float:
        """One scenario's figure: a latency over all seeds' samples pooled, any other field's mean."""
        if samples := self._samples(results):
            return quantile(np.sort(np.concatenate(samples)), _QUANTILES[self.field])
        return math.fsum(self._values(results)) / len(results)

    def shortfall(self, value: float) -> float:
        """How far a figure is on the wrong side, as a share of the bound (of 1, if that is 0). 0 if it holds."""
        return 0.0 if self.holds(value) else abs(value - self.bound) / (abs(self.bound) or 1)

    def assess(self, results: Sequence[Result]) -> Assessment:
        values, samples = self._values(results), self._samples(results)
        interval = pooled_quantile(samples, _QUANTILES[self.field]) if samples else mean_interval(values)
        if interval.low is not None and interval.high is not None:  # within what the field can be
            high = min(interval.high, 1.0) if self.field.endswith(_SHARES) else interval.high
            interval = Interval(interval.estimate, max(interval.low, _least(self.field)), high)
        return Assessment(self, interval, sum(not self.holds(value) for value in values) / len(values))

    def _values(self, results: Sequence[Result]) -> list[float]:
        return [getattr(result, self.field) for result in results]

    def _samples(self, results: Sequence[Result]) -> list[NDArray[np.float64]]:
        if not self.needs_samples:
            return []
        samples = []
        for result in results:
            if result.samples is None:
                raise ValueError(f"{self} needs results with their samples")
            latency_ms = result.samples.latency_ms
            samples.append(latency_ms if len(latency_ms) else np.array([result.latency_p95_ms]))
        return samples


@dataclass(frozen=True)
class Assessment:
    """How one scheduler did against one requirement, on one scenario."""

    requirement: Requirement
    interval: Interval
    miss_share: float  # of the seeds, each judged alone

    @property
    def met(self) -> bool:
        """Whether the whole interval is within the bound. A single seed has only its own figure to go by."""
        worst = self.interval.high if self.requirement.at_most else self.interval.low
        return self.requirement.holds(self.interval.estimate if worst is None else worst)

    @property
    def verdict(self) -> str:
        if self.met:
            return "met"
        return "not shown" if self.requirement.holds(self.interval.estimate) else "missed"


def parse_requirement(text: str, scenarios: Iterable[Scenario] = ()) -> Requirement:
    """The scenarios' workloads may add fields to those of the built-in ones."""
    kinds = [*built_in().values(), *(type(scenario.template.workload) for scenario in scenarios)]
    known = dict.fromkeys([*_FIELDS, *(name for kind in kinds for name in own_fields(kind))])
    match = _FORM.fullmatch(text.strip())
    if match is None and text.lower().split()[:1] == ["mean"]:
        raise InputError(f"`require=`: only evolve and tune take '{text}'", "leave it out; the table shows the means")
    if match is None:
        raise InputError(f"`require=`: cannot read the requirement '{text}'", _EXAMPLE)
    field, operator, number, unit = match.groups()
    if field not in known:
        starting = [name for name in known if name.startswith(field)]
        fix = suggest(field, known, f"use one of {', '.join(starting or known)}")
        raise InputError(f"the requirement '{text}' bounds '{field}', which is not a result field", fix)
    scale = _units(field).get(unit.lower() if field.endswith("_ms") else unit)
    if scale is None:
        raise InputError(
            f"the requirement '{text}' has the unit '{unit}'", f"give a bare number, in {field}'s own unit"
        )
    bound = float(number) * scale
    if bound < _least(field) or math.isinf(bound):
        raise InputError(f"the requirement '{text}' has a bound that {field} cannot reach", "give 0 or more")
    if field.endswith(_SHARES) and bound > 1:
        raise InputError(f"the requirement '{text}' has a bound above 1", "write a share, such as 0.95 or 95%")
    return Requirement(field, operator == "<=", bound)


def check_requirements(requirements: Iterable[Requirement], scenarios: Sequence[Scenario]) -> None:
    """Refuse a requirement on a field that some scenario's results will not have."""
    for requirement in requirements:
        for scenario in scenarios:
            check_field(requirement.field, scenario, "required")


def check_field(field: str, scenario: Scenario, role: str) -> None:
    workload = scenario.template.workload
    if field == "on_time_share" and workload.deadline_ns is None:
        cause = f"on_time_share is {role}, but this scenario has no deadline"
        raise InputError(cause, 'give it a workload of type "objects" with a deadline', scenario.file)
    if field not in (*_FIELDS, *workload.fields):
        kinds = " or ".join(f'"{name}"' for name, kind in built_in().items() if field in kind.fields)
        cause = f"{field} is {role}, but the workload '{workload.type}' of {scenario.name} does not have it"
        raise InputError(cause, f"give it a workload of type {kinds}" if kinds else "leave it out", scenario.file)


def _least(field: str) -> float:
    """A workload's own field may be negative, unless its unit rules that out."""
    return 0.0 if field in (*_FIELDS, *_COUNTS) or field.endswith(("_ms", "_mbps", *_SHARES)) else -math.inf


def _units(field: str) -> dict[str, float]:
    if field.endswith("_ms"):
        return {"": 1, "ms": 1, "s": 1000}
    if field.endswith("_mbps"):
        return dict.fromkeys(("", "Mbps", "mbps", "Mbit", "mbit", "Mbit/s"), 1)
    return {"": 1, "%": 0.01} if field.endswith(_SHARES) else {"": 1}
