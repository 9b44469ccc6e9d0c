// NEAT's three crossovers. The parents come from one population, so their genes line up by innovation.
#pragma once

#include "neat/genome.h"
#include "neat/random.h"

namespace neat {

// The child has the fitter parent's structure, and takes each matching gene from either parent.
Genome cross_multipoint(const Genome& fitter, const Genome& other, Random& random);
// The child has the fitter parent's structure, and the mean weight of each matching gene.
Genome cross_averaging(const Genome& fitter, const Genome& other, Random& random);
// The child has the shorter parent's genes up to a cut, and the longer parent's after it.
Genome cross_single_point(const Genome& first, const Genome& second, Random& random);

}  // namespace neat
