// Linux's RTT estimator, in its fixed-point units because schedulers read them. Unlike RFC 6298's, its deviation
// barely reacts to a falling RTT, and the timeout's margin has the floor of 200 ms rather than the whole timeout.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "mptcp/setup.h"

namespace ns3mptcp {

inline constexpr mptcp::Nanoseconds kMinRto = 200 * mptcp::kMillisecond;

class RttEstimate {
 public:
  // `acked` and `sent` count segments, and tell when a round trip has passed.
  void add(mptcp::Nanoseconds sample, std::uint64_t acked, std::uint64_t sent) {
    const std::int64_t sample_us = std::max<std::int64_t>(1, sample / mptcp::kMicrosecond);
    if (srtt_us8_ == 0) {
      srtt_us8_ = 8 * sample_us;
      mdev_us4_ = 2 * sample_us;
      margin_us_ = round_peak_us_ = std::max(mdev_us4_, kMinMarginUs);
      return;
    }

    const std::int64_t error_us = sample_us - srtt_us8_ / 8;
    const std::int64_t surprise_us = std::abs(error_us) - mdev_us4_ / 4;
    srtt_us8_ += error_us;
    mdev_us4_ += error_us < 0 && surprise_us > 0 ? surprise_us / 8 : surprise_us;

    round_peak_us_ = std::max(round_peak_us_, mdev_us4_);
    margin_us_ = std::max(margin_us_, round_peak_us_);
    if (acked > round_end_) {
      margin_us_ -= (margin_us_ - round_peak_us_) / 4;
      round_peak_us_ = kMinMarginUs;
      round_end_ = sent;
    }
  }

  [[nodiscard]] mptcp::Nanoseconds smoothed() const { return srtt_us8_ * mptcp::kMicrosecond / 8; }
  [[nodiscard]] mptcp::Nanoseconds timeout() const { return smoothed() + margin_us_ * mptcp::kMicrosecond; }
  [[nodiscard]] std::uint32_t srtt_us8() const { return saturate(srtt_us8_); }
  [[nodiscard]] std::uint32_t mdev_us4() const { return saturate(mdev_us4_); }
  [[nodiscard]] std::uint32_t margin_us() const { return saturate(margin_us_); }

 private:
  static constexpr std::int64_t kMinMarginUs = kMinRto / mptcp::kMicrosecond;

  static std::uint32_t saturate(std::int64_t value) { return std::min<std::int64_t>(value, UINT32_MAX); }

  std::int64_t srtt_us8_ = 0;
  std::int64_t mdev_us4_ = 0;
  std::int64_t margin_us_ = 0;
  std::int64_t round_peak_us_ = 0;
  std::uint64_t round_end_ = 0;
};

}  // namespace ns3mptcp
