// The sender's ordinary work: transmitting, and taking ACKs. tcp_recovery.cc has its answer to loss.
#include "fastsim/tcp_sender.h"

#include <algorithm>

namespace fastsim {

using mptcp::LossState;

constexpr std::uint32_t kBulkBufferBytes = 4 << 20;  // the most that Linux gives a socket unasked

TcpSender::TcpSender(EventLoop& loop, const mptcp::Setup& setup, Route& route, mptcp::FlowCounters& counters,
                     Listener& listener)
    : route_(route),
      counters_(counters),
      listener_(listener),
      rtt_(route.handshake_rtt(setup)),
      bulk_buffer_segments_(kBulkBufferBytes / setup.mss),
      last_ack_sent_(-route.empty_return_delay(setup)),
      last_ack_echo_(last_ack_sent_ - route.empty_delay(setup, 0)),
      loss_timer_(loop, loop.add<&TcpSender::on_loss_alarm>(EventLoop::kTimer, this)),
      pacing_timer_(loop, loop.add<&TcpSender::on_pacing_alarm>(EventLoop::kTimer, this)) {
  window_.mss = setup.mss;
}

void TcpSender::set_congestion_control(std::unique_ptr<mptcp::CongestionControl> control) {
  control_ = std::move(control);
  control_owns_window_ = control_->owns_window();
}

void TcpSender::start(Nanoseconds now, Nanoseconds bulk_until) {
  window_.srtt = rtt_.smoothed();
  window_.min_rtt = rtt_.minimum();
  last_sent_at_ = now;
  last_ack_sent_ += now;  // the handshake has just ended
  last_ack_echo_ += now;
  bulk_until_ = bulk_until;
  control_->on_start(now);
  transmit(now);
}

void TcpSender::read_state(mptcp::SubflowState& state) const {
  state.srtt_us8 = rtt_.srtt_us8();
  state.mdev_us4 = rtt_.mdev_us4();
  state.rttvar_us = rtt_.rttvar_us();
  state.min_rtt_us = rtt_.min_us();
  state.cwnd_segments = window_.cwnd_segments;
  state.ssthresh_segments = window_.ssthresh_segments;
  state.packets_out = board_.packets_out();
  state.packets_in_flight = board_.in_flight();
  state.lost_out = board_.lost();
  state.unsent_segments = board_.unsent();
  state.in_loss_state = window_.state == LossState::kLoss;
  state.closed = window_.closed;
  state.segments_acked = board_.first_unacked();
  state.last_ack_sent = last_ack_sent_;
  state.last_ack_echo = last_ack_echo_;
}

void TcpSender::send(Nanoseconds now, mptcp::Mapping mapping) {
  if (board_.packets_out() == 0 && !control_owns_window_) restart_after_idle(now - last_sent_at_);
  board_.append(mapping);
  transmit(now);
}

// The window halves for each timeout's worth of silence.
void TcpSender::restart_after_idle(Nanoseconds idle) {
  const Nanoseconds rto = rtt_.timeout();
  if (idle <= rto) return;
  const std::uint32_t cwnd = window_.cwnd_segments;
  window_.ssthresh_segments = std::max(window_.ssthresh_segments, cwnd / 2 + cwnd / 4);
  const std::uint32_t halved = cwnd >> std::min<Nanoseconds>((idle - 1) / rto, 31);
  window_.cwnd_segments = std::max(halved, std::min(cwnd, mptcp::kInitialWindowSegments));
}

void TcpSender::transmit(Nanoseconds now) {
  const bool was_idle = board_.packets_out() == 0;
  bool sent_new = false;
  while (board_.in_flight() < window_.cwnd_segments) {
    const bool resend = board_.awaits_retransmission();
    if (!resend && !has_new_data(now)) break;
    if (next_send_at_ > now) {
      pacing_timer_.set(next_send_at_);
      break;
    }
    if (resend) {
      const DataPacket packet = board_.resend_lost(now);
      ++counters_.retransmissions;
      emit(now, packet);
      if (packet.segment == board_.first_unacked() && waiting_for_ != Wait::kReordering) {
        wait_for(Wait::kTimeout, now + timeout());
      }
    } else {
      send_new(now);
      sent_new = true;
    }
  }

  const bool full = board_.in_flight() >= window_.cwnd_segments;
  if (sent_new || (full && has_new_data(now))) note_window_use(full);
  if (sent_new && (was_idle || (waiting_for_ != Wait::kReordering && window_.state == LossState::kOpen))) {
    arm_timer(now, board_.head_sent_at() + timeout());
  }
}

void TcpSender::send_new(Nanoseconds now) {
  if (board_.in_flight() == 0) control_->on_restart(now);
  if (board_.unsent() == 0) board_.append({.length = window_.mss});
  emit(now, board_.send_new(now));
}

void TcpSender::emit(Nanoseconds now, const DataPacket& packet) {
  counters_.bytes_sent += packet.mapping.length;
  window_.in_flight_segments = board_.in_flight();
  ++sent_in_recovery_;
  last_sent_at_ = now;
  // Linux sends the initial window without pacing.
  if (window_.pacing_rate_bps > 0 && board_.next_unsent() >= mptcp::kInitialWindowSegments) {
    const double gap_ns = 8.0 * packet.mapping.length * mptcp::kSecond / window_.pacing_rate_bps;
    next_send_at_ = now + static_cast<Nanoseconds>(std::min(gap_ns, 1e12));
  }
  route_.send(now, packet);
}

void TcpSender::on_pacing_alarm(Nanoseconds now) {
  if (pacing_timer_.expired(now)) transmit(now);
}

void TcpSender::note_window_use(bool full) {
  const bool new_round = board_.first_unacked() >= round_end_;
  if (new_round || full || (!round_filled_window_ && board_.packets_out() > round_max_out_)) {
    round_filled_window_ = full;
    round_max_out_ = board_.packets_out();
    round_end_ = board_.next_unsent();
  }
}

void TcpSender::on_ack(Nanoseconds now, const AckPacket& packet) {
  last_ack_sent_ = packet.sent_at;
  last_ack_echo_ = packet.echo;
  Scoreboard::News news = board_.on_ack(now, packet, rtt_.minimum());
  if (news.smoothing_rtt >= 0) {
    rtt_.sample(news.smoothing_rtt, news.ack.rtt, board_.first_unacked(), board_.next_unsent());
    window_.srtt = rtt_.smoothed();
    window_.min_rtt = rtt_.minimum();
    backoffs_ = 0;
  }
  counters_.rtt_sum_ns += static_cast<double>(window_.srtt);
  ++counters_.rtt_samples;

  if (probe_end_ != 0) judge_probe(now, packet);
  if (window_.state != LossState::kOpen && news.advanced) leave_finished_episode(now, packet);
  if (news.advanced) {
    arm_timer(now, now + timeout());
  } else if (waiting_for_ == Wait::kProbe && board_.sacked() != 0) {
    wait_for(Wait::kTimeout, std::max(now, board_.head_sent_at() + timeout()));
  }
  if (board_.has_suspects()) detect_losses(now, news.ack);

  const bool in_slow_start = window_.cwnd_segments < window_.ssthresh_segments;
  window_.cwnd_limited = round_filled_window_ || (in_slow_start && window_.cwnd_segments < 2 * round_max_out_);
  window_.in_flight_segments = board_.in_flight();
  window_.delivered_segments = board_.delivered();
  control_->on_ack(news.ack);
  if (!control_owns_window_) {
    if (window_.state == LossState::kRecovery) {
      reduce_window(news.ack, news.advanced);
    } else if (news.advanced) {
      control_->grow(news.ack);
    }
  }
  transmit(now);
}

}  // namespace fastsim
