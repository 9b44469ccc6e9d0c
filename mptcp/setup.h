// What a simulator runs. neatmp/_scenario/setup.py defines each field.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace mptcp {

// Simulated time, or a span of it. Handshakes happen at negative times.
using Nanoseconds = std::int64_t;

inline constexpr Nanoseconds kMicrosecond = 1'000;
inline constexpr Nanoseconds kMillisecond = 1'000'000;
inline constexpr Nanoseconds kSecond = 1'000'000'000;
inline constexpr Nanoseconds kNever = std::numeric_limits<Nanoseconds>::max() / 4;  // safe to add to

inline constexpr int kMaxPaths = 8;
inline constexpr std::uint32_t kTcpHeaderBytes = 52;
inline constexpr std::uint32_t kDssOptionBytes = 24;
inline constexpr std::uint32_t kDataAckOptionBytes = 12;
inline constexpr std::uint32_t kUdpHeaderBytes = 28;

struct Trace {
  std::span<const Nanoseconds> starts;
  std::span<const double> rates_bps;
  Nanoseconds period = 0;
};

// A row of PHASE in neatmp/_engines/phases.py.
struct Phase {
  Nanoseconds end = 0;
  double rate_bps = 0;
  Nanoseconds delay = 0;
  Nanoseconds return_delay = 0;
  Nanoseconds jitter = 0;
  double loss = 0;
  bool follows_trace = false;
};

// In the order of AQMS in neatmp/_scenario/setup.py.
enum class Aqm : std::uint8_t { kNone, kCodel, kFqCodel };

struct LinkSetup {
  std::vector<Phase> phases;
  Trace trace;  // empty if no phase follows one
  std::uint32_t queue_packets = 0;
  std::uint64_t queue_bytes = 0;
  Aqm aqm = Aqm::kNone;
  double reorder = 0;
  Nanoseconds reorder_delay = 0;

  [[nodiscard]] bool is_plain() const { return queue_bytes == 0 && aqm == Aqm::kNone && reorder == 0; }
  [[nodiscard]] const Phase& during_handshakes() const { return phases.front(); }
};

struct RegisterChange {
  Nanoseconds at = 0;
  std::size_t index = 0;
  std::uint32_t value = 0;
};

struct SignalSetup {
  std::span<const Nanoseconds> starts;
  std::span<const double> readings;
};

struct PathSetup {
  std::string name;
  std::vector<std::size_t> links;
  bool backup = false;
  std::vector<Nanoseconds> backup_flips;
  std::uint32_t cost_thousandths = 0;
  Nanoseconds join = 0;
  SignalSetup signal;
};

struct CrossSetup {
  std::vector<std::size_t> links;
  std::optional<double> udp_rate_bps;
  std::string congestion_control;
  Nanoseconds start = 0;
  Nanoseconds stop = 0;
};

// NetworkClient in neatmp/_engines/application.py, which serves one run.
struct ClientSetup {
  using Writes = std::vector<std::tuple<Nanoseconds, std::int64_t, std::int64_t>>;  // due, bytes and tag

  Writes first;
  std::function<Writes(Nanoseconds)> deliver;
  Nanoseconds least_way_back = 0;
};

struct WorkloadSetup {
  bool bulk = true;
  std::optional<std::size_t> end_register;
  std::uint64_t coded_bytes = 0;  // unless it is 0, every write has this size and is coded
  // The write schedule, which a bulk flow does not have.
  std::span<const Nanoseconds> due;
  std::span<const std::int64_t> sizes_bytes;
  std::span<const std::int64_t> tags;
  std::optional<ClientSetup> client;  // in place of the schedule
};

// neatmp/_engines/log.py defines these.
struct LogSetup {
  std::string file;
  std::string opening;
  std::uint64_t line_bytes = 0;
  std::uint64_t allowance_bytes = 0;
  std::uint64_t max_bytes = 0;
};

struct Setup {
  std::uint64_t seed = 0;
  Nanoseconds duration = 0;
  std::string congestion_control;
  std::uint32_t mss = 0;
  std::uint64_t receive_buffer_bytes = 0;
  std::uint64_t send_buffer_bytes = 0;
  Nanoseconds trace_start = 0;
  std::vector<LinkSetup> links;
  std::size_t first_return_link = 0;  // unless it is 0, the ACKs of link n cross the link first_return_link + n
  bool reorders = false;              // on any link
  std::vector<PathSetup> paths;
  std::vector<CrossSetup> cross;
  WorkloadSetup workload;
  std::vector<RegisterChange> register_changes;
  std::optional<LogSetup> log;
  bool replaceable_program = false;  // so everything is kept that any program could read; no simulator sets it
  std::vector<std::shared_ptr<const void>> borrowed;  // keeps alive what the spans show
};

}  // namespace mptcp
