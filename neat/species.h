// A species, and how the next generation's places are shared out.
#pragma once

#include <span>
#include <vector>

#include "neat/genome.h"

namespace neat {

struct Organism {
  Genome genome;
  double fitness = 0;
};

struct Species {
  int id = 0;
  int age = 1;  // in generations
  int improved_at_age = 0;
  double record = 0;  // the best fitness that a member ever had
  std::vector<Organism> members;
};

// What one species contributes to the next generation.
struct Brood {
  int size = 0;
  int champion_clones = 0;  // of `size`
};

// The species are ranked, best first, and so are their members. The sizes add up to `pop_size`.
// Explicit fitness sharing, with a penalty for stagnation, a bonus for youth, and stolen babies.
std::vector<Brood> share_offspring(std::span<const Species> ranked, const Params& params);
// For a population that has stalled: the two best champions refill it.
std::vector<Brood> delta_code(std::span<Species> ranked, const Params& params);

}  // namespace neat
