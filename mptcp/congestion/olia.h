// Opportunistic linked increases (Khalili et al., 2013). With x = w / rtt, each acknowledged segment adds
//   (x / rtt) / (sum_k x_k)^2 + alpha / w,
// where alpha moves window from the paths with the largest one to the best paths that lack it. A path's merit is
// l / rtt^2, l being the larger of the data delivered since its last loss and between its last two.
#pragma once

#include "mptcp/congestion/coupled_reno.h"

namespace mptcp {

class Olia final : public CoupledReno<Olia> {
 public:
  Olia(Window& window, Siblings<Olia> siblings) : CoupledReno(window, std::move(siblings)) {}

  [[nodiscard]] double step() const {
    const double total = total_segments_per_s();
    return segments_per_s() / rtt_s() / (total * total) + alpha() / segments();
  }

  std::uint32_t on_loss() override {
    between_losses_segments_ = window_.delivered_segments - delivered_at_loss_;
    delivered_at_loss_ = window_.delivered_segments;
    return Reno::on_loss();
  }

 private:
  [[nodiscard]] double merit() const {
    const std::uint64_t run = std::max(between_losses_segments_, window_.delivered_segments - delivered_at_loss_);
    return static_cast<double>(run) / (rtt_s() * rtt_s());
  }

  [[nodiscard]] double alpha() const {
    double largest = 0;
    double best = 0;
    for (const Olia* path : *siblings_) {
      largest = std::max(largest, path->segments());
      best = std::max(best, path->merit());
    }
    const auto has_largest = [&](const Olia* path) { return path->segments() == largest; };
    const auto deserves_more = [&](const Olia* path) { return path->merit() == best && !has_largest(path); };
    const auto deserving = static_cast<double>(std::ranges::count_if(*siblings_, deserves_more));
    const auto paths = static_cast<double>(siblings_->size());
    if (deserves_more(this)) return 1 / (paths * deserving);
    if (deserving == 0 || !has_largest(this)) return 0;
    return -1 / (paths * static_cast<double>(std::ranges::count_if(*siblings_, has_largest)));
  }

  std::uint64_t delivered_at_loss_ = 0;
  std::uint64_t between_losses_segments_ = 0;
};

}  // namespace mptcp
