// The connections and datagram flows of one session, and the order in which they may write.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "tunnel/dial.h"
#include "tunnel/transport.h"
#include "tunnel/write_log.h"

namespace tunnel {

inline constexpr std::size_t kMaxStreams = 1024;
// What a stream may send before it has been given any credit.
inline constexpr std::uint32_t kBaseWindowBytes = 128 * kKiB;

class Streams;

class Stream {
 public:
  Stream(Streams& streams, std::uint32_t id, HostPort target)
      : streams_(streams), id_(id), target_(std::move(target)) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  // Any but one that opens. Throws ProtocolError.
  virtual void on_message(const Message& message) = 0;
  // The turn that it asked for with Streams::flush_soon.
  virtual void flush() {}
  // The turn that it asked for with Streams::wait_for_room.
  virtual void read(std::uint64_t /*most_bytes*/) {}

  // On the server.
  void dial(Gateway& gateway, int type);
  // Closes its socket as it stands, and leaves the session. No callback comes afterwards.
  void close();

  [[nodiscard]] std::uint32_t id() const { return id_; }

 protected:
  virtual void on_connected(Fd socket) = 0;
  virtual void on_close() = 0;
  // Tells the peer, and closes.
  void reset(Refusal refusal = Refusal::kFailure, std::string_view why = {});
  // Tells the user why, if there is more to say than that an application has gone.
  void report(std::string_view why);

  Streams& streams_;

 private:
  std::uint32_t id_;
  HostPort target_;
  std::unique_ptr<Dial> dial_;
};

class Streams {
 public:
  struct Counters {
    std::uint64_t written_bytes = 0;
    std::uint64_t received_bytes = 0;
    std::uint64_t dropped_datagrams = 0;
  };

  // Only a server has a gateway. `prefix` begins each line of the log.
  Streams(Loop& loop, const Settings& settings, Transport& transport, Gateway* gateway, std::string prefix);

  // On the client. Nothing, and a line in the log, if no more can be opened.
  std::optional<std::uint32_t> next_id();
  void add(std::unique_ptr<Stream> stream);
  [[nodiscard]] Stream* find(std::uint32_t id) const;
  void close_all();

  void on_message(const Message& message);
  void on_turn();

  [[nodiscard]] std::size_t size() const { return streams_.size(); }
  [[nodiscard]] bool is_backlogged() const { return !waiting_.empty(); }

  // The rest is for the streams themselves.
  void remove(std::uint32_t id);
  void flush_soon(std::uint32_t id) { unflushed_.push_back(id); }
  void wait_for_room(std::uint32_t id) {
    waiting_.push_back(id);
    transport.wake();
  }
  // What a stream may write out of turn, if its latest packet ends at `written_until`.
  [[nodiscard]] std::uint64_t allowance_bytes(std::uint64_t written_until) const;
  // Cuts the bytes into packets. `flow_bytes` came before them in their flow. Returns where the last packet ends.
  std::uint64_t write(Message message, std::uint64_t flow_bytes, bool is_all);
  // Whether the queue has room for a datagram, which must then be written. Otherwise it counts as dropped.
  bool admit_datagram(std::size_t bytes);

  // Windows grow beyond the base out of one budget, which bounds what slow readers can make a session hold.
  std::uint32_t first_window_growth();
  std::uint32_t grow_window(std::uint32_t window_bytes, std::uint64_t by_bytes);
  void return_window(std::uint32_t window_bytes) { budget_bytes_ += window_bytes - kBaseWindowBytes; }

  // One read's worth, for any stream.
  static std::span<char> scratch();

  Loop& loop;
  Transport& transport;
  Counters counters;
  WriteLog* write_log = nullptr;
  void log(const std::string& line) { log_(prefix_ + line); }

 private:
  struct Datagram {
    std::uint64_t start = 0;
    std::size_t bytes = 0;
  };

  void open(const Message& message);
  void give_turn(std::uint64_t most_bytes);
  void forget_sent_datagrams();
  [[nodiscard]] std::uint64_t room_bytes() const;

  const Settings& settings_;
  Gateway* gateway_;
  std::string prefix_;
  SparingLog log_;
  std::unordered_map<std::uint32_t, std::unique_ptr<Stream>> streams_;
  std::uint32_t latest_id_ = 0;
  std::vector<std::uint32_t> unflushed_;
  std::deque<std::uint32_t> waiting_;
  std::uint64_t turns_until_ = 0;  // where the latest turn's packets end
  std::uint32_t max_window_bytes_;
  std::uint64_t budget_bytes_;
  std::deque<Datagram> queued_datagrams_;  // in Q
  std::uint64_t queued_datagram_bytes_ = 0;
};

}  // namespace tunnel
