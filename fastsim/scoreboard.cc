#include "fastsim/scoreboard.h"

#include <algorithm>

namespace fastsim {

DataPacket Scoreboard::transmit(Nanoseconds now, std::uint64_t number) {
  if (packets_out() == 1 && lost_ == 0) flight_began_at_ = delivered_at_ = now;
  Segment& segment = segments_[number];
  segment.transmission = transmissions_.end();
  segment.sent_at = now;
  segment.prior_delivered = delivered_;
  segment.prior_delivered_at = delivered_at_;
  segment.flight_began_at = flight_began_at_;
  transmissions_.push(number);
  return {.sent_at = now, .segment = number, .mapping = segment.mapping};
}

DataPacket Scoreboard::resend_lost(Nanoseconds now) {
  first_to_resend_ = std::max(first_to_resend_, first_unacked());
  while (!segments_[first_to_resend_].lost || segments_[first_to_resend_].retransmitted) ++first_to_resend_;
  Segment& segment = segments_[first_to_resend_];
  segment.retransmitted = segment.ever_retransmitted = true;
  ++retransmitted_;
  return transmit(now, first_to_resend_);
}

DataPacket Scoreboard::resend_last(Nanoseconds now) {
  segments_[next_unsent_ - 1].ever_retransmitted = true;
  return transmit(now, next_unsent_ - 1);
}

void Scoreboard::deliver(Segment& segment, const Segment*& newest) {
  if (segment.lost) {
    --lost_;
    retransmitted_ -= segment.retransmitted ? 1 : 0;
    segment.lost = segment.retransmitted = false;
  }
  ++delivered_;
  if (newest == nullptr || segment.transmission > newest->transmission) newest = &segment;
}

Scoreboard::News Scoreboard::on_ack(Nanoseconds now, const AckPacket& packet, Nanoseconds min_rtt) {
  News news;
  news.ack.now = now;
  news.ack.prior_in_flight_segments = in_flight();
  news.advanced = packet.next_segment > first_unacked();
  const std::uint64_t delivered_before = delivered_;
  const Segment* newest = nullptr;  // a popped segment stays readable until the next append()

  if (news.advanced) news.smoothing_rtt = now - packet.echo;
  for (; segments_.first() < packet.next_segment; segments_.pop()) {
    if (segments_.front().sacked) {
      --sacked_;
    } else {
      deliver(segments_.front(), newest);
    }
  }
  if (packet.sacked_segment != AckPacket::kNoSack) {
    Segment& segment = segments_[packet.sacked_segment];
    if (!news.advanced && !segment.ever_retransmitted) news.smoothing_rtt = now - segment.sent_at;
    deliver(segment, newest);
    segment.sacked = true;
    ++sacked_;
  }

  news.ack.acked_segments = delivered_ - delivered_before;
  if (newest != nullptr) {
    news.ack.rtt = newest->ever_retransmitted ? news.smoothing_rtt : now - newest->sent_at;
    const Nanoseconds rtt = now - newest->sent_at;
    const bool echoes_an_earlier_copy = !newest->sacked && packet.echo < newest->sent_at;
    if (!newest->ever_retransmitted || (rtt >= min_rtt && !echoes_an_earlier_copy)) {
      newest_delivered_ = std::max(newest_delivered_, newest->transmission);
      newest_rtt_ = rtt;
    }
    sample(now, *newest, min_rtt, news.ack);
  }
  while (!transmissions_.empty() && transmissions_.front() < first_unacked()) transmissions_.pop();
  return news;
}

void Scoreboard::sample(Nanoseconds now, const Segment& newest, Nanoseconds min_rtt, mptcp::Ack& ack) {
  const Nanoseconds interval = std::max(newest.sent_at - newest.flight_began_at, now - newest.prior_delivered_at);
  ack.interval = interval >= min_rtt ? interval : -1;
  ack.prior_delivered_segments = newest.prior_delivered;
  flight_began_at_ = newest.sent_at;
  delivered_at_ = now;
}

// Returns false if the segment already awaited retransmission.
bool Scoreboard::mark_lost(std::uint64_t number) {
  Segment& segment = segments_[number];
  if (segment.lost && !segment.retransmitted) return false;
  if (segment.lost) {
    --retransmitted_;
  } else {
    ++lost_;
  }
  segment.lost = true;
  segment.retransmitted = false;
  first_to_resend_ = std::min(first_to_resend_, number);
  return true;
}

Nanoseconds Scoreboard::detect_losses(Nanoseconds now, Nanoseconds tolerance, mptcp::Ack& ack) {
  for (; has_suspects(); transmissions_.pop()) {
    const std::uint64_t number = transmissions_.front();
    if (number < first_unacked()) continue;
    const Segment& segment = segments_[number];
    if (segment.sacked || segment.transmission != transmissions_.first()) continue;
    const Nanoseconds overdue_at = segment.sent_at + newest_rtt_ + tolerance;
    if (overdue_at > now) return overdue_at;
    ack.lost_segments += mark_lost(number) ? 1 : 0;
  }
  return mptcp::kNever;
}

void Scoreboard::mark_lost_at_timeout(Nanoseconds now) {
  mark_lost(first_unacked());
  for (std::uint64_t number = first_unacked() + 1; number < next_unsent_; ++number) {
    if (!segments_[number].sacked && segments_[number].sent_at + newest_rtt_ <= now) mark_lost(number);
  }
}

void Scoreboard::unmark_losses() {
  for (std::uint64_t number = first_unacked(); number < next_unsent_; ++number) {
    segments_[number].lost = segments_[number].retransmitted = false;
  }
  lost_ = retransmitted_ = 0;
}

}  // namespace fastsim
