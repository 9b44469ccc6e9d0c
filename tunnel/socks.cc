#include "tunnel/socks.h"

#include <arpa/inet.h>

#include <array>

#include "tunnel/quantities.h"

namespace tunnel {
namespace {

constexpr Nanoseconds kTimeout = 10 * kSecond;
constexpr std::uint8_t kSocks5 = 5;
constexpr std::uint8_t kNoAuthentication = 0;
constexpr std::uint8_t kNoMethod = 0xFF;
constexpr std::uint8_t kConnect = 1;
enum AddressType : std::uint8_t { kIpv4 = 1, kName = 3, kIpv6 = 4 };
constexpr std::size_t kAddressAt = 4;

// A socket on which next to nothing has been sent has room for these.
bool send_bytes(int socket, std::initializer_list<std::uint8_t> bytes) {
  return send(socket, bytes.begin(), bytes.size(), 0) >= 0;
}
bool send_reply(int socket, std::uint8_t code) {
  return send_bytes(socket, {kSocks5, code, 0, kIpv4, 0, 0, 0, 0, 0, 0});
}

}  // namespace

bool send_socks_success(int socket) { return send_reply(socket, 0); }

void send_socks_refusal(int socket, Refusal refusal) {
  send_reply(socket, static_cast<std::uint8_t>(refusal == Refusal{0} ? Refusal::kFailure : refusal));
  reset_when_closed(socket, false);
}

SocksHandshake::SocksHandshake(Loop& loop, Fd socket, std::function<void(Outcome)> done)
    : done_(std::move(done)),
      socket_(loop, std::move(socket), [this] { on_readable(); }),
      deadline_(loop, [this] { fail("it made no request in " + time_text(kTimeout)); }) {
  socket_.want_read(true);
  deadline_.after(kTimeout);
}

// As far as the bytes so far tell.
std::size_t SocksHandshake::bytes_needed() const {
  if (!greeted_) return bytes_.size() < 2 ? 2 : 2 + byte(1);
  if (bytes_.size() <= kAddressAt) return kAddressAt + 1;
  const std::uint8_t type = byte(kAddressAt - 1);
  return kAddressAt + (type == kName ? 1 + byte(kAddressAt) : type == kIpv6 ? 16 : 4) + sizeof(std::uint16_t);
}

void SocksHandshake::on_readable() {
  std::array<char, 512> buffer{};
  const ssize_t got = recv(socket_.fd(), buffer.data(), bytes_needed() - bytes_.size(), 0);
  if (got < 0 && errno == EAGAIN) return;
  if (got <= 0) return fail("");
  bytes_.append(buffer.data(), got);
  if (byte(0) != kSocks5) return fail("it does not speak SOCKS 5: give it the proxy as socks5h://");
  if (bytes_.size() == bytes_needed()) greeted_ ? on_request() : on_greeting();
}

void SocksHandshake::on_greeting() {
  const bool agreed = bytes_.find(static_cast<char>(kNoAuthentication), 2) != std::string::npos;
  if (!send_bytes(socket_.fd(), {kSocks5, agreed ? kNoAuthentication : kNoMethod})) return fail("");
  if (!agreed) {
    reset_when_closed(socket_.fd(), false);
    return fail("it insists on logging in: give it the proxy without a user and password");
  }
  greeted_ = true;
  bytes_.clear();
}

void SocksHandshake::on_request() {
  const std::size_t port_at = bytes_.size() - sizeof(std::uint16_t);
  HostPort target{"", static_cast<std::uint16_t>(byte(port_at) << 8U | byte(port_at + 1))};
  if (const std::uint8_t type = byte(kAddressAt - 1); type == kName) {
    target.host = bytes_.substr(kAddressAt + 1, byte(kAddressAt));
  } else if (type == kIpv4 || type == kIpv6) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    target.host = inet_ntop(type == kIpv4 ? AF_INET : AF_INET6, &bytes_[kAddressAt], text.data(), text.size());
  }
  if (byte(1) != kConnect) {
    send_socks_refusal(socket_.fd(), Refusal::kUnsupported);
    return fail("it asks for more than CONNECT: use --forward udp: for datagrams");
  }
  if (!is_host(target.host)) {
    send_socks_refusal(socket_.fd(), Refusal::kUnreachable);
    return fail("its target " + quote(target.host) + " is no name or address");
  }
  deadline_.cancel();
  done_({socket_.release(), target, ""});
}

void SocksHandshake::fail(std::string problem) {
  deadline_.cancel();
  socket_.close();
  done_({{}, {}, std::move(problem)});
}

}  // namespace tunnel
