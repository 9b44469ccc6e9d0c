#include "tunnel/socket.h"

#include <netinet/tcp.h>

namespace tunnel {

Fd open_socket(int family, int type) {
  Fd fd(check(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "cannot open a socket"));
  if (type == SOCK_STREAM && family != AF_UNIX) set_option(fd.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  return fd;
}

void start_connecting(const Fd& socket, const Address& address) {
  if (connect(socket.get(), address.get(), address.length()) < 0 && errno != EINPROGRESS) {
    throw std::system_error(errno, std::generic_category());
  }
}

void use_congestion_control(const Fd& socket, const std::string& name) {
  if (name.empty()) return;
  check(setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, name.data(), name.size()), "cannot use " + quote(name));
}

Fd listen_at(const Address& address, int type, const std::string& congestion_control) {
  Fd fd = open_socket(address.family(), type);
  use_congestion_control(fd, congestion_control);
  if (address.family() == AF_INET6) set_option(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (type == SOCK_STREAM) set_option(fd.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(fd.get(), address.get(), address.length()) != 0 ||
      (type == SOCK_STREAM && listen(fd.get(), SOMAXCONN) != 0)) {
    throw InputError("cannot listen on " + address.text() + ": " + error_text());
  }
  return fd;
}

Acceptor::Acceptor(Loop& loop, Fd listening, std::function<void(Fd)> on_connection)
    : on_connection_(std::move(on_connection)),
      socket_(loop, std::move(listening), [this] { accept_one(); }),
      resume_(loop, [this] { enable(); }) {}

void Acceptor::accept_one() {
  if (Fd fd(accept4(socket_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)); fd) {
    on_connection_(std::move(fd));
  } else if (errno != EAGAIN && errno != ECONNABORTED) {
    log_("cannot accept a connection: " + error_text());
    socket_.want_read(false);
    resume_.after(100 * kMillisecond);
  }
}

}  // namespace tunnel
