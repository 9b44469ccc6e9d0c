#include "tunnel/control.h"

#include <sys/stat.h>
#include <sys/un.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "tunnel/status.h"

namespace tunnel {
namespace {

constexpr std::size_t kMaxRequestBytes = std::size_t{2} * PROGMP_MAX_SOURCE_BYTES;
constexpr timeval kCallTimeout = {5, 0};

std::filesystem::path default_folder() {
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  const bool is_ours = runtime != nullptr && access(runtime, W_OK) == 0;
  std::string folder = is_ours ? std::string(runtime) + "/neatmp" : "/tmp/neatmp-" + std::to_string(geteuid());
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw InputError(quote(folder) + " is not a folder of this user's alone: name a socket with --control");
  }
  return folder;
}

// Calls bind or connect.
int use_path(int (*call)(int, const sockaddr*, socklen_t), const Fd& socket, const std::string& path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (path.size() >= sizeof address.sun_path)
    throw InputError(quote(path) + " is too long for a socket: name another with --control");
  path.copy(address.sun_path, path.size());
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

// It blocks, for a while. Empty if nothing listens there.
Fd connect_to(const std::string& path) {
  Fd fd(check(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot open a socket"));
  set_option(fd.get(), SOL_SOCKET, SO_RCVTIMEO, kCallTimeout);
  set_option(fd.get(), SOL_SOCKET, SO_SNDTIMEO, kCallTimeout);
  return use_path(connect, fd, path) == 0 ? std::move(fd) : Fd();
}

Fd listen_on(const std::string& path) {
  if (connect_to(path)) throw InputError("another tunnel has the control socket " + quote(path));
  if (std::error_code ignored; std::filesystem::is_socket(path, ignored)) unlink(path.c_str());
  Fd socket = open_socket(AF_UNIX, SOCK_STREAM);
  fchmod(socket.get(), S_IRUSR | S_IWUSR);
  if (use_path(bind, socket, path) != 0 || listen(socket.get(), SOMAXCONN) != 0) {
    throw InputError("cannot make the control socket " + quote(path) + ": " + error_text());
  }
  return socket;
}

std::string find_tunnel() {
  std::vector<std::string> running;
  for (const auto& entry : std::filesystem::directory_iterator(default_folder())) {
    if (entry.is_socket() && connect_to(entry.path())) running.push_back(entry.path());
  }
  if (running.empty())
    throw std::runtime_error("this user runs no tunnel, unless one has a --control: then give it here too");
  if (running.size() == 1) return running.front();
  std::string list;
  for (const std::string& path : running) list.append(" --control ").append(path);
  throw InputError("several tunnels run, whose sockets have their process ids: add one of" + list);
}

Json ask(const std::string& given_path, const Json& request) {
  const std::string path = given_path.empty() ? find_tunnel() : given_path;
  const Fd socket = connect_to(path);
  if (!socket) throw std::runtime_error("no tunnel answers at " + quote(path) + ": " + error_text());
  const std::vector<std::uint8_t> bytes = Json::to_cbor(request);
  const std::string what = "the tunnel at " + quote(path) + " does not answer";
  check(send(socket.get(), bytes.data(), bytes.size(), 0), what);
  shutdown(socket.get(), SHUT_WR);

  std::string reply;
  const std::span<char> buffer = Streams::scratch();
  while (const ssize_t got = check(recv(socket.get(), buffer.data(), buffer.size(), 0), what))
    reply.append(buffer.data(), got);
  Json answer = Json::from_cbor(reply, true, false);
  if (!answer.is_object()) throw std::runtime_error(what);
  if (answer.contains("error")) throw InputError(answer["error"].get<std::string>());
  return answer;
}

// Changes nothing unless all of the request is right.
void obey(Endpoint& endpoint, const Json& request) {
  Settings changed = endpoint.settings;
  const Json registers = request.value("registers", Json::object());
  Registers assigned;
  for (const auto& [name, value] : registers.items()) assigned[parse_register(name)] = value.get<std::uint32_t>();
  for (const auto& [index, value] : assigned) changed.registers[index] = value;
  const Signals signals = request.value("signals", Signals());
  check_signals(endpoint, signals);
  for (const auto& [name, reading] : signals) changed.signals[name] = reading;
  if (request.contains("source")) {
    changed.program = std::make_shared<NamedProgram>(request.at("scheduler").get<std::string>(),
                                                     request.at("source").get<std::string>());
    log("the scheduler is now " + changed.program->label);
  } else if (registers.empty() && signals.empty()) {
    return;
  }
  endpoint.settings = changed;
  for (Session* session : endpoint.sessions()) {
    session->transport().take_signals(signals);
    session->transport().follow_settings(assigned);
  }
}

}  // namespace

void check_signals(const Endpoint& endpoint, const Signals& signals) {
  std::string names;
  Signals unknown = signals;
  for (const auto& [label, failure] : endpoint.wanted_paths()) {
    names.append(names.empty() ? "" : ", ").append(label.name);
    unknown.erase(label.name);
  }
  if (!names.empty() && !unknown.empty()) {
    throw InputError("there is no path " + quote(unknown.begin()->first) + " for --signal: name one of " + names);
  }
  for (const auto& [name, reading] : signals) {
    if (!progmp_is_reading(reading)) throw InputError("the signal of " + quote(name) + " is not from -200 to 200");
  }
}

struct ControlSocket::Call {
  Call(ControlSocket& control, Fd fd)
      : control(control), socket(control.endpoint_.loop, std::move(fd), [this] { read(); }, [this] { write(); }) {
    socket.want_read(true);
  }

  void read() {
    const std::span<char> buffer = Streams::scratch();
    const ssize_t got = recv(socket.fd(), buffer.data(), buffer.size(), 0);
    if (got < 0 || request.size() + got > kMaxRequestBytes) return end();
    request.append(buffer.data(), got);
    if (got != 0) return;

    Json answer;
    try {
      obey(control.endpoint_, Json::from_cbor(request));
      answer = status_of(control.endpoint_);
    } catch (const std::exception& error) {
      answer = {{"error", error.what()}};
    }
    std::string bytes;
    Json::to_cbor(answer, bytes);
    reply.append(bytes);
    socket.want_read(false);
    socket.want_write(true);
  }

  void write() {
    if (reply.send_to(socket.fd()) != 0 || reply.empty()) end();
  }

  void end() {
    socket.close();
    control.endpoint_.loop.retire(control.calls_.extract(this).mapped());
  }

  ControlSocket& control;
  Socket socket;
  std::string request;
  SendBuffer reply;
};

ControlSocket::ControlSocket(Endpoint& endpoint, const std::string& path)
    : endpoint_(endpoint),
      path_(path.empty() ? (default_folder() / (std::to_string(getpid()) + ".sock")).string() : path),
      acceptor_(endpoint.loop, listen_on(path_), [this](Fd socket) {
        auto call = std::make_shared<Call>(*this, std::move(socket));
        calls_[call.get()] = call;
      }) {
  acceptor_.enable();
}

ControlSocket::~ControlSocket() { unlink(path_.c_str()); }

std::string ask_status(const std::string& path, bool as_json) {
  const Json status = ask(path, Json::object());
  return as_json ? status.dump(2, ' ', false, Json::error_handler_t::replace) + "\n" : status_text(status);
}

void ask_change(const std::string& path, const NamedProgram* program, const Registers& registers,
                const Signals& signals) {
  Json request = {{"signals", signals}};
  for (const auto& [index, value] : registers) request["registers"][register_name(index)] = value;
  if (program != nullptr) {
    request["scheduler"] = program->label;
    request["source"] = program->source;
  }
  ask(path, request);
}

}  // namespace tunnel
