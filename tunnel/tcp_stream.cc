#include "tunnel/tcp_stream.h"

#include <sys/ioctl.h>

#include <algorithm>

#include "tunnel/socks.h"

namespace tunnel {
namespace {

constexpr std::uint32_t kCreditsPerWindow = 4;

bool has_more(int socket) {
  int bytes = 0;
  return ioctl(socket, FIONREAD, &bytes) == 0 && bytes > 0;
}

}  // namespace

TcpStream::TcpStream(Streams& streams, std::uint32_t id, HostPort target, std::uint32_t credit_bytes)
    : Stream(streams, id, std::move(target)) {
  credit_bytes_ += credit_bytes;
}

TcpStream::TcpStream(Streams& streams, std::uint32_t id, const HostPort& target, Fd socket, bool is_socks)
    : Stream(streams, id, target), owes_socks_reply_(is_socks) {
  adopt(std::move(socket));
  streams.transport.write({.kind = Message::kOpenTcp,
                           .stream = id,
                           .bytes = target.host,
                           .credit_bytes = window_bytes_ - kBaseWindowBytes,
                           .port = target.port});
}

void TcpStream::on_connected(Fd socket) {
  set_option(socket.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  adopt(std::move(socket));
  streams_.transport.write(
      {.kind = Message::kCredit, .stream = id(), .credit_bytes = window_bytes_ - kBaseWindowBytes});
  flush();
}

void TcpStream::adopt(Fd socket) {
  socket_.emplace(
      streams_.loop, std::move(socket), [this] { read(streams_.allowance_bytes(written_until_)); },
      [this] { flush(); });
  socket_->want_read(true);
  const std::uint32_t growth = streams_.first_window_growth();
  window_bytes_ += growth;
  peer_credit_bytes_ += growth;
}

void TcpStream::on_close() {
  if (socket_) socket_->close();
  streams_.return_window(window_bytes_);
}

void TcpStream::on_message(const Message& message) {
  if (message.kind == Message::kReset) {
    report(message.bytes);
    if (socket_) unwritten_.send_to(socket_->fd());  // such as an error that the application sent last
    if (owes_socks_reply_ && socket_) send_socks_refusal(socket_->fd(), message.refusal);
    close();
  } else if (message.kind == Message::kCredit) {
    on_credit(message.credit_bytes);
  } else if (message.kind == Message::kBytes && !peer_ended_) {
    on_bytes(message.bytes);
  } else if (message.kind == Message::kEnd && !peer_ended_) {
    peer_ended_ = true;
    flush_soon();
  } else {
    throw ProtocolError("a message does not suit its stream");
  }
}

// The first credit also says that the target has answered.
void TcpStream::on_credit(std::uint32_t bytes) {
  credit_bytes_ += bytes;
  if (!socket_) return;
  if (std::exchange(owes_socks_reply_, false) && !send_socks_success(socket_->fd())) return reset();
  if (std::exchange(lacks_credit_, false)) socket_->want_read(true);
}

void TcpStream::on_bytes(std::string_view bytes) {
  if (bytes.size() > peer_credit_bytes_) throw ProtocolError("a stream has overrun its window");
  peer_credit_bytes_ -= bytes.size();
  streams_.counters.received_bytes += bytes.size();
  // A reader that is behind has the socket's own event.
  if (unwritten_.empty()) flush_soon();
  unwritten_.append(bytes);
}

void TcpStream::flush_soon() {
  if (!std::exchange(flush_is_due_, true)) streams_.flush_soon(id());
}

void TcpStream::flush() {
  flush_is_due_ = false;
  if (!socket_) return;
  if (unwritten_.send_to(socket_->fd()) != 0) return reset();
  socket_->want_write(!unwritten_.empty());
  if (!peer_ended_) return give_credit();
  if (!unwritten_.empty() || std::exchange(wrote_end_, true)) return;
  if (shutdown(socket_->fd(), SHUT_WR) != 0) return reset();
  close_if_ended();
}

// While the reader keeps up, the window doubles with each window's worth.
void TcpStream::give_credit() {
  std::uint32_t credit = window_bytes_ - peer_credit_bytes_ - unwritten_.size();
  if (credit < window_bytes_ / kCreditsPerWindow) return;
  const std::uint32_t growth = unwritten_.empty() ? streams_.grow_window(window_bytes_, credit) : 0;
  window_bytes_ += growth;
  credit += growth;
  peer_credit_bytes_ += credit;
  streams_.transport.write({.kind = Message::kCredit, .stream = id(), .credit_bytes = credit});
}

void TcpStream::read(std::uint64_t most_bytes) {
  if (!socket_) return;
  lacks_credit_ = credit_bytes_ == 0;
  if (lacks_credit_) return socket_->want_read(false);

  const std::span<char> buffer = Streams::scratch();
  const std::size_t packet_bytes = streams_.transport.payload_bytes();
  std::size_t wanted = std::min(most_bytes, std::uint64_t{buffer.size()}) / packet_bytes * packet_bytes;
  wanted = std::min<std::uint64_t>(wanted, credit_bytes_);
  bool more = true;
  if (wanted != 0) {
    const ssize_t got = recv(socket_->fd(), buffer.data(), wanted, 0);
    if (got < 0) return errno == EAGAIN ? socket_->want_read(true) : reset();
    if (got == 0) {
      read_end_ = true;
      socket_->want_read(false);
      streams_.transport.write({.kind = Message::kEnd, .stream = id()});
      return close_if_ended();
    }
    const std::string_view bytes(buffer.data(), got);
    more = bytes.size() == wanted && has_more(socket_->fd());
    if (written_until_ <= streams_.transport.acknowledged_bytes()) flow_bytes_ = 0;
    written_until_ = streams_.write({.kind = Message::kBytes, .stream = id(), .bytes = bytes}, flow_bytes_, !more);
    flow_bytes_ += bytes.size();
    credit_bytes_ -= bytes.size();
  }
  socket_->want_read(!more);
  if (more) streams_.wait_for_room(id());
}

void TcpStream::close_if_ended() {
  if (!read_end_ || !wrote_end_ || !socket_) return;
  reset_when_closed(socket_->fd(), false);
  close();
}

}  // namespace tunnel
