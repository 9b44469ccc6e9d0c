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
    : progmp_subflow{}, tcp_(&tcp), path_(path), timed_properties_read_((properties_read & kTimedProperties) != 0) {
  property[PROGMP_ID] = path + 1;
  property[PROGMP_IS_BACKUP] = backup ? 1 : 0;
}

void SubflowView::refresh(Nanoseconds now) {
  SubflowState state;
  tcp_->read_state(state);
  for (; outstanding_.first() < state.segments_acked; outstanding_.pop()) {
    outstanding_bytes_ -= outstanding_.front().length;
    if (timed_properties_read_) acknowledged_.add(now, outstanding_.front().length);
  }
  closed = state.closed;
  property[PROGMP_RTT] = state.srtt_us8;
  property[PROGMP_RTT_VAR] = state.rttvar_us;
  property[PROGMP_RTT_MDEV] = state.mdev_us4 * 2;
  property[PROGMP_RTT_MIN] = state.min_rtt_us * 8;
  property[PROGMP_CWND] = state.cwnd_segments;
  property[PROGMP_SSTHRESH] = state.ssthresh_segments;
  property[PROGMP_SKBS_IN_FLIGHT] = state.packets_out;
  property[PROGMP_PACKETS_IN_FLIGHT] = state.packets_in_flight;
  property[PROGMP_QUEUED] = state.unsent_segments;
  property[PROGMP_LOST_SKBS] = state.lost_out;
  property[PROGMP_LOSSY] = state.in_loss_state ? 1 : 0;
  if (timed_properties_read_) refresh_timed_properties(now, state);
}

void SubflowView::refresh_timed_properties(Nanoseconds now, const SubflowState& state) {
  property[PROGMP_DELAY_OUT] = delay_property(state.last_ack_sent - state.last_ack_echo);
  property[PROGMP_DELAY_IN] = delay_property(now - state.last_ack_sent);
  property[PROGMP_BW_OUT_SEND] = saturate(pushed_.at(now));
  property[PROGMP_BW_OUT_ACK] = saturate(acknowledged_.at(now));
}

void SubflowView::send(Nanoseconds now, Mapping mapping) {
  outstanding_.push(mapping);
  outstanding_bytes_ += mapping.length;
  if (timed_properties_read_) pushed_.add(now, mapping.length);
  tcp_->send(now, mapping);
  refresh(now);
}

}  // namespace mptcp
