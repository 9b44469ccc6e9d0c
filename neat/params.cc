#include "neat/params.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <variant>

namespace neat {
namespace {

constexpr double kLarge = 1e9;
constexpr int kFormatVersion = 1;
constexpr size_t kMaxTypos = 2;

struct Field {
  std::string_view name;
  std::variant<double Params::*, int Params::*> member;
  double lowest;
  double highest;
};

constexpr std::array<Field, 33> kFields{{
    {"trait_param_mut_prob", &Params::trait_param_mut_prob, 0, 1},
    {"trait_mutation_power", &Params::trait_mutation_power, 0, kLarge},
    {"linktrait_mut_sig", &Params::linktrait_mut_sig, 0, kLarge},
    {"nodetrait_mut_sig", &Params::nodetrait_mut_sig, 0, kLarge},
    {"weight_mut_power", &Params::weight_mut_power, 0, kLarge},
    {"recur_prob", &Params::recur_prob, 0, 1},
    {"disjoint_coeff", &Params::disjoint_coeff, 0, kLarge},
    {"excess_coeff", &Params::excess_coeff, 0, kLarge},
    {"mutdiff_coeff", &Params::mutdiff_coeff, 0, kLarge},
    {"compat_thresh", &Params::compat_thresh, 0, kLarge},
    {"age_significance", &Params::age_significance, 0, kLarge},
    {"survival_thresh", &Params::survival_thresh, 0, 1},
    {"mutate_only_prob", &Params::mutate_only_prob, 0, 1},
    {"mutate_random_trait_prob", &Params::mutate_random_trait_prob, 0, 1},
    {"mutate_link_trait_prob", &Params::mutate_link_trait_prob, 0, 1},
    {"mutate_node_trait_prob", &Params::mutate_node_trait_prob, 0, 1},
    {"mutate_link_weights_prob", &Params::mutate_link_weights_prob, 0, 1},
    {"mutate_toggle_enable_prob", &Params::mutate_toggle_enable_prob, 0, 1},
    {"mutate_gene_reenable_prob", &Params::mutate_gene_reenable_prob, 0, 1},
    {"mutate_add_node_prob", &Params::mutate_add_node_prob, 0, 1},
    {"mutate_add_link_prob", &Params::mutate_add_link_prob, 0, 1},
    {"interspecies_mate_rate", &Params::interspecies_mate_rate, 0, 1},
    {"mate_multipoint_prob", &Params::mate_multipoint_prob, 0, 1},
    {"mate_multipoint_avg_prob", &Params::mate_multipoint_avg_prob, 0, 1},
    {"mate_singlepoint_prob", &Params::mate_singlepoint_prob, 0, 1},
    {"mate_only_prob", &Params::mate_only_prob, 0, 1},
    {"recur_only_prob", &Params::recur_only_prob, 0, 1},
    {"pop_size", &Params::pop_size, 2, kMaxPopulation},
    {"dropoff_age", &Params::dropoff_age, 1, kLarge},
    {"newlink_tries", &Params::newlink_tries, 0, 10'000},
    {"print_every", &Params::print_every, 0, kLarge},
    {"babies_stolen", &Params::babies_stolen, 0, kMaxPopulation},
    {"num_runs", &Params::num_runs, 0, kLarge},
}};

const Field* find_field(std::string_view name) {
  if (name == "weigh_mut_power") name = "weight_mut_power";  // the spelling in most of the original's files
  if (name == "compat_threshold") name = "compat_thresh";    // goNEAT's
  for (const Field& field : kFields) {
    if (field.name == name) return &field;
  }
  return nullptr;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t best = std::min({row[i] + 1, row[i + 1] + 1, diagonal + (letter == to[i] ? 0 : 1)});
      diagonal = std::exchange(row[i + 1], best);
    }
  }
  return row.back();
}

// Other implementations append names of their own, but a name that is nearly one of ours is a mistake.
void refuse_misspelling(const Reader& reader) {
  const std::string& name = reader.keyword();
  for (const Field& field : kFields) {
    const bool similar_length =
        name.size() <= field.name.size() + kMaxTypos && field.name.size() <= name.size() + kMaxTypos;
    if (similar_length && edit_distance(name, field.name) <= kMaxTypos) {
      reader.fail("unknown parameter " + quote(name), "did you mean " + quote(field.name) + "?");
    }
  }
}

}  // namespace

void Params::set(std::string_view name, double value, int line) {
  const Field* field = find_field(name);
  if (field == nullptr) throw FormatError("unknown parameter " + quote(name), "see docs/neat.md for the names", line);
  const bool whole = std::holds_alternative<int Params::*>(field->member);
  if (!(value >= field->lowest && value <= field->highest) || (whole && value != std::floor(value))) {
    throw FormatError(std::string(name) + " cannot be " + format_real(value),
                      std::string(whole ? "use a whole number" : "use a number") + " from " +
                          format_real(field->lowest) + " to " + format_real(field->highest),
                      line);
  }
  if (whole) {
    this->*std::get<int Params::*>(field->member) = static_cast<int>(value);
  } else {
    this->*std::get<double Params::*>(field->member) = value;
  }
}

std::vector<std::pair<std::string, double>> Params::values() const {
  std::vector<std::pair<std::string, double>> all;
  all.reserve(kFields.size());
  for (const Field& field : kFields) {
    all.emplace_back(field.name, std::visit([this](auto member) -> double { return this->*member; }, field.member));
  }
  return all;
}

Params read_params(std::string_view text) {
  const std::string layout = "write one name and one value on each line, as in `pop_size 200`";
  Params params;
  std::map<const Field*, int> lines;
  for (Reader reader(text); reader.next();) {
    const std::string& name = reader.keyword();
    if (reader.words().size() != 2) reader.fail(quote(name) + " needs exactly one value", layout);
    if (const Field* field = find_field(name)) {
      if (const auto [first, added] = lines.emplace(field, reader.line()); !added) {
        reader.fail(name + " was already set on line " + std::to_string(first->second), "remove one of the two");
      }
      params.set(name, reader.real(1, "value of " + name), reader.line());
    } else if (name == "version") {
      if (reader.real(1, "version") != kFormatVersion) reader.fail("unknown format version", "upgrade neatmp");
    } else {
      refuse_misspelling(reader);
      params.ignored.push_back(name);
    }
  }
  if (lines.empty()) throw FormatError("the file sets no NEAT parameter", layout, 1);
  return params;
}

std::string write_params(const Params& params) {
  std::string text;
  for (const auto& [name, value] : params.values()) text += record(name, value);
  return text;
}

}  // namespace neat
