// The rules are those of neatmp/_program.py, and a test holds the two together.
#include "tunnel/program.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "tunnel/errors.h"
#include "tunnel/files.h"
#include "tunnel/quantities.h"

namespace tunnel {
namespace {

using Values = std::map<std::size_t, std::uint32_t>;  // by register
constexpr std::size_t kEnd = std::string_view::npos;
constexpr std::uint32_t kMaxConstant = 0x7FFFFFFF;
constexpr std::string_view kWordLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

// Names and texts.
constexpr std::pair<std::string_view, std::string_view> kLibrary[] = {
#include "library.inc"
};

std::optional<std::size_t> register_index(std::string_view word) {
  const auto number = word.starts_with('R') ? whole_number(word.substr(1), PROGMP_REGISTERS) : std::nullopt;
  if (!number || word[1] == '0') return std::nullopt;
  return *number - 1;
}

// The words and signs, without comments and strings.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  const auto past = [&](std::string_view end, std::size_t from) {
    return std::min(text.find(end, from), text.size()) + end.size();
  };
  while (!(text = trim(text)).empty()) {
    std::size_t length = std::max<std::size_t>(1, text.find_first_not_of(kWordLetters));
    if (text.starts_with("/*")) {
      length = past("*/", 2);
    } else if (text.starts_with("//")) {
      length = text.find_first_of("\r\n");
    } else if (text.starts_with('"')) {
      length = past("\"", 1);
    } else {
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return tokens;
}

// All that comes before the first statement of a program that compiles.
std::string_view header_of(std::string_view source) {
  const auto tokens = tokens_of(source);
  return tokens.size() > 3 ? source.substr(0, tokens[3].data() - source.data()) : source;
}

Values defaults_of(std::string_view header, const std::string& name) {
  constexpr std::string_view kMark = "@register";
  const auto take = [&](std::size_t length) {
    const std::string_view taken = header.substr(0, length);
    header.remove_prefix(taken.size());
    return taken;
  };
  Values defaults;
  while (header.find(kMark) != kEnd) {
    take(header.find(kMark) + kMark.size());
    if (!take(header.find_first_not_of(kWordLetters)).empty()) continue;
    take(header.find_first_not_of(" \t"));
    const auto index = register_index(take(header.find_first_not_of(kWordLetters)));
    take(header.find_first_not_of(" \t"));
    std::optional<std::uint64_t> value = 0;
    if (header.starts_with('=')) {
      take(header.find_first_not_of(" \t", 1));
      value = whole_number(take(header.find_first_of(" \t\r\n*")), kMaxConstant);
    }
    if (!index || !value) {
      throw InputError(name + ": an @register line declares no register: write '@register R1' or " +
                       "'@register R1 = 1000', with a default of at most " + std::to_string(kMaxConstant));
    }
    if (*value != 0) defaults[*index] = *value;
  }
  return defaults;
}

std::string write_in(std::string_view source, const Values& constants, const Values& defaults,
                     const std::string& label) {
  const auto tokens = tokens_of(source);
  std::set<std::size_t> read;
  std::string complete;
  const char* copied = source.data();
  for (std::size_t i = 3; i < tokens.size(); ++i) {
    const auto index = register_index(tokens[i]);
    if (!index) continue;
    const std::string name = register_name(*index);
    if (tokens[i - 2] == "SET" && tokens[i - 1] == "(") {
      if (constants.contains(*index)) throw InputError(quote(label).append(": the program sets ").append(name));
      continue;
    }
    read.insert(*index);
    complete.append(copied, tokens[i].data() - copied);
    copied = tokens[i].data() + tokens[i].size();
    if (constants.contains(*index)) {
      complete += std::to_string(constants.at(*index));
    } else if (defaults.contains(*index)) {  // the quotient is 1 for 0, and else 0
      complete.append("(").append(name).append(" + 1 / (").append(name).append(" / 2 + ").append(name);
      complete.append(" % 2 + 1) * ").append(std::to_string(defaults.at(*index))).append(")");
    } else {
      complete += name;
    }
  }
  for (const auto& [index, value] : constants) {
    if (!read.contains(index)) throw InputError(quote(label) + ": the program never reads " + register_name(index));
  }
  return complete.append(copied, source.data() + source.size());
}

std::pair<std::string, Values> split_constants(const std::string& label) {
  const std::size_t equals = label.find('=', label.rfind('/') + 1);
  const std::size_t colon = equals == kEnd ? kEnd : label.rfind(':', equals);
  if (colon == kEnd || label.find('/', colon) != kEnd) return {label, {}};
  Values constants;
  for (std::size_t start = colon; start != kEnd;) {
    const std::size_t end = label.find_first_of(",:", ++start);
    const auto [index, value] = parse_assignment(std::string_view(label).substr(start, end - start));
    if (value > kMaxConstant)
      throw InputError(quote(label) + ": a constant is at most " + std::to_string(kMaxConstant));
    if (!constants.emplace(index, value).second) {
      throw InputError(quote(label) + " gives " + register_name(index) + " twice");
    }
    start = end;
  }
  return {label.substr(0, colon), constants};
}

std::string text_of(const std::string& name) {
  std::error_code ignored;
  const auto file = std::filesystem::status(name, ignored);
  if (exists(file) && !is_directory(file)) return read_text(name, PROGMP_MAX_SOURCE_BYTES);
  std::string names;
  for (const auto& [built_in, text] : kLibrary) {
    if (built_in == name) return std::string(text);
    names.append(names.empty() ? "" : ", ").append(built_in);
  }
  throw InputError("the scheduler " + quote(name) + " is no file, and none of " + names);
}

void require_compiles(std::string_view source, const std::string& name) {
  constexpr progmp_allocator kAllocator = {[](std::size_t bytes) { return std::calloc(1, bytes); }, std::free};
  progmp_error error{};
  progmp_program* program = progmp_compile(source.data(), source.size(), PROGMP_EXTENDED, &kAllocator, &error);
  if (program != nullptr) return progmp_free(program);
  throw InputError(name + ":" + std::to_string(error.line) + ":" + std::to_string(error.column) + ": " + error.cause +
                   ": " + error.fix);
}

}  // namespace

NamedProgram::NamedProgram(std::string label, std::string source)
    : label(std::move(label)),
      source(std::move(source)),
      compiled(this->source),
      wants_flow_tags(header_of(this->source).find("@flow_tags") != kEnd) {}

NamedProgram load_program(const std::string& label) {
  const auto [name, constants] = split_constants(label);
  const std::string source = text_of(name);
  require_compiles(source, name);
  std::string complete = write_in(source, constants, defaults_of(header_of(source), name), label);
  require_compiles(complete, label);
  return {label, std::move(complete)};
}

std::size_t parse_register(std::string_view text) {
  std::string word(trim(text));
  if (word.starts_with('r')) word[0] = 'R';
  const auto index = register_index(word);
  if (!index) throw InputError(quote(text) + " is not a register: write R1 to R32");
  return *index;
}

std::pair<std::size_t, std::uint32_t> parse_assignment(std::string_view text) {
  const std::size_t equals = text.find('=');
  const auto value = equals == kEnd ? std::nullopt : whole_number(trim(text.substr(equals + 1)), 0xFFFFFFFF);
  if (!value) throw InputError(quote(text) + " gives no register a whole number, as R1=1000 does");
  return {parse_register(text.substr(0, equals)), *value};
}

}  // namespace tunnel
