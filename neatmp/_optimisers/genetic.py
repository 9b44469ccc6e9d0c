"""Genetic programming over rule sets, after Frömmgen's Fossa: mutation and crossover around a pool of the best.

Each generation has other seeds, so the pool runs again in each. Its members are the measure of the offspring, and an
offspring that joins by luck soon leaves again.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from neatmp._errors import InputError
from neatmp._rule_space import RuleBreeder, RuleSpace, size_discount
from neatmp._search import Space
from neatmp.translator.rules import RuleSet

POOL = 3
CROSSOVER = 0.15
TRIALS_TO_LEAD = 3  # generations, the one that let it into the pool included

_FIRST_TRUST = 1 / 3  # in the lead that picked an offspring, most of which is luck
_MEMORY = 10  # generations
_ATTEMPTS = 20  # at an offspring that has not been seen before
_LEAST_SCORE = 1e-9


@dataclass
class _Rated:
    rules: RuleSet
    value: float = 0  # the logarithm of its fitness, on a scale that only the pool shares
    trials: int = 1

    @property
    def merit(self) -> float:
        return self.value + math.log(size_discount(self.rules))


class Genetic:
    def __init__(self, space: Space) -> None:
        if not isinstance(space, RuleSpace):
            raise InputError("`search=genetic` breeds rule sets", 'use it with `mode="rules"`')
        if space.population < POOL:
            raise InputError("genetic programming needs more candidates", f"give `population=` {POOL} or more")
        self._population, self._breeder = space.population, RuleBreeder(space, space.seed)
        self._pool = [_Rated(space.first, trials=TRIALS_TO_LEAD)]  # the leader first
        self._offspring: list[_Rated] = []
        self._seen = {space.first}

    @property
    def favourite(self) -> str:
        return self._pool[0].rules.to_text()

    @property
    def incumbents(self) -> int:
        return len(self._pool)

    def ask(self) -> list[str]:
        self._offspring = [self._child() for _ in range(self._population - len(self._pool))]
        return [each.rules.to_text() for each in self._pool + self._offspring]

    def tell(self, scores: Sequence[float]) -> None:
        logarithms = [math.log(max(score, _LEAST_SCORE)) for score in scores]
        luck = median(seen - each.value for each, seen in zip(self._pool, logarithms, strict=False))
        for each, seen in zip(self._pool, logarithms, strict=False):
            each.trials += 1
            each.value += (seen - luck - each.value) / min(each.trials, _MEMORY)
        for each, seen in zip(self._offspring, logarithms[len(self._pool) :], strict=True):
            each.value += (seen - luck - each.value) * _FIRST_TRUST
        ranked = sorted(self._pool + self._offspring, key=lambda each: -each.merit)
        leader = next(each for each in ranked if each.trials >= TRIALS_TO_LEAD)
        self._pool = [leader, *(each for each in ranked if each is not leader)][: min(POOL, self._population - 1)]

    def _child(self) -> _Rated:
        chance = self._breeder.random
        for _ in range(_ATTEMPTS):
            parent, mate = chance.choices(self._pool, [2 if each is self._pool[0] else 1 for each in self._pool], k=2)
            if parent is not mate and chance.random() < CROSSOVER:
                rules = self._breeder.crossed(parent.rules, mate.rules)
            else:
                rules = self._breeder.mutated(parent.rules)
            if rules not in self._seen:
                break
        self._seen.add(rules)
        return _Rated(rules, parent.value)


OPTIMISER = Genetic
