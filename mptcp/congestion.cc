#include "mptcp/congestion.h"

#include <stdexcept>

#include "mptcp/congestion/reno.h"

namespace mptcp {

std::vector<std::unique_ptr<CongestionControl>> make_congestion_controls(const std::string& name,
                                                                         const std::vector<Window*>& windows,
                                                                         std::uint64_t /*seed*/) {
  if (name != "reno") throw std::invalid_argument("unknown congestion control '" + name + "'");
  std::vector<std::unique_ptr<CongestionControl>> controls;
  controls.reserve(windows.size());
  for (Window* window : windows) controls.push_back(std::make_unique<Reno>(*window));
  return controls;
}

}  // namespace mptcp
