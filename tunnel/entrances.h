// The client's local ports, through which applications enter the session: what --forward and --socks say.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "tunnel/session.h"

namespace tunnel {

class Entrance {
 public:
  // The session's streams. Null, and a line in the log, while there is no session.
  using FindStreams = std::function<Streams*()>;

  virtual ~Entrance() = default;
  // Until this, applications wait in the kernel's queue.
  virtual void enable() = 0;
  [[nodiscard]] virtual Endpoint::Listening listening() const = 0;
};

// These throw InputError. `host` is an address of this machine.
std::unique_ptr<Entrance> open_forward(Loop& loop, const std::string& host, std::string_view text,
                                       Entrance::FindStreams find_streams);
std::unique_ptr<Entrance> open_socks(Loop& loop, const std::string& host, std::string_view port,
                                     Entrance::FindStreams find_streams);

}  // namespace tunnel
