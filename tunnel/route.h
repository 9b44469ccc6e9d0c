// How the client's connections for one path leave this machine: what --path says.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tunnel/frames.h"
#include "tunnel/socket.h"

namespace tunnel {

class Route {
 public:
  // The system's own choice.
  explicit Route(std::vector<Address> server);
  // DEVICE_OR_ADDRESS and its options. Throws InputError, also if this machine has no such device or address.
  Route(std::string_view text, std::vector<Address> server);

  // A socket that is connecting, to each of the server's addresses in turn. Throws std::system_error.
  Fd connect(const std::string& congestion_control);
  // After a failure.
  void try_another_address() { chosen_ = (chosen_ + 1) % server_.size(); }
  [[nodiscard]] const Address& server() const { return server_[chosen_]; }

  PathLabel label;

 private:
  void take_option(std::string_view option);
  void require_present() const;

  std::string device_;
  std::optional<Address> source_;
  std::vector<Address> server_;
  std::size_t chosen_ = 0;
  bool optional_ = false;
};

// Numbers them, and tells apart those of one name. Throws InputError.
std::vector<Route> parse_routes(const std::vector<std::string>& texts, const std::vector<Address>& server);

}  // namespace tunnel
