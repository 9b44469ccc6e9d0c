#include "tunnel/server.h"

#include <algorithm>

namespace tunnel {
namespace {

constexpr std::size_t kMaxHandshakes = 128;

}  // namespace

Server::Server(Loop& loop, Settings& settings, const Tls& tls, Options options)
    : Endpoint(loop, settings, tls),
      gateway_(loop, std::move(options.allowed)),
      max_sessions_(options.max_sessions),
      acceptor_(loop, listen_at(options.listen, SOCK_STREAM, settings.congestion_control),
                [this](Fd socket) { accept(std::move(socket)); }) {
  acceptor_.enable();
}

std::vector<Session*> Server::sessions() const {
  std::vector<Session*> all;
  all.reserve(sessions_.size());
  for (const auto& [id, session] : sessions_) all.push_back(session.get());
  std::ranges::sort(all, {}, &Session::number);
  return all;
}

void Server::on_session_over(Session& session) {
  const auto found = std::ranges::find_if(sessions_, [&](const auto& each) { return each.second.get() == &session; });
  loop.retire(found->second);
  sessions_.erase(found);
}

// The busiest address loses its oldest handshake, so that silent connections from one host keep no other out.
void Server::accept(Fd socket) {
  callers_.push_back(std::make_shared<Caller>(*this, std::move(socket)));
  if (callers_.size() <= kMaxHandshakes) return;
  std::map<Address::Bits, std::size_t> counts;
  for (const auto& caller : callers_) ++counts[caller->address.bits()];
  const auto busiest =
      std::ranges::max_element(callers_, {}, [&](const auto& each) { return counts[each->address.bits()]; });
  turn_away(**busiest, "more than " + std::to_string(kMaxHandshakes) + " handshakes are under way");
}

Server::Caller::Caller(Server& server, Fd socket)
    : server(server),
      address(Address::peer_of(socket.get())),
      channel(std::make_unique<Channel>(server.loop, std::move(socket), server.tls.server(), *this)),
      deadline(server.loop, [this] {
        this->server.turn_away(
            *this, "it did not finish its handshake in " + time_text(this->server.settings.handshake_timeout()));
      }) {
  deadline.after(server.settings.handshake_timeout());
}

void Server::Caller::on_frame(const Frame& frame) {
  const auto* hello = std::get_if<Hello>(&frame);
  if (hello == nullptr) throw ProtocolError("its first frame is no greeting");
  server.admit(*this, *hello);
}

void Server::Caller::on_failure(const Failure& failure) { server.turn_away(*this, failure.text); }

void Server::admit(Caller& caller, const Hello& hello) {
  if (hello.version != kVersion) {
    return refuse(caller, Goodbye::kOtherVersion,
                  "the client speaks version " + std::to_string(hello.version) + " of the protocol and the server " +
                      std::to_string(kVersion) + ": install the same release at both ends");
  }
  auto found = sessions_.find(hello.session);
  if (hello.token != SessionId{} && (found == sessions_.end() || hello.token != found->second->token())) {
    return refuse(caller, Goodbye::kSessionOver, "the server has given up the session, or was restarted");
  }
  if (found == sessions_.end()) {
    if (sessions_.size() >= max_sessions_) {
      return refuse(caller, Goodbye::kServerFull,
                    "the server has the " + std::to_string(max_sessions_) + " sessions that its --max-sessions allows");
    }
    SessionId token;
    fill_randomly(token);
    found =
        sessions_.emplace(hello.session, std::make_shared<Session>(*this, ++sessions_begun_, token, hello.terms)).first;
  }
  caller.channel->send(Welcome{found->second->token(), settings.terms()});
  found->second->attach(hello.path, std::move(caller.channel));
  forget(caller);
}

void Server::refuse(Caller& caller, Goodbye::Reason reason, const std::string& why) {
  caller.channel->send(Goodbye{reason, why});
  turn_away(caller, why);
}

void Server::turn_away(Caller& caller, const std::string& why) {
  log_("turned away " + caller.address.host() + ": " + why);
  caller.channel->close();
  forget(caller);
}

void Server::forget(Caller& caller) {
  caller.deadline.cancel();
  const auto found = std::ranges::find(callers_, &caller, &std::shared_ptr<Caller>::get);
  loop.retire(*found);
  callers_.erase(found);
}

}  // namespace tunnel
