// Reno (RFC 5681), counted in segments as Linux does. Other loss-based algorithms build on its two phases.
#pragma once

#include <algorithm>

#include "mptcp/congestion.h"

namespace mptcp {

class Reno : public CongestionControl {
 public:
  using CongestionControl::CongestionControl;

  void grow(const Ack& ack) override { grow_as_reno(ack.acked_segments); }

  void grow_as_reno(std::uint32_t acked_segments) {
    if (!window_.cwnd_limited) return;
    acked_segments = slow_start(acked_segments);
    if (acked_segments != 0) add_one_per(window_.cwnd_segments, acked_segments);
  }

  void on_state(LossState next, Nanoseconds /*now*/) override {
    if (next != LossState::kOpen) credit_segments_ = 0;
  }

 protected:
  // Grows up to ssthresh, and returns the acknowledged segments that are left over.
  std::uint32_t slow_start(std::uint32_t acked_segments) {
    if (window_.cwnd_segments >= window_.ssthresh_segments) return acked_segments;
    const std::uint32_t used = std::min(acked_segments, window_.ssthresh_segments - window_.cwnd_segments);
    window_.cwnd_segments += used;
    return acked_segments - used;
  }

  // Grows by one segment for each `period_segments` acknowledged.
  void add_one_per(std::uint32_t period_segments, std::uint32_t acked_segments) {
    if (credit_segments_ >= period_segments) {  // earned when the period was longer
      credit_segments_ = 0;
      ++window_.cwnd_segments;
    }
    credit_segments_ += acked_segments;
    if (credit_segments_ >= period_segments) {
      window_.cwnd_segments += credit_segments_ / period_segments;
      credit_segments_ %= period_segments;
    }
  }

 private:
  std::uint32_t credit_segments_ = 0;
};

}  // namespace mptcp
