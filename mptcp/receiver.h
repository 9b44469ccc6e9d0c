// The receiving end of the connection: it puts the subflows' data back in order. The application reads at once.
#pragma once

#include <cstdint>
#include <vector>

#include "mptcp/ring.h"
#include "mptcp/subflow.h"

namespace mptcp {

class Receiver {
 public:
  // A segment that its subflow has delivered, in that subflow's order.
  void on_data(Nanoseconds now, Mapping mapping) {
    if (mapping.packet < held_lengths_.first()) return;
    while (held_lengths_.end() <= mapping.packet) held_lengths_.push(kMissing);
    held_lengths_[mapping.packet] = mapping.length;
    for (; !held_lengths_.empty() && held_lengths_.front() != kMissing; held_lengths_.pop()) {
      bytes_delivered_ += held_lengths_.front();
      delivered_at_.push_back(now);
    }
  }

  // The first packet still missing. Every ACK carries it.
  [[nodiscard]] std::uint64_t data_ack() const { return held_lengths_.first(); }

  [[nodiscard]] std::uint64_t bytes_delivered() const { return bytes_delivered_; }

  // By packet.
  [[nodiscard]] const std::vector<Nanoseconds>& delivered_at() const { return delivered_at_; }

 private:
  static constexpr std::uint32_t kMissing = 0;

  Ring<std::uint32_t> held_lengths_;
  std::uint64_t bytes_delivered_ = 0;
  std::vector<Nanoseconds> delivered_at_;
};

}  // namespace mptcp
