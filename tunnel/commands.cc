#include "tunnel/commands.h"

#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <cstdio>

#include "tunnel/client.h"
#include "tunnel/control.h"
#include "tunnel/server.h"

namespace tunnel {
namespace {

constexpr Nanoseconds kLongestTimeout = 24 * (3600 * kSecond);

Registers registers_of(const Arguments& arguments) {
  Registers registers;
  for (const std::string& assignment : arguments.registers) {
    const auto [index, value] = parse_assignment(assignment);
    registers[index] = value;
  }
  return registers;
}

// As in a log, - or nothing stands for no reading, and the last one holds.
Signals signals_of(const Arguments& arguments) {
  Signals signals;
  for (const std::string_view text : arguments.signals) {
    const std::size_t equals = std::min(text.find('='), text.size());
    const std::string_view name = trim(text.substr(0, equals));
    const std::string_view value = trim(text.substr(std::min(equals + 1, text.size())));
    const bool is_negative = value.starts_with('-');
    const auto size = decimal_number(value.substr(is_negative ? 1 : 0));
    const bool is_none = equals < text.size() && (value.empty() || value == "-");
    if (!is_path_name(name) || (!is_none && (!size || *size > PROGMP_SIGNAL_ZERO))) {
      throw InputError(quote(text) + " gives no path a reading from -200 to 200, as wlan0=-67 does");
    }
    if (size) signals[std::string(name)] = static_cast<std::int16_t>(std::lrint(is_negative ? -*size : *size));
  }
  return signals;
}

Settings settings_of(const Arguments& arguments) {
  Settings settings;
  settings.program =
      std::make_shared<NamedProgram>(load_program(arguments.scheduler.empty() ? "min_rtt" : arguments.scheduler));
  settings.registers = registers_of(arguments);
  settings.signals = signals_of(arguments);
  if (!arguments.end_register.empty()) settings.end_register = parse_register(arguments.end_register);
  const auto take_size = [](const std::string& text, std::uint64_t& bytes) {
    if (!text.empty()) bytes = parse_bytes(text, kMinBufferBytes, kMaxBufferBytes);
  };
  take_size(arguments.send_buffer, settings.send_buffer_bytes);
  take_size(arguments.receive_buffer, settings.receive_buffer_bytes);
  take_size(arguments.datagram_queue, settings.datagram_queue_bytes);
  const auto take_timeout = [](const std::string& text, Nanoseconds& time) {
    if (!text.empty()) time = parse_time(text, kMinPathTimeoutMs * kMillisecond, kLongestTimeout);
  };
  take_timeout(arguments.path_timeout, settings.path_timeout);
  take_timeout(arguments.session_timeout, settings.session_timeout);

  settings.congestion_control = arguments.congestion_control;
  try {
    use_congestion_control(open_socket(AF_INET, SOCK_STREAM), settings.congestion_control);
  } catch (const std::system_error& error) {
    throw InputError(std::string(error.what()) +
                     ": `sysctl net.ipv4.tcp_allowed_congestion_control` lists the choices");
  }
  settings.record_folder = arguments.record;
  if (!arguments.record.empty()) prepare_record_folder(arguments.record);
  return settings;
}

void run_until_signal(Endpoint& endpoint, const Arguments& arguments) {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  const auto stop = [&] { endpoint.loop.stop(); };
  Event interrupt(endpoint.loop, SIGINT, EV_SIGNAL, stop);
  Event terminate(endpoint.loop, SIGTERM, EV_SIGNAL, stop);
  interrupt.enable(true);
  terminate.enable(true);
  const ControlSocket control(endpoint, arguments.control);
  for (const auto& [kind, address, target] : endpoint.listening()) {
    log("listening on " + address.text() + " for " + kind + (target.empty() ? "" : " to " + target));
  }
  endpoint.loop.run();
  for (Session* session : endpoint.sessions()) {
    session->end(endpoint.gateway() != nullptr ? "the server was stopped" : "the client was stopped");
  }
}

}  // namespace

void run_key(const Arguments& arguments) {
  write_new_key(arguments.key);
  log("wrote " + arguments.key + ": copy it to the other end, and show it to no one else");
}

void run_serve(const Arguments& arguments) {
  const Tls tls(arguments.key);
  Server::Options options;
  options.listen = Address::resolve(parse_host_port(arguments.listen)).front();
  options.max_sessions = arguments.max_sessions;
  for (const std::string& rule : arguments.allow) options.allowed.add(rule);
  Settings settings = settings_of(arguments);
  Loop loop;
  Server server(loop, settings, tls, std::move(options));
  run_until_signal(server, arguments);
}

void run_connect(const Arguments& arguments) {
  if (arguments.forwards.empty() && arguments.socks_ports.empty()) {
    throw InputError("nothing could enter the tunnel: add --forward PORT:HOST:PORT or --socks PORT");
  }
  const Tls tls(arguments.key);
  const Client::Options options{parse_routes(arguments.paths, Address::resolve(parse_host_port(arguments.server))),
                                std::string(without_brackets(arguments.bind)), arguments.forwards,
                                arguments.socks_ports};
  Settings settings = settings_of(arguments);
  Loop loop;
  Client client(loop, settings, tls, options);
  check_signals(client, settings.signals);
  run_until_signal(client, arguments);
}

void run_status(const Arguments& arguments) {
  std::fputs(ask_status(arguments.control, arguments.json).c_str(), stdout);
}

void run_set(const Arguments& arguments) {
  if (arguments.scheduler.empty() && arguments.registers.empty() && arguments.signals.empty()) {
    throw InputError("nothing to set: add --scheduler S, --register R1=5 or --signal wlan0=-67");
  }
  std::optional<NamedProgram> program;
  if (!arguments.scheduler.empty()) program = load_program(arguments.scheduler);
  ask_change(arguments.control, program ? &*program : nullptr, registers_of(arguments), signals_of(arguments));
}

}  // namespace tunnel
