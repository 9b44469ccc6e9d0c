#include "tunnel/route.h"

#include <net/if.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tunnel/quantities.h"

namespace tunnel {
namespace {

std::string device_names() {
  const Owned<struct if_nameindex, if_freenameindex> devices(if_nameindex());
  std::string names;
  for (const auto* device = devices.get(); device != nullptr && device->if_name != nullptr; ++device) {
    names.append(names.empty() ? "" : ", ").append(device->if_name);
  }
  return names;
}

}  // namespace

Route::Route(std::vector<Address> server) : server_(std::move(server)) { label.name = "default"; }

Route::Route(std::string_view text, std::vector<Address> server) : server_(std::move(server)) {
  const std::string_view first = without_brackets(trim(text.substr(0, text.find(','))));
  if (first.empty()) throw InputError("--path " + quote(text) + " names no device or address");
  source_ = Address::numeric({std::string(first)});
  if (!source_) device_ = first;
  label.name = first;
  std::ranges::replace_if(label.name, [](char letter) { return !is_path_name({&letter, 1}); }, '_');
  for (std::size_t comma = text.find(','); comma != std::string_view::npos;) {
    const std::size_t start = comma + 1;
    comma = text.find(',', start);
    take_option(trim(text.substr(start, comma - start)));
  }
  if (!is_path_name(label.name)) {
    throw InputError("a path's name has up to 64 letters, digits and _ . + -, unlike " + quote(label.name));
  }
  if (source_) std::erase_if(server_, [&](const Address& address) { return address.family() != source_->family(); });
  if (server_.empty()) {
    throw InputError("--path " + quote(first) + " and the server's address differ in their IP version: add " +
                     ",to=ADDRESS:PORT with an address that this path can reach");
  }
  if (!optional_) require_present();
}

void Route::take_option(std::string_view option) {
  const std::string_view value = option.substr(option.find('=') + 1);
  if (option == "backup") {
    label.backup = true;
  } else if (option == "optional") {
    optional_ = true;
  } else if (option.starts_with("name=")) {
    label.name = value;
  } else if (option.starts_with("to=")) {
    server_ = Address::resolve(parse_host_port(value));
  } else if (option.starts_with("cost=")) {
    const auto cost = decimal_number(value);
    if (!cost) throw InputError(quote(option) + " is no cost: write a number such as cost=1.5");
    const double thousandths = std::clamp<double>(std::round(*cost * 1000), *cost > 0 ? 1 : 0, kMaxCostThousandths);
    label.cost_thousandths = static_cast<std::uint32_t>(thousandths);
  } else {
    throw InputError(quote(option) + " is no option of --path, which has backup, cost=N, name=NAME, " +
                     "to=ADDRESS:PORT and optional");
  }
}

void Route::require_present() const {
  const std::string hint = "; add ,optional to wait for it";
  if (!source_ && if_nametoindex(device_.c_str()) == 0) {
    throw InputError("--path " + quote(device_) + ": this machine has no such device, only " + device_names() + hint);
  }
  if (source_ && bind(open_socket(source_->family(), SOCK_STREAM).get(), source_->get(), source_->length()) != 0) {
    throw InputError("--path " + quote(source_->host()) + ": this machine has no such address" + hint);
  }
}

Fd Route::connect(const std::string& congestion_control) {
  Fd socket = open_socket(server().family(), SOCK_STREAM);
  use_congestion_control(socket, congestion_control);
  if (source_) check(bind(socket.get(), source_->get(), source_->length()), "cannot use " + source_->host());
  if (!device_.empty()) {
    check(setsockopt(socket.get(), SOL_SOCKET, SO_BINDTODEVICE, device_.data(), device_.size()),
          "cannot use " + device_);
  }
  start_connecting(socket, server());
  return socket;
}

std::vector<Route> parse_routes(const std::vector<std::string>& texts, const std::vector<Address>& server) {
  if (texts.size() > mptcp::kMaxPaths)
    throw InputError("a session has at most " + std::to_string(mptcp::kMaxPaths) + " paths");
  if (texts.empty()) return {Route(server)};
  std::vector<Route> routes;
  std::set<std::string> names;
  for (const std::string& text : texts) {
    PathLabel& label = routes.emplace_back(text, server).label;
    label.index = routes.size() - 1;
    while (!names.insert(label.name).second) label.name += "-" + std::to_string(routes.size());
    if (!is_path_name(label.name)) throw InputError("two paths have one name: give each a ,name= of its own");
  }
  return routes;
}

}  // namespace tunnel
