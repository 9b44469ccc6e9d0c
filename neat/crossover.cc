#include "neat/crossover.h"

#include <algorithm>
#include <numeric>

#include "neat/network.h"

namespace neat {
namespace {

constexpr double kStaysDisabled = 0.75;

const Gene* find_match(const Genome& genome, const Gene& gene) {
  const auto found =
      std::lower_bound(genome.genes.begin(), genome.genes.end(), gene.innovation,
                       [](const Gene& other, double innovation) { return other.innovation < innovation; });
  return found != genome.genes.end() && found->innovation == gene.innovation && found->same_link(gene) ? &*found
                                                                                                       : nullptr;
}

Gene mean_of(const Gene& first, const Gene& second, Random& random) {
  Gene gene = random.chance(0.5) ? first : second;
  gene.weight = std::midpoint(first.weight, second.weight);
  gene.mutation = std::midpoint(first.mutation, second.mutation);
  gene.enabled = true;
  return gene;
}

Gene either_of(const Gene& first, const Gene& second, Random& random) { return random.chance(0.5) ? first : second; }

template <typename Combine>
Gene inherit(const Gene& first, const Gene& second, Combine combine, Random& random) {
  Gene gene = combine(first, second, random);
  if (!(first.enabled && second.enabled) && random.chance(kStaysDisabled)) gene.enabled = false;
  return gene;
}

Genome with_mean_traits(Genome child, const Genome& other) {
  for (size_t i = 0; i < std::min(child.traits.size(), other.traits.size()); ++i) {
    auto& values = child.traits[i].values;
    for (size_t j = 0; j < values.size(); ++j) values[j] = std::midpoint(values[j], other.traits[i].values[j]);
  }
  return child;
}

template <typename Combine>
Genome cross_matching(const Genome& fitter, const Genome& other, Combine combine, Random& random) {
  Genome child = with_mean_traits(fitter, other);
  for (Gene& gene : child.genes) {
    if (const Gene* match = find_match(other, gene)) gene = inherit(gene, *match, combine, random);
  }
  return child;
}

// Genes from two parents may repeat a link or form a cycle together; the later gene is then left out.
void append_if_sound(Genome& child, const Gene& gene, const Genome& parent, ForwardGraph& graph) {
  if (child.genes.size() >= kMaxGenes || child.nodes.size() + 2 > kMaxNodes) return;
  if (std::any_of(child.genes.begin(), child.genes.end(), [&](const Gene& other) { return other.same_link(gene); })) {
    return;
  }
  if (!gene.recurrent && !graph.try_add(gene)) return;
  for (const int id : {gene.source, gene.target}) {
    if (child.find_node(id) == nullptr) child.nodes.push_back(*parent.find_node(id));
  }
  child.genes.push_back(gene);
}

}  // namespace

Genome cross_multipoint(const Genome& fitter, const Genome& other, Random& random) {
  return cross_matching(fitter, other, either_of, random);
}

Genome cross_averaging(const Genome& fitter, const Genome& other, Random& random) {
  return cross_matching(fitter, other, mean_of, random);
}

Genome cross_single_point(const Genome& first, const Genome& second, Random& random) {
  const bool first_is_shorter = first.genes.size() < second.genes.size();
  const Genome& shorter = first_is_shorter ? first : second;
  const Genome& longer = first_is_shorter ? second : first;
  if (shorter.genes.empty()) return longer;
  const Gene& cut = random.pick(shorter.genes);

  Genome child = with_mean_traits(shorter, longer);
  child.genes.clear();
  std::erase_if(child.nodes, [](const Node& node) { return node.role == Role::kHidden; });
  const auto first_hidden = std::ssize(child.nodes);
  ForwardGraph graph;
  for (const Gene& gene : shorter.genes) {
    if (gene.innovation < cut.innovation) append_if_sound(child, gene, shorter, graph);
  }
  const Gene* match = find_match(longer, cut);
  append_if_sound(child, match != nullptr ? inherit(cut, *match, mean_of, random) : cut, shorter, graph);
  for (const Gene& gene : longer.genes) {
    if (gene.innovation > cut.innovation) append_if_sound(child, gene, longer, graph);
  }
  std::sort(child.nodes.begin() + first_hidden, child.nodes.end(),
            [](const Node& left, const Node& right) { return left.id < right.id; });
  return child;
}

}  // namespace neat
