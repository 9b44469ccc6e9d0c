// Things in transit that arrive in the order they left. However many there are, they need one alarm.
#pragma once

#include "fastsim/event_loop.h"
#include "mptcp/ring.h"

namespace fastsim {

template <typename T>
class DelayLine {
 public:
  // The alarm's method calls pop().
  explicit DelayLine(EventLoop::Alarm alarm) : alarm_(alarm) {}

  void push(Nanoseconds arrival, const T& item) {
    const EventLoop::Key key = alarm_.key(arrival);
    in_transit_.push({key, item});
    alarm_.set_by(key);
  }

  // The item is valid until the next push().
  const T& pop() {
    Entry& entry = in_transit_.front();
    in_transit_.pop();
    const EventLoop::Key next = in_transit_.front().key;  // read in any case, which saves an unpredictable branch
    alarm_.set(in_transit_.empty() ? EventLoop::Key::kUnset : next);
    return entry.item;
  }

 private:
  struct Entry {
    EventLoop::Key key{};
    T item;
  };

  mptcp::Ring<Entry> in_transit_;
  EventLoop::Alarm alarm_;
};

}  // namespace fastsim
