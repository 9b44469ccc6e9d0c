// Q, QU and RQ. A packet's number never changes, and each queue is in the order of those numbers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>

#include "mptcp/ring.h"
#include "progmp/sought.h"

namespace mptcp {

struct Packet {
  std::uint64_t seq = 0;  // of the first byte
  std::uint32_t length = 0;
  std::uint32_t sent_time_ms = 0;
  std::uint32_t popped_in_run = 0;  // from Q, before any PUSH; runs count from 1
  std::uint16_t sent_on = 0;        // a bit for each path
  std::uint16_t acked_on = 0;       // likewise, if the program reads it
  std::uint16_t tag = 0;
  bool psh = false;
  bool pushed = false;  // a PUSH named it, though the action may still be pending
  bool hidden = false;  // popped from the middle of Q, or from QU

  [[nodiscard]] bool is_sought(bool unacked, std::uint16_t path_bit) const {
    return !hidden && (sent_on & path_bit) == 0 && (!unacked || acked_on == 0);
  }
};

// [first, head) is QU and [head, end) is Q, both less their hidden packets. RQ names packets of either.
class SendQueues {
 public:
  static constexpr std::uint64_t kNone = ~std::uint64_t{0};

  Packet& operator[](std::uint64_t packet) { return packets_[packet]; }
  const Packet& operator[](std::uint64_t packet) const { return packets_[packet]; }

  [[nodiscard]] std::uint64_t packets_written() const { return packets_.end(); }
  [[nodiscard]] std::uint64_t packets_acknowledged() const { return packets_.first(); }
  [[nodiscard]] bool acknowledged(std::uint64_t packet) const { return packet < packets_.first(); }
  [[nodiscard]] std::uint64_t acknowledged_bytes() const { return acknowledged_bytes_; }
  [[nodiscard]] std::uint64_t buffered_bytes() const { return written_bytes_ - acknowledged_bytes_; }
  [[nodiscard]] std::uint64_t head_seq() const { return head_ < packets_.end() ? packets_[head_].seq : written_bytes_; }
  [[nodiscard]] bool has_data_to_send() const { return head_ < packets_.end() || !reinjections_.empty(); }

  void reserve(std::uint64_t packets) { packets_.reserve(packets); }
  void write(std::uint32_t length, std::uint16_t tag, bool psh) {
    packets_.push({.seq = written_bytes_, .length = length, .tag = tag, .psh = psh});
    written_bytes_ += length;
  }

  // Frees the packets before `data_ack`.
  void acknowledge(std::uint64_t data_ack);

  [[gnu::noinline]] void reinject(std::uint64_t packet) {
    if (!acknowledged(packet)) reinjections_.insert(packet);
  }

  // The path's subflow is gone, perhaps with data that its TCP had acknowledged. All that it was given goes to RQ.
  void forget_path(std::uint16_t path_bit);

  // The queue's first packet numbered `from` or higher, or kNone.
  [[nodiscard]] std::uint64_t find(progmp_queue queue, std::uint64_t from) const {
    if (queue == PROGMP_Q && from <= head_) return head_ < packets_.end() ? head_ : kNone;
    if (queue == PROGMP_RQ && reinjections_.empty()) return kNone;
    if (queue == PROGMP_QU && hidden_in_qu_ == 0) {
      const std::uint64_t packet = std::max(from, packets_.first());
      return packet < head_ ? packet : kNone;
    }
    return search(queue, from);
  }
  // The same in QU, without the packets that a subflow has acknowledged, if `unacked`, and those sent on the path with
  // this bit, which may be 0. From the queue's start it takes amortised constant time.
  std::uint64_t seek(std::uint64_t from, bool unacked, std::uint16_t path_bit);
  std::uint64_t seek_last(bool unacked, std::uint16_t path_bit);
  [[nodiscard]] std::uint32_t count(progmp_queue queue) const;
  void pop(progmp_queue queue, std::uint64_t packet) {
    if (queue == PROGMP_Q && packet == head_ && hidden_in_q_ == 0) {
      ++head_;
    } else {
      pop_in_general(queue, packet);
    }
  }

 private:
  [[nodiscard, gnu::noinline]] std::uint64_t search(progmp_queue queue, std::uint64_t from) const;
  [[gnu::noinline]] void pop_in_general(progmp_queue queue, std::uint64_t packet);
  [[gnu::noinline]] void leave_queues(std::uint64_t data_ack);
  void advance_head();
  progmp_sought& sought(bool unacked, std::uint16_t path_bit);

  Ring<Packet> packets_;
  std::uint64_t head_ = 0;  // never hidden
  std::set<std::uint64_t> reinjections_;
  std::uint64_t written_bytes_ = 0;
  std::uint64_t acknowledged_bytes_ = 0;
  std::uint32_t hidden_in_q_ = 0;
  std::uint32_t hidden_in_qu_ = 0;
  std::array<std::array<progmp_sought, PROGMP_MAX_SUBFLOWS + 1>, 2> sought_{};
};

}  // namespace mptcp
