// The sending application: it writes the workload, sets registers, and knows when each byte was due.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mptcp/counters.h"
#include "mptcp/send_queues.h"
#include "mptcp/setup.h"

namespace mptcp {

class Application {
 public:
  explicit Application(const Setup& setup) : setup_(setup) {}

  // Makes the register changes that are due, and writes what is due and fits the send buffer.
  void act(Nanoseconds now, SendQueues& queues, std::span<std::uint32_t> registers);

  // When something next falls due, as of the latest act().
  [[nodiscard]] Nanoseconds next_due() const { return next_due_; }

  // Fills in the latency samples, from each packet's time of in-order delivery.
  void measure(const std::vector<Nanoseconds>& delivered_at, Counters& counters) const;

 private:
  [[nodiscard]] std::uint16_t tag_of(std::uint64_t write) const;
  [[nodiscard]] bool fits(const SendQueues& queues, std::uint64_t bytes) const;
  void write_bulk(Nanoseconds now, SendQueues& queues);
  void write_periodic(Nanoseconds now, SendQueues& queues, std::span<std::uint32_t> registers);

  const Setup& setup_;
  std::size_t register_changes_made_ = 0;
  Nanoseconds next_due_ = 0;
  std::vector<Nanoseconds> bulk_written_at_;  // by packet
  std::uint64_t writes_completed_ = 0;
  std::uint64_t bytes_of_write_ = 0;  // written of the next one
};

}  // namespace mptcp
