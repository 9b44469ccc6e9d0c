#include "mptcp/send_queues.h"

#include <algorithm>

namespace mptcp {

void SendQueues::acknowledge(std::uint64_t data_ack) {
  while (head_ < data_ack) advance_head();  // pushed, but never popped
  for (; packets_.first() < data_ack; packets_.pop()) {
    acknowledged_bytes_ += packets_.front().length;
    hidden_in_qu_ -= packets_.front().hidden ? 1 : 0;
  }
  while (!reinjections_.empty() && *reinjections_.begin() < data_ack) reinjections_.erase(reinjections_.begin());
}

std::uint64_t SendQueues::find(progmp_queue queue, std::uint64_t from) const {
  if (queue == PROGMP_RQ) {
    if (reinjections_.empty()) return kNone;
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

std::uint32_t SendQueues::count(progmp_queue queue) const {
  if (queue == PROGMP_Q) return packets_.end() - head_ - hidden_in_q_;
  if (queue == PROGMP_QU) return head_ - packets_.first() - hidden_in_qu_;
  return reinjections_.size();
}

void SendQueues::pop(progmp_queue queue, std::uint64_t packet) {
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
