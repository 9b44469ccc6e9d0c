// Delivery-rate samples (draft-cheng-iccrg-delivery-rate-estimation).
#pragma once

#include <algorithm>
#include <cstdint>

#include "fastsim/scoreboard.h"
#include "mptcp/congestion.h"
#include "mptcp/ring.h"

namespace fastsim {

class DeliveryRate {
 public:
  // After the scoreboard has booked the transmission.
  void on_send(Nanoseconds now, std::uint64_t segment, const Scoreboard& board) {
    if (board.packets_out() == 1 && board.lost() == 0) flight_began_at_ = delivered_at_ = now;
    if (segment == progress_.end()) progress_.push({});
    progress_[segment] = {board.delivered(), delivered_at_, flight_began_at_};
  }

  // Adds its sample to an ACK that delivered something.
  void on_ack(const Scoreboard& board, std::uint64_t newest_segment, Nanoseconds sent_at, Nanoseconds min_rtt,
              mptcp::Ack& ack) {
    const Progress& prior = progress_[newest_segment];
    const Nanoseconds interval = std::max(sent_at - prior.flight_began_at, ack.now - prior.delivered_at);
    ack.interval = interval >= min_rtt ? interval : -1;
    ack.prior_delivered_segments = prior.delivered;
    flight_began_at_ = sent_at;
    delivered_at_ = ack.now;
    progress_.pop_before(board.first_unacked());
  }

 private:
  struct Progress {
    std::uint64_t delivered = 0;
    Nanoseconds delivered_at = 0;
    Nanoseconds flight_began_at = 0;
  };

  mptcp::Ring<Progress> progress_;  // when each segment was last sent
  Nanoseconds delivered_at_ = 0;
  Nanoseconds flight_began_at_ = 0;
};

}  // namespace fastsim
