#include "tunnel/datagram_flow.h"

namespace tunnel {
namespace {

constexpr std::size_t kMaxDatagramBytes = 65535;
constexpr int kDatagramsPerEvent = 64;
constexpr Nanoseconds kIdleTime = 60 * kSecond;
constexpr Nanoseconds kPauseAfterRefusal = kSecond;

}  // namespace

void receive_datagrams(int socket, const std::function<void(std::string_view, const Address&)>& take) {
  const std::span<char> buffer = Streams::scratch();
  for (int count = 0; count < kDatagramsPerEvent; ++count) {
    sockaddr_in6 source{};
    socklen_t length = sizeof source;
    auto* address = reinterpret_cast<sockaddr*>(&source);
    const ssize_t got = recvfrom(socket, buffer.data(), kMaxDatagramBytes, 0, address, &length);
    if (got < 0) return;
    take({buffer.data(), static_cast<std::size_t>(got)}, {address, length});
  }
}

DatagramFlow::DatagramFlow(Streams& streams, std::uint32_t id, HostPort target)
    : Stream(streams, id, std::move(target)), idle_(streams.loop, [this] { check_idle(); }) {}

DatagramFlow::DatagramFlow(Streams& streams, std::uint32_t id, const HostPort& target, Sender sender)
    : DatagramFlow(streams, id, target) {
  sender_ = std::move(sender);
  idle_.after(kIdleTime);
  streams.transport.write({.kind = Message::kOpenUdp, .stream = id, .bytes = target.host, .port = target.port});
}

void DatagramFlow::on_connected(Fd socket) {
  const int fd = socket.get();
  set_option(fd, SOL_SOCKET, SO_RCVBUF, kDatagramSocketBytes);
  socket_.emplace(streams_.loop, std::move(socket), [this, fd] {
    receive_datagrams(fd, [this](std::string_view datagram, const Address&) { send(datagram); });
  });
  socket_->want_read(true);
  for (const std::string& datagram : std::exchange(early_, {})) deliver(datagram);
}

void DatagramFlow::on_close() {
  idle_.cancel();
  if (socket_) socket_->close();
  if (sender_) sender_->on_close();
}

void DatagramFlow::send(std::string_view datagram) {
  used_ = true;
  if (refused_ || !streams_.admit_datagram(datagram.size())) return;
  if (written_until_ <= streams_.transport.acknowledged_bytes()) flow_bytes_ = 0;
  written_until_ = streams_.write({.kind = Message::kDatagram, .stream = id(), .bytes = datagram}, flow_bytes_, true);
  flow_bytes_ += datagram.size();
}

void DatagramFlow::on_message(const Message& message) {
  if (message.kind == Message::kReset) {
    report(message.bytes);
    refused_ = true;  // for a while, or each datagram would ask anew
    return sender_ ? idle_.after(kPauseAfterRefusal) : close();
  }
  if ((message.kind != Message::kDatagram && message.kind != Message::kDatagramPart) ||
      parts_.size() + message.bytes.size() > kMaxDatagramBytes) {
    throw ProtocolError("a message does not suit its flow");
  }
  used_ = true;
  streams_.counters.received_bytes += message.bytes.size();
  parts_ += message.bytes;
  if (message.kind == Message::kDatagramPart) return;
  deliver(parts_);
  parts_.clear();
}

void DatagramFlow::deliver(std::string_view datagram) {
  bool delivered = false;
  if (sender_) {
    const Address& to = sender_->address;
    delivered = sendto(sender_->socket, datagram.data(), datagram.size(), 0, to.get(), to.length()) >= 0;
  } else if (socket_) {
    delivered = ::send(socket_->fd(), datagram.data(), datagram.size(), 0) >= 0;
  } else {
    early_bytes_ += datagram.size() + sizeof(std::string);
    delivered = early_bytes_ <= kBaseWindowBytes;
    if (delivered) early_.emplace_back(datagram);
  }
  streams_.counters.dropped_datagrams += delivered ? 0 : 1;
}

void DatagramFlow::check_idle() {
  if (refused_) return close();
  std::exchange(used_, false) ? idle_.after(kIdleTime) : reset();
}

}  // namespace tunnel
