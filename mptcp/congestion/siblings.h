// How the subflows of a coupled algorithm see each other.
#pragma once

#include <memory>
#include <vector>

namespace mptcp {

// The controls of one connection that have started. They live and die together.
template <typename Control>
using Siblings = std::shared_ptr<std::vector<const Control*>>;

}  // namespace mptcp
