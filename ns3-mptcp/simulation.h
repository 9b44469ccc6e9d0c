// One run in ns-3.
#pragma once

#include <optional>
#include <string>

#include "mptcp/counters.h"
#include "mptcp/program.h"
#include "mptcp/setup.h"

namespace ns3mptcp {

// ns-3's simulator is one per process, so calls must not overlap. Python's interpreter lock sees to that.
mptcp::Counters simulate(const mptcp::Setup& setup, const mptcp::Program& program,
                         const std::optional<std::string>& log_file);

}  // namespace ns3mptcp
