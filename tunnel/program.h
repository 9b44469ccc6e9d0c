// A scheduler as the user names it: a ProgMP file or a built-in name, perhaps with constants, as in tap:R1=1000.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "mptcp/program.h"

namespace tunnel {

inline std::string register_name(std::size_t index) { return "R" + std::to_string(index + 1); }

struct NamedProgram {
  // `source` has its constants and defaults written in. Throws std::invalid_argument.
  NamedProgram(std::string label, std::string source);

  std::string label;
  std::string source;
  mptcp::Program compiled;
  bool wants_flow_tags;
};

// These throw InputError.
NamedProgram load_program(const std::string& label);
// "R1" is 0.
std::size_t parse_register(std::string_view text);
// Such as "R1=5".
std::pair<std::size_t, std::uint32_t> parse_assignment(std::string_view text);

}  // namespace tunnel
