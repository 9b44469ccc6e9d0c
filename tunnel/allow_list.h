// The targets that a server may reach.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tunnel/address.h"

namespace tunnel {

class AllowList {
 public:
  // HOST:PORT, where HOST may be a network or *, and PORT a range or *. Throws InputError.
  void add(std::string_view rule);

  // A rule has this very name, and so allows whatever it resolves to.
  [[nodiscard]] bool allows_name(const HostPort& target) const;
  [[nodiscard]] bool allows(const Address& address) const;
  // Some address is allowed with this port, so it is worth resolving a name that no rule has.
  [[nodiscard]] bool allows_an_address_at(std::uint16_t port) const;

 private:
  struct Rule {
    std::string name;  // empty for a network
    Address::Bits network{};
    std::size_t prefix_bits = 0;
    bool is_wildcard = false;
    std::uint16_t first_port = 0;
    std::uint16_t last_port = 65535;

    [[nodiscard]] bool has_port(std::uint16_t port) const { return first_port <= port && port <= last_port; }
    [[nodiscard]] bool has_address(const Address::Bits& bits) const;
  };

  static Rule network_rule(std::string_view host);

  std::vector<Rule> rules_;
};

}  // namespace tunnel
