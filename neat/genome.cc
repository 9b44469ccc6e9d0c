#include "neat/genome.h"

#include <algorithm>
#include <cmath>

namespace neat {
namespace {

template <typename Item>
const Item* find_id(const std::vector<Item>& items, int id) {
  const auto found = std::find_if(items.begin(), items.end(), [id](const Item& item) { return item.id == id; });
  return found == items.end() ? nullptr : &*found;
}

void check_room(size_t count, size_t limit, const std::string& kind, int line) {
  if (count >= limit) {
    throw FormatError("the genome has more than the limit of " + std::to_string(limit) + " " + kind + "s",
                      "use a smaller genome", line);
  }
}

template <typename Item>
void check_new_id(const std::vector<Item>& items, int id, const std::string& kind, int line) {
  const std::string name = kind + " " + std::to_string(id);
  if (id < 0 || id > kMaxId) throw FormatError(name + " is out of range", "number them from 1", line);
  if (find_id(items, id) != nullptr) throw FormatError(name + " is declared twice", "give each its own id", line);
}

void check_trait(const Genome& genome, int trait, int line) {
  if (trait != 0 && find_id(genome.traits, trait) == nullptr) {
    throw FormatError("trait " + std::to_string(trait) + " is not declared", "declare it above, or write 0", line);
  }
}

}  // namespace

const Node* Genome::find_node(int node_id) const { return find_id(nodes, node_id); }

std::vector<int> Genome::ids_of(Role role) const {
  std::vector<int> ids;
  for (const Node& node : nodes) {
    if (node.role == role) ids.push_back(node.id);
  }
  return ids;
}

void Genome::add_checked(const Trait& trait, int line) {
  check_room(traits.size(), kMaxTraits, "trait", line);
  check_new_id(traits, trait.id, "trait", line);
  traits.push_back(trait);
}

void Genome::add_checked(const Node& node, int line) {
  check_room(nodes.size(), kMaxNodes, "node", line);
  check_new_id(nodes, node.id, "node", line);
  check_trait(*this, node.trait, line);
  nodes.push_back(node);
}

void Genome::add_checked(const Gene& gene, int line) {
  check_room(genes.size(), kMaxGenes, "gene", line);
  check_trait(*this, gene.trait, line);
  for (const int end : {gene.source, gene.target}) {
    if (find_node(end) == nullptr) {
      throw FormatError("the gene links node " + std::to_string(end) + ", which is not declared",
                        "add a `node` line above, or correct the id", line);
    }
  }
  if (find_node(gene.target)->is_sensor()) {
    throw FormatError("the gene leads into node " + std::to_string(gene.target) + ", which is an input",
                      "write the source first, then a hidden or output node", line);
  }
  if (!std::isfinite(gene.weight) || !std::isfinite(gene.innovation)) {
    throw FormatError("a gene's weight and innovation must be finite", "use an ordinary number", line);
  }
  genes.push_back(gene);
}

void Genome::check_complete(int line) const {
  if (ids_of(Role::kOutput).empty()) {
    throw FormatError("the genome has no output node", "add one, as in `node 9 0 0 2`", line);
  }
}

void Genome::set_comment(const std::string& text) {
  if (text.find("*/") != std::string::npos) throw FormatError("a genome's comment cannot contain */", "remove it");
  comment = trim_lines(text);
}

double distance(const Genome& first, const Genome& second, const Params& params) {
  auto left = first.genes.begin();
  auto right = second.genes.begin();
  double disjoint = 0;
  double matching = 0;
  double difference = 0;
  while (left != first.genes.end() && right != second.genes.end()) {
    if (left->innovation == right->innovation) {
      ++matching;
      difference += std::abs(left->mutation - right->mutation);
      ++left;
      ++right;
    } else {
      ++disjoint;
      ++(left->innovation < right->innovation ? left : right);
    }
  }
  const auto excess = static_cast<double>((first.genes.end() - left) + (second.genes.end() - right));
  return params.excess_coeff * excess + params.disjoint_coeff * disjoint +
         params.mutdiff_coeff * (matching > 0 ? difference / matching : 0);
}

}  // namespace neat
