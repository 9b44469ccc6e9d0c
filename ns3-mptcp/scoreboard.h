// Follows each segment through ns-3's TcpTxBuffer, to add RACK (RFC 8985) and Linux's choice of RTT samples.
// It is the socket's TcpRateOps because that is the only object told of every segment sent and delivered.
#pragma once

#include <ns3/tcp-rate-ops.h>

#include <algorithm>
#include <deque>

#include "mptcp/congestion.h"
#include "mptcp/ring.h"
#include "mptcp/subflow.h"
#include "ns3-mptcp/clock.h"
#include "ns3-mptcp/private_members.h"

namespace ns3mptcp {

// The SYN has sequence number 0.
inline std::uint64_t segment_at(const ns3::SequenceNumber32& sequence) { return sequence.GetValue() - 1; }
inline ns3::SequenceNumber32 sequence_of(std::uint64_t segment) { return ns3::SequenceNumber32(segment + 1); }

class Scoreboard : public ns3::TcpRateLinux {
 public:
  // When the segments that one ACK delivered were sent, leaving out those sent twice.
  struct Timing {
    Nanoseconds first_acked = kNever;
    Nanoseconds first_sacked = kNever;
    Nanoseconds latest = -kNever;
    bool acked_retransmission = false;
  };

  struct Losses {
    std::uint32_t segments = 0;
    Nanoseconds look_again_at = kNever;
  };

  explicit Scoreboard(const ns3::Ptr<ns3::TcpTxBuffer>& buffer) : buffer_(buffer) {}

  void append(mptcp::Mapping mapping) {
    segments_.push({.mapping = mapping});
    buffer_->Add(ns3::Create<ns3::Packet>(1));
  }

  [[nodiscard]] mptcp::Mapping mapping(std::uint64_t segment) const { return segments_[segment].mapping; }
  [[nodiscard]] std::uint64_t acked() const { return segments_.first(); }
  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  [[nodiscard]] std::uint32_t packets_out() const { return sent_ - segments_.first(); }
  [[nodiscard]] std::uint32_t unsent() const { return segments_.end() - sent_; }
  [[nodiscard]] bool has_retransmission_due() const { return buffer_->GetLost() > buffer_->GetRetransmitsCount(); }
  [[nodiscard]] Nanoseconds head_sent_at() const { return segments_[segments_.first()].sent_at; }

  // The first segment that is lost and not yet resent. There must be one.
  std::uint64_t first_due() {
    const auto is_due = [](const ns3::TcpTxItem& item) { return item.*members::kIsLost && !item.m_retrans; };
    none_due_before_ = std::max(none_due_before_, segments_.first());
    while (!is_due(*segments_[none_due_before_].item)) ++none_due_before_;
    return none_due_before_;
  }

  // ns-3 has marked everything lost.
  void note_timeout() { none_due_before_ = 0; }

  void set_min_rtt(Nanoseconds min_rtt) { min_rtt_ = min_rtt; }

  // Before each ACK: the time of sending that it echoes.
  void set_echo(Nanoseconds echo) { echo_ = echo; }

  // Once for each ACK.
  Timing take_timing() { return std::exchange(timing_, {}); }

  // Once for each ACK. ns-3 would carry the sample over to the next one, and then overestimate the rate.
  void take_rate_sample(mptcp::Ack& ack) {
    GenerateSample(ack.acked_segments, ack.lost_segments, false, ack.prior_in_flight_segments, span(min_rtt_));
    TcpRateSample& sample = this->*members::kRateSample;
    ack.interval = sample.m_interval.IsZero() ? -1 : sample.m_interval.GetTimeStep();
    ack.prior_delivered_segments = sample.m_priorDelivered;
    sample.m_priorDelivered = 0;
    sample.m_priorTime = ns3::Time();
  }

  // Marks lost what was sent before a delivered segment, once it is `reordering_window` overdue.
  Losses detect_losses(Nanoseconds time, Nanoseconds reordering_window) {
    Losses losses;
    std::size_t settled = 0;
    for (const Transmission& transmission : transmissions_) {
      if (transmission.number > newest_delivered_) break;
      if (Segment* segment = in_doubt(transmission)) {
        const Nanoseconds deadline = segment->sent_at + newest_rtt_ + reordering_window;
        if (deadline > time) {
          losses.look_again_at = deadline;
          continue;
        }
        if (!(segment->item->*members::kIsLost) || segment->item->m_retrans) ++losses.segments;
        mark(*segment->item, true);
        none_due_before_ = std::min(none_due_before_, transmission.segment);
      }
      if (losses.look_again_at == kNever) ++settled;
    }
    for (; settled != 0; --settled) transmissions_.pop_front();
    return losses;
  }

