"""Taking the parts that earn nothing out of a candidate, so that its program is shorter."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TypeVar

from neatmp._genome import with_weights
from neatmp._neat import Genome

TOLERANCE = 0.002  # of fitness, that a shorter program may cost

Fitness = Callable[[Sequence[str]], list[float]]  # of candidates' texts, on one set of seeds
_Part = TypeVar("_Part")
_Whole = TypeVar("_Whole")


def thinned(
    parts: Sequence[_Part],
    without: Callable[[Collection[_Part]], _Whole],
    fitness: Callable[[Sequence[_Whole]], list[float]],
) -> _Whole:
    """Each part is left out alone, and then as many together as may go of those that were missed least."""
    whole, *each = fitness([without([]), *(without([part]) for part in parts)])
    least = whole * (1 - TOLERANCE)
    spare = [
        part
        for value, part in sorted(zip(each, parts, strict=True), key=lambda pair: abs(pair[0] - whole))
        if value >= least
    ]
    counts = sorted({len(spare) * quarters // 4 for quarters in range(1, 5)} - {0}, reverse=True)
    shorter = [without(spare[:count]) for count in counts]
    return next((one for one, value in zip(shorter, fitness(shorter), strict=True) if value >= least), without([]))


def pruned(genome: Genome, fitness: Callable[[Sequence[Genome]], list[float]]) -> Genome:
    links = [place for place, gene in enumerate(genome.genes) if gene.enabled and gene.weight]
    return thinned(links, partial(_without, genome), fitness)


def _without(genome: Genome, places: Collection[int]) -> Genome:
    return with_weights(genome, [0 if place in places else gene.weight for place, gene in enumerate(genome.genes)])
