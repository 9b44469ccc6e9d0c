#include "neat/population.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "neat/breeder.h"
#include "neat/network.h"

namespace neat {
namespace {

constexpr double kFitnessIfNegative = 0.0001;
constexpr int kGenerationsFromDropoffToDeltaCoding = 5;

void check_same_interface(const Genome& first, const Genome& other) {
  for (const Role role : {Role::kInput, Role::kBias, Role::kOutput}) {
    if (first.ids_of(role) != other.ids_of(role)) {
      throw FormatError("genome " + std::to_string(other.id) + " has other inputs or outputs than the first",
                        "start from genomes of one population");
    }
  }
}

// Files from elsewhere may repeat innovations, leave cycles unflagged or have no traits. Breeding allows none of that.
Counters make_breedable(std::vector<Genome>& genomes) {
  const std::vector<Trait> traits =
      genomes.front().traits.empty() ? std::vector<Trait>{{.id = 1}} : genomes.front().traits;
  Counters counters;
  std::map<std::tuple<int, int, bool, int>, double> innovations;
  for (Genome& genome : genomes) {
    check_same_interface(genomes.front(), genome);
    genome.comment.clear();
    genome.traits = traits;
    flag_cycles(genome);
    std::map<std::tuple<int, int, bool>, int> repeats;
    for (Gene& gene : genome.genes) {
      const int repeat = repeats[{gene.source, gene.target, gene.recurrent}]++;
      const auto [entry, is_new] =
          innovations.try_emplace({gene.source, gene.target, gene.recurrent, repeat}, counters.innovation);
      if (is_new) ++counters.innovation;
      gene.innovation = entry->second;
      gene.mutation = gene.weight;
    }
    std::sort(genome.genes.begin(), genome.genes.end(),
              [](const Gene& left, const Gene& right) { return left.innovation < right.innovation; });
    for (const Node& node : genome.nodes) counters.node = std::max(counters.node, std::min(node.id + 1, kMaxId));
  }
  return counters;
}

}  // namespace

Population::Population(std::vector<Genome> start, Params params, uint64_t seed, bool keep_start)
    : params_(std::move(params)), random_(seed) {
  if (start.empty()) throw std::invalid_argument("a population needs a start genome");
  const auto size = static_cast<size_t>(params_.pop_size);
  start.resize(std::min(start.size(), size));
  counters_ = make_breedable(start);
  Mutator mutator(params_, random_, counters_);
  std::vector<Genome> genomes;
  for (size_t i = 0; i < size; ++i) {
    Genome& genome = genomes.emplace_back(start[i % start.size()]);
    mutator.randomize_traits(genome);
    if (!keep_start || i >= start.size()) mutator.randomize_weights(genome);
  }
  speciate(std::move(genomes));
}

void Population::advance(std::span<const double> fitness) {
  rank(fitness);
  const bool stalled = generations_since_record_ >= params_.dropoff_age + kGenerationsFromDropoffToDeltaCoding;
  if (stalled) generations_since_record_ = 0;
  const std::vector<Brood> broods = stalled ? delta_code(species_, params_) : share_offspring(species_, params_);

  Breeder breeder(species_, params_, random_, counters_);
  std::vector<Genome> children;
  for (size_t i = 0; i < species_.size(); ++i) breeder.breed(species_[i], broods[i], children);

  for (Species& species : species_) ++species.age;
  speciate(std::move(children));
  ++generation_;
}

void Population::rank(std::span<const double> fitness) {
  if (std::ssize(fitness) != params_.pop_size ||
      !std::all_of(fitness.begin(), fitness.end(), [](double value) { return std::isfinite(value); })) {
    throw std::invalid_argument("each genome needs one finite fitness");
  }
  auto next = fitness.begin();
  for (Species& species : species_) {
    for (Organism& member : species.members) {
      member.fitness = *next < 0 ? kFitnessIfNegative : *next;
      ++next;
    }
    std::stable_sort(species.members.begin(), species.members.end(),
                     [](const Organism& left, const Organism& right) { return left.fitness > right.fitness; });
    if (species.members.front().fitness > species.record) {
      species.record = species.members.front().fitness;
      species.improved_at_age = species.age;
    }
  }
  std::stable_sort(species_.begin(), species_.end(), [](const Species& left, const Species& right) {
    return left.members.front().fitness > right.members.front().fitness;
  });
  const double best = species_.front().members.front().fitness;
  generations_since_record_ = best > record_ ? 0 : generations_since_record_ + 1;
  record_ = std::max(record_, best);
}

void Population::speciate(std::vector<Genome> children) {
  std::vector<Genome> representatives;
  for (Species& species : species_) {
    representatives.push_back(std::move(species.members.front().genome));
    species.members.clear();
  }
  int id = 0;
  for (Genome& child : children) {
    child.id = ++id;
    size_t home = 0;
    while (home < representatives.size() && distance(child, representatives[home], params_) >= params_.compat_thresh) {
      ++home;
    }
    if (home == representatives.size()) {
      representatives.push_back(child);
      species_.emplace_back().id = next_species_id_++;
    }
    species_[home].members.push_back({std::move(child)});
  }
  std::erase_if(species_, [](const Species& species) { return species.members.empty(); });
}

}  // namespace neat
