// Carries a session's messages over its paths, reliably and in order. This is the host of the connection layer.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "mptcp/live_connection.h"
#include "tunnel/inbox.h"
#include "tunnel/path.h"
#include "tunnel/settings.h"

namespace tunnel {

class Transport final : private Path::Host {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // May throw ProtocolError.
    virtual void on_message(const Message& message) = 0;
    // Before the program runs: the time to pass on what has arrived, and to write what there is room for.
    virtual void on_turn() = 0;
    // An application has more to write than there is room for.
    [[nodiscard]] virtual bool is_backlogged() const = 0;
    virtual void on_path_closed(const Path& path) = 0;
    // The listener must call close().
    virtual void on_broken(const std::string& why) = 0;
  };

  Transport(Loop& loop, const Settings& settings, const Terms& peer, Listener& listener);

  // In place of the path's earlier channel.
  void attach(const PathLabel& label, std::unique_ptr<Channel> channel);
  // Tells the peer why. No callback comes afterwards.
  void close(const std::string& why);
  // A few times a second: keeps idle paths alive, and closes silent ones.
  void tick();
  // Takes on the settings' program, if it is new, with all of their registers. Otherwise it sets only these.
  void follow_settings(const Registers& assigned);
  // For the open paths of those names, here and at the other end.
  void take_signals(const Signals& signals);

  // There is always room for it, so callers ask room_bytes() first. Returns written_bytes().
  std::uint64_t write(const Message& message, std::uint16_t tag = 0, bool psh = true);
  void set_end_register(bool at_end);
  // Asks for an on_turn().
  void wake();

  // In the send buffer, if that were `extra_bytes` larger.
  [[nodiscard]] std::uint64_t room_bytes(std::uint64_t extra_bytes = 0) const;
  // So many messages wait that no stream should be opened.
  [[nodiscard]] bool is_clogged() const { return packets_.size() >= kMaxPacketsAhead / 2; }
  // What a packet can carry in one segment of every path.
  [[nodiscard]] std::size_t payload_bytes() const { return payload_bytes_; }
  // What the usable paths' windows allow.
  [[nodiscard]] double bytes_per_s() const;

  // Places in the sequence of all messages: the end of Q, its start, and the start of QU.
  [[nodiscard]] std::uint64_t written_bytes() const { return acknowledged_bytes() + queues().buffered_bytes(); }
  [[nodiscard]] std::uint64_t scheduled_bytes() const { return queues().head_seq(); }
  [[nodiscard]] std::uint64_t acknowledged_bytes() const { return queues().acknowledged_bytes(); }

  [[nodiscard]] const std::deque<Path>& paths() const { return paths_; }
  [[nodiscard]] std::span<const std::uint32_t> registers() { return connection_.registers(); }
  [[nodiscard]] std::vector<std::string> warnings();
  [[nodiscard]] Nanoseconds tick_interval() const;

 private:
  struct Packet {
    std::string message;
    bool sent = false;
  };

  Path::Outgoing outgoing(std::uint64_t packet) override;
  void on_frame(Path& path, const Frame& frame) override;
  void on_failure(Path& path, const Failure& failure) override;

  [[nodiscard]] Nanoseconds now() const { return monotonic_time() - started_at_; }
  [[nodiscard]] const mptcp::SendQueues& queues() const { return connection_.queues(); }
  std::vector<mptcp::Subflow*> make_paths(Loop& loop);
  void take_signal(Path& path, std::int16_t reading);
  void take_own_signal(Path& path, const Signals& signals);
  void take_data_ack(std::uint64_t data_ack);
  void close_path(Path& path, const std::string& why);
  void turn();
  void observe(Nanoseconds now, Path& path);
  void schedule(Nanoseconds now);
  void acknowledge(Nanoseconds now);

  const Settings& settings_;
  Listener& listener_;
  const Nanoseconds started_at_ = monotonic_time();
  const Nanoseconds heartbeat_;
  std::shared_ptr<const NamedProgram> program_;
  std::deque<Path> paths_;
  mptcp::LiveConnection connection_;
  std::deque<Packet> packets_;      // of Q and QU
  std::uint64_t packets_sent_ = 0;  // the highest number, plus 1
  Inbox inbox_;
  std::uint64_t repeated_at_bytes_ = 0;  // delivered, when the data ACK last went on every free path
  std::size_t payload_bytes_ = kMaxMessageBytes - kMessageHeaderBytes;

  Event turn_;
  mptcp::LiveConnection::News news_;
  bool changed_ = false;  // since the program last ran
  bool turn_is_due_ = false;
  bool closed_ = false;
  Nanoseconds heard_at_ = 0;  // of the first frame since the last turn
  Nanoseconds progress_at_ = 0;
  std::uint64_t rescued_packets_ = 0;
};

}  // namespace tunnel
