// Linked increases (RFC 6356). With x = w / rtt, each acknowledged segment adds
//   min(max_k(x_k / rtt_k) / (sum_k x_k)^2, 1 / w).
#pragma once

#include "mptcp/congestion/coupled_reno.h"

namespace mptcp {

class Lia final : public CoupledReno<Lia> {
 public:
  Lia(Window& window, Siblings<Lia> siblings) : CoupledReno(window, std::move(siblings)) {}

  [[nodiscard]] double step() const {
    double best = 0;
    for (const Lia* sibling : *siblings_) best = std::max(best, sibling->segments_per_s() / sibling->rtt_s());
    const double total = total_segments_per_s();
    return std::min(best / (total * total), 1 / segments());
  }
};

}  // namespace mptcp
