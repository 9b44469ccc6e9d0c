#include "tunnel/dial.h"

#include "tunnel/quantities.h"

namespace tunnel {
namespace {

constexpr std::size_t kMaxLookups = 1024;
constexpr Nanoseconds kConnectTimeout = 10 * kSecond;  // for each address

}  // namespace

Gateway::Gateway(Loop& loop, AllowList allowed)
    : allowed_(std::move(allowed)), resolver_(evdns_base_new(loop.base(), 0)) {
  evdns_set_log_fn([](int, const char*) {});
  evdns_base_resolv_conf_parse(resolver_.get(), DNS_OPTIONS_ALL, "/etc/resolv.conf");
  evdns_base_set_option(resolver_.get(), "randomize-case", "0");  // some home routers do not echo it
}

Dial::Dial(Loop& loop, Gateway& gateway, HostPort target, int type, std::function<void(Outcome)> done)
    : loop_(loop),
      allowed_(gateway.allowed_),
      target_(std::move(target)),
      type_(type),
      done_(std::move(done)),
      next_(loop, [this] { try_next(); }) {
  if (const auto address = Address::numeric(target_)) {
    consider(*address);
  } else if (gateway.lookups_ >= kMaxLookups) {
    refusal_ = Refusal::kFailure;
    why_ = "the server is looking up too many names";
  } else if (allowed_.allows_name(target_) || allowed_.allows_an_address_at(target_.port)) {
    evutil_addrinfo hints{};
    hints.ai_socktype = type;
    ++gateway.lookups_;
    lookup_ = new Lookup{gateway, this};
    evdns_getaddrinfo(gateway.resolver_.get(), target_.host.c_str(), std::to_string(target_.port).c_str(), &hints,
                      on_resolved, lookup_);
    return;
  }
  next_.soon();
}

void Dial::on_resolved(int error, evutil_addrinfo* addresses, void* lookup) {
  const Owned<evutil_addrinfo, evutil_freeaddrinfo> owned_addresses(addresses);
  const std::unique_ptr<Lookup> ended(static_cast<Lookup*>(lookup));
  --ended->gateway.lookups_;
  Dial* dial = ended->dial;
  if (dial == nullptr) return;
  dial->lookup_ = nullptr;
  for (const evutil_addrinfo* each = addresses; each != nullptr; each = each->ai_next) {
    dial->consider({each->ai_addr, each->ai_addrlen});
  }
  if (error != 0) {
    dial->refusal_ = Refusal::kUnreachable;
    dial->why_ = "the server cannot find its address: " + std::string(evutil_gai_strerror(error));
  }
  dial->next_.soon();
}

// The address that was checked is the one that is used, so a name server cannot change it in between.
void Dial::consider(const Address& address) {
  if (!allowed_.allows_name(target_) && !allowed_.allows(address)) return;
  // Nothing tells whether a datagram's target listens, and most listen on IPv4.
  type_ == SOCK_DGRAM&& address.family() == AF_INET ? addresses_.push_front(address) : addresses_.push_back(address);
}

void Dial::try_next() {
  if (socket_) socket_->close();
  for (; !addresses_.empty(); addresses_.pop_front()) {
    refusal_ = Refusal::kUnreachable;
    try {
      Fd fd = open_socket(addresses_.front().family(), type_);
      if (type_ == SOCK_STREAM) reset_when_closed(fd.get(), true);
      start_connecting(fd, addresses_.front());
      socket_ = std::make_unique<Socket>(loop_, std::move(fd), nullptr, [this] { on_connected(); });
      socket_->want_write(true);
      why_ = "it gave the server no answer in " + time_text(kConnectTimeout);
      addresses_.pop_front();
      return next_.after(kConnectTimeout);
    } catch (const std::system_error& error) {
      why_ = "the server cannot reach it: " + error.code().message();
    }
  }
  finish({});
}

void Dial::on_connected() {
  int error = 0;
  socklen_t length = sizeof error;
  getsockopt(socket_->fd(), SOL_SOCKET, SO_ERROR, &error, &length);
  if (error == 0) return finish(socket_->release());
  refusal_ = error == ECONNREFUSED ? Refusal::kRefused : Refusal::kUnreachable;
  why_ = "the server cannot reach it: " + error_text(error);
  socket_->close();
  next_.soon();
}

void Dial::finish(Fd socket) {
  cancel();
  done_({std::move(socket), refusal_, why_});
}

void Dial::cancel() {
  if (lookup_ != nullptr) std::exchange(lookup_, nullptr)->dial = nullptr;
  if (socket_) socket_->close();
  next_.cancel();
}

}  // namespace tunnel
