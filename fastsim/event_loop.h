// The event loop. A simulation has a fixed set of alarms, each set to one time or to none.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "mptcp/setup.h"

namespace fastsim {

using mptcp::kNever;
using mptcp::Nanoseconds;

// A tournament tree over (time, alarm) pairs packed into one integer: setting an alarm takes a few comparisons and no
// unpredictable branch. Alarms set to the same time ring in the order of their creation.
class EventLoop {
 public:
  using Alarm = std::uint32_t;

  explicit EventLoop(Nanoseconds end) : end_(end) {
    if (end >= kLatest) throw std::invalid_argument("the simulation is too long");
  }

  // Only before run(). A ringing alarm stays set: `Method` must set it again, to kNever if nothing is due.
  template <auto Method, typename Owner>
  Alarm add(Owner* owner) {
    if (handlers_.size() > kAlarmMask) throw std::invalid_argument("the simulation has too many flows and links");
    if (handlers_.size() == leaves_) grow();
    handlers_.push_back({[](void* self, Nanoseconds now) { (static_cast<Owner*>(self)->*Method)(now); }, owner});
    return handlers_.size() - 1;
  }

  void set(Alarm alarm, Nanoseconds time) {
    set_key(alarm, static_cast<std::uint64_t>(std::min(time, kLatest)) << kAlarmBits | alarm);
  }

  void run() {
    for (;;) {
      const auto now = static_cast<Nanoseconds>(tree_[1] >> kAlarmBits);
      if (now >= end_) return;
      const Handler& handler = handlers_[tree_[1] & kAlarmMask];
      handler.ring(handler.owner, now);
    }
  }

  [[nodiscard]] Nanoseconds end() const { return end_; }

 private:
  static constexpr unsigned kAlarmBits = 15;
  static constexpr std::uint64_t kAlarmMask = (1U << kAlarmBits) - 1;
  static constexpr Nanoseconds kLatest = (Nanoseconds{1} << (64 - kAlarmBits)) - 1;  // 6.5 days
  static constexpr std::uint64_t kUnset = ~std::uint64_t{0};

  struct Handler {
    void (*ring)(void* owner, Nanoseconds now);
    void* owner;
  };

  void set_key(std::size_t leaf, std::uint64_t key) {
    std::uint64_t* const tree = tree_.data();
    for (std::size_t node = leaves_ + leaf; node > 1; node /= 2) {
      tree[node] = key;
      key = std::min(key, tree[node ^ 1U]);
    }
    tree[1] = key;
  }

  void grow() {
    const std::vector<std::uint64_t> keys(tree_.begin() + static_cast<std::ptrdiff_t>(leaves_), tree_.end());
    leaves_ *= 2;
    tree_.assign(2 * leaves_, kUnset);
    for (std::size_t leaf = 0; leaf < keys.size(); ++leaf) set_key(leaf, keys[leaf]);
  }

  Nanoseconds end_;
  std::size_t leaves_ = 1;
  std::vector<std::uint64_t> tree_ = {kUnset, kUnset};
  std::vector<Handler> handlers_;
};

// An alarm whose deadline mostly moves later or is cancelled, as TCP's do on every ACK. The loop hears only of
// deadlines that come closer, so the owner's method may be called early and must ask expired().
class Timer {
 public:
  Timer(EventLoop& loop, EventLoop::Alarm alarm) : loop_(loop), alarm_(alarm) {}

  void set(Nanoseconds deadline) {
    deadline_ = deadline;
    if (deadline < rings_at_) loop_.set(alarm_, rings_at_ = deadline);
  }

  [[nodiscard]] Nanoseconds deadline() const { return deadline_; }

  // Called when the alarm rings. An expired timer is no longer set.
  bool expired(Nanoseconds now) {
    const bool due = deadline_ <= now;
    if (due) deadline_ = kNever;
    loop_.set(alarm_, rings_at_ = deadline_);
    return due;
  }

 private:
  EventLoop& loop_;
  EventLoop::Alarm alarm_;
  Nanoseconds deadline_ = kNever;
  Nanoseconds rings_at_ = kNever;
};

}  // namespace fastsim
