#include "neat/species.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace neat {
namespace {

constexpr int kLastYoungAge = 10;
constexpr int kLastAgeSafeFromTheft = 5;
constexpr double kStagnationPenalty = 0.01;
constexpr double kRoundingError = 1e-9;

bool is_stagnant(const Species& species, const Params& params) {
  return species.age - species.improved_at_age >= params.dropoff_age - 1;
}

// Relative to `best`, so that no sum overflows.
double shared_fitness(const Species& species, double best, const Params& params) {
  double sum = 0;
  for (const Organism& member : species.members) sum += best > 0 ? member.fitness / best : 1;
  if (is_stagnant(species, params)) sum *= kStagnationPenalty;
  if (species.age <= kLastYoungAge) sum *= params.age_significance;
  return sum / static_cast<double>(species.members.size());
}

// Moves offspring from the weakest old species to the champions of the strongest.
void steal_babies(std::span<const Species> ranked, const Params& params, std::vector<Brood>& broods) {
  int stolen = 0;
  for (size_t rank = ranked.size() - 1; rank > 0; --rank) {
    if (ranked[rank].age <= kLastAgeSafeFromTheft || broods[rank].size <= 2) continue;
    const int taken = std::min(broods[rank].size - 1, params.babies_stolen - stolen);
    broods[rank].size -= taken;
    stolen += taken;
  }
  const auto give = [&](Brood& brood, int wanted) {
    const int given = std::min(wanted, stolen);
    brood.size += given;
    brood.champion_clones += given;
    stolen -= given;
  };
  int served = 0;
  for (size_t rank = 0; rank < ranked.size(); ++rank) {
    if (is_stagnant(ranked[rank], params)) continue;
    give(broods[rank], served < 2 ? params.babies_stolen / 5 : served == 2 ? params.babies_stolen / 10 : 3);
    ++served;
  }
  give(broods.front(), stolen);
}

}  // namespace

std::vector<Brood> share_offspring(std::span<const Species> ranked, const Params& params) {
  const double best = ranked.front().members.front().fitness;
  std::vector<double> shares;
  for (const Species& species : ranked) shares.push_back(shared_fitness(species, best, params));
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);

  // Rounding the running sum up carries each species' fraction over to the next.
  std::vector<Brood> broods(ranked.size());
  double running = 0;
  int given = 0;
  for (size_t rank = 0; rank < ranked.size() && total > 0; ++rank) {
    running += shares[rank];
    broods[rank].size = static_cast<int>(std::ceil(running / total * params.pop_size - kRoundingError)) - given;
    given += broods[rank].size;
  }
  broods.front().size += params.pop_size - given;
  if (params.babies_stolen > 0) steal_babies(ranked, params, broods);
  return broods;
}

std::vector<Brood> delta_code(std::span<Species> ranked, const Params& params) {
  std::vector<Brood> broods(ranked.size());
  const int second_half = ranked.size() > 1 ? params.pop_size / 2 : 0;
  for (size_t rank = 0; rank < std::min<size_t>(2, ranked.size()); ++rank) {
    const int size = rank == 0 ? params.pop_size - second_half : second_half;
    broods[rank] = {.size = size, .champion_clones = size};
    ranked[rank].improved_at_age = ranked[rank].age;
  }
  return broods;
}

}  // namespace neat
