// Runs a ProgMP program against the connection's queues, and collects the pushes that it asks for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mptcp/program.h"
#include "mptcp/random.h"
#include "mptcp/ring.h"
#include "mptcp/run_log.h"
#include "mptcp/send_queues.h"
#include "mptcp/subflow_view.h"

namespace mptcp {

class Scheduler {
 public:
  struct Push {
    SubflowView* subflow = nullptr;
    std::uint64_t packet = 0;
  };

  Scheduler(const Setup& setup, const Program& program, SendQueues& queues);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  [[nodiscard]] std::uint32_t properties_read() const {
    return log_ || replaceable_ ? ~0U : progmp_properties_read(program_);
  }
  [[nodiscard]] bool reads_progress() const { return reads_progress_; }
  std::span<std::uint32_t> registers() { return env_.registers; }

  // Makes SUBFLOWS the usable ones of these, which are oldest first.
  void list_subflows(std::vector<SubflowView>& subflows);

  // Runs the program, and again while it changes state without pushing, up to ProgMP's limit.
  void request(Nanoseconds now);

  Ring<Push>& pending() { return pending_; }

  [[nodiscard]] bool fits_receive_window(const Packet& packet) const {
    return packet.seq + packet.length <= queues_.acknowledged_bytes() + receive_buffer_bytes_;
  }

  // SEND_WINDOW.
  [[nodiscard]] std::uint32_t send_window() const;

  // At each event, after the application's writes and list_subflows(). Like an uptime, CURRENT_TIME_MS is far from 0.
  void set_clock(Nanoseconds now) {
    now_ = now;
    env_.now_ms = 1'000'000 + now / kMillisecond;
    if (now >= next_wake_) next_wake_ = kNever;
    if (reads_age_) note_writes();
    if (reads_progress_) show_progress();
    if (shows_signals_) show_signals();
  }
  [[nodiscard]] std::uint64_t clock_ms() const { return env_.now_ms; }

  // When WAKE_AFTER wants the next run, or kNever.
  [[nodiscard]] Nanoseconds next_wake() const { return next_wake_; }

  // The new program starts afresh, with every register 0. Pushes that are pending stay.
  void replace_program(const Program& program);

  // Closes the log, and adds what the program did wrong.
  void finish(std::vector<std::string>& warnings);

 private:
  struct Host;

  std::uint32_t run(Nanoseconds now);
  void note_writes();
  void show_progress();
  [[gnu::noinline]] void show_signals();
  [[nodiscard]] std::uint32_t age_ms(std::uint64_t packet) const;
  [[gnu::noinline]] void apply_penalties();

  const progmp_program* program_;
  SendQueues& queues_;
  std::uint64_t receive_buffer_bytes_;
  std::optional<RunLog> log_;
  RandomStream random_;
  progmp_host host_{};
  progmp_env env_{};
  std::vector<std::uint64_t> frame_;
  std::uint16_t joined_paths_ = 0;
  std::uint16_t penalized_paths_ = 0;  // in this run
  Ring<Push> pending_;
  std::uint32_t runs_ = 0;

  bool replaceable_ = false;
  bool reads_age_ = false;
  bool reads_progress_ = false;
  bool shows_signals_ = false;
  Nanoseconds now_ = 0;
  Nanoseconds next_wake_ = kNever;
  Ring<Nanoseconds> written_at_;  // by packet, if the program reads AGE_MS

  std::uint64_t packets_dropped_unsent_ = 0;
  bool wrapped_ = false;
  bool missed_signal_ = false;
  std::uint32_t step_limits_ = 0;
};

}  // namespace mptcp
