// Genome files in the format of the original NEAT. docs/neat.md describes it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "neat/genome.h"
#include "neat/text.h"

namespace neat {

// Reads from the reader's current record, `genomestart`, to its `genomeend`.
Genome read_genome(Reader& reader);
// A file that holds exactly one genome.
Genome read_only_genome(std::string_view text);
// A file that holds one genome or more.
std::vector<Genome> read_genomes(std::string_view text);

std::string write_genome(const Genome& genome);

}  // namespace neat
