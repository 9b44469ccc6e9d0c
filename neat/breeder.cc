#include "neat/breeder.h"

#include <algorithm>
#include <cmath>

#include "neat/crossover.h"

namespace neat {
namespace {

constexpr int kSmallestBroodWithChampion = 6;
constexpr double kClonesWithNewWeights = 0.8;
constexpr int kForeignMateTries = 5;

}  // namespace

void Breeder::breed(const Species& species, const Brood& brood, std::vector<Genome>& children) {
  const Genome& champion = species.members.front().genome;
  int born = 0;
  if (brood.champion_clones > 0 || brood.size >= kSmallestBroodWithChampion) {
    children.push_back(champion);
    ++born;
  }
  for (; born < brood.champion_clones; ++born) children.push_back(vary_champion(champion));
  for (; born < brood.size; ++born) children.push_back(make_child(species));
}

Genome Breeder::vary_champion(Genome champion) {
  if (random_.chance(kClonesWithNewWeights) || params_.mutate_add_link_prob == 0) {
    mutator_.perturb_weights(champion);
  } else {
    mutator_.add_link(champion);
  }
  return champion;
}

Genome Breeder::make_child(const Species& species) {
  const size_t size = species.members.size();
  const auto survivors = static_cast<size_t>(params_.survival_thresh * static_cast<double>(size)) + 1;
  const std::span<const Organism> parents(species.members.data(), std::min(survivors, size));

  const Organism& mother = random_.pick(parents);
  if (parents.size() == 1 || random_.chance(params_.mutate_only_prob)) {
    Genome child = mother.genome;
    mutator_.mutate(child);
    return child;
  }
  const Organism& father =
      random_.chance(params_.interspecies_mate_rate) ? foreign_champion(species) : random_.pick(parents);
  Genome child = cross(mother, father);
  if (!random_.chance(params_.mate_only_prob) || distance(mother.genome, father.genome, params_) == 0) {
    mutator_.mutate(child);
  }
  return child;
}

// Favours the highly ranked species.
const Organism& Breeder::foreign_champion(const Species& own) {
  const Species* chosen = &own;
  for (int attempt = 0; attempt < kForeignMateTries && chosen == &own; ++attempt) {
    const double place = std::min(std::abs(random_.bell()) / 4, 1.0);
    chosen = &ranked_[std::lround(place * static_cast<double>(ranked_.size() - 1))];
  }
  return chosen->members.front();
}

Genome Breeder::cross(const Organism& mother, const Organism& father) {
  const bool mother_leads = mother.fitness == father.fitness ? mother.genome.genes.size() < father.genome.genes.size()
                                                             : mother.fitness > father.fitness;
  const Genome& fitter = mother_leads ? mother.genome : father.genome;
  const Genome& other = mother_leads ? father.genome : mother.genome;
  const double other_odds = params_.mate_multipoint_avg_prob + params_.mate_singlepoint_prob;
  if (other_odds == 0 || random_.chance(params_.mate_multipoint_prob)) return cross_multipoint(fitter, other, random_);
  if (random_.chance(params_.mate_multipoint_avg_prob / other_odds)) return cross_averaging(fitter, other, random_);
  return cross_single_point(fitter, other, random_);
}

}  // namespace neat
