// One path of a session: a subflow to the connection layer, over one channel after another.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "mptcp/ring.h"
#include "mptcp/subflow.h"
#include "tunnel/channel.h"
#include "tunnel/tcp_state.h"

namespace tunnel {

// Over all of a path's connections. Bytes are the applications', but for acked_ip_bytes.
struct PathCounters {
  std::uint64_t connects = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t sent_packets = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t copied_packets = 0;
  std::uint64_t copied_bytes = 0;
  std::uint64_t acked_bytes = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t acked_ip_bytes = 0;
  std::uint64_t segments_sent = 0;
  std::uint64_t segments_retransmitted = 0;
  Nanoseconds full_time = 0;
};

class Path final : public mptcp::Subflow, private Channel::Owner {
 public:
  struct Outgoing {
    Data frame;
    bool is_copy = false;
  };

  class Host {
   public:
    virtual ~Host() = default;
    virtual Outgoing outgoing(std::uint64_t packet) = 0;
    virtual void on_frame(Path& path, const Frame& frame) = 0;
    virtual void on_failure(Path& path, const Failure& failure) = 0;
  };

  Path(Loop& loop, Host& host) : loop_(loop), host_(host) {}

  void open(Nanoseconds now, PathLabel label, std::unique_ptr<Channel> channel);
  void close(std::string why);
  // Sends the frame if TCP takes it at once, and closes.
  void close_with(const Goodbye& goodbye);

  // These need an open path.
  TcpState::News observe(Nanoseconds now);
  // Sends the packets that send() has taken. Returns whether there were any.
  bool flush(Nanoseconds now);
  // Sends an Ack if one is due, and a Reading if one is owed.
  void acknowledge(Nanoseconds now, std::uint64_t data_ack);
  void set_backlogged(bool backlogged) { tcp_.keep_unsent(backlogged && congestion_control.starts_with("bbr")); }
  void owe_ack(Nanoseconds by) { ack_due_ = std::min(ack_due_, by); }
  void owe_signal() { owes_signal_ = true; }
  // When the path next needs a look, if no frame comes.
  [[nodiscard]] Nanoseconds next_look(Nanoseconds now) const;

  void note_frame(Nanoseconds now) {
    heard_at_ = now;
    heard_ = true;
  }
  // A data packet has arrived, and will be acknowledged soon enough for a window of this size.
  void note_packet(Nanoseconds now, std::size_t bytes, std::uint64_t window_bytes);

  void send(Nanoseconds now, mptcp::Mapping mapping, mptcp::SubflowState& state) override;
  void penalize() override { tcp_.penalize(); }
  void read_state(mptcp::SubflowState& state) const override;

  [[nodiscard]] bool is_open() const { return channel_ != nullptr; }
  [[nodiscard]] bool is_usable() const { return is_open() && !tcp_.is_stalled(); }
  [[nodiscard]] bool has_been_open() const { return counters_.connects != 0; }
  [[nodiscard]] const PathLabel& label() const { return label_; }
  [[nodiscard]] const TcpState& tcp() const { return tcp_; }
  [[nodiscard]] const PathCounters& counters() const { return counters_; }
  [[nodiscard]] Nanoseconds heard_at() const { return heard_at_; }
  [[nodiscard]] Nanoseconds sent_at() const { return sent_at_; }

  // As of the latest connection.
  Address local;
  Address remote;
  std::string congestion_control;
  std::string why_closed;

  std::optional<std::int16_t> signal;  // the latest reading at either end

 private:
  struct Sealed {
    std::uint64_t end = 0;  // of its record in TCP's stream, before which the peer cannot read it
    std::uint32_t payload_bytes = 0;
  };

  void on_frame(const Frame& frame) override { host_.on_frame(*this, frame); }
  void on_failure(const Failure& failure) override { host_.on_failure(*this, failure); }
  void seal();
  void note_ack_sent(Nanoseconds now);

  Loop& loop_;
  Host& host_;
  PathLabel label_;
  PathCounters counters_;
  std::unique_ptr<Channel> channel_;
  TcpState tcp_;
  Nanoseconds observed_at_ = 0;

  mptcp::Ring<Sealed> unacked_;  // by segment, as the connection layer counts them
  std::uint32_t unsealed_ = 0;   // the last of those
  std::uint32_t packets_per_record_ = 1;
  bool unflushed_ = false;
  bool owes_signal_ = false;

  Nanoseconds heard_at_ = 0;
  Nanoseconds sent_at_ = 0;
  Nanoseconds ack_due_ = kNever;
  std::uint64_t owed_bytes_ = 0;  // arrived since the last data ACK
  bool heard_ = false;            // since anything was sent
};

}  // namespace tunnel
