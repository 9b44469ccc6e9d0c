// What a TCP sender knows of each segment: SACK (RFC 6675) and RACK loss detection (RFC 8985).
#pragma once

#include <algorithm>
#include <cstdint>

#include "fastsim/packets.h"
#include "mptcp/ring.h"

namespace fastsim {

using mptcp::Nanoseconds;

class Scoreboard {
 public:
  // What one ACK told. An RTT is negative if it gave none.
  struct News {
    bool advanced = false;             // the cumulative ACK
    std::uint32_t acked_segments = 0;  // or SACKed
    Nanoseconds oldest_rtt = -1;       // of the segments it covers, so the ACK's delay counts
    Nanoseconds newest_rtt = -1;
    std::uint64_t newest_segment = 0;  // of those, the one sent last
    Nanoseconds newest_sent_at = 0;
  };

  struct Losses {
    std::uint32_t segments = 0;
    Nanoseconds next_overdue = mptcp::kNever;
  };

  [[nodiscard]] std::uint64_t first_unacked() const { return segments_.first(); }
  [[nodiscard]] std::uint64_t next_unsent() const { return next_unsent_; }
  [[nodiscard]] std::uint32_t unsent() const { return segments_.end() - next_unsent_; }
  [[nodiscard]] std::uint32_t packets_out() const { return next_unsent_ - segments_.first(); }
  [[nodiscard]] std::uint32_t in_flight() const { return in_flight_; }
  [[nodiscard]] std::uint32_t sacked() const { return sacked_; }
  [[nodiscard]] std::uint32_t lost() const { return lost_; }
  [[nodiscard]] std::uint64_t delivered() const { return segments_.first() + sacked_; }
  [[nodiscard]] bool awaits_retransmission() const { return due_ != 0; }
  [[nodiscard]] Nanoseconds head_sent_at() const { return segments_.front().sent_at; }

  void append(mptcp::Mapping mapping) { segments_.push({.packet = mapping.packet, .length = mapping.length}); }

  DataPacket send_new(Nanoseconds now) {
    ++in_flight_;
    return transmit(now, next_unsent_++);
  }
  DataPacket resend_lost(Nanoseconds now);  // the lowest that awaits retransmission
  DataPacket resend_last(Nanoseconds now) { return resend(now, next_unsent_ - 1); }

  News on_ack(Nanoseconds now, const AckPacket& packet, Nanoseconds min_rtt);

  // True if a segment is unaccounted for although a later transmission has arrived.
  [[nodiscard]] bool has_suspects() const {
    return original(std::max(next_original_, first_unacked())) < newest_delivered_ ||
           (!resendings_.empty() && resendings_.front().order < newest_delivered_);
  }

  // Marks the suspects lost that are overdue by `tolerance`.
  Losses detect_losses(Nanoseconds now, Nanoseconds tolerance);

  // After a timeout: the head is lost, and all else that is overdue.
  void mark_lost_at_timeout(Nanoseconds now);
  void unmark_losses();

 private:
  // A transmission's place in time: the segments first sent before it in the upper half, and in the lower a count of
  // retransmissions, or all ones for a first transmission. So first transmissions need no record.
  using Order = std::uint64_t;
  static Order original(std::uint64_t number) { return number << 32U | 0xffffffff; }

  struct Segment {
    std::uint64_t packet = 0;
    Nanoseconds sent_at = 0;  // most recently
    Order resent = 0;         // most recently; 0 if never
    std::uint32_t length = 0;
    bool sacked = false;
    bool lost = false;
    bool due = false;  // for retransmission
  };

  struct Transmission {
    std::uint64_t segment = 0;
    Order order = 0;
  };

  DataPacket transmit(Nanoseconds now, std::uint64_t number) {
    Segment& segment = segments_[number];
    segment.sent_at = now;
    return {.sent_at = now, .segment = number, .mapping = {segment.packet, segment.length}};
  }
  DataPacket resend(Nanoseconds now, std::uint64_t number);
  [[nodiscard]] Order latest_order(std::uint64_t number) const {
    return segments_[number].resent != 0 ? segments_[number].resent : original(number);
  }
  News on_ack_in_disorder(Nanoseconds now, const AckPacket& packet, Nanoseconds min_rtt);
  void deliver(std::uint64_t number, Transmission& newest);
  bool mark_lost(std::uint64_t number);
  void forget_acked_resendings();

  mptcp::Ring<Segment> segments_;
  std::uint64_t next_unsent_ = 0;
  std::uint64_t orderly_from_ = 0;     // no segment from here on was ever SACKed, lost or resent
  std::uint64_t first_to_resend_ = 0;  // no earlier segment is due
  std::uint32_t in_flight_ = 0;        // out, and neither SACKed nor due
  std::uint32_t sacked_ = 0;
  std::uint32_t lost_ = 0;
  std::uint32_t due_ = 0;  // of the lost ones

  // The transmissions that RACK has yet to judge.
  std::uint64_t next_original_ = 0;
  mptcp::Ring<Transmission> resendings_;
  Order newest_delivered_ = 0;
  Nanoseconds newest_rtt_ = 0;
};

}  // namespace fastsim
