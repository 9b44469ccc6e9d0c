// Whatever the genome reader accepts must read back the same, evaluate, and breed.
#include <cstdint>
#include <cstdlib>

#include "neat/genome_file.h"
#include "neat/network.h"
#include "neat/population.h"

namespace {

void breed(const std::vector<neat::Genome>& start, uint64_t seed) {
  neat::Params params;
  params.pop_size = 6;
  params.mutate_add_node_prob = 0.3;
  params.mate_singlepoint_prob = 0.5;
  neat::Population population(start, params, seed, true);
  for (int generation = 0; generation < 2; ++generation) population.advance(std::vector<double>{1, 2, 0, 4, 4, -1});
  const std::string state = population.state();
  try {
    if (neat::Population::from_state(state).state() != state) std::abort();
  } catch (const neat::FormatError&) {
    std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::vector<neat::Genome> genomes;
  try {
    genomes = neat::read_genomes({reinterpret_cast<const char*>(data), size});
  } catch (const neat::FormatError& error) {
    if (error.line < 1) std::abort();
    return 0;
  }
  for (const neat::Genome& genome : genomes) {
    if (neat::read_only_genome(neat::write_genome(genome)) != genome) std::abort();
    neat::Network(genome, neat::Activation::kRelu)
        .step(std::vector<double>(genome.ids_of(neat::Role::kInput).size(), 1));
  }
  try {
    breed(genomes, size);
  } catch (const neat::FormatError&) {  // the genomes are not of one population
    if (genomes.size() == 1) std::abort();
  }
  return 0;
}
