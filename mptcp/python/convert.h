// Offers a simulator to Python as `simulate(setup, source, log) -> Counters`.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>

#include "mptcp/counters.h"
#include "mptcp/program.h"
#include "mptcp/setup.h"

namespace mptcp {

using Simulator = Counters (*)(const Setup& setup, const Program& program, const std::optional<std::string>& log_file);

void define_simulate(nanobind::module_& module, Simulator simulator);

}  // namespace mptcp
