#include "mptcp/congestion.h"

#include <stdexcept>
#include <type_traits>

#include "mptcp/congestion/balia.h"
#include "mptcp/congestion/bbr.h"
#include "mptcp/congestion/cmpbbr.h"
#include "mptcp/congestion/cubic.h"
#include "mptcp/congestion/lia.h"
#include "mptcp/congestion/olia.h"
#include "mptcp/congestion/reno.h"
#include "mptcp/congestion/wvegas.h"

namespace mptcp {
namespace {

// Gives each constructor what it asks for.
template <typename Control>
std::vector<std::unique_ptr<CongestionControl>> make(const std::vector<Window*>& windows, std::uint64_t seed) {
  const Siblings<Control> siblings = std::make_shared<std::vector<const Control*>>();
  std::vector<std::unique_ptr<CongestionControl>> controls;
  for (Window* window : windows) {
    const RandomStream random(seed, Purpose::kCongestion, controls.size());
    if constexpr (std::is_constructible_v<Control, Window&, RandomStream, Siblings<Control>>) {
      controls.push_back(std::make_unique<Control>(*window, random, siblings));
    } else if constexpr (std::is_constructible_v<Control, Window&, RandomStream>) {
      controls.push_back(std::make_unique<Control>(*window, random));
    } else if constexpr (std::is_constructible_v<Control, Window&, Siblings<Control>>) {
      controls.push_back(std::make_unique<Control>(*window, siblings));
    } else {
      controls.push_back(std::make_unique<Control>(*window));
    }
  }
  return controls;
}

}  // namespace

std::vector<std::unique_ptr<CongestionControl>> make_congestion_controls(const std::string& name,
                                                                         const std::vector<Window*>& windows,
                                                                         std::uint64_t seed) {
  if (name == "reno") return make<Reno>(windows, seed);
  if (name == "cubic") return make<Cubic>(windows, seed);
  if (name == "bbr") return make<Bbr>(windows, seed);
  if (name == "lia") return make<Lia>(windows, seed);
  if (name == "olia") return make<Olia>(windows, seed);
  if (name == "balia") return make<Balia>(windows, seed);
  if (name == "wvegas") return make<WeightedVegas>(windows, seed);
  if (name == "cmpbbr") return make<CoupledBbr>(windows, seed);
  throw std::invalid_argument("unknown congestion control '" + name + "'");
}

}  // namespace mptcp
