#include "mptcp/application.h"

#include <algorithm>

namespace mptcp {

void Application::act(Nanoseconds now, SendQueues& queues, std::span<std::uint32_t> registers) {
  if (now >= next_change_) change_registers(now, registers);
  if (setup_.workload.bulk) {
    write_bulk(now, queues);
  } else {
    write_periodic(now, queues, registers);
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

std::uint16_t Application::tag_of(std::uint64_t write) const {
  const std::vector<std::uint32_t>& tags = setup_.workload.tags;
  return tags.empty() ? 0 : tags[write % tags.size()];
}

bool Application::fits(const SendQueues& queues, std::uint64_t bytes) const {
  return queues.buffered_bytes() + bytes <= setup_.send_buffer_bytes;
}

void Application::write_bulk(Nanoseconds now, SendQueues& queues) {
  while (fits(queues, setup_.mss)) {
    queues.write(setup_.mss, tag_of(queues.packets_written()), false);
    bulk_written_at_.push_back(now);
  }
}

void Application::write_periodic(Nanoseconds now, SendQueues& queues, std::span<std::uint32_t> registers) {
  const WorkloadSetup& workload = setup_.workload;
  const Nanoseconds writes_due = std::min(now, setup_.duration - 1) / workload.interval + 1;
  next_write_ = writes_due * workload.interval;

  while (writes_completed_ < static_cast<std::uint64_t>(writes_due)) {
    const std::uint64_t length = std::min<std::uint64_t>(setup_.mss, workload.write_bytes - bytes_of_write_);
    if (!fits(queues, length)) return;
    bytes_of_write_ += length;
    const bool last = bytes_of_write_ == workload.write_bytes;
    queues.write(length, tag_of(writes_completed_), last);
    if (workload.end_register) registers[*workload.end_register] = last ? 1 : 0;
    if (last) {
      ++writes_completed_;
      bytes_of_write_ = 0;
    }
  }
}

void Application::measure(std::span<const Nanoseconds> arrivals, Counters& counters) const {
  const WorkloadSetup& workload = setup_.workload;
  const std::size_t samples = workload.bulk ? bulk_written_at_.size() : (setup_.duration - 1) / workload.interval + 1;
  const std::size_t packets_per_sample = workload.bulk ? 1 : (workload.write_bytes - 1) / setup_.mss + 1;
  constexpr double kMsPerNs = 1e-6;

  counters.samples_delivered = arrivals.size() / packets_per_sample;
  counters.written_ms.resize(samples);
  counters.latency_ms.resize(samples);
  Nanoseconds delivered = 0;  // once all earlier packets have arrived too
  std::size_t packet = 0;
  for (std::size_t i = 0; i < samples; ++i) {
    const Nanoseconds written = workload.bulk ? bulk_written_at_[i] : static_cast<Nanoseconds>(i) * workload.interval;
    if (const std::size_t end = packet + packets_per_sample; end <= arrivals.size()) {
      for (; packet < end; ++packet) delivered = std::max(delivered, arrivals[packet]);
    } else {
      delivered = setup_.duration;
    }
    counters.written_ms[i] = static_cast<double>(written) * kMsPerNs;
    counters.latency_ms[i] = static_cast<double>(delivered - written) * kMsPerNs;
  }
}

}  // namespace mptcp
