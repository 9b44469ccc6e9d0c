#include "tunnel/recording.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <sstream>

#include "tunnel/quantities.h"

namespace tunnel {
namespace {

using Row = Recording::Row;

constexpr double kLongestRunSeconds = 20;
// These keep a scenario within the limits of a simulation.
constexpr double kMostPacketsInARun = 2e6;
constexpr double kLeastMbps = 0.01;
constexpr double kMostMbps = 100'000;
constexpr double kLeastQueue = 50;
constexpr double kMostQueue = 100'000;
constexpr double kPacketMbit = 1500 * 8e-6;

bool shows_capacity(const Row& row) { return row.is_full && !row.is_out && row.sent_mbps > 0; }

// Where the path was not full, it could carry what it carried when it last was, or what it has carried since.
std::vector<double> capacities_mbps(std::span<const Row> rows) {
  const auto first_full = std::ranges::find_if(rows, shows_capacity);
  double held = first_full != rows.end() ? first_full->sent_mbps : kLeastMbps;
  for (const Row& row : rows) held = std::max(held, first_full == rows.end() ? row.burst_mbps : 0);

  std::vector<double> capacities;
  capacities.reserve(rows.size());
  for (const Row& row : rows) {
    if (!row.is_out) held = shows_capacity(row) ? row.sent_mbps : std::max({held, row.sent_mbps, row.burst_mbps});
    capacities.push_back(std::min(kMostMbps, row.is_full || row.is_out ? row.sent_mbps : held));
  }
  return capacities;
}

// Losses in or just after a full row may be the queue's, which a simulation has by itself.
double random_loss(std::span<const Row> rows) {
  double segments = 0;
  double retransmitted = 0;
  for (std::size_t i = 1; i + 1 < rows.size(); ++i) {
    if (std::ranges::any_of(rows.subspan(i - 1, 3), [](const Row& row) { return row.is_full || row.is_out; })) continue;
    segments += rows[i].segments;
    retransmitted += rows[i].retransmitted;
  }
  constexpr double kFewestSegments = 1000;
  return segments < kFewestSegments ? 0 : retransmitted / segments;
}

// The longest that was seen, and at least one round trip's worth.
double queue_packets(std::span<const Row> rows, std::span<const double> capacities, std::uint32_t min_rtt_us) {
  double longest_mbit = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double queued_us = shows_capacity(rows[i]) ? static_cast<double>(rows[i].rtt_us) - min_rtt_us : 0;
    longest_mbit = std::max(longest_mbit, capacities[i] * std::max<double>(queued_us, min_rtt_us) * 1e-6);
  }
  return std::clamp(longest_mbit / kPacketMbit, kLeastQueue, kMostQueue);
}

std::string log_text(std::span<const Row> rows, std::span<const double> capacities, std::span<const double> ends_s) {
  std::ostringstream text;
  text << "time_s,capacity_mbps,sent_mbps,rtt_ms,full\n";
  for (std::size_t i = 0; i < rows.size(); ++i) {
    text << fixed(i == 0 ? 0 : ends_s[i - 1], 3) << ',' << fixed(capacities[i], 4) << ',' << fixed(rows[i].sent_mbps, 4)
         << ',' << fixed(rows[i].rtt_us / 1e3, 2) << ',' << (rows[i].is_full || rows[i].is_out ? 1 : 0) << '\n';
  }
  return text.str();
}

std::string path_table(const Recording::PathLog& path, std::span<const Row> rows, std::span<const double> capacities,
                       const std::string& file) {
  std::ostringstream table;
  table << "\n[[path]]\nname = \"" << path.label.name << "\"\n";
  if (std::ranges::none_of(rows, shows_capacity)) table << "# Never full, so its capacity may be far higher.\n";
  table << "trace = \"" << file << "\"\ntrace_column = \"capacity_mbps\"\n"
        << "delay = \"" << std::max(1U, path.min_rtt_us / 2) << "us\"\n"
        << "queue = " << fixed(queue_packets(rows, capacities, path.min_rtt_us), 0) << '\n';
  if (const double loss = random_loss(rows); loss > 0) table << "loss = \"" << fixed(100 * loss, 4) << "%\"\n";
  if (path.label.backup) table << "backup = true\n";
  if (path.label.cost_thousandths != 0) table << "cost = " << fixed(path.label.cost_thousandths / 1e3, 3) << '\n';
  return table.str();
}

}  // namespace

std::vector<std::pair<std::string, std::string>> Recording::files(const std::string& name) const {
  std::vector<std::pair<std::string, std::string>> files;
  std::string path_tables;
  double peak_mbps = kLeastMbps;
  for (const auto& [index, path] : paths) {
    const std::span rows = std::span(path.rows).first(busy_rows);
    const std::vector<double> capacities = capacities_mbps(rows);
    if (std::ranges::max(capacities) == 0) continue;
    peak_mbps += std::ranges::max(capacities);
    files.emplace_back(name + "-" + path.label.name + ".csv", log_text(rows, capacities, row_ends_s));
    path_tables += path_table(path, rows, capacities, files.back().first);
  }
  if (files.empty()) return files;

  const double length_s = row_ends_s[busy_rows - 1];
  const double run_s = std::min({length_s, kLongestRunSeconds, kMostPacketsInARun * kPacketMbit / peak_mbps});
  const bool is_simulated = congestion_control == "reno" || congestion_control == "bbr";
  std::ostringstream scenario;
  scenario << "# What one end of a neatmp tunnel sent, with the congestion control " << congestion_control << ".\n"
           << "version = 1\nduration = \"" << fixed(run_s, 3) << "s\"\n";
  if (length_s - run_s >= 1)
    scenario << R"(trace_start = ["0s", ")" << fixed(std::floor(length_s - run_s), 0) << "s\"]\n";
  scenario << "congestion_control = \"" << (is_simulated ? congestion_control : "cubic") << "\"\nmss = " << mss
           << "\nsend_buffer = \"" << send_buffer_bytes << "B\"\nreceive_buffer = \"" << receive_buffer_bytes << "B\"\n"
           << path_tables;

  const std::vector<std::uint64_t>& sizes = writes.sizes_bytes;
  if (2 * backlogged_rows >= busy_rows || sizes.size() < 2) {
    scenario << "\n[workload]\ntype = \"bulk\"\n";
  } else {
    std::string lines;
    for (const std::uint64_t size : sizes) lines.append(std::to_string(size)).append("\n");
    files.emplace_back(name + ".writes", lines);
    const Nanoseconds interval = (writes.latest_at - writes.first_at) / std::ssize(std::span(sizes).subspan(1));
    scenario << "\n[workload]\ntype = \"frames\"\nfile = \"" << files.back().first << "\"\ninterval = \""
             << interval / kMicrosecond << "us\"\n";
    if (end_register) scenario << "end_register = \"R" << *end_register + 1 << "\"\n";
  }
  files.emplace_back(name + ".toml", scenario.str());
  return files;
}

}  // namespace tunnel
