// The server's side of SOCKS 5 (RFC 1928): CONNECT, without authentication.
#pragma once

#include <functional>
#include <string>

#include "tunnel/frames.h"
#include "tunnel/socket.h"

namespace tunnel {

// False if the application has reset its connection. A socket says so only once, and then reads as a clean end.
bool send_socks_success(int socket);
// The socket then closes without a reset, which could overtake the reply.
void send_socks_refusal(int socket, Refusal refusal);

// Reads up to the end of the request, and no further.
class SocksHandshake {
 public:
  struct Outcome {
    Fd socket;  // awaits its reply, or else there is a problem
    HostPort target;
    std::string problem;  // empty if the application just left
  };

  // The callback comes once, and no other after it.
  SocksHandshake(Loop& loop, Fd socket, std::function<void(Outcome)> done);

 private:
  [[nodiscard]] std::size_t bytes_needed() const;
  [[nodiscard]] std::uint8_t byte(std::size_t place) const { return bytes_[place]; }
  void on_readable();
  void on_greeting();
  void on_request();
  void fail(std::string problem);

  std::function<void(Outcome)> done_;
  Socket socket_;
  Event deadline_;
  std::string bytes_;
  bool greeted_ = false;
};

}  // namespace tunnel
