#include "tunnel/address.h"

#include <netdb.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "tunnel/errors.h"
#include "tunnel/loop.h"
#include "tunnel/quantities.h"

namespace tunnel {
namespace {

constexpr std::size_t kMaxHostBytes = 253;
constexpr std::size_t kIpv4Offset = 12;

int look_up(const HostPort& place, int flags, std::vector<Address>& addresses) {
  addrinfo hints{};
  hints.ai_flags = flags | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  const int error = getaddrinfo(place.host.c_str(), std::to_string(place.port).c_str(), &hints, &first);
  const Owned<addrinfo, freeaddrinfo> found(first);
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    addresses.emplace_back(each->ai_addr, each->ai_addrlen);
  }
  return error;
}

Address ask(int socket, int (*query)(int, sockaddr*, socklen_t*)) {
  sockaddr_in6 address{};
  socklen_t length = sizeof address;
  query(socket, reinterpret_cast<sockaddr*>(&address), &length);
  return {reinterpret_cast<sockaddr*>(&address), length};
}

}  // namespace

std::string HostPort::text() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

std::uint16_t parse_port(std::string_view text) {
  const auto port = whole_number(text, 65535);
  if (!port) throw InputError(quote(text) + " is not a port: write a number up to 65535");
  return *port;
}

std::pair<std::string, std::string> split_at_port(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']')) {
    throw InputError(quote(text) + " has no port: write HOST:PORT");
  }
  const std::string_view host = without_brackets(text.substr(0, colon));
  if (host.size() == colon && host.find(':') != std::string_view::npos) {
    throw InputError(quote(text) + " is not HOST:PORT: an IPv6 address needs brackets, as in [2001:db8::1]:443");
  }
  return {std::string(host), std::string(text.substr(colon + 1))};
}

HostPort parse_host_port(std::string_view text) {
  const auto [host, port] = split_at_port(text);
  if (!is_host(host)) throw InputError(quote(text) + " does not begin with a host's name or address");
  return {host, parse_port(port)};
}

std::string_view without_brackets(std::string_view host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

bool is_host(std::string_view text) {
  return !text.empty() && text.size() <= kMaxHostBytes && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view(".-_:%").find(static_cast<char>(letter)) != std::string::npos;
  });
}

Address::Address(const sockaddr* address, socklen_t length) {
  std::memcpy(&address_, address, std::min<std::size_t>(length, sizeof address_));
  if (family() == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address_.v6.sin6_addr)) {
    sockaddr_in plain{};
    plain.sin_family = AF_INET;
    plain.sin_port = address_.v6.sin6_port;
    std::memcpy(&plain.sin_addr, &address_.v6.sin6_addr.s6_addr[kIpv4Offset], sizeof plain.sin_addr);
    address_.v4 = plain;
  }
}

std::optional<Address> Address::numeric(const HostPort& place) {
  std::vector<Address> addresses;
  if (look_up(place, AI_NUMERICHOST, addresses) != 0) return std::nullopt;
  return addresses.front();
}

std::vector<Address> Address::resolve(const HostPort& place) {
  std::vector<Address> addresses;
  if (const int error = look_up(place, 0, addresses); error != 0) {
    throw InputError("cannot find the address of " + quote(place.host) + ": " + gai_strerror(error));
  }
  return addresses;
}

Address Address::local_of(int socket) { return ask(socket, getsockname); }
Address Address::peer_of(int socket) { return ask(socket, getpeername); }

std::string Address::host() const {
  std::array<char, NI_MAXHOST> name{};
  getnameinfo(get(), length(), name.data(), name.size(), nullptr, 0, NI_NUMERICHOST);
  return name.data();
}

Address::Bits Address::bits() const {
  Bits bits{};
  if (family() == AF_INET) {
    bits[kIpv4Offset - 2] = bits[kIpv4Offset - 1] = 0xFF;
    std::memcpy(&bits[kIpv4Offset], &address_.v4.sin_addr, sizeof address_.v4.sin_addr);
  } else {
    std::memcpy(bits.data(), &address_.v6.sin6_addr, bits.size());
  }
  return bits;
}

}  // namespace tunnel
