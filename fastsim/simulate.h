// The `fast` engine.
#pragma once

#include <optional>
#include <string>

#include "mptcp/counters.h"
#include "mptcp/program.h"
#include "mptcp/setup.h"

namespace fastsim {

mptcp::Counters simulate(const mptcp::Setup& setup, const mptcp::Program& program,
                         const std::optional<std::string>& log_file);

}  // namespace fastsim
