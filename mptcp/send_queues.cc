#include "mptcp/send_queues.h"

#include <algorithm>
#include <bit>

namespace mptcp {

void SendQueues::acknowledge(std::uint64_t data_ack) {
  if (data_ack <= packets_.first()) return;
  if (head_ < data_ack || hidden_in_qu_ != 0 || !reinjections_.empty()) leave_queues(data_ack);
  const Packet& last = packets_[data_ack - 1];
  acknowledged_bytes_ = last.seq + last.length;
  packets_.pop_before(data_ack);
}

void SendQueues::leave_queues(std::uint64_t data_ack) {
  while (head_ < data_ack) advance_head();  // pushed, but never popped
  for (std::uint64_t packet = packets_.first(); packet < data_ack; ++packet) {
    hidden_in_qu_ -= packets_[packet].hidden ? 1 : 0;
  }
  reinjections_.erase(reinjections_.begin(), reinjections_.lower_bound(data_ack));
}

void SendQueues::forget_path(std::uint16_t path_bit) {
  for (std::uint64_t number = packets_.first(); number < packets_.end(); ++number) {
    Packet& packet = packets_[number];
    if ((packet.sent_on & path_bit) != 0) reinject(number);
    packet.sent_on &= ~path_bit;
    packet.acked_on &= ~path_bit;
  }
  sought_ = {};
}

std::uint64_t SendQueues::search(progmp_queue queue, std::uint64_t from) const {
  if (queue == PROGMP_RQ) {
    const auto found = reinjections_.lower_bound(from);
    return found == reinjections_.end() ? kNone : *found;
  }
  const std::uint64_t begin = queue == PROGMP_Q ? head_ : packets_.first();
  const std::uint64_t end = queue == PROGMP_Q ? packets_.end() : head_;
  for (std::uint64_t packet = std::max(from, begin); packet < end; ++packet) {
    if (!packets_[packet].hidden) return packet;
  }
  return kNone;
}

progmp_sought& SendQueues::sought(bool unacked, std::uint16_t path_bit) {
  progmp_sought& known = sought_[unacked ? 1 : 0][std::countr_zero(path_bit)];
  known.start = std::max(known.start, packets_.first());
  return known;
}

std::uint64_t SendQueues::seek(std::uint64_t from, bool unacked, std::uint16_t path_bit) {
  std::uint64_t& start = sought(unacked, path_bit).start;
  std::uint64_t number = std::max(from, start);
  while (number < head_ && !packets_[number].is_sought(unacked, path_bit)) ++number;
  if (from <= start) start = number;
  return number < head_ ? number : kNone;
}

std::uint64_t SendQueues::seek_last(bool unacked, std::uint16_t path_bit) {
  progmp_sought& known = sought(unacked, path_bit);
  std::uint64_t end = progmp_sought_skip(&known, head_);
  while (end > known.start && !packets_[end - 1].is_sought(unacked, path_bit)) {
    end = progmp_sought_skip(&known, end - 1);
  }
  progmp_sought_note(&known, end, head_);
  return end > known.start ? end - 1 : kNone;
}

std::uint32_t SendQueues::count(progmp_queue queue) const {
  if (queue == PROGMP_Q) return packets_.end() - head_ - hidden_in_q_;
  if (queue == PROGMP_QU) return head_ - packets_.first() - hidden_in_qu_;
  return reinjections_.size();
}

void SendQueues::pop_in_general(progmp_queue queue, std::uint64_t packet) {
  if (queue == PROGMP_RQ) {
    reinjections_.erase(packet);
  } else if (queue == PROGMP_Q && packet == head_) {
    advance_head();
  } else if ((queue == PROGMP_Q) == (packet >= head_) && !packets_[packet].hidden) {
    packets_[packet].hidden = true;
    ++(queue == PROGMP_Q ? hidden_in_q_ : hidden_in_qu_);
  }
}

// Packets that were popped from the middle of Q enter QU when the head passes them.
void SendQueues::advance_head() {
  for (++head_; hidden_in_q_ != 0 && packets_[head_].hidden; ++head_) {
    packets_[head_].hidden = false;
    --hidden_in_q_;
  }
}

}  // namespace mptcp
