// The genome of Stanley and Miikkulainen's NEAT (2002): nodes, and links that carry innovation numbers.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "neat/params.h"

namespace neat {

// Readers refuse larger genomes, and mutation and crossover never make them.
constexpr size_t kMaxTraits = 1'000;
constexpr size_t kMaxNodes = 1'000;
constexpr size_t kMaxGenes = 10'000;
constexpr int kMaxId = 2'000'000'000;

enum class Role { kHidden = 0, kInput = 1, kOutput = 2, kBias = 3 };

// Traits are inherited and mutated so that files stay interchangeable. They do not affect a network.
struct Trait {
  int id = 0;
  std::array<double, 8> values{};

  bool operator==(const Trait&) const = default;
};

struct Node {
  int id = 0;
  Role role = Role::kHidden;
  int trait = 0;  // 0 for none

  bool is_sensor() const { return role == Role::kInput || role == Role::kBias; }
  bool operator==(const Node&) const = default;
};

struct Gene {
  int source = 0;
  int target = 0;
  double weight = 0;
  bool recurrent = false;
  bool enabled = true;
  double innovation = 0;
  double mutation = 0;  // the weight at its last mutation; the distance between genomes compares these
  int trait = 0;

  bool same_link(const Gene& other) const {
    return source == other.source && target == other.target && recurrent == other.recurrent;
  }
  bool operator==(const Gene&) const = default;
};

struct Genome {
  int id = 1;
  std::string comment;
  std::vector<Trait> traits;
  std::vector<Node> nodes;
  std::vector<Gene> genes;  // within a population, by ascending innovation

  // Null if there is no such node.
  const Node* find_node(int node_id) const;
  std::vector<int> ids_of(Role role) const;
  bool operator==(const Genome&) const = default;

  // These keep a genome valid as it is built from outside input. They throw FormatError, with the given line.
  void add_checked(const Trait& trait, int line = 0);
  void add_checked(const Node& node, int line = 0);
  void add_checked(const Gene& gene, int line = 0);
  void check_complete(int line = 0) const;
  void set_comment(const std::string& text);
};

// c1 x excess genes + c2 x disjoint genes + c3 x the matching genes' mean difference. Genes must be in order.
double distance(const Genome& first, const Genome& second, const Params& params);

}  // namespace neat
