// What a Recorder has seen, and the scenario that it amounts to.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tunnel/frames.h"
#include "tunnel/write_log.h"

namespace tunnel {

struct Recording {
  static constexpr std::size_t kLeastRows = 2;

  struct Row {
    double sent_mbps = 0;   // acknowledged, in whole IP packets
    double burst_mbps = 0;  // TCP's latest sample of its delivery rate
    std::uint32_t rtt_us = 0;
    std::uint32_t segments = 0;
    std::uint32_t retransmitted = 0;
    bool is_full = false;
    bool is_out = false;  // stalled or closed
  };

  struct PathLog {
    PathLabel label;
    std::uint32_t min_rtt_us = 0;
    std::vector<Row> rows;
  };

  // Names and contents, the scenario's last, or none if no path has carried anything. It needs kLeastRows busy rows.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> files(const std::string& name) const;

  void clear() {
    row_ends_s.clear();
    paths.clear();
    writes = {};
    busy_rows = backlogged_rows = 0;
  }

  std::vector<double> row_ends_s;
  std::map<std::size_t, PathLog> paths;
  WriteLog writes;
  std::size_t busy_rows = 0;        // all but the idle ones at the end
  std::size_t backlogged_rows = 0;  // at whose end an application waited for room

  std::string congestion_control;
  std::size_t mss = 0;
  std::uint64_t send_buffer_bytes = 0;
  std::uint64_t receive_buffer_bytes = 0;
  std::optional<std::size_t> end_register;
};

}  // namespace tunnel