  // After a spurious timeout: whatever RACK has not found lost is in flight again.
  void revoke_timeout() {
    for (const Transmission& transmission : transmissions_) {
      if (Segment* segment = in_doubt(transmission)) mark(*segment->item, false);
    }
  }

  // Books a segment's retransmission. That of a tail loss probe does not count as a second packet in flight.
  ns3::Ptr<ns3::Packet> resend(std::uint64_t segment) {
    ns3::TcpTxItem& item = *segments_[segment].item;
    item.*members::kLastSent = ns3::Simulator::Now();
    item.m_retrans = item.*members::kIsLost;
    if (item.m_retrans) ++((*buffer_).*members::kRetransmittedCount);
    SkbSent(&item, false);
    return item.GetPacketCopy();
  }

  void SkbSent(ns3::TcpTxItem* item, bool /*nothing_in_flight*/) override {
    TcpRateLinux::SkbSent(item, packets_out() == 0);
    const std::uint64_t index = segment_at(item->*members::kSequence);
    Segment& segment = segments_[index];
    segment.item = item;
    segment.sent_at = now();
    segment.retransmitted = index < sent_;
    segment.transmission = ++transmission_count_;
    transmissions_.push_back({index, transmission_count_});
    sent_ = std::max(sent_, index + 1);
  }

  // ns-3 calls this when a segment is SACKed, and again when it is acknowledged.
  void SkbDelivered(ns3::TcpTxItem* item) override {
    Segment& segment = segments_[segment_at(item->*members::kSequence)];
    // The sample is that of the segment sent last. Of a burst, ns-3 would take the first.
    if (!segment.delivered && segment.transmission > newest_delivered_)
      (this->*members::kRateSample).m_priorDelivered = 0;
    TcpRateLinux::SkbDelivered(item);
    if (segment.delivered) {
      timing_.acked_retransmission = timing_.acked_retransmission || segment.retransmitted;
      return segments_.pop();
    }
    segment.delivered = true;
    note_delivery(segment, item->IsSacked());
    if (!item->IsSacked()) return segments_.pop();
    mark(*item, false);  // ns-3 would count a SACKed retransmission as in flight
  }

 private:
  struct Segment {
    mptcp::Mapping mapping;
    ns3::TcpTxItem* item = nullptr;  // the buffer's, from the first transmission on
    Nanoseconds sent_at = 0;         // most recently
    std::uint64_t transmission = 0;
    bool retransmitted = false;
    bool delivered = false;
  };

  struct Transmission {
    std::uint64_t segment = 0;
    std::uint64_t number = 0;
  };

  // The transmission's segment, unless that has been delivered or sent again.
  Segment* in_doubt(const Transmission& transmission) {
    if (transmission.segment < segments_.first()) return nullptr;
    Segment& segment = segments_[transmission.segment];
    return !segment.delivered && segment.transmission == transmission.number ? &segment : nullptr;
  }

  // Sets whether the segment is lost. Either way, no retransmission of it is in flight.
  void mark(ns3::TcpTxItem& item, bool lost) {
    ns3::TcpTxBuffer& buffer = *buffer_;
    if (std::exchange(item.m_retrans, false)) --(buffer.*members::kRetransmittedCount);
    if (std::exchange(item.*members::kIsLost, lost)) --(buffer.*members::kLostCount);
    if (lost) ++(buffer.*members::kLostCount);
  }

  void note_delivery(const Segment& segment, bool sacked) {
    if (segment.retransmitted) {
      timing_.acked_retransmission = timing_.acked_retransmission || !sacked;
    } else {
      Nanoseconds& first = sacked ? timing_.first_sacked : timing_.first_acked;
      first = std::min(first, segment.sent_at);
      timing_.latest = std::max(timing_.latest, segment.sent_at);
    }

    const Nanoseconds rtt = now() - segment.sent_at;
    const bool answers_the_original = segment.retransmitted && (rtt < min_rtt_ || (!sacked && echo_ < segment.sent_at));
    if (answers_the_original || segment.transmission < newest_delivered_) return;
    newest_delivered_ = segment.transmission;
    newest_rtt_ = rtt;
  }

  ns3::Ptr<ns3::TcpTxBuffer> buffer_;
  mptcp::Ring<Segment> segments_;  // unacknowledged and unsent
  std::uint64_t sent_ = 0;
  std::uint64_t none_due_before_ = 0;
  Timing timing_;

  std::deque<Transmission> transmissions_;  // oldest first
  std::uint64_t transmission_count_ = 0;
  std::uint64_t newest_delivered_ = 0;  // a transmission's number
  Nanoseconds newest_rtt_ = 0;
  Nanoseconds min_rtt_ = 0;
  Nanoseconds echo_ = 0;
};

}  // namespace ns3mptcp
