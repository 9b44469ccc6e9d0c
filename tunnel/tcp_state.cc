#include "tunnel/tcp_state.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <tuple>

#include "tunnel/frames.h"

namespace tunnel {
namespace {

constexpr std::uint32_t kLeastRttVarUs = 200'000;  // as Linux's rttvar_us
constexpr std::uint32_t kLongQueueUs = 50'000;
constexpr std::uint32_t kLeastUnsent = 4;
constexpr std::uint32_t kUnsentUs = 2000;
constexpr std::uint64_t kNoThreshold = 0x7FFFFFFF;

}  // namespace

TcpInfo TcpInfo::of(int socket) {
  tcp_info raw{};
  socklen_t length = sizeof raw;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &raw, &length);
  return {
      .mss = std::max(raw.tcpi_snd_mss, 1U),
      .cwnd = raw.tcpi_snd_cwnd,
      .ssthresh = raw.tcpi_snd_ssthresh,
      .unacked = raw.tcpi_unacked,
      .in_flight = raw.tcpi_unacked - raw.tcpi_sacked - raw.tcpi_lost + raw.tcpi_retrans,
      .lost = raw.tcpi_lost,
      .delivered = raw.tcpi_delivered,
      .unsent_bytes = raw.tcpi_notsent_bytes,
      .acked_bytes = raw.tcpi_bytes_acked,
      .rtt_us = raw.tcpi_rtt,
      .rtt_deviation_us = raw.tcpi_rttvar,
      .min_rtt_us = std::min(raw.tcpi_min_rtt, raw.tcpi_rtt),
      .timeouts_in_a_row = raw.tcpi_retransmits,
      .backoff = raw.tcpi_backoff,
      .is_orderly = raw.tcpi_ca_state == TCP_CA_Open,
      .recovers_from_timeout = raw.tcpi_ca_state == TCP_CA_Loss,
      .segments_sent = raw.tcpi_data_segs_out,
      .segments_retransmitted = raw.tcpi_total_retrans,
      .delivery_bytes_per_s = raw.tcpi_delivery_rate,
  };
}

TcpState::News TcpState::update(Nanoseconds now, const TcpInfo& info, std::uint64_t backlog_bytes) {
  const auto before = std::tuple(cwnd_packets(), in_flight_, queued_);
  const std::uint64_t waiting_bytes = info.unsent_bytes + backlog_bytes;
  News news;
  news.acked = info.acked_bytes != info_.acked_bytes || info.delivered != info_.delivered;
  // Without a route or a window nothing is in flight, and it is the probe timer that backs off.
  const bool blocked = info.unacked == 0 && waiting_bytes != 0 && info.backoff > info_.backoff && !news.acked;
  news.timed_out = blocked || info.timeouts_in_a_row > info_.timeouts_in_a_row;
  stalled_ = news.timed_out || (stalled_ && !news.acked);
  if (cap_segments_ != 0) follow_cap(info);

  info_ = info;
  now_ = now;
  packets_per_segment_ = std::max<std::uint32_t>(1, info.mss / kFullSegmentBytes);
  unacked_ = info.unacked * packets_per_segment_;
  in_flight_ = info.in_flight * packets_per_segment_;
  queued_ = (waiting_bytes * packets_per_segment_ + info.mss - 1) / info.mss;
  news.changed = news.acked || news.timed_out || before != std::tuple(cwnd_packets(), in_flight_, queued_);
  return news;
}

void TcpState::add_packet() {
  if (queued_ != 0 || in_flight_ >= info_.cwnd * packets_per_segment_) {
    ++queued_;
  } else {
    ++unacked_;
    ++in_flight_;
  }
}

void TcpState::penalize() {
  if (info_.is_orderly) cap_segments_ = std::max(1.0, (cap_segments_ != 0 ? cap_segments_ : info_.cwnd) / 2);
}

void TcpState::follow_cap(const TcpInfo& info) {
  if (info.cwnd < info_.cwnd) cap_segments_ = std::max(1.0, cap_segments_ * info.cwnd / info_.cwnd);
  const double delivered = info.delivered - info_.delivered;
  cap_segments_ += info.cwnd < info.ssthresh ? delivered : delivered / cap_segments_;
  if (cap_segments_ >= info.cwnd) cap_segments_ = 0;
}

std::uint32_t TcpState::cwnd_packets() const {
  if (cap_segments_ != 0) return static_cast<std::uint32_t>(cap_segments_) * packets_per_segment_;
  const std::uint64_t acked_meanwhile = std::uint64_t{info_.cwnd} * kUnsentUs / std::max(info_.rtt_us, 4 * kUnsentUs);
  return (info_.cwnd + (keeps_unsent_ ? kLeastUnsent + acked_meanwhile : 0)) * packets_per_segment_;
}

double TcpState::window_bytes_per_s() const { return 1e6 * info_.cwnd * info_.mss / std::max(info_.rtt_us, 1U); }

// A full window in slow start says nothing of the path yet, and a short queue may be one burst's.
bool TcpState::is_full() const {
  const bool queueing = in_flight_ != 0 && info_.rtt_us > 2 * info_.min_rtt_us + kLongQueueUs;
  const bool held_back =
      queued_ != 0 || (in_flight_ >= info_.cwnd * packets_per_segment_ && info_.cwnd >= info_.ssthresh);
  return stalled_ || queueing || held_back;
}

void TcpState::show(mptcp::SubflowState& state) const {
  const std::uint32_t deviation_us4 = info_.rtt_deviation_us * 4;
  state.set_rtt(info_.rtt_us * 8, deviation_us4, std::max(deviation_us4, kLeastRttVarUs), info_.min_rtt_us);
  state.set_window(cwnd_packets(), std::min(kNoThreshold, std::uint64_t{info_.ssthresh} * packets_per_segment_));
  state.set_flight(unacked_, in_flight_, queued_);
  state.set_losses(info_.lost * packets_per_segment_, info_.recovers_from_timeout);
  state.last_ack_echo = now_ - info_.rtt_us * kMicrosecond;
  state.last_ack_sent = now_ - info_.rtt_us * kMicrosecond / 2;
}

}  // namespace tunnel
