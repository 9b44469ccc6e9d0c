// The datagrams between one local sender and one target. They keep their bounds and order, but may be dropped.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tunnel/streams.h"

namespace tunnel {

// For the burst of one video frame. The system may grant less.
inline constexpr int kDatagramSocketBytes = 2 * kMiB;

// Calls `take` for each datagram that waits, up to a number that leaves other sockets their turn.
void receive_datagrams(int socket, const std::function<void(std::string_view, const Address&)>& take);

class DatagramFlow final : public Stream {
 public:
  // The client's socket, which its flows share.
  struct Sender {
    int socket = -1;
    Address address;
    std::function<void()> on_close;
  };

  // On the server, before it dials.
  DatagramFlow(Streams& streams, std::uint32_t id, HostPort target);
  // On the client, which ends the flow once it is idle.
  DatagramFlow(Streams& streams, std::uint32_t id, const HostPort& target, Sender sender);

  void send(std::string_view datagram);
  void on_message(const Message& message) override;

 private:
  void on_connected(Fd socket) override;
  void on_close() override;
  void deliver(std::string_view datagram);
  void check_idle();

  std::optional<Sender> sender_;
  std::optional<Socket> socket_;
  std::string parts_;
  std::vector<std::string> early_;  // until the target's address is known
  std::size_t early_bytes_ = 0;
  std::uint64_t written_until_ = 0;
  std::uint64_t flow_bytes_ = 0;
  Event idle_;
  bool used_ = false;  // since check_idle()
  bool refused_ = false;
};

}  // namespace tunnel
