// The end that listens: it admits holders of the key, and joins their paths to their sessions.
#pragma once

#include <list>
#include <map>
#include <memory>

#include "tunnel/session.h"

namespace tunnel {

class Server final : public Endpoint {
 public:
  struct Options {
    Address listen;
    AllowList allowed;
    std::size_t max_sessions = 64;
  };

  Server(Loop& loop, Settings& settings, const Tls& tls, Options options);

  [[nodiscard]] std::vector<Session*> sessions() const override;
  [[nodiscard]] std::vector<Listening> listening() const override { return {{"tunnel", acceptor_.address(), ""}}; }
  [[nodiscard]] Gateway* gateway() override { return &gateway_; }
  void on_session_over(Session& session) override;

 private:
  // A connection, until its Hello.
  struct Caller final : Channel::Owner {
    Caller(Server& server, Fd socket);
    void on_frame(const Frame& frame) override;
    void on_failure(const Failure& failure) override;

    Server& server;
    Address address;
    std::unique_ptr<Channel> channel;
    Event deadline;
  };

  void accept(Fd socket);
  void admit(Caller& caller, const Hello& hello);
  void refuse(Caller& caller, Goodbye::Reason reason, const std::string& why);
  void turn_away(Caller& caller, const std::string& why);
  void forget(Caller& caller);

  Gateway gateway_;
  std::size_t max_sessions_;
  std::map<SessionId, std::shared_ptr<Session>> sessions_;
  std::uint64_t sessions_begun_ = 0;
  std::list<std::shared_ptr<Caller>> callers_;  // oldest first
  Acceptor acceptor_;
  SparingLog log_;
};

}  // namespace tunnel
