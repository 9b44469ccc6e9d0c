// Whatever the parameter reader accepts must read back the same, and keep a population at its size.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "neat/genome_file.h"
#include "neat/population.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  neat::Params params;
  try {
    params = neat::read_params({reinterpret_cast<const char*>(data), size});
  } catch (const neat::FormatError& error) {
    if (error.line < 1) std::abort();
    return 0;
  }
  if (neat::read_params(neat::write_params(params)).values() != params.values()) std::abort();

  params.pop_size = std::min(params.pop_size, 12);
  params.newlink_tries = std::min(params.newlink_tries, 20);
  const char* const start = "genomestart 1\nnode 1 0 1 1\nnode 2 0 0 2\ngene 0 1 2 0 0 1 0 1\ngenomeend 1";
  neat::Population population(neat::read_genomes(start), params, size, false);
  neat::Random random(size);
  std::vector<double> fitness(params.pop_size);
  for (int generation = 0; generation < 8; ++generation) {
    for (double& value : fitness) value = random.within(1);
    population.advance(fitness);
    size_t members = 0;
    for (const neat::Species& species : population.species()) members += species.members.size();
    if (members != fitness.size()) std::abort();
  }
  return 0;
}
