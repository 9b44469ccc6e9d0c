// When coded objects are complete. The code is ideal and has no fixed rate: each push of one of an object's packets
// stands for a new combination of all of them, so any packets will do that have as many bytes as the object.
#pragma once

#include <cstdint>
#include <deque>
#include <queue>
#include <utility>

#include "mptcp/subflow.h"

namespace mptcp {

class Decoder {
 public:
  // The packets from `first` to before `end`, which is none unless their object is complete sooner than was known.
  struct Decoded {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    Nanoseconds time = kNever;
  };

  Decoder(std::uint64_t size_bytes, std::uint32_t mss)
      : size_bytes_(size_bytes), packets_((size_bytes - 1) / mss + 1) {}

  // Arrivals may be told out of order. The packets before `first_missing` have been acknowledged.
  Decoded add(Nanoseconds time, Mapping mapping, std::uint64_t first_missing) {
    for (; first_ < first_missing / packets_; ++first_) objects_.pop_front();
    const std::uint64_t number = mapping.packet / packets_;
    if (number < first_) return {};
    if (number - first_ >= objects_.size()) objects_.resize(number - first_ + 1);

    auto& [earliest, bytes] = objects_[number - first_];
    if (bytes >= size_bytes_ && time >= earliest.top().first) return {};
    earliest.emplace(time, mapping.length);
    for (bytes += mapping.length; bytes - earliest.top().second >= size_bytes_; earliest.pop()) {
      bytes -= earliest.top().second;
    }
    return bytes < size_bytes_ ? Decoded{} : Decoded{number * packets_, (number + 1) * packets_, earliest.top().first};
  }

 private:
  // The earliest arrivals, and no more of them than it takes.
  struct Object {
    std::priority_queue<std::pair<Nanoseconds, std::uint32_t>> earliest;
    std::uint64_t bytes = 0;
  };

  std::uint64_t size_bytes_;
  std::uint64_t packets_;  // in each object
  std::uint64_t first_ = 0;
  std::deque<Object> objects_;  // from the number `first_` on
};

}  // namespace mptcp
