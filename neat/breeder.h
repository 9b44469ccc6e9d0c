// Makes one generation's children.
#pragma once

#include <span>
#include <vector>

#include "neat/mutation.h"
#include "neat/species.h"

namespace neat {

class Breeder {
 public:
  // The species are ranked, best first, and so are their members.
  Breeder(std::span<const Species> ranked, const Params& params, Random& random, Counters& counters)
      : ranked_(ranked), params_(params), random_(random), mutator_(params, random, counters) {}

  void breed(const Species& species, const Brood& brood, std::vector<Genome>& children);

 private:
  Genome vary_champion(Genome champion);
  Genome make_child(const Species& species);
  const Organism& foreign_champion(const Species& own);
  Genome cross(const Organism& mother, const Organism& father);

  std::span<const Species> ranked_;
  const Params& params_;
  Random& random_;
  Mutator mutator_;
};

}  // namespace neat
