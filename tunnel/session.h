// All that one client and the server have in common. It outlives any of its paths.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tunnel/recorder.h"
#include "tunnel/streams.h"
#include "tunnel/transport.h"

namespace tunnel {

class Session;

// A client or a server.
class Endpoint {
 public:
  struct Listening {
    std::string kind;
    Address address;
    std::string target;
  };

  Endpoint(Loop& loop, Settings& settings, const Tls& tls) : loop(loop), settings(settings), tls(tls) {}
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  [[nodiscard]] virtual std::vector<Session*> sessions() const = 0;
  [[nodiscard]] virtual std::vector<Listening> listening() const = 0;
  // Only a server has one.
  [[nodiscard]] virtual Gateway* gateway() { return nullptr; }
  // The paths that it tries to open, by index, each with its latest failure.
  [[nodiscard]] virtual std::vector<std::pair<PathLabel, std::string>> wanted_paths() const { return {}; }

  virtual void on_path_closed(const Path& /*path*/) {}
  // The endpoint must retire the session.
  virtual void on_session_over(Session& session) = 0;

  Loop& loop;
  Settings& settings;
  const Tls& tls;
};

class Session final : private Transport::Listener {
 public:
  struct Rates {
    double send_mbps = 0;
    double receive_mbps = 0;
  };

  Session(Endpoint& endpoint, std::uint64_t number, const SessionId& token, const Terms& peer);

  void attach(const PathLabel& label, std::unique_ptr<Channel> channel);
  // Resets every stream, and tells the peer why.
  void end(const std::string& why);

  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] const SessionId& token() const { return token_; }
  [[nodiscard]] Nanoseconds age() const { return monotonic_time() - started_at_; }
  // Over the last whole second.
  [[nodiscard]] Rates rates(std::size_t path) const { return rates_[path]; }
  Transport& transport() { return transport_; }
  Streams& streams() { return streams_; }

 private:
  void on_message(const Message& message) override { streams_.on_message(message); }
  void on_turn() override { streams_.on_turn(); }
  [[nodiscard]] bool is_backlogged() const override { return streams_.is_backlogged(); }
  void on_path_closed(const Path& path) override;
  void on_broken(const std::string& why) override { end(why); }
  void tick();
  void measure_rates(Nanoseconds now);

  Endpoint& endpoint_;
  std::uint64_t number_;
  SessionId token_;
  std::string prefix_;
  const Nanoseconds started_at_ = monotonic_time();
  Transport transport_;
  Streams streams_;
  std::unique_ptr<Recorder> recorder_;
  Event tick_;
  bool over_ = false;
  Nanoseconds had_path_at_ = started_at_;
  std::size_t warnings_logged_ = 0;

  Nanoseconds measured_at_ = started_at_;
  std::array<PathCounters, mptcp::kMaxPaths> measured_{};
  std::array<Rates, mptcp::kMaxPaths> rates_{};
};

}  // namespace tunnel
