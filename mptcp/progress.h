// Follows a subflow's segments, for the properties of progmp/progress.h and the packets' ACKED_ON.
#pragma once

#include <cstdint>
#include <utility>

#include "mptcp/ring.h"
#include "mptcp/send_queues.h"
#include "mptcp/subflow.h"
#include "progmp/progress.h"

namespace mptcp {

class Progress {
 public:
  Progress(SendQueues& queues, std::uint16_t path_bit) : queues_(&queues), path_bit_(path_bit) {}

  void on_send(Nanoseconds now, std::uint64_t packet) {
    if (held_.empty()) times_.quiet_since_ns = now;
    held_.push({packet, static_cast<std::uint64_t>(now)});
  }

  // TCP's state has been read. The first time, the subflow has just joined.
  void on_state(Nanoseconds now, const SubflowState& state) {
    if (!std::exchange(joined_, true)) progmp_progress_join(&times_, now);
    if (held_.first() < state.segments_acked) {
      progmp_progress_on_ack(&times_, &state, now, state.segments_acked - held_.first(),
                             held_[state.segments_acked - 1].pushed_ns,
                             state.segments_acked < held_.end() ? &held_[state.segments_acked].pushed_ns : nullptr);
    }
    for (; held_.first() < state.segments_acked; held_.pop()) {
      const std::uint64_t packet = held_.front().packet;
      if (!queues_->acknowledged(packet)) (*queues_)[packet].acked_on |= path_bit_;
    }
    progmp_progress_note(&times_, &state);
  }

  void on_selective_ack(Nanoseconds now) { times_.quiet_since_ns = now; }

  void show(Nanoseconds now, progmp_subflow& subflow) const {
    progmp_progress_show(&times_, &subflow, now, held_.empty() ? nullptr : &held_.front().pushed_ns);
  }

 private:
  struct Held {
    std::uint64_t packet = 0;
    std::uint64_t pushed_ns = 0;
  };

  SendQueues* queues_;
  std::uint16_t path_bit_;
  bool joined_ = false;
  Ring<Held> held_;
  progmp_progress times_{};
};

}  // namespace mptcp
