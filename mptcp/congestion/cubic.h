// CUBIC (RFC 9438) with Linux's constants and its HyStart. After a loss at w_max the window follows
//   W(t) = 0.4 (t - K)^3 + w_max,  K = cbrt((w_max - w) / 0.4),
// or Reno's pace where that is quicker. A loss keeps 0.7 of the window.
#pragma once

#include <cmath>

#include "mptcp/congestion/reno.h"

namespace mptcp {

class Cubic final : public Reno {
 public:
  using Reno::Reno;

  void on_ack(const Ack& ack) override {
    last_ack_at_ = ack.now;
    if (ack.rtt <= 0) return;
    min_rtt_ = std::min(min_rtt_, ack.rtt);
    if (!hystart_done_ && window_.cwnd_segments < window_.ssthresh_segments) watch_slow_start(ack);
  }

  void grow(const Ack& ack) override {
    if (!window_.cwnd_limited) return;
    const std::uint32_t acked_segments = slow_start(ack.acked_segments);
    if (acked_segments != 0) add_one_per(segments_per_step(ack.now, acked_segments), acked_segments);
  }

  std::uint32_t on_loss() override {
    const double cwnd = window_.cwnd_segments;
    max_segments_ = cwnd < max_segments_ ? std::floor(cwnd * (1 + kBeta) / 2) : cwnd;  // fast convergence
    epoch_start_ = kNever;
    return std::max(static_cast<std::uint32_t>(cwnd * kBeta), 2U);
  }

  void on_state(LossState next, Nanoseconds now) override {
    Reno::on_state(next, now);
    if (next != LossState::kLoss) return;
    max_segments_ = 0;
    epoch_start_ = min_rtt_ = kNever;
    hystart_done_ = false;
    round_end_ = 0;
  }

  // Idle time does not count towards the curve.
  void on_restart(Nanoseconds now) override {
    if (epoch_start_ != kNever) epoch_start_ = std::min(now, epoch_start_ + now - last_ack_at_);
  }

 private:
  static constexpr double kC = 0.4;
  static constexpr double kBeta = 717.0 / 1024;
  static constexpr double kRenoSegmentsPerRound = 3 * (1 - kBeta) / (1 + kBeta);
  static constexpr std::uint32_t kHystartLeastSegments = 16;
  static constexpr std::uint32_t kHystartSamples = 8;
  static constexpr Nanoseconds kAckTrainGap = 2 * kMillisecond;

  // The acknowledged segments that should raise the window by one.
  std::uint32_t segments_per_step(Nanoseconds now, std::uint32_t acked_segments) {
    const double cwnd = window_.cwnd_segments;
    if (epoch_start_ == kNever) {
      epoch_start_ = now;
      plateau_segments_ = std::max(max_segments_, cwnd);
      plateau_s_ = std::cbrt((plateau_segments_ - cwnd) / kC);
      reno_segments_ = cwnd;
    }
    const Nanoseconds round_trip = min_rtt_ == kNever ? 0 : min_rtt_;
    const double offset_s = static_cast<double>(now + round_trip - epoch_start_) / kSecond - plateau_s_;
    const double target = plateau_segments_ + std::trunc(kC * offset_s * offset_s * offset_s);
    reno_segments_ += acked_segments * kRenoSegmentsPerRound / cwnd;

    const double gap = std::max(target, std::floor(reno_segments_)) - cwnd;
    double period = gap > 0 ? cwnd / gap : 100 * cwnd;
    if (max_segments_ == 0) period = std::min(period, 20.0);  // the path's capacity is still unknown
    return static_cast<std::uint32_t>(std::max(period, 2.0));
  }

  // Slow start ends when a round's ACKs come as one train half an RTT long, or when its RTTs have risen.
  void watch_slow_start(const Ack& ack) {
    if (window_.delivered_segments > round_end_) {
      round_end_ = window_.delivered_segments + window_.in_flight_segments;
      round_start_ = train_end_ = ack.now;
      round_min_rtt_ = kNever;
      round_samples_ = 0;
    }
    if (window_.cwnd_segments < kHystartLeastSegments) return;
    if (ack.now - train_end_ <= kAckTrainGap) train_end_ = ack.now;
    round_min_rtt_ = std::min(round_min_rtt_, ack.rtt);

    const bool long_train = train_end_ - round_start_ > (min_rtt_ + kMillisecond) / 2;
    const Nanoseconds rise = std::clamp(min_rtt_ / 8, 4 * kMillisecond, 16 * kMillisecond);
    const bool delayed = ++round_samples_ > kHystartSamples && round_min_rtt_ > min_rtt_ + rise;
    if (long_train || delayed) {
      hystart_done_ = true;
      window_.ssthresh_segments = window_.cwnd_segments;
    }
  }

  Nanoseconds min_rtt_ = kNever;
  Nanoseconds last_ack_at_ = 0;
  double max_segments_ = 0;

  Nanoseconds epoch_start_ = kNever;
  double plateau_segments_ = 0;
  double plateau_s_ = 0;
  double reno_segments_ = 0;

  bool hystart_done_ = false;
  std::uint64_t round_end_ = 0;  // in delivered segments
  Nanoseconds round_start_ = 0;
  Nanoseconds train_end_ = 0;
  Nanoseconds round_min_rtt_ = kNever;
  std::uint32_t round_samples_ = 0;
};

}  // namespace mptcp
