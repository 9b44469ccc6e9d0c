#include "neat/mutation.h"

#include <algorithm>

#include "neat/network.h"

namespace neat {
namespace {

constexpr double kMaxWeight = 8;

void set_weight(Gene& gene, double weight) {
  gene.weight = std::clamp(weight, -kMaxWeight, kMaxWeight);
  gene.mutation = gene.weight;
}

void insert_in_order(Genome& genome, const Gene& gene) {
  const auto later = std::find_if(genome.genes.begin(), genome.genes.end(),
                                  [&](const Gene& other) { return other.innovation > gene.innovation; });
  genome.genes.insert(later, gene);
}

void enable_first_disabled(Genome& genome) {
  const auto gene = std::find_if(genome.genes.begin(), genome.genes.end(), [](const Gene& g) { return !g.enabled; });
  if (gene != genome.genes.end()) gene->enabled = true;
}

}  // namespace

void Mutator::mutate(Genome& genome) {
  if (random_.chance(params_.mutate_add_node_prob)) {
    add_node(genome);
  } else if (random_.chance(params_.mutate_add_link_prob)) {
    add_link(genome);
  } else if (!genome.genes.empty()) {
    if (random_.chance(params_.mutate_random_trait_prob)) perturb_trait(genome);
    if (random_.chance(params_.mutate_link_trait_prob)) {
      Gene& gene = random_.pick(genome.genes);
      gene.trait = random_.pick(genome.traits).id;
    }
    if (random_.chance(params_.mutate_node_trait_prob)) {
      Node& node = random_.pick(genome.nodes);
      node.trait = random_.pick(genome.traits).id;
    }
    if (random_.chance(params_.mutate_link_weights_prob)) perturb_weights(genome);
    if (random_.chance(params_.mutate_toggle_enable_prob)) toggle_gene(genome);
    if (random_.chance(params_.mutate_gene_reenable_prob)) enable_first_disabled(genome);
  }
}

void Mutator::add_node(Genome& genome) {
  if (genome.nodes.size() >= kMaxNodes || genome.genes.size() + 2 > kMaxGenes || counters_.node >= kMaxId) return;
  std::vector<Gene*> candidates;
  for (Gene& gene : genome.genes) {
    if (gene.enabled && genome.find_node(gene.source)->role != Role::kBias) candidates.push_back(&gene);
  }
  if (candidates.empty()) return;
  Gene& old = *random_.pick(candidates);
  const auto [entry, is_new] = splits_.try_emplace(old.innovation, Split{counters_.node, counters_.innovation});
  if (is_new) {
    counters_.node += 1;
    counters_.innovation += 2;
  }
  const Split& split = entry->second;

  Gene in = old;
  in.target = split.node;
  in.innovation = split.first_innovation;
  set_weight(in, 1);
  Gene out = old;
  out.source = split.node;
  out.innovation = split.first_innovation + 1;
  out.recurrent = false;  // `in` keeps the delay
  old.enabled = false;

  genome.nodes.push_back({split.node, Role::kHidden, genome.traits.front().id});
  insert_in_order(genome, in);
  insert_in_order(genome, out);
}

void Mutator::add_link(Genome& genome) {
  if (genome.genes.size() >= kMaxGenes) return;
  ForwardGraph graph;  // with the disabled genes, which may come back
  for (const Gene& gene : genome.genes) graph.add(gene);
  std::vector<Node> neurons = genome.nodes;
  std::erase_if(neurons, [](const Node& node) { return node.is_sensor(); });

  const bool recurrent = random_.chance(params_.recur_only_prob);
  for (int attempt = 0; attempt < params_.newlink_tries; ++attempt) {
    const Node& target = random_.pick(neurons);
    const Node& source = recurrent && random_.chance(0.5) ? target : random_.pick(genome.nodes);
    const Gene gene{.source = source.id, .target = target.id, .recurrent = recurrent};
    const bool leads_back = source.role == Role::kOutput || graph.would_close_cycle(gene);
    const bool exists =
        std::any_of(genome.genes.begin(), genome.genes.end(), [&](const Gene& other) { return other.same_link(gene); });
    if (leads_back == recurrent && !exists) {
      insert_link(genome, gene);
      return;
    }
  }
}

void Mutator::insert_link(Genome& genome, Gene gene) {
  const auto [entry, is_new] = links_.try_emplace({gene.source, gene.target, gene.recurrent});
  if (is_new) {
    gene.innovation = counters_.innovation++;
    gene.trait = random_.pick(genome.traits).id;
    set_weight(gene, random_.within(1));
    entry->second = gene;
  }
  insert_in_order(genome, entry->second);
}

void Mutator::perturb_weights(Genome& genome) {
  const bool severe = random_.chance(0.5);
  const size_t count = genome.genes.size();
  for (size_t i = 0; i < count; ++i) {
    // The newest genes have had the least time to find a good weight, so they too are sometimes replaced.
    const bool newest = count >= 10 && i * 5 >= count * 4;
    const double perturbed_share = severe ? 0.7 : newest ? 0.5 : 1;
    constexpr double kReplacedShare = 0.2;
    const double step = random_.within(params_.weight_mut_power);
    const double choice = random_.unit();
    if (choice < perturbed_share) {
      set_weight(genome.genes[i], genome.genes[i].weight + step);
    } else if (choice < perturbed_share + kReplacedShare) {
      set_weight(genome.genes[i], step);
    }
  }
}

void Mutator::randomize_weights(Genome& genome) {
  for (Gene& gene : genome.genes) set_weight(gene, random_.within(1));
}

void Mutator::randomize_traits(Genome& genome) {
  for (Node& node : genome.nodes) node.trait = random_.pick(genome.traits).id;
  for (Gene& gene : genome.genes) gene.trait = random_.pick(genome.traits).id;
}

void Mutator::perturb_trait(Genome& genome) {
  for (double& value : random_.pick(genome.traits).values) {
    if (random_.chance(params_.trait_param_mut_prob)) continue;  // despite its name, the chance of being spared
    value = std::clamp(value + random_.within(params_.trait_mutation_power), 0.0, 1.0);
  }
}

void Mutator::toggle_gene(Genome& genome) {
  Gene& gene = random_.pick(genome.genes);
  const auto links_from_source = std::count_if(genome.genes.begin(), genome.genes.end(), [&](const Gene& other) {
    return other.enabled && other.source == gene.source;
  });
  if (!gene.enabled || links_from_source > 1) gene.enabled = !gene.enabled;
}

}  // namespace neat
