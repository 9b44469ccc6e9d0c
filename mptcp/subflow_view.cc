#include "mptcp/subflow_view.h"

#include <algorithm>

namespace mptcp {
namespace {

constexpr std::uint32_t kTimedProperties =
    1U << PROGMP_DELAY_OUT | 1U << PROGMP_DELAY_IN | 1U << PROGMP_BW_OUT_SEND | 1U << PROGMP_BW_OUT_ACK;

std::uint32_t delay_property(Nanoseconds delay) {
  return (1U << 31U) + static_cast<std::uint32_t>((delay + kMillisecond / 2) / kMillisecond);
}

std::uint32_t saturate(double value) { return static_cast<std::uint32_t>(std::min(value, 0x1p32 - 1)); }

}  // namespace

SubflowView::SubflowView(Subflow& tcp, std::size_t path, bool backup, std::uint32_t properties_read)
    : SubflowState{},
      tcp_(&tcp),
      path_(path),
      path_bit_(1U << path),
      timed_((properties_read & kTimedProperties) != 0) {
  property[PROGMP_ID] = path + 1;
  property[PROGMP_IS_BACKUP] = backup ? 1 : 0;
}

void SubflowView::refresh(Nanoseconds now) {
  tcp_->read_state(*this);
  if (progress_) progress_->on_state(now, *this);
  if (timed_) {
    refresh_timed_properties(now);
  } else if (segments_acked != outstanding_.first()) {
    acked_bytes_ = outstanding_[segments_acked - 1].bytes_so_far;
    outstanding_.pop_before(segments_acked);
  }
}

void SubflowView::refresh_timed_properties(Nanoseconds now) {
  for (; outstanding_.first() < segments_acked; outstanding_.pop()) {
    acknowledged_.add(now, outstanding_.front().bytes_so_far - acked_bytes_);
    acked_bytes_ = outstanding_.front().bytes_so_far;
  }
  property[PROGMP_DELAY_OUT] = delay_property(last_ack_sent - last_ack_echo);
  property[PROGMP_DELAY_IN] = delay_property(now - last_ack_sent);
  property[PROGMP_BW_OUT_SEND] = saturate(pushed_.at(now));
  property[PROGMP_BW_OUT_ACK] = saturate(acknowledged_.at(now));
}

void SubflowView::send(Nanoseconds now, Mapping mapping) {
  given_bytes_ += mapping.length;
  outstanding_.push({mapping.packet, given_bytes_});
  if (progress_) progress_->on_send(now, mapping.packet);
  if (timed_) [[unlikely]] {
    pushed_.add(now, mapping.length);
    refresh_timed_properties(now);
  }
  tcp_->send(now, mapping, *this);
}

}  // namespace mptcp
