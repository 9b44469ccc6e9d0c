// NEAT's whole state as one value, and the step from one generation to the next.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "neat/mutation.h"
#include "neat/random.h"
#include "neat/species.h"

namespace neat {

class Population {
 public:
  // Copies of the start genomes with random weights. With `keep_start`, one copy of each keeps its weights.
  Population(std::vector<Genome> start, Params params, uint64_t seed, bool keep_start);

  int generation() const { return generation_; }
  const std::vector<Species>& species() const { return species_; }

  // Takes one fitness for each member of each species, in order.
  void advance(std::span<const double> fitness);

  // `from_state(state())` goes on exactly as this population would.
  std::string state() const;
  static Population from_state(std::string_view state);
  // A population file, as the original NEAT reads them.
  std::string to_text() const;

 private:
  Population() = default;

  void rank(std::span<const double> fitness);
  // Replaces every species' members. A child is compared with the species' first member so far, its old champion.
  void speciate(std::vector<Genome> children);

  Params params_;
  Random random_{0};
  Counters counters_;
  std::vector<Species> species_;
  int generation_ = 1;
  int next_species_id_ = 1;
  double record_ = 0;
  int generations_since_record_ = 0;
};

}  // namespace neat
