// The receiving end of the connection: it puts the subflows' data back in order. The application reads at once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "mptcp/decoder.h"
#include "mptcp/subflow.h"

namespace mptcp {

class Receiver {
 public:
  void expect_coded_objects(std::uint64_t size_bytes, std::uint32_t mss) {
    decoder_ = std::make_unique<Decoder>(size_bytes, mss);
  }

  // A segment that its subflow delivers at `time`, in that subflow's order. An engine may tell of it in advance.
  void on_data(Nanoseconds time, Mapping mapping) {
    if (mapping.packet >= last_slot_) [[unlikely]] {
      make_room(mapping.packet);
    }
    arrivals_[mapping.packet] = std::min(arrivals_[mapping.packet], time);
    if (decoder_) [[unlikely]] {
      decode(time, mapping);
    }
  }

  // What an ACK sent at `time` says: the first packet still missing, unless a later ACK has said more already.
  // on_data() has been told of everything up to `time`.
  std::uint64_t data_ack(Nanoseconds time = kNever - 1) {
    std::uint64_t missing = first_missing_;
    while (arrivals_[missing] <= time) ++missing;
    return first_missing_ = missing;
  }

  // When a packet first arrives, or kNever, for any up to the first that on_data() has not been told of.
  [[nodiscard]] Nanoseconds arrival(std::uint64_t packet) const { return arrivals_[packet]; }

  // When each packet before the latest data_ack() first arrived.
  [[nodiscard]] std::span<const Nanoseconds> arrivals() const { return {arrivals_.data(), first_missing_}; }

  // For a connection without end: forgets the packets before the latest data_ack(), and numbers the rest from 0.
  void renumber() {
    arrivals_.erase(arrivals_.begin(), arrivals_.begin() + static_cast<std::ptrdiff_t>(first_missing_));
    last_slot_ -= first_missing_;
    first_missing_ = 0;
  }

  // For an engine that tells of segments in advance: the latest arrival that it knows to be ahead of an earlier packet.
  Nanoseconds last_overtaking = -kNever;

 private:
  static constexpr std::uint64_t kSlotsAtOnce = 1024;

  [[gnu::noinline]] void make_room(std::uint64_t packet) {
    last_slot_ = packet + kSlotsAtOnce;
    arrivals_.resize(last_slot_ + 1, kNever);
  }

  // Once an object can be decoded, those of its packets that are still missing count as arrived.
  [[gnu::noinline]] void decode(Nanoseconds time, Mapping mapping) {
    const auto [first, end, decoded_at] = decoder_->add(time, mapping, first_missing_);
    if (end > last_slot_) make_room(end);
    for (std::uint64_t packet = std::max(first, first_missing_); packet < end; ++packet) {
      arrivals_[packet] = std::min(arrivals_[packet], decoded_at);
    }
  }

  std::unique_ptr<Decoder> decoder_;
  std::vector<Nanoseconds> arrivals_{kNever};  // by packet; the last is always kNever
  std::uint64_t last_slot_ = 0;
  std::uint64_t first_missing_ = 0;
};

}  // namespace mptcp
