// What the user chooses for one end of a tunnel. Its sessions share it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tunnel/frames.h"
#include "tunnel/program.h"
#include "tunnel/quantities.h"

namespace tunnel {

using Registers = std::map<std::size_t, std::uint32_t>;
using Signals = std::map<std::string, std::int16_t>;  // readings, by the name of a path

struct Settings {
  // These three may change while the tunnel runs.
  std::shared_ptr<const NamedProgram> program;
  Registers registers;
  Signals signals;

  std::optional<std::size_t> end_register;
  std::string congestion_control;  // empty for the system's
  std::uint64_t send_buffer_bytes = 4 * kMiB;
  std::uint64_t receive_buffer_bytes = 4 * kMiB;
  std::uint64_t datagram_queue_bytes = 256 * kKiB;
  Nanoseconds path_timeout = 10 * kSecond;
  Nanoseconds session_timeout = 60 * kSecond;
  std::string record_folder;  // empty for none

  [[nodiscard]] Nanoseconds handshake_timeout() const { return std::min(path_timeout, 10 * kSecond); }
  [[nodiscard]] Terms terms() const {
    return {static_cast<std::uint32_t>(receive_buffer_bytes), static_cast<std::uint32_t>(path_timeout / kMillisecond)};
  }
};

}  // namespace tunnel
