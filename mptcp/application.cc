#include "mptcp/application.h"

#include <algorithm>

namespace mptcp {

Application::Application(const Setup& setup) : setup_(setup), workload_(setup.workload) {
  if (!workload_.due.empty()) next_write_ = workload_.due.front();
  if (!workload_.client) return;
  add_writes(workload_.client->first);
  next_telling_ = 0;
}

// No request can arrive sooner than `least_way_back` after a delivery, so looking that often is never late.
bool Application::tell_client(Nanoseconds now, const Receiver& receiver) {
  if (now < next_telling_ || !workload_.client) return false;
  while (receiver.arrival(packets_arrived_) <= now) {
    latest_arrival_ = std::max(latest_arrival_, receiver.arrival(packets_arrived_++));
    if (packets_arrived_ < packets_told_ + packets_in(writes_told_)) continue;
    packets_told_ = packets_arrived_;
    ++writes_told_;
    add_writes(workload_.client->deliver(latest_arrival_));
  }
  const bool awaited = writes_told_ < asked_due_.size();
  next_telling_ = awaited ? std::max(now, asked_due_[writes_told_]) + workload_.client->least_way_back : kNever;
  return true;
}

void Application::add_writes(const ClientSetup::Writes& writes) {
  for (const auto& [due, size_bytes, tag] : writes) {
    asked_due_.push_back(due);
    asked_sizes_bytes_.push_back(size_bytes);
    asked_tags_.push_back(tag);
    next_write_ = std::min(next_write_, due);
  }
  workload_.due = asked_due_;
  workload_.sizes_bytes = asked_sizes_bytes_;
  workload_.tags = asked_tags_;
}

void Application::act(Nanoseconds now, SendQueues& queues, std::span<std::uint32_t> registers) {
  if (now >= next_change_) change_registers(now, registers);
  if (workload_.bulk) {
    write_bulk(now, queues);
  } else if (now >= next_write_ || writes_completed_ < writes_due_) {
    write_scheduled(now, queues, registers);
  }
}

void Application::change_registers(Nanoseconds now, std::span<std::uint32_t> registers) {
  next_change_ = kNever;
  for (; register_changes_made_ < setup_.register_changes.size(); ++register_changes_made_) {
    const RegisterChange& change = setup_.register_changes[register_changes_made_];
    if (change.at > now) {
      next_change_ = change.at;
      break;
    }
    registers[change.index] = change.value;
  }
}

bool Application::fits(const SendQueues& queues, std::uint64_t bytes) const {
  return queues.buffered_bytes() + bytes <= setup_.send_buffer_bytes;
}

void Application::write_bulk(Nanoseconds now, SendQueues& queues) {
  while (fits(queues, setup_.mss)) {
    queues.write(setup_.mss, 0, false);
    bulk_written_at_.push_back(now);
  }
}

void Application::write_scheduled(Nanoseconds now, SendQueues& queues, std::span<std::uint32_t> registers) {
  while (writes_due_ < workload_.due.size() && workload_.due[writes_due_] <= now) ++writes_due_;
  next_write_ = writes_due_ < workload_.due.size() ? workload_.due[writes_due_] : kNever;

  while (writes_completed_ < writes_due_) {
    const std::uint64_t left_bytes = workload_.sizes_bytes[writes_completed_] - bytes_of_write_;
    const std::uint64_t length = std::min<std::uint64_t>(setup_.mss, left_bytes);
    // Any packet of a coded object is computed from all of it.
    if (!fits(queues, workload_.coded_bytes != 0 ? left_bytes : length)) return;
    bytes_of_write_ += length;
    const bool last = length == left_bytes;
    queues.write(length, workload_.tags[writes_completed_], last);
    if (workload_.end_register) registers[*workload_.end_register] = last ? 1 : 0;
    if (last) {
      ++writes_completed_;
      bytes_of_write_ = 0;
    }
  }
}

std::span<const Nanoseconds> Application::written_before(Nanoseconds now) const {
  if (workload_.bulk) return bulk_written_at_;
  return {workload_.due.begin(), std::ranges::lower_bound(workload_.due, now)};
}

void Application::measure(std::span<const Nanoseconds> arrivals, Counters& counters) const {
  const std::span<const Nanoseconds> written_at = written_before(kNever);
  constexpr double kMsPerNs = 1e-6;

  counters.written_ms.resize(written_at.size());
  counters.latency_ms.resize(written_at.size());
  Nanoseconds delivered = 0;  // once all earlier packets have arrived too
  std::size_t packet = 0;
  std::size_t end = 0;
  std::size_t samples_delivered = 0;
  for (std::size_t i = 0; i < written_at.size(); ++i) {
    const Nanoseconds written = written_at[i];
    end += packets_in(i);
    if (end <= arrivals.size()) {
      for (; packet < end; ++packet) delivered = std::max(delivered, arrivals[packet]);
      ++samples_delivered;
    } else {
      delivered = setup_.duration;
    }
    counters.written_ms[i] = static_cast<double>(written) * kMsPerNs;
    counters.latency_ms[i] = static_cast<double>(delivered - written) * kMsPerNs;
  }
  counters.samples_delivered = samples_delivered;
}

}  // namespace mptcp
