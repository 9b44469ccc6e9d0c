#include "tunnel/recorder.h"

#include <fcntl.h>

#include <filesystem>

#include "tunnel/files.h"

namespace tunnel {
namespace {

// Ticks come a little late, and never early.
constexpr Nanoseconds kRowTime = 200 * kMillisecond;
constexpr Nanoseconds kSaveInterval = 5 * kSecond;
constexpr double kLongestSeconds = 600;
constexpr double kFullShare = 0.9;

// Creating its first file claims the name, also against another tunnel.
std::string claim_name(const std::filesystem::path& folder) {
  for (int number = 1;; ++number) {
    const std::string name = "session-" + std::to_string(number);
    const std::string file = folder / (name + ".toml");
    if (Fd(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))) return name;
    check(errno == EEXIST ? 0 : -1, "cannot write " + quote(file));
  }
}

}  // namespace

void prepare_record_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error || access(folder.c_str(), W_OK | X_OK) != 0) {
    throw InputError("cannot record in " + quote(folder) + ": " + (error ? error.message() : error_text()));
  }
}

Recorder::Recorder(const Settings& settings, const Terms& peer, const Transport& transport, Streams& streams)
    : settings_(settings), transport_(transport), streams_(streams) {
  recording_.send_buffer_bytes = settings.send_buffer_bytes;
  recording_.receive_buffer_bytes = peer.receive_buffer_bytes;
  recording_.end_register = settings.end_register;
  streams.write_log = &recording_.writes;
}

void Recorder::tick(Nanoseconds now) {
  if (now - row_began_at_ < kRowTime) return;
  if (!recording_.writes.sizes_bytes.empty()) add_rows(now);
  row_began_at_ = now;
  for (std::size_t path = 0; path < before_.size(); ++path) before_[path] = transport_.paths()[path].counters();

  const bool is_complete = !recording_.row_ends_s.empty() && recording_.row_ends_s.back() >= kLongestSeconds;
  if (is_complete || now - saved_at_ >= kSaveInterval) save();
  if (is_complete) {
    recording_.clear();
    name_.clear();
    saved_rows_ = 0;
  }
}

void Recorder::add_rows(Nanoseconds now) {
  const double length_s = seconds(now - row_began_at_);
  recording_.row_ends_s.push_back(length_s + (recording_.row_ends_s.empty() ? 0 : recording_.row_ends_s.back()));
  const bool progressed = std::exchange(acknowledged_bytes_, transport_.acknowledged_bytes()) != acknowledged_bytes_;
  if (progressed || acknowledged_bytes_ != transport_.written_bytes())
    recording_.busy_rows = recording_.row_ends_s.size();
  recording_.backlogged_rows += streams_.is_backlogged() ? 1 : 0;
  recording_.mss = transport_.payload_bytes();

  for (std::size_t index = 0; index < before_.size(); ++index) {
    const Path& path = transport_.paths()[index];
    if (!path.has_been_open()) continue;
    const PathCounters& counters = path.counters();
    const PathCounters& before = before_[index];
    const TcpInfo& tcp = path.tcp().info();
    Recording::PathLog& log = recording_.paths[index];
    log.label = path.label();
    log.min_rtt_us = log.rows.empty() ? tcp.min_rtt_us : std::min(log.min_rtt_us, tcp.min_rtt_us);
    recording_.congestion_control = path.congestion_control;

    const std::uint64_t bytes = counters.acked_ip_bytes - before.acked_ip_bytes;
    log.rows.resize(recording_.row_ends_s.size() - 1, {.is_out = true});
    log.rows.push_back({
        .sent_mbps = 8e-6 * static_cast<double>(bytes) / length_s,
        .burst_mbps = bytes == 0 ? 0 : 8e-6 * static_cast<double>(tcp.delivery_bytes_per_s),
        .rtt_us = tcp.rtt_us,
        .segments = static_cast<std::uint32_t>(counters.segments_sent - before.segments_sent),
        .retransmitted = static_cast<std::uint32_t>(counters.segments_retransmitted - before.segments_retransmitted),
        .is_full = seconds(counters.full_time - before.full_time) >= kFullShare * length_s,
        .is_out = !path.is_usable(),
    });
  }
}

void Recorder::save() {
  saved_at_ = monotonic_time();
  if (recording_.busy_rows < Recording::kLeastRows || recording_.busy_rows == saved_rows_) return;
  try {
    const std::filesystem::path folder = settings_.record_folder;
    if (name_.empty() && recording_.files(name_).empty()) return;
    if (name_.empty()) name_ = claim_name(folder);
    for (const auto& [file, content] : recording_.files(name_)) replace_file(folder / file, content);
    saved_rows_ = recording_.busy_rows;
  } catch (const std::system_error& error) {
    log_(error.what());
  }
}

}  // namespace tunnel
