#include "tunnel/path.h"

#include <netinet/tcp.h>

#include <algorithm>
#include <array>

namespace tunnel {
namespace {

// No event tells of a selective ACK or a timeout, so TCP is asked this often while it holds packets.
constexpr Nanoseconds kLookInterval = kMillisecond;
constexpr Nanoseconds kStalledLookInterval = 5 * kMillisecond;
// A record can be read only when all of it has arrived, so it holds no more than the path sends in this time.
constexpr double kRecordSeconds = 0.001;
constexpr std::size_t kMaxPacketsPerRecord = kMaxRecordBytes / (kDataOverheadBytes + kMaxMessageBytes);
// A lone packet waits this long for an answer that its data ACK can ride on.
constexpr Nanoseconds kAckDelay = kMillisecond;
// Fewer than TCP's initial window, so that they need not wait for it.
constexpr int kAcksPerRoundTrip = 8;
constexpr int kAcksPerWindow = 16;
constexpr std::uint64_t kTcpIpHeaderBytes = 52;

}  // namespace

void Path::open(Nanoseconds now, PathLabel label, std::unique_ptr<Channel> channel) {
  label_ = std::move(label);
  channel_ = std::move(channel);
  channel_->hand_to(*this);
  local = Address::local_of(channel_->fd());
  remote = Address::peer_of(channel_->fd());
  std::array<char, 32> name{};
  socklen_t length = name.size() - 1;
  getsockopt(channel_->fd(), IPPROTO_TCP, TCP_CONGESTION, name.data(), &length);
  congestion_control = name.data();
  why_closed.clear();

  ++counters_.connects;
  tcp_ = {};
  unacked_ = {};
  unsealed_ = 0;
  unflushed_ = false;
  observed_at_ = heard_at_ = ack_due_ = now;
  observe(now);
}

void Path::close(std::string why) {
  why_closed = std::move(why);
  channel_->abort();
  loop_.retire(std::move(channel_));
}

void Path::close_with(const Goodbye& goodbye) {
  channel_->seal();
  channel_->send(goodbye);
  channel_->close();
  close(std::string(goodbye.text));
}

TcpState::News Path::observe(Nanoseconds now) {
  const TcpInfo before = tcp_.info();
  const TcpInfo info = TcpInfo::of(channel_->fd());
  counters_.full_time += tcp_.is_full() ? now - observed_at_ : 0;
  observed_at_ = now;
  const TcpState::News news = tcp_.update(now, info, channel_->backlog_bytes());

  const std::uint64_t syn_bytes = channel_->is_client() ? 1 : 0;  // Linux counts only the one that opens
  for (; unacked_.size() > unsealed_ && unacked_.front().end + syn_bytes <= info.acked_bytes; unacked_.pop()) {
    counters_.acked_bytes += unacked_.front().payload_bytes;
  }
  counters_.acked_ip_bytes +=
      info.acked_bytes - before.acked_bytes + kTcpIpHeaderBytes * (info.delivered - before.delivered);
  counters_.segments_sent += info.segments_sent - before.segments_sent;
  counters_.segments_retransmitted += info.segments_retransmitted - before.segments_retransmitted;
  counters_.timeouts += news.timed_out ? 1 : 0;
  packets_per_record_ = static_cast<std::uint32_t>(
      std::clamp<double>(tcp_.window_bytes_per_s() * kRecordSeconds / kFullSegmentBytes, 1, kMaxPacketsPerRecord));
  return news;
}

void Path::send(Nanoseconds /*now*/, mptcp::Mapping mapping, mptcp::SubflowState& state) {
  const Outgoing outgoing = host_.outgoing(mapping.packet);
  const std::uint32_t payload_bytes = mapping.length - kMessageHeaderBytes;
  ++counters_.sent_packets;
  counters_.sent_bytes += payload_bytes;
  counters_.copied_packets += outgoing.is_copy ? 1 : 0;
  counters_.copied_bytes += outgoing.is_copy ? payload_bytes : 0;

  channel_->put(outgoing.frame);
  unacked_.push({.payload_bytes = payload_bytes});
  if (++unsealed_ >= packets_per_record_) seal();
  unflushed_ = true;
  tcp_.add_packet();
  tcp_.show(state);
}

void Path::read_state(mptcp::SubflowState& state) const {
  tcp_.show(state);
  state.segments_acked = unacked_.first();
}

void Path::seal() {
  channel_->seal();
  for (; unsealed_ != 0; --unsealed_) unacked_[unacked_.end() - unsealed_].end = channel_->sealed_bytes();
}

bool Path::flush(Nanoseconds now) {
  if (!std::exchange(unflushed_, false)) return false;
  seal();
  channel_->flush();
  note_ack_sent(now);
  return true;
}

void Path::note_packet(Nanoseconds now, std::size_t bytes, std::uint64_t window_bytes) {
  counters_.received_bytes += bytes - kMessageHeaderBytes;
  owed_bytes_ += bytes;
  const Nanoseconds paced = sent_at_ + tcp_.info().min_rtt_us * kMicrosecond / kAcksPerRoundTrip;
  if (owed_bytes_ >= window_bytes / kAcksPerWindow) {
    owe_ack(now);
  } else {
    owe_ack(std::max(paced, owed_bytes_ > kMaxMessageBytes ? now : now + kAckDelay));
  }
}

void Path::acknowledge(Nanoseconds now, std::uint64_t data_ack) {
  if (signal && channel_->backlog_bytes() == 0 && std::exchange(owes_signal_, false)) channel_->send(Reading{*signal});
  if (ack_due_ <= now && channel_->backlog_bytes() == 0) {
    channel_->send(Ack{data_ack});
    note_ack_sent(now);
  } else if (ack_due_ <= now) {
    ack_due_ = now + kStalledLookInterval;
  } else if (ack_due_ == kNever && std::exchange(heard_, false)) {
    // Nothing will answer the peer's Ack, and TCP's delayed ACK would add 40 ms to the peer's RTT.
    set_option(channel_->fd(), IPPROTO_TCP, TCP_QUICKACK, 1);
  }
}

void Path::note_ack_sent(Nanoseconds now) {
  sent_at_ = now;
  ack_due_ = kNever;
  owed_bytes_ = 0;
  heard_ = false;
}

Nanoseconds Path::next_look(Nanoseconds now) const {
  if (unacked_.empty()) return ack_due_;
  return std::min(ack_due_, now + (tcp_.is_stalled() ? kStalledLookInterval : kLookInterval));
}

}  // namespace tunnel
