// Hosts and ports as the user types them, and as sockets take them.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tunnel {

struct HostPort {
  std::string host;  // a name, or an address without brackets
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const;
};

// These throw InputError.
std::uint16_t parse_port(std::string_view text);
std::pair<std::string, std::string> split_at_port(std::string_view text);
HostPort parse_host_port(std::string_view text);

// An IPv6 address may be typed in them.
std::string_view without_brackets(std::string_view host);

// Whether the text could be a name or an address.
bool is_host(std::string_view text);

// An IPv4 address is always held as one, and never as IPv6's ::ffff:a.b.c.d.
class Address {
 public:
  using Bits = std::array<std::uint8_t, 16>;

  Address() = default;
  Address(const sockaddr* address, socklen_t length);

  // Asks no name server.
  static std::optional<Address> numeric(const HostPort& place);
  // May block. Throws InputError.
  static std::vector<Address> resolve(const HostPort& place);
  static Address local_of(int socket);
  static Address peer_of(int socket);

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t length() const { return family() == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6); }
  [[nodiscard]] int family() const { return address_.v6.sin6_family; }
  [[nodiscard]] std::uint16_t port() const { return ntohs(address_.v6.sin6_port); }
  [[nodiscard]] std::string host() const;
  [[nodiscard]] std::string text() const { return HostPort{host(), port()}.text(); }

  // As an IPv6 address.
  [[nodiscard]] Bits bits() const;

 private:
  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
  } address_{};
};

}  // namespace tunnel
