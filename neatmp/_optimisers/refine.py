"""CMA-ES on a network's weights, with pauses in which new links and nodes from NEAT may prove their worth."""

from collections.abc import Sequence
from dataclasses import replace

from neatmp._errors import InputError
from neatmp._neat import Genome, Population
from neatmp._optimisers.cma import CmaEs
from neatmp._search import NearSpace, Space, derived_seed

TUNING_GENERATIONS = 12  # between two pauses
KEPT = (4, 2, 1)  # mutants, after each generation of a pause
LEAST_GAIN = 0.003  # in each of those generations but the first, whose best is mostly luck

_MUTATIONS = 3  # in a row, since a node that has just split a link changes nothing yet
_STRUCTURE_ALONE = {
    "mutate_only_prob": 1,
    "mutate_add_node_prob": 0.2,
    "mutate_add_link_prob": 1,
    "recur_only_prob": 0,
}


class Refine:
    def __init__(self, space: Space) -> None:
        if not isinstance(space, NearSpace):
            raise InputError("`search=refine` adds structure to a network of the full mode", 'use `search="cma"`')
        self._space, self._tuner, self._generations = space, CmaEs(space), 0
        self._mutants: list[Genome] = []  # on trial, in a pause
        self._round = 0

    @property
    def favourite(self) -> Genome:
        return self._space.genome(self._tuner.favourite)

    def ask(self) -> list[Genome]:
        return [self.favourite, *self._mutants] if self._mutants else list(map(self._space.genome, self._tuner.ask()))

    def tell(self, scores: Sequence[float]) -> None:
        if self._mutants:
            self._judge(scores[0], scores[1:])
            return
        self._tuner.tell(scores)
        self._generations += 1
        if self._generations % TUNING_GENERATIONS == 0:
            self._mutants, self._round = self._mutated(), 0

    def _mutated(self) -> list[Genome]:
        params, count = self._space.params, 2 * self._space.population
        for name, value in (_STRUCTURE_ALONE | {"pop_size": count}).items():
            params = params.replace(name, value)
        seed = derived_seed(self._space.seed, self._generations)
        population = Population([self.favourite] * count, params, seed, keep_start=True)
        mutants = []
        for _ in range(_MUTATIONS):
            population.advance([1.0] * count)
            mutants += population.genomes[: count // _MUTATIONS]
        return mutants

    def _judge(self, incumbent: float, scores: Sequence[float]) -> None:
        least = incumbent * (1 + LEAST_GAIN * bool(self._round))
        ahead = sorted((place for place, score in enumerate(scores) if score > least), key=lambda place: -scores[place])
        self._mutants = [self._mutants[place] for place in ahead[: KEPT[self._round]]]
        self._round += 1
        if self._mutants and self._round == len(KEPT):
            around = self._space.around(self._mutants.pop())
            self._space = replace(around, seed=derived_seed(around.seed), step=self._tuner.step)
            self._tuner = CmaEs(self._space)


OPTIMISER = Refine
