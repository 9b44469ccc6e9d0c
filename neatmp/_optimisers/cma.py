"""CMA-ES, from the `cma` package."""

import math
import warnings
from collections.abc import Sequence

import cma
import numpy as np

from neatmp._errors import InputError
from neatmp._search import NearSpace, Space

FIRST_STEP = 0.25  # of each range
LEAST_POPULATION = 3


class CmaEs:
    def __init__(self, space: Space) -> None:
        if space.population < LEAST_POPULATION:
            raise InputError("CMA-ES needs more candidates", f"give `population=` {LEAST_POPULATION} or more")
        self._dimensions = len(space.start)
        random = np.random.default_rng(space.seed)
        options = {
            "popsize": space.population,
            "bounds": [0, 1],
            "seed": math.nan,  # which leaves numpy's global generator alone
            "randn": lambda *shape: random.standard_normal(shape),
            "verbose": -9,
        }
        start = [*space.start, 0.5][: max(self._dimensions, 2)]  # cma needs two dimensions
        step = FIRST_STEP
        if isinstance(space, NearSpace):  # a search has too few generations to learn how so many weights go together
            step, options["CMA_diagonal"] = space.step, True
        self._strategy = cma.CMAEvolutionStrategy(start, step, options)

    @property
    def favourite(self) -> list[float]:
        return list(self._strategy.result.xfavorite[: self._dimensions].tolist())

    @property
    def step(self) -> float:
        return float(np.median(self._strategy.stds))

    def ask(self) -> list[list[float]]:
        self._asked = self._strategy.ask()
        return [point[: self._dimensions].tolist() for point in self._asked]

    def tell(self, scores: Sequence[float]) -> None:
        with warnings.catch_warnings(action="ignore"):  # of equal scores, which are common here
            self._strategy.tell(self._asked, [-score for score in scores])


OPTIMISER = CmaEs
