// What a TCP sender knows of each segment: SACK (RFC 6675), RACK loss detection (RFC 8985) and delivery-rate samples
// (draft-cheng-iccrg-delivery-rate-estimation).
#pragma once

#include <cstdint>

#include "fastsim/packets.h"
#include "mptcp/congestion.h"
#include "mptcp/ring.h"

namespace fastsim {

using mptcp::Nanoseconds;

class Scoreboard {
 public:
  // What one ACK told.
  struct News {
    mptcp::Ack ack;
    bool advanced = false;           // the cumulative ACK
    Nanoseconds smoothing_rtt = -1;  // from the oldest segment it covers, so the ACK's delay counts; negative if none
  };

  [[nodiscard]] std::uint64_t first_unacked() const { return segments_.first(); }
  [[nodiscard]] std::uint64_t next_unsent() const { return next_unsent_; }
  [[nodiscard]] std::uint32_t unsent() const { return segments_.end() - next_unsent_; }
  [[nodiscard]] std::uint32_t packets_out() const { return next_unsent_ - segments_.first(); }
  [[nodiscard]] std::uint32_t in_flight() const { return packets_out() - sacked_ - lost_ + retransmitted_; }
  [[nodiscard]] std::uint32_t sacked() const { return sacked_; }
  [[nodiscard]] std::uint32_t lost() const { return lost_; }
  [[nodiscard]] std::uint64_t delivered() const { return delivered_; }
  [[nodiscard]] bool awaits_retransmission() const { return lost_ > retransmitted_; }
  [[nodiscard]] Nanoseconds head_sent_at() const { return segments_.front().sent_at; }

  void append(mptcp::Mapping mapping) { segments_.push({.mapping = mapping}); }

  DataPacket send_new(Nanoseconds now) { return transmit(now, next_unsent_++); }
  DataPacket resend_lost(Nanoseconds now);  // the lowest that awaits retransmission
  DataPacket resend_last(Nanoseconds now);

  News on_ack(Nanoseconds now, const AckPacket& packet, Nanoseconds min_rtt);

  // True if a segment is unaccounted for although a later transmission has arrived.
  [[nodiscard]] bool has_suspects() const {
    return !transmissions_.empty() && transmissions_.first() < newest_delivered_;
  }

  // Marks the suspects lost that are overdue by `tolerance`, and adds them to `ack`. Returns when the next one will be
  // overdue, or kNever.
  Nanoseconds detect_losses(Nanoseconds now, Nanoseconds tolerance, mptcp::Ack& ack);

  // After a timeout: the head is lost, and all else that is overdue.
  void mark_lost_at_timeout(Nanoseconds now);
  void unmark_losses();

 private:
  struct Segment {
    mptcp::Mapping mapping;
    std::uint64_t transmission = 0;  // the latest
    Nanoseconds sent_at = 0;
    // The sender's progress when it was sent.
    std::uint64_t prior_delivered = 0;
    Nanoseconds prior_delivered_at = 0;
    Nanoseconds flight_began_at = 0;
    bool sacked = false;
    bool lost = false;
    bool retransmitted = false;  // since it was last marked lost
    bool ever_retransmitted = false;
  };

  DataPacket transmit(Nanoseconds now, std::uint64_t number);
  void deliver(Segment& segment, const Segment*& newest);
  bool mark_lost(std::uint64_t number);
  void sample(Nanoseconds now, const Segment& newest, Nanoseconds min_rtt, mptcp::Ack& ack);

  mptcp::Ring<Segment> segments_;
  mptcp::Ring<std::uint64_t> transmissions_;  // the segment of each that may still be in flight, in order of time
  std::uint64_t next_unsent_ = 0;
  std::uint64_t first_to_resend_ = 0;  // no earlier segment awaits retransmission
  std::uint32_t sacked_ = 0;
  std::uint32_t lost_ = 0;
  std::uint32_t retransmitted_ = 0;  // of the lost ones

  std::uint64_t newest_delivered_ = 0;  // a transmission
  Nanoseconds newest_rtt_ = 0;

  std::uint64_t delivered_ = 0;
  Nanoseconds delivered_at_ = 0;
  Nanoseconds flight_began_at_ = 0;
};

}  // namespace fastsim
