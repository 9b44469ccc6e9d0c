// The end that connects: it keeps each path connected, and begins a new session when one is lost.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "tunnel/entrances.h"
#include "tunnel/route.h"
#include "tunnel/session.h"

namespace tunnel {

class Client final : public Endpoint {
 public:
  struct Options {
    std::vector<Route> routes;
    std::string bind = "127.0.0.1";
    std::vector<std::string> forwards;
    std::vector<std::string> socks_ports;
  };

  // The loop throws if the server will never admit this client.
  Client(Loop& loop, Settings& settings, const Tls& tls, const Options& options);

  [[nodiscard]] std::vector<Session*> sessions() const override;
  [[nodiscard]] std::vector<Listening> listening() const override;
  [[nodiscard]] std::vector<std::pair<PathLabel, std::string>> wanted_paths() const override;
  void on_path_closed(const Path& path) override { callers_[path.label().index].call_later(); }
  void on_session_over(Session& session) override;

 private:
  // Connects one path, up to its Welcome.
  struct Caller final : Channel::Owner {
    Caller(Client& client, Route route);
    void call();
    void call_later();
    void on_secure() override;
    void on_frame(const Frame& frame) override;
    void on_failure(const Failure& failure) override;
    void give_up(const std::string& why, bool is_hopeless);

    Client& client;
    Route route;
    std::unique_ptr<Channel> channel;
    Event timer;  // for the next call, or the end of this one
    Nanoseconds pause;
    std::string failure;
    bool hopeless = false;
  };

  void join(Caller& caller, const Welcome& welcome);
  void on_call_failed();
  void open_entrances();
  Streams* find_streams();

  std::deque<Caller> callers_;
  std::vector<std::unique_ptr<Entrance>> entrances_;
  SessionId session_id_{};
  std::shared_ptr<Session> session_;
  std::uint64_t sessions_begun_ = 0;
  SparingLog log_;
};

}  // namespace tunnel
