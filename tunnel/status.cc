#include "tunnel/status.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

namespace tunnel {
namespace {

constexpr int kStatusVersion = 1;

Json path_status(const Path& path, const PathLabel& label, Session::Rates rates, std::uint64_t all_sent_bytes) {
  const PathCounters& counters = path.counters();
  const auto if_open = [&](const Json& value) { return path.is_open() ? value : Json(); };
  return {
      {"name", label.name},
      {"state", path.is_usable() ? "up"
                : path.is_open() ? "stalled"
                                 : "down"},
      {"backup", label.backup},
      {"cost", label.cost_thousandths / 1e3},
      {"signal", path.signal ? Json(*path.signal) : Json()},
      {"local", if_open(path.local.text())},
      {"remote", if_open(path.remote.text())},
      {"error", path.why_closed},
      {"connects", counters.connects},
      {"send_mbps", rates.send_mbps},
      {"receive_mbps", rates.receive_mbps},
      {"rtt_ms", if_open(path.tcp().info().rtt_us / 1e3)},
      {"rtt_min_ms", if_open(path.tcp().info().min_rtt_us / 1e3)},
      {"cwnd", if_open(path.tcp().cwnd_packets())},
      {"share", static_cast<double>(counters.sent_bytes) / std::max(1.0, static_cast<double>(all_sent_bytes))},
      {"sent_bytes", counters.sent_bytes},
      {"sent_packets", counters.sent_packets},
      {"copied_bytes", counters.copied_bytes},
      {"copied_packets", counters.copied_packets},
      {"received_bytes", counters.received_bytes},
      {"retransmitted_segments", counters.segments_retransmitted},
      {"timeouts", counters.timeouts},
  };
}

Json session_status(Session& session, const std::vector<std::pair<PathLabel, std::string>>& wanted) {
  Transport& transport = session.transport();
  std::uint64_t sent_bytes = 0;
  for (const Path& path : transport.paths()) sent_bytes += path.counters().sent_bytes;
  Json paths = Json::array();
  for (std::size_t index = 0; index < transport.paths().size(); ++index) {
    const Path& path = transport.paths()[index];
    const bool is_wanted = index < wanted.size();
    if (!is_wanted && !path.has_been_open()) continue;
    paths.push_back(
        path_status(path, is_wanted ? wanted[index].first : path.label(), session.rates(index), sent_bytes));
    if (is_wanted && !wanted[index].second.empty()) paths.back()["error"] = wanted[index].second;
  }
  Json registers = Json::object();
  for (std::size_t index = 0; index < transport.registers().size(); ++index) {
    if (transport.registers()[index] != 0) registers[register_name(index)] = transport.registers()[index];
  }
  const Streams::Counters& counters = session.streams().counters;
  return {
      {"id", session.number()},
      {"age_s", seconds(session.age())},
      {"streams", session.streams().size()},
      {"written_bytes", counters.written_bytes},
      {"acknowledged_bytes", transport.acknowledged_bytes()},
      {"buffered_bytes", transport.written_bytes() - transport.acknowledged_bytes()},
      {"received_bytes", counters.received_bytes},
      {"dropped_datagrams", counters.dropped_datagrams},
      {"registers", registers},
      {"warnings", transport.warnings()},
      {"paths", paths},
  };
}

std::string text(const Json& value) { return value.is_string() ? printable(value.get<std::string>()) : value.dump(); }

std::string figure(const Json& value, int digits, double scale = 1) {
  return value.is_null() ? "-" : fixed(value.get<double>() * scale, digits);
}

void write_paths(std::ostream& out, const Json& paths) {
  constexpr std::size_t kWordColumns = 2;
  std::vector<std::vector<std::string>> rows = {
      {"path", "state", "sends Mbit/s", "receives Mbit/s", "RTT ms", "sent MB", "share", "copies"}};
  for (const Json& path : paths) {
    const double copies = path["copied_bytes"].get<double>() / std::max(1.0, path["sent_bytes"].get<double>());
    rows.push_back({text(path["name"]), text(path["state"]) + (path["backup"].get<bool>() ? ", backup" : ""),
                    figure(path["send_mbps"], 2), figure(path["receive_mbps"], 2), figure(path["rtt_ms"], 1),
                    figure(path["sent_bytes"], 1, 1e-6), figure(path["share"], 1, 100) + "%",
                    fixed(100 * copies, 1) + "%"});
  }
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      std::size_t width = 0;
      for (const auto& other : rows) width = std::max(width, other[column].size());
      out << "  " << (column < kWordColumns ? std::left : std::right) << std::setw(static_cast<int>(width))
          << row[column];
    }
    out << '\n';
  }
  for (const Json& path : paths) {
    if (path["state"] == "down" && path["error"] != "")
      out << "  " << text(path["name"]) << ": " << text(path["error"]) << '\n';
  }
}

}  // namespace

Json status_of(Endpoint& endpoint) {
  Json listen = Json::array();
  for (const auto& [kind, address, target] : endpoint.listening()) {
    listen.push_back({{"kind", kind}, {"address", address.host()}, {"port", address.port()}, {"target", target}});
  }
  const auto wanted = endpoint.wanted_paths();
  Json sessions = Json::array();
  for (Session* session : endpoint.sessions()) sessions.push_back(session_status(*session, wanted));
  Json errors = Json::object();
  for (const auto& [label, failure] : wanted) {
    if (!failure.empty()) errors[label.name] = failure;
  }
  return {
      {"version", kStatusVersion},
      {"role", endpoint.gateway() != nullptr ? "server" : "client"},
      {"scheduler", endpoint.settings.program->label},
      {"program", progmp_name(endpoint.settings.program->compiled.get())},
      {"listen", listen},
      {"errors", errors},
      {"sessions", sessions},
  };
}

std::string status_text(const Json& status) {
  std::ostringstream out;
  out << text(status["role"]) << ", sending with " << text(status["scheduler"]) << '\n';
  for (const Json& each : status["listen"]) {
    out << "listening on " << HostPort{each["address"], each["port"]}.text() << " for " << text(each["kind"])
        << (each["target"] == "" ? "" : " to " + text(each["target"])) << '\n';
  }
  if (status["sessions"].empty()) {
    out << "\nno session\n";
    for (const auto& [name, error] : status["errors"].items()) out << "  " << name << ": " << text(error) << '\n';
  }
  for (const Json& session : status["sessions"]) {
    out << "\nsession " << session["id"] << ", " << figure(session["age_s"], 0)
        << " s old; connections: " << session["streams"];
    if (session["dropped_datagrams"] != 0) out << "; dropped datagrams: " << session["dropped_datagrams"];
    out << '\n';
    write_paths(out, session["paths"]);
    for (const Json& warning : session["warnings"]) out << "  the scheduler " << text(warning) << '\n';
  }
  return out.str();
}

}  // namespace tunnel
