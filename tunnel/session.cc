#include "tunnel/session.h"

#include <algorithm>

namespace tunnel {

Session::Session(Endpoint& endpoint, std::uint64_t number, const SessionId& token, const Terms& peer)
    : endpoint_(endpoint),
      number_(number),
      token_(token),
      prefix_(endpoint.gateway() != nullptr ? "session " + std::to_string(number) + ": " : ""),
      transport_(endpoint.loop, endpoint.settings, peer, *this),
      streams_(endpoint.loop, endpoint.settings, transport_, endpoint.gateway(), prefix_),
      tick_(endpoint.loop, [this] { tick(); }) {
  if (!endpoint.settings.record_folder.empty()) {
    recorder_ = std::make_unique<Recorder>(endpoint.settings, peer, transport_, streams_);
  }
  tick_.after(transport_.tick_interval());
}

void Session::attach(const PathLabel& label, std::unique_ptr<Channel> channel) {
  transport_.attach(label, std::move(channel));
  const Path& path = transport_.paths()[label.index];
  log(prefix_ + "path " + label.name + " is up, between " + path.local.text() + " and " + path.remote.text());
}

void Session::on_path_closed(const Path& path) {
  log(prefix_ + "path " + path.label().name + " is down: " + path.why_closed);
  endpoint_.on_path_closed(path);
}

void Session::end(const std::string& why) {
  if (std::exchange(over_, true)) return;
  const std::string loss = streams_.size() == 0 ? "" : "; connections reset: " + std::to_string(streams_.size());
  log(prefix_ + "the session is over: " + why + loss);
  tick_.cancel();
  if (recorder_) recorder_->save();
  streams_.close_all();
  transport_.close(why.substr(0, kMaxMessageBytes));
  endpoint_.on_session_over(*this);
}

void Session::tick() {
  tick_.after(transport_.tick_interval());
  transport_.tick();
  if (over_) return;
  const Nanoseconds now = monotonic_time();
  if (now - measured_at_ >= kSecond) measure_rates(now);
  if (recorder_) recorder_->tick(now);

  const std::vector<std::string> warnings = transport_.warnings();
  if (warnings.size() > std::exchange(warnings_logged_, warnings.size())) {
    for (const std::string& warning : warnings) log(prefix_ + "the scheduler " + warning);
  }

  const Nanoseconds timeout = endpoint_.settings.session_timeout;
  if (std::ranges::any_of(transport_.paths(), &Path::is_open)) had_path_at_ = now;
  if (now - had_path_at_ >= timeout) end("it has had no path for " + time_text(timeout));
}

void Session::measure_rates(Nanoseconds now) {
  const double mbps_per_byte = 8e-6 / seconds(now - std::exchange(measured_at_, now));
  for (std::size_t path = 0; path < rates_.size(); ++path) {
    const PathCounters& counters = transport_.paths()[path].counters();
    const PathCounters before = std::exchange(measured_[path], counters);
    rates_[path] = {mbps_per_byte * static_cast<double>(counters.acked_bytes - before.acked_bytes),
                    mbps_per_byte * static_cast<double>(counters.received_bytes - before.received_bytes)};
  }
}

}  // namespace tunnel
