#include "neat/genome_file.h"

#include <algorithm>
#include <tuple>

namespace neat {
namespace {

bool is_keyword(std::string_view word) {
  return word == "genomestart" || word == "trait" || word == "node" || word == "gene" || word == "genomeend";
}

// Other implementations append fields, which are skipped. A second record among them must not be.
void refuse_joined_records(const Reader& reader) {
  if (std::any_of(reader.words().begin() + 1, reader.words().end(),
                  [](std::string_view word) { return is_keyword(lower_case(word)); })) {
    reader.fail("this line holds two records", "start each record on a line of its own");
  }
}

Trait read_trait(const Reader& reader) {
  Trait trait{.id = reader.integer(1, "trait's id", 1, kMaxId)};
  for (size_t i = 0; i < trait.values.size() && i + 2 < reader.words().size(); ++i) {
    trait.values[i] = reader.real(i + 2, "trait's value");
  }
  return trait;
}

Node read_node(const Reader& reader) {
  Node node;
  node.id = reader.integer(1, "node's id", 0, kMaxId);
  node.trait = reader.integer(2, "node's trait", 0, kMaxId);
  // The role alone decides: published genomes have inputs whose type says neuron.
  const bool sensor = reader.integer(3, "node's type", 0, 1) == 1;
  node.role = static_cast<Role>(reader.integer(4, "node's role", 0, 3));
  if (sensor && !node.is_sensor()) {
    reader.fail("the node's type says sensor, but its role is hidden or output",
                "end the line with `1 1` for an input, `1 3` for a bias, `0 0` for a hidden node, `0 2` for an output");
  }
  return node;
}

Gene read_gene(const Reader& reader) {
  Gene gene;
  gene.trait = reader.integer(1, "gene's trait", 0, kMaxId);
  gene.source = reader.integer(2, "gene's source node", 0, kMaxId);
  gene.target = reader.integer(3, "gene's target node", 0, kMaxId);
  gene.weight = reader.real(4, "gene's weight");
  gene.recurrent = reader.flag(5, "gene's recurrent flag");
  gene.innovation = reader.real(6, "gene's innovation number");
  gene.mutation = reader.real(7, "gene's mutation number");
  gene.enabled = reader.flag(8, "gene's enabled flag");
  return gene;
}

Reader open_genomes(std::string_view text) {
  Reader reader(text);
  if (!reader.next()) reader.fail("the file holds no genome", "a genome runs from `genomestart 1` to `genomeend 1`");
  return reader;
}

}  // namespace

Genome read_genome(Reader& reader) {
  if (reader.keyword() != "genomestart") {
    reader.fail("expected `genomestart`, not " + quote(reader.keyword()),
                "a genome runs from `genomestart 1` to `genomeend 1`; put other text between /* and */");
  }
  refuse_joined_records(reader);
  Genome genome;
  genome.id = reader.integer(1, "genome's id", -kMaxId, kMaxId);
  genome.set_comment(reader.comment());
  while (reader.next() && reader.keyword() != "genomestart") {
    refuse_joined_records(reader);
    if (reader.keyword() == "trait") {
      genome.add_checked(read_trait(reader), reader.line());
    } else if (reader.keyword() == "node") {
      genome.add_checked(read_node(reader), reader.line());
    } else if (reader.keyword() == "gene") {
      genome.add_checked(read_gene(reader), reader.line());
    } else if (reader.keyword() == "genomeend") {
      genome.check_complete(reader.line());
      return genome;
    } else {
      reader.fail("unknown record " + quote(reader.keyword()), "start the line with trait, node, gene or genomeend");
    }
  }
  reader.fail("genome " + std::to_string(genome.id) + " has no `genomeend`",
              "if nothing was cut off, add the line `genomeend " + std::to_string(genome.id) + "`");
}

Genome read_only_genome(std::string_view text) {
  Reader reader = open_genomes(text);
  Genome genome = read_genome(reader);
  if (reader.next()) {
    reader.fail(reader.keyword() == "genomestart" ? "the file holds more than one genome" : "text follows `genomeend`",
                "copy the genome that you want, from `genomestart` to `genomeend`, to a file of its own");
  }
  return genome;
}

std::vector<Genome> read_genomes(std::string_view text) {
  Reader reader = open_genomes(text);
  std::vector<Genome> genomes;
  do {
    if (genomes.size() == kMaxPopulation) {
      reader.fail("the file has more than the limit of " + std::to_string(kMaxPopulation) + " genomes", "split it");
    }
    genomes.push_back(read_genome(reader));
  } while (reader.next());
  return genomes;
}

std::string write_genome(const Genome& genome) {
  std::string text = genome.comment.empty() ? "" : "/* " + genome.comment + " */\n";
  text += record("genomestart", genome.id);
  for (const Trait& trait : genome.traits) {
    text += std::apply([&](auto... values) { return record("trait", trait.id, values...); }, trait.values);
  }
  for (const Node& node : genome.nodes) {
    text += record("node", node.id, node.trait, node.is_sensor(), static_cast<int>(node.role));
  }
  for (const Gene& gene : genome.genes) {
    text += record("gene", gene.trait, gene.source, gene.target, gene.weight, gene.recurrent, gene.innovation,
                   gene.mutation, gene.enabled);
  }
  return text + record("genomeend", genome.id);
}

}  // namespace neat
