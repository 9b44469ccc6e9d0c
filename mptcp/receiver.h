// The receiving end of the connection: it puts the subflows' data back in order. The application reads at once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "mptcp/ring.h"
#include "mptcp/subflow.h"

namespace mptcp {

class Receiver {
 public:
  // A segment that its subflow delivers at `time`, in that subflow's order. An engine may tell of it in advance.
  void on_data(Nanoseconds time, Mapping mapping) {
    if (mapping.packet >= held_.end()) [[likely]] {
      while (held_.end() < mapping.packet) held_.push({});
      held_.push({time, mapping.length});
    } else if (mapping.packet >= held_.first() && time < held_[mapping.packet].arrival) {
      held_[mapping.packet] = {time, mapping.length};
    }
  }

  // What an ACK sent at `time` says: the first packet still missing, unless a later ACK has said more already.
  // on_data() has been told of everything up to `time`.
  std::uint64_t data_ack(Nanoseconds time = kNever - 1) {
    for (; !held_.empty() && held_.front().arrival <= time; held_.pop()) {
      bytes_delivered_ += held_.front().length;
      last_delivery_ = std::max(last_delivery_, held_.front().arrival);
      delivered_at_.push_back(last_delivery_);
    }
    return held_.first();
  }

  // These two are as of the latest data_ack().
  [[nodiscard]] std::uint64_t bytes_delivered() const { return bytes_delivered_; }
  [[nodiscard]] const std::vector<Nanoseconds>& delivered_at() const { return delivered_at_; }  // by packet

 private:
  struct Held {
    Nanoseconds arrival = kNever;
    std::uint32_t length = 0;
  };

  Ring<Held> held_;
  std::uint64_t bytes_delivered_ = 0;
  Nanoseconds last_delivery_ = 0;
  std::vector<Nanoseconds> delivered_at_;
};

}  // namespace mptcp
