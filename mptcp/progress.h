// How a subflow's segments fare: OLDEST_MS, QUIET_MS and DELIVERED, and the packets' ACKED_ON.
#pragma once

#include <cstdint>

#include "mptcp/ring.h"
#include "mptcp/send_queues.h"
#include "mptcp/subflow.h"

namespace mptcp {

class Progress {
 public:
  Progress(SendQueues& queues, std::uint16_t path_bit) : queues_(&queues), path_bit_(path_bit) {}

  void on_send(Nanoseconds now, std::uint64_t packet) {
    if (held_.empty()) quiet_since_ = now;
    held_.push({packet, now});
  }

  void on_cumulative_ack(Nanoseconds now, std::uint64_t segments_acked) {
    for (; held_.first() < segments_acked; held_.pop()) {
      const std::uint64_t packet = held_.front().packet;
      if (!queues_->acknowledged(packet)) (*queues_)[packet].acked_on |= path_bit_;
      quiet_since_ = now;
    }
  }

  void on_selective_ack(Nanoseconds now) { quiet_since_ = now; }

  void show(Nanoseconds now, progmp_subflow& subflow) const {
    subflow.property[PROGMP_OLDEST_MS] = held_.empty() ? 0 : (now - held_.front().pushed_at) / kMillisecond;
    subflow.property[PROGMP_QUIET_MS] = held_.empty() ? 0 : (now - quiet_since_) / kMillisecond;
    subflow.property[PROGMP_DELIVERED] = held_.first();
  }

 private:
  struct Held {
    std::uint64_t packet = 0;
    Nanoseconds pushed_at = 0;
  };

  SendQueues* queues_;
  std::uint16_t path_bit_;
  Ring<Held> held_;
  Nanoseconds quiet_since_ = 0;
};

}  // namespace mptcp
