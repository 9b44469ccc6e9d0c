// A population as text: its complete state, and the original's population file.
#include <string>

#include "neat/genome_file.h"
#include "neat/population.h"

namespace neat {
namespace {

constexpr int kStateVersion = 1;

[[noreturn]] void fail_damaged(const Reader& reader, const std::string& cause) {
  reader.fail("the saved population is damaged: " + cause, "use an earlier copy");
}

void expect(Reader& reader, const std::string& keyword) {
  if (!reader.next() || reader.keyword() != keyword) fail_damaged(reader, "expected `" + keyword + "`");
}

Species read_species(Reader& reader) {
  Species species;
  species.id = reader.integer(1, "species' id", 1, kMaxId);
  species.age = reader.integer(2, "species' age", 1, kMaxId);
  species.improved_at_age = reader.integer(3, "age of the last improvement", 0, species.age);
  species.record = reader.real(4, "species' record");
  for (int left = reader.integer(5, "species' size", 1, kMaxPopulation); left > 0; --left) {
    expect(reader, "genomestart");
    species.members.push_back({read_genome(reader)});
    if (species.members.back().genome.traits.empty()) fail_damaged(reader, "a genome has no trait");
  }
  return species;
}

}  // namespace

std::string Population::state() const {
  std::string text = record("neat_state", kStateVersion) + write_params(params_) + "random";
  for (const uint64_t word : random_.state()) text += ' ' + std::to_string(word);
  text += '\n' + record("next", counters_.node, counters_.innovation, next_species_id_);
  text += record("generation", generation_, record_, generations_since_record_);
  for (const Species& species : species_) {
    text += record("species", species.id, species.age, species.improved_at_age, species.record, species.members.size());
    for (const Organism& member : species.members) text += write_genome(member.genome);
  }
  return text;
}

Population Population::from_state(std::string_view state) {
  Population population;
  Reader reader(state);
  expect(reader, "neat_state");
  if (reader.real(1, "version") != kStateVersion) reader.fail("unknown format version", "upgrade neatmp");
  for (const auto& [name, unused] : population.params_.values()) {
    expect(reader, name);
    population.params_.set(name, reader.real(1, name), reader.line());
  }
  expect(reader, "random");
  Random::State words{};
  for (size_t i = 0; i < words.size(); ++i) words[i] = reader.bits(i + 1, "generator's state");
  population.random_ = Random(words);
  expect(reader, "next");
  population.counters_.node = reader.integer(1, "next node", 1, kMaxId);
  population.counters_.innovation = reader.real(2, "next innovation");
  population.next_species_id_ = reader.integer(3, "next species", 1, kMaxId);
  expect(reader, "generation");
  population.generation_ = reader.integer(1, "generation", 1, kMaxId);
  population.record_ = reader.real(2, "record");
  population.generations_since_record_ = reader.integer(3, "record's age", 0, kMaxId);

  std::ptrdiff_t missing = population.params_.pop_size;
  while (missing > 0) {
    expect(reader, "species");
    missing -= std::ssize(population.species_.emplace_back(read_species(reader)).members);
  }
  if (missing < 0 || reader.next()) fail_damaged(reader, "it has too many genomes");
  return population;
}

std::string Population::to_text() const {
  std::string text;
  for (const Species& species : species_) {
    text += "/* Species #" + std::to_string(species.id) + " : (Size " + std::to_string(species.members.size()) +
            ") (Age " + std::to_string(species.age) + ") */\n";
    for (const Organism& member : species.members) text += write_genome(member.genome) + '\n';
  }
  return text;
}

}  // namespace neat
