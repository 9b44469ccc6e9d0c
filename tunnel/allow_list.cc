#include "tunnel/allow_list.h"

#include <strings.h>

#include <algorithm>

#include "tunnel/errors.h"
#include "tunnel/quantities.h"

namespace tunnel {
namespace {

constexpr std::size_t kIpv4PrefixBits = 96;

bool is_ipv4(const Address::Bits& bits) {
  constexpr std::array<std::uint8_t, kIpv4PrefixBits / 8> kPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  return std::equal(kPrefix.begin(), kPrefix.end(), bits.begin());
}

}  // namespace

AllowList::Rule AllowList::network_rule(std::string_view host) {
  const std::size_t slash = host.find('/');
  const std::string_view written = host.substr(0, slash);
  const auto address = Address::numeric({std::string(written)});
  if (!address) throw InputError(quote(host) + " is no name, address, network such as 10.0.0.0/8, or *");
  // The C library takes 192.168 for 192.0.0.168, and 010 for 8.
  if (written.find(':') == std::string_view::npos && address->host() != written) {
    throw InputError(quote(written) + " would mean " + address->host() + ": write four numbers without leading zeros");
  }
  const std::size_t unwritten_bits = address->family() == AF_INET ? kIpv4PrefixBits : 0;
  const std::size_t most_bits = 128 - unwritten_bits;
  const auto bits = slash == std::string_view::npos ? most_bits : whole_number(host.substr(slash + 1), most_bits);
  if (!bits) throw InputError(quote(host) + " needs a prefix of 0 to " + std::to_string(most_bits) + " bits");
  Rule rule;
  rule.network = address->bits();
  rule.prefix_bits = unwritten_bits + *bits;
  return rule;
}

void AllowList::add(std::string_view text) {
  const auto [host, ports] = split_at_port(text);
  Rule rule;
  if (host == "*") {
    rule.is_wildcard = true;
  } else if (is_host(host) && !Address::numeric({host})) {
    rule.name = host;
  } else {
    rule = network_rule(host);
  }
  if (ports != "*") {
    const std::size_t dash = ports.find('-');
    rule.first_port = parse_port(ports.substr(0, dash));
    rule.last_port = dash == std::string::npos ? rule.first_port : parse_port(ports.substr(dash + 1));
    if (rule.last_port < rule.first_port) throw InputError(quote(ports) + " holds no port: the lower comes first");
  }
  rules_.push_back(rule);
}

bool AllowList::Rule::has_address(const Address::Bits& bits) const {
  if (is_wildcard) {
    // The server's loopback, and its links' own addresses, where a cloud keeps credentials.
    static const std::array kLocal = {network_rule("0.0.0.0/8"), network_rule("127.0.0.0/8"),
                                      network_rule("169.254.0.0/16"), network_rule("::/127"),
                                      network_rule("fe80::/10")};
    return std::ranges::none_of(kLocal, [&](const Rule& local) { return local.has_address(bits); });
  }
  for (std::size_t bit = 0; bit < prefix_bits; ++bit) {
    if (((bits[bit / 8] ^ network[bit / 8]) & 0x80U >> bit % 8) != 0) return false;
  }
  return is_ipv4(bits) == is_ipv4(network);
}

bool AllowList::allows_name(const HostPort& target) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    return rule.has_port(target.port) && !rule.name.empty() && strcasecmp(rule.name.c_str(), target.host.c_str()) == 0;
  });
}

bool AllowList::allows(const Address& address) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    return rule.has_port(address.port()) && rule.name.empty() && rule.has_address(address.bits());
  });
}

bool AllowList::allows_an_address_at(std::uint16_t port) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) { return rule.has_port(port) && rule.name.empty(); });
}

}  // namespace tunnel
