// The local socket through which `status` and `set` reach a running tunnel. Only its user can connect.
// A request is one CBOR object up to the end of the stream, and so is the reply: the status, or an error.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tunnel/session.h"

namespace tunnel {

class ControlSocket {
 public:
  // An empty path means the default. Throws InputError.
  ControlSocket(Endpoint& endpoint, const std::string& path);
  ControlSocket(const ControlSocket&) = delete;
  ControlSocket& operator=(const ControlSocket&) = delete;
  ~ControlSocket();

 private:
  struct Call;

  Endpoint& endpoint_;
  std::string path_;
  Acceptor acceptor_;
  std::map<Call*, std::shared_ptr<Call>> calls_;
};

// Throws InputError for a name that none of a client's paths has. A server cannot know those of its next clients.
void check_signals(const Endpoint& endpoint, const Signals& signals);

// The commands' side. With an empty path they find the user's one running tunnel.
std::string ask_status(const std::string& path, bool as_json);
void ask_change(const std::string& path, const NamedProgram* program, const Registers& registers,
                const Signals& signals);

}  // namespace tunnel
