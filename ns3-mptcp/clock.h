// The scenario's time on ns-3's clock.
#pragma once

#include <ns3/simulator.h>

#include <functional>
#include <utility>

#include "mptcp/setup.h"

namespace ns3mptcp {

using mptcp::kMicrosecond;
using mptcp::kMillisecond;
using mptcp::kNever;
using mptcp::kSecond;
using mptcp::Nanoseconds;

// ns-3's clock at the scenario's time 0. It cannot be negative, and the handshakes come first.
inline constexpr Nanoseconds kEpoch = 1'000'000 * kSecond;

inline Nanoseconds now() { return ns3::Simulator::Now().GetTimeStep() - kEpoch; }
inline ns3::Time span(Nanoseconds length) { return ns3::TimeStep(length); }
inline ns3::Time until(Nanoseconds time) { return span(time - now()); }

// A timer that is cheap to postpone: its event stays where it is, and moves on when it finds itself early.
class Alarm {
 public:
  explicit Alarm(std::function<void()> action) : action_(std::move(action)) {}

  // kNever turns it off.
  void set(Nanoseconds time) {
    due_ = time;
    if (due_ >= event_time_) return;
    event_.Cancel();
    event_time_ = due_;
    event_ = ns3::Simulator::Schedule(until(due_), &Alarm::ring, this);
  }

 private:
  void ring() {
    const Nanoseconds rang_at = std::exchange(event_time_, kNever);
    if (rang_at < due_) return set(due_);
    due_ = kNever;
    action_();
  }

  std::function<void()> action_;
  Nanoseconds due_ = kNever;
  Nanoseconds event_time_ = kNever;
  ns3::EventId event_;
};

}  // namespace ns3mptcp
