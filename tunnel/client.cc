#include "tunnel/client.h"

#include <algorithm>

namespace tunnel {
namespace {

constexpr Nanoseconds kFirstPause = 25 * kMillisecond;
constexpr Nanoseconds kLongestPause = 2 * kSecond;

}  // namespace

Client::Client(Loop& loop, Settings& settings, const Tls& tls, const Options& options) : Endpoint(loop, settings, tls) {
  const auto find = [this] { return find_streams(); };
  for (const std::string& forward : options.forwards)
    entrances_.push_back(open_forward(loop, options.bind, forward, find));
  for (const std::string& port : options.socks_ports) entrances_.push_back(open_socks(loop, options.bind, port, find));
  fill_randomly(session_id_);
  for (const Route& route : options.routes) callers_.emplace_back(*this, route).timer.soon();
}

std::vector<Session*> Client::sessions() const {
  return session_ ? std::vector{session_.get()} : std::vector<Session*>{};
}

std::vector<Endpoint::Listening> Client::listening() const {
  std::vector<Listening> all;
  all.reserve(entrances_.size());
  for (const auto& entrance : entrances_) all.push_back(entrance->listening());
  return all;
}

std::vector<std::pair<PathLabel, std::string>> Client::wanted_paths() const {
  std::vector<std::pair<PathLabel, std::string>> all;
  all.reserve(callers_.size());
  for (const Caller& caller : callers_) all.emplace_back(caller.route.label, caller.failure);
  return all;
}

void Client::on_session_over(Session& /*session*/) {
  loop.retire(std::move(session_));
  fill_randomly(session_id_);
  for (Caller& caller : callers_) caller.call_later();
}

void Client::join(Caller& caller, const Welcome& welcome) {
  if (session_ && session_->token() != welcome.token) return session_->end("the server has given it up");
  if (!session_) session_ = std::make_shared<Session>(*this, ++sessions_begun_, welcome.token, welcome.terms);
  caller.timer.cancel();
  caller.pause = kFirstPause;
  caller.failure.clear();
  session_->attach(caller.route.label, std::move(caller.channel));
  open_entrances();
}

// A captive portal on one path proves nothing, and a tunnel that has worked goes on trying.
void Client::on_call_failed() {
  if (sessions_begun_ == 0 && std::ranges::all_of(callers_, &Caller::hopeless)) {
    throw std::runtime_error("no path leads to a server that admits this client");
  }
  if (std::ranges::none_of(callers_, [](const Caller& caller) { return caller.failure.empty(); })) open_entrances();
}

void Client::open_entrances() {
  for (const auto& entrance : entrances_) entrance->enable();
}

Streams* Client::find_streams() {
  if (!session_) log_("refused a connection: no path reaches the server");
  return session_ ? &session_->streams() : nullptr;
}

Client::Caller::Caller(Client& client, Route route)
    : client(client),
      route(std::move(route)),
      timer(client.loop,
            [this] {
              channel ? give_up("no answer in " + time_text(this->client.settings.handshake_timeout()), false) : call();
            }),
      pause(kFirstPause) {}

void Client::Caller::call() {
  Fd socket;
  try {
    socket = route.connect(client.settings.congestion_control);
  } catch (const std::system_error& error) {
    return give_up(error.what(), false);
  }
  channel = std::make_unique<Channel>(client.loop, std::move(socket), client.tls.client(), *this);
  timer.after(client.settings.handshake_timeout());
}

void Client::Caller::call_later() {
  if (channel) channel->abort();
  client.loop.retire(std::move(channel));
  timer.after(pause);
  pause = std::min(2 * pause, kLongestPause);
}

void Client::Caller::on_secure() {
  const SessionId token = client.session_ ? client.session_->token() : SessionId{};
  channel->send(Hello{kVersion, client.session_id_, token, client.settings.terms(), route.label});
}

void Client::Caller::on_frame(const Frame& frame) {
  if (const auto* welcome = std::get_if<Welcome>(&frame)) return client.join(*this, *welcome);
  const auto* goodbye = std::get_if<Goodbye>(&frame);
  if (goodbye == nullptr) throw ProtocolError("its first frame is no greeting");
  if (goodbye->reason == Goodbye::kSessionOver && client.session_)
    return client.session_->end(std::string(goodbye->text));
  give_up(std::string(goodbye->text), goodbye->reason == Goodbye::kOtherVersion);
}

void Client::Caller::on_failure(const Failure& failure) {
  const std::string hint = failure.kind == Failure::kWrongKey ? ": copy the server's key file to this machine" : "";
  give_up(failure.text + hint, failure.kind != Failure::kNetwork);
}

void Client::Caller::give_up(const std::string& why, bool is_hopeless) {
  const std::string text = route.server().text() + ": " + why;
  if (std::exchange(failure, text) != text) client.log_("path " + route.label.name + " cannot join " + text);
  hopeless = is_hopeless;
  route.try_another_address();
  call_later();
  client.on_call_failed();
}

}  // namespace tunnel
