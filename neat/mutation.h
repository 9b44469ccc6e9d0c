// NEAT's mutations. None of them makes a cycle without a recurrent gene in it.
#pragma once

#include <map>
#include <tuple>

#include "neat/genome.h"
#include "neat/random.h"

namespace neat {

// The numbers that the next new node and gene will get.
struct Counters {
  int node = 1;
  double innovation = 1;
};

// Mutates one generation. The same structural change in two of its genomes gets the same numbers.
class Mutator {
 public:
  Mutator(const Params& params, Random& random, Counters& counters)
      : params_(params), random_(random), counters_(counters) {}

  // A new node, or else a new link, or else any of the other mutations, each with its probability.
  void mutate(Genome& genome);

  void add_node(Genome& genome);
  void add_link(Genome& genome);
  void perturb_weights(Genome& genome);
  // Replaces every weight by one from -1 to 1.
  void randomize_weights(Genome& genome);
  void randomize_traits(Genome& genome);

 private:
  struct Split {
    int node;
    double first_innovation;  // of the link in; the link out has the next
  };

  void insert_link(Genome& genome, Gene gene);
  void perturb_trait(Genome& genome);
  void toggle_gene(Genome& genome);

  const Params& params_;
  Random& random_;
  Counters& counters_;
  std::map<double, Split> splits_;                    // by the innovation of the gene that was split
  std::map<std::tuple<int, int, bool>, Gene> links_;  // by source, target and recurrence
};

}  // namespace neat
