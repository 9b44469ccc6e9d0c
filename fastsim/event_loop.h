// The event loop. A simulation has a fixed set of alarms, each set to one time or to none.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "mptcp/setup.h"

namespace fastsim {

using mptcp::kNever;
using mptcp::Nanoseconds;

// A tournament tree: changing a key takes a few comparisons and no unpredictable branch.
class Tournament {
 public:
  static constexpr std::uint64_t kUnset = ~std::uint64_t{0};

  std::uint32_t add_leaf() {
    if (used_ == leaves_) grow();
    return used_++;
  }

  void set(std::size_t leaf, std::uint64_t key) {
    std::uint64_t* const tree = tree_.data();
    for (std::size_t node = leaves_ + leaf; node > 1; node /= 2) {
      const std::uint64_t rival = tree[node ^ 1U];
      tree[node] = key;
      key = std::min(key, rival);
    }
    least_ = key;
  }

  [[nodiscard]] std::uint64_t least() const { return least_; }

 private:
  void grow() {
    const std::vector<std::uint64_t> keys(tree_.begin() + static_cast<std::ptrdiff_t>(leaves_), tree_.end());
    leaves_ *= 2;
    tree_.assign(2 * leaves_, kUnset);
    for (std::size_t leaf = 0; leaf < keys.size(); ++leaf) set(leaf, keys[leaf]);
  }

  std::uint64_t least_ = kUnset;
  std::size_t leaves_ = 2;
  std::uint32_t used_ = 0;
  std::vector<std::uint64_t> tree_ = std::vector<std::uint64_t>(2 * leaves_, kUnset);
};

// Alarms set to the same time ring in the order of their creation.
class EventLoop {
 public:
  // Arrivals are many and timers rarely ring, so each kind has its own tree, and that of arrivals stays shallow.
  enum Kind : std::uint8_t { kArrival, kTimer };

  struct Alarm {
    std::uint32_t number;
    std::uint32_t leaf;
  };

  explicit EventLoop(Nanoseconds end) : end_(end) {
    if (end >= kLatest) throw std::invalid_argument("the simulation is too long");
  }

  // Only before run(). A ringing alarm stays set: `Method` must set it again, to kNever if nothing is due.
  template <auto Method, typename Owner>
  Alarm add(Kind kind, Owner* owner) {
    if (handlers_.size() > kNumberMask) throw std::invalid_argument("the simulation has too many flows and links");
    handlers_.push_back({[](void* self, Nanoseconds now) { (static_cast<Owner*>(self)->*Method)(now); }, owner});
    return {static_cast<std::uint32_t>(handlers_.size() - 1), trees_[kind].add_leaf()};
  }

  void set(Kind kind, Alarm alarm, Nanoseconds time) {
    trees_[kind].set(alarm.leaf, static_cast<std::uint64_t>(std::min(time, kLatest)) << kNumberBits | alarm.number);
  }

  void run() {
    const Handler* const handlers = handlers_.data();
    for (;;) {
      const std::uint64_t key = std::min(trees_[kArrival].least(), trees_[kTimer].least());
      const auto now = static_cast<Nanoseconds>(key >> kNumberBits);
      if (now >= end_) return;
      const Handler& handler = handlers[key & kNumberMask];
      handler.ring(handler.owner, now);
    }
  }

  [[nodiscard]] Nanoseconds end() const { return end_; }

 private:
  // A key holds a time and an alarm's number.
  static constexpr unsigned kNumberBits = 15;
  static constexpr std::uint64_t kNumberMask = (1U << kNumberBits) - 1;
  static constexpr Nanoseconds kLatest = (Nanoseconds{1} << (64 - kNumberBits)) - 1;  // 6.5 days

  struct Handler {
    void (*ring)(void* owner, Nanoseconds now);
    void* owner;
  };

  Nanoseconds end_;
  std::array<Tournament, 2> trees_;
  std::vector<Handler> handlers_;
};

// An alarm whose deadline mostly moves later or is cancelled, as TCP's do on every ACK. The loop hears only of
// deadlines that come closer, so the owner's method may be called early and must ask expired().
class Timer {
 public:
  Timer(EventLoop& loop, EventLoop::Alarm alarm) : loop_(loop), alarm_(alarm) {}

  void set(Nanoseconds deadline) {
    deadline_ = deadline;
    if (deadline < rings_at_) loop_.set(EventLoop::kTimer, alarm_, rings_at_ = deadline);
  }

  [[nodiscard]] Nanoseconds deadline() const { return deadline_; }

  // Called when the alarm rings. An expired timer is no longer set.
  bool expired(Nanoseconds now) {
    const bool due = deadline_ <= now;
    if (due) deadline_ = kNever;
    loop_.set(EventLoop::kTimer, alarm_, rings_at_ = deadline_);
    return due;
  }

 private:
  EventLoop& loop_;
  EventLoop::Alarm alarm_;
  Nanoseconds deadline_ = kNever;
  Nanoseconds rings_at_ = kNever;
};

}  // namespace fastsim
