// Coupled multipath BBR (Mahmud et al., 2020). Once in each gain cycle, a subflow
// - takes the subflows whose bandwidth is within 20% of its own to share its bottleneck, and uses 1 / n of it;
// - closes if it is the slowest, and for five cycles the connection has delivered under 60% of the best bandwidth.
// As in the authors' kernel module, it still probes at the full rate. Otherwise it would measure its own share, and
// halve that again.
#pragma once

#include <cmath>
#include <utility>

#include "mptcp/congestion/bbr.h"
#include "mptcp/congestion/siblings.h"

namespace mptcp {

class CoupledBbr final : public Bbr {
 public:
  CoupledBbr(Window& window, RandomStream random, Siblings<CoupledBbr> siblings)
      : Bbr(window, random), siblings_(std::move(siblings)) {}

  void on_start(Nanoseconds now) override {
    Bbr::on_start(now);
    siblings_->push_back(this);
  }

 private:
  static constexpr std::size_t kCouplingPhase = 3;
  static constexpr double kSameBottleneck = 0.2;
  static constexpr double kPoorShare = 0.6;
  static constexpr int kPoorCyclesToClose = 5;

  void on_phase(std::size_t phase) override {
    if (phase != kCouplingPhase || window_.closed) return;
    const double own = measured_bandwidth();
    double lowest = own;
    double highest = own;
    double delivered = 0;
    int sharing = 0;
    for (const CoupledBbr* sibling : *siblings_) {
      if (sibling->window_.closed) continue;
      const double bandwidth = sibling->measured_bandwidth();
      lowest = std::min(lowest, bandwidth);
      highest = std::max(highest, bandwidth);
      delivered += sibling->latest_delivery_rate();
      sharing += std::abs(bandwidth - own) <= kSameBottleneck * own ? 1 : 0;
    }

    const bool poor = delivered < kPoorShare * highest && previously_sharing_ < 2 && lowest < highest;
    poor_cycles_ = poor ? poor_cycles_ + 1 : 0;
    window_.closed = poor_cycles_ >= kPoorCyclesToClose && own == lowest;

    // A change of mind needs two cycles.
    const int flows = previously_sharing_ < 2 ? 1 : (sharing > 1 ? sharing : previously_sharing_);
    cruising_share_ = 1.0 / flows;
    previously_sharing_ = sharing;
  }

  Siblings<CoupledBbr> siblings_;
  int previously_sharing_ = 1;
  int poor_cycles_ = 0;
};

}  // namespace mptcp
