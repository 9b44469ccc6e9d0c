// One application's TCP connection, with flow control of its own.
#pragma once

#include <cstdint>
#include <optional>

#include "tunnel/streams.h"

namespace tunnel {

// Its socket resets when it is closed, unless both directions have ended.
class TcpStream final : public Stream {
 public:
  // On the server, before it dials. `credit_bytes` come on top of the base window.
  TcpStream(Streams& streams, std::uint32_t id, HostPort target, std::uint32_t credit_bytes);
  // On the client. A SOCKS client is owed its reply.
  TcpStream(Streams& streams, std::uint32_t id, const HostPort& target, Fd socket, bool is_socks);

  void on_message(const Message& message) override;
  void flush() override;
  void read(std::uint64_t most_bytes) override;

 private:
  void on_connected(Fd socket) override;
  void on_close() override;
  void adopt(Fd socket);
  void on_bytes(std::string_view bytes);
  void on_credit(std::uint32_t bytes);
  void give_credit();
  void flush_soon();
  void close_if_ended();

  std::optional<Socket> socket_;
  bool owes_socks_reply_ = false;

  // From the application.
  std::uint64_t credit_bytes_ = kBaseWindowBytes;
  std::uint64_t written_until_ = 0;
  std::uint64_t flow_bytes_ = 0;  // since it last had nothing unacknowledged
  bool lacks_credit_ = false;
  bool read_end_ = false;

  // To the application.
  SendBuffer unwritten_;
  std::uint32_t window_bytes_ = kBaseWindowBytes;
  std::uint64_t peer_credit_bytes_ = kBaseWindowBytes;
  bool flush_is_due_ = false;
  bool peer_ended_ = false;
  bool wrote_end_ = false;
};

}  // namespace tunnel
