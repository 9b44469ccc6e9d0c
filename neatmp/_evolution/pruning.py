"""Taking the links that earn nothing out of a network, so that its program is shorter."""

from collections.abc import Callable, Collection, Sequence

from neatmp._genome import with_weights
from neatmp._neat import Genome

TOLERANCE = 0.002  # of fitness, that a shorter program may cost

Fitness = Callable[[Sequence[Genome]], list[float]]  # on one set of seeds


def pruned(genome: Genome, fitness: Fitness) -> Genome:
    """Each link is left out alone, and then as many together as may go of those that were missed least."""
    links = [place for place, gene in enumerate(genome.genes) if gene.enabled and gene.weight]
    whole, *each = fitness([genome, *(_without(genome, [place]) for place in links)])
    least = whole * (1 - TOLERANCE)
    spare = [
        place
        for value, place in sorted(zip(each, links, strict=True), key=lambda pair: abs(pair[0] - whole))
        if value >= least
    ]
    counts = sorted({len(spare) * quarters // 4 for quarters in range(1, 5)} - {0}, reverse=True)
    shorter = [_without(genome, spare[:count]) for count in counts]
    return next((one for one, value in zip(shorter, fitness(shorter), strict=True) if value >= least), genome)


def _without(genome: Genome, places: Collection[int]) -> Genome:
    return with_weights(genome, [0 if place in places else gene.weight for place, gene in enumerate(genome.genes)])
