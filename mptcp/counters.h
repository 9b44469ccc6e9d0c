// What a simulator measures. neatmp/_engines/counters.py defines each field.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mptcp/setup.h"

namespace mptcp {

struct FlowCounters {
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_delivered = 0;
  std::uint64_t retransmissions = 0;
  std::uint64_t packets_arrived = 0;
  double delay_sum_ns = 0;
  double rtt_sum_ns = 0;  // of the smoothed RTT at each ACK
  std::uint64_t rtt_samples = 0;
};

struct Counters {
  std::uint64_t bytes_delivered = 0;
  std::vector<FlowCounters> paths;
  std::vector<FlowCounters> cross;
  std::vector<double> written_ms;
  std::vector<double> latency_ms;
  std::size_t samples_delivered = 0;
  std::vector<std::string> warnings;
};

}  // namespace mptcp
