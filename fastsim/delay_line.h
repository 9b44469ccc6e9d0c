// Things in transit that arrive in the order they left. However many there are, they need one alarm.
#pragma once

#include "fastsim/event_loop.h"
#include "mptcp/ring.h"

namespace fastsim {

template <typename T>
class DelayLine {
 public:
  // The alarm's method calls pop().
  DelayLine(EventLoop& loop, EventLoop::Alarm alarm) : loop_(loop), alarm_(alarm) {}

  void push(Nanoseconds arrival, const T& item) {
    if (in_transit_.empty()) loop_.set(EventLoop::kArrival, alarm_, arrival);
    in_transit_.push({arrival, item});
  }

  T pop() {
    const T item = in_transit_.front().item;
    in_transit_.pop();
    loop_.set(EventLoop::kArrival, alarm_, in_transit_.empty() ? kNever : in_transit_.front().arrival);
    return item;
  }

 private:
  struct Entry {
    Nanoseconds arrival = 0;
    T item;
  };

  EventLoop& loop_;
  EventLoop::Alarm alarm_;
  mptcp::Ring<Entry> in_transit_;
};

}  // namespace fastsim
