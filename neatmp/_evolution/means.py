"""Requirements on the mean over all scenarios, such as `mean on_time_share>=0.99*redundant`.

On real traces, some scenario defeats every scheduler, so a bound that must hold on each is of no use there. A bound
that names a scheduler is judged on the same seeds as that scheduler, which takes most of the noise out of it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from neatmp._engines import Result
from neatmp._errors import InputError
from neatmp._program import Program, load_scheduler
from neatmp._scenario import Scenario
from neatmp.eval import Requirement, check_requirements, parse_requirement
from neatmp.eval.comparison import mean_across

_MEAN = re.compile(r"\s*mean\s+(.*)", re.IGNORECASE | re.DOTALL)
_ANCHORED = re.compile(r"(\w+\s*[<>]=)\s*+(?:(\d+\.?\d*|\.\d+)\s*\*\s*+)?((?![-+]?\.?\d).+)")

ByScenario = Sequence[Sequence[float]]  # and then by seed


@dataclass(frozen=True)
class MeanBound:
    requirement: Requirement  # with an anchor, its bound is a factor on the anchor's mean
    anchor: Program | None = None

    def __str__(self) -> str:
        if self.anchor is None:
            return f"mean {self.requirement}"
        return f"mean {self.requirement}*{self.anchor.label}".replace("=1*", "=", 1)

    @property
    def field(self) -> str:
        return self.requirement.field

    def value(self, result: Result) -> float:
        return float(getattr(result, self.field))

    def mean(self, values: ByScenario) -> float:
        """As in the tables."""
        return mean_across(self.field, list(map(fmean, values)))

    def against(self, anchor_values: ByScenario) -> Requirement:
        """The bound as a number."""
        scale = self.mean(anchor_values) if self.anchor else 1
        return replace(self.requirement, bound=self.requirement.bound * scale)


def parse_mean_bound(text: str, scenarios: Sequence[Scenario], base: Path = Path()) -> MeanBound | None:
    """None for a requirement on each scenario. A scheduler's path starts at `base`."""
    if not (mean := _MEAN.fullmatch(text)):
        return None
    if anchored := _ANCHORED.fullmatch(mean[1].strip()):
        comparison, factor, name = anchored.groups()
        bound = MeanBound(
            replace(parse_requirement(f"{comparison}1", scenarios), bound=float(factor or 1)),
            load_scheduler(name, base),
        )
        if bound.anchor and bound.anchor.is_stock:
            raise InputError(f"the requirement '{text}' names a scheduler that no simulator has", "use linux_model")
    else:
        bound = MeanBound(parse_requirement(mean[1], scenarios))
    check_requirements([bound.requirement], scenarios)
    return bound
