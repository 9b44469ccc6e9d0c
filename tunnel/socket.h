// Sockets that never block.
#pragma once

#include <unistd.h>

#include <functional>
#include <utility>

#include "tunnel/address.h"
#include "tunnel/errors.h"
#include "tunnel/loop.h"

namespace tunnel {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) close(fd_);
  }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// These throw std::system_error.
Fd open_socket(int family, int type);
void start_connecting(const Fd& socket, const Address& address);
// Before the socket connects, because one that begins with BBR keeps its pacing. An empty name leaves the system's.
void use_congestion_control(const Fd& socket, const std::string& name);

// Bound, and listening if the type is SOCK_STREAM. Throws InputError.
Fd listen_at(const Address& address, int type, const std::string& congestion_control = "");

template <typename T>
int set_option(int socket, int level, int name, const T& value) {
  return setsockopt(socket, level, name, &value, sizeof value);
}

// The kernel also obeys this when the process is killed.
inline void reset_when_closed(int socket, bool reset) {
  set_option(socket, SOL_SOCKET, SO_LINGER, linger{reset ? 1 : 0, 0});
}

// A socket with its events, which are disabled at first.
class Socket {
 public:
  Socket(Loop& loop, Fd fd, Event::Callback on_readable, Event::Callback on_writable = {})
      : fd_(std::move(fd)),
        readable_(loop, fd_.get(), EV_READ, std::move(on_readable)),
        writable_(loop, fd_.get(), EV_WRITE, std::move(on_writable)) {}

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] bool is_open() const { return static_cast<bool>(fd_); }
  void want_read(bool wanted) { readable_.enable(wanted && is_open()); }
  void want_write(bool wanted) { writable_.enable(wanted && is_open()); }

  // No callback comes after these.
  void close() { release(); }
  Fd release() {
    readable_.cancel();
    writable_.cancel();
    return std::move(fd_);
  }

 private:
  Fd fd_;
  Event readable_;
  Event writable_;
};

// Accepts connections. While the process has no descriptor to spare, they wait.
class Acceptor {
 public:
  Acceptor(Loop& loop, Fd listening, std::function<void(Fd)> on_connection);

  void enable() { socket_.want_read(true); }
  [[nodiscard]] Address address() const { return Address::local_of(socket_.fd()); }

 private:
  void accept_one();

  std::function<void(Fd)> on_connection_;
  Socket socket_;
  Event resume_;
  SparingLog log_;
};

}  // namespace tunnel
