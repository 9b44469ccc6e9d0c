// NEAT's parameters, under the names that they have in a `.ne` file.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "neat/text.h"

namespace neat {

constexpr int kMaxPopulation = 100'000;

// The defaults are the values of Wallaschek's thesis (2020, listing 8.2). docs/neat.md gives each one's effect.
struct Params {
  double trait_param_mut_prob = 0.5;
  double trait_mutation_power = 1;
  double linktrait_mut_sig = 1;
  double nodetrait_mut_sig = 0.5;
  double weight_mut_power = 1.8;
  double recur_prob = 0.05;
  double disjoint_coeff = 1;
  double excess_coeff = 1;
  double mutdiff_coeff = 3;
  double compat_thresh = 4;
  double age_significance = 1;
  double survival_thresh = 0.4;
  double mutate_only_prob = 0.25;
  double mutate_random_trait_prob = 0.1;
  double mutate_link_trait_prob = 0.1;
  double mutate_node_trait_prob = 0.1;
  double mutate_link_weights_prob = 0.8;
  double mutate_toggle_enable_prob = 0.1;
  double mutate_gene_reenable_prob = 0.05;
  double mutate_add_node_prob = 0.01;
  double mutate_add_link_prob = 0.3;
  double interspecies_mate_rate = 0.001;
  double mate_multipoint_prob = 0.6;
  double mate_multipoint_avg_prob = 0.4;
  double mate_singlepoint_prob = 0;
  double mate_only_prob = 0.2;
  double recur_only_prob = 0.2;
  int pop_size = 200;
  int dropoff_age = 15;
  int newlink_tries = 20;
  int print_every = 1;
  int babies_stolen = 0;
  int num_runs = 1;

  std::vector<std::string> ignored;  // names in the file that belong to other implementations

  // Throws FormatError for an unknown name, or a value out of range.
  void set(std::string_view name, double value, int line = 0);
  // In the original's order, which it needs since it reads by position.
  std::vector<std::pair<std::string, double>> values() const;
};

Params read_params(std::string_view text);
std::string write_params(const Params& params);

}  // namespace neat
