// The connection's record of one subflow: what it was given, and its properties in ProgMP's units.
#pragma once

#include <cstdint>
#include <optional>

#include "mptcp/progress.h"
#include "mptcp/ring.h"
#include "mptcp/signal.h"
#include "mptcp/subflow.h"
#include "progmp/progmp.h"

namespace mptcp {

// BW_OUT_SEND and BW_OUT_ACK: a byte count that fades within a second, and so approximates bytes per second.
class FadingBytes {
 public:
  [[nodiscard]] double at(Nanoseconds now) const {
    return now - updated_ >= kSecond ? 0 : bytes_ * static_cast<double>(kSecond - (now - updated_)) / kSecond;
  }
  void add(Nanoseconds now, std::uint32_t bytes) {
    bytes_ = at(now) + bytes;
    updated_ = now;
  }

 private:
  double bytes_ = 0;
  Nanoseconds updated_ = 0;
};

class SubflowView : public SubflowState {
 public:
  // A segment that was given to TCP.
  struct Given {
    std::uint64_t packet = 0;
    std::uint64_t bytes_so_far = 0;  // with this one's
  };

  // `properties_read` has a bit for each property that anyone will look at.
  SubflowView(Subflow& tcp, std::size_t path, bool backup, std::uint32_t properties_read);

  // Brings the state and the outstanding segments up to date.
  void refresh(Nanoseconds now);
  // The same after an ACK: only then do fewer segments under way mean progress, and not loss.
  void on_ack(Nanoseconds now) {
    const std::uint32_t before = progress_ ? segments_under_way() : 0;
    refresh(now);
    if (progress_ && segments_under_way() < before) progress_->on_selective_ack(now);
  }
  void send(Nanoseconds now, Mapping mapping);

  // For the programs that read what Progress knows. From before the first send(), and then before each run.
  void follow_progress(SendQueues& queues) { progress_.emplace(queues, path_bit_); }
  void show_progress(Nanoseconds now) {
    if (progress_) progress_->show(now, *this);
  }

  void penalize() {
    tcp_->penalize();
    tcp_->read_state(*this);
  }

  // The state as it is now, but for the properties that change with time alone. Asking changes nothing.
  [[nodiscard]] SubflowState current_state() const {
    SubflowState state = static_cast<const SubflowState&>(*this);
    tcp_->read_state(state);
    return state;
  }

  [[nodiscard]] std::size_t path() const { return path_; }
  [[nodiscard]] std::uint16_t path_bit() const { return path_bit_; }

  // Not cumulatively acknowledged.
  [[nodiscard]] const Ring<Given>& outstanding() const { return outstanding_; }
  [[nodiscard]] std::uint64_t outstanding_bytes() const { return given_bytes_ - acked_bytes_; }
  [[nodiscard]] std::uint64_t acked_bytes() const { return acked_bytes_; }

  [[nodiscard]] bool usable() const { return joined && !potentially_failed && !closed; }

  // True if a property is read that changes with time alone.
  [[nodiscard]] bool is_timed() const { return timed_; }

  bool joined = false;
  bool potentially_failed = false;  // from a timeout until the next ACK
  Signal signal;

 private:
  [[gnu::noinline]] void refresh_timed_properties(Nanoseconds now);
  [[nodiscard]] std::uint32_t segments_under_way() const {
    return property[PROGMP_PACKETS_IN_FLIGHT] + property[PROGMP_QUEUED];
  }

  Subflow* tcp_;
  std::size_t path_;
  std::uint16_t path_bit_;
  bool timed_;
  Ring<Given> outstanding_;
  std::uint64_t given_bytes_ = 0;
  std::uint64_t acked_bytes_ = 0;
  FadingBytes pushed_;
  FadingBytes acknowledged_;
  std::optional<Progress> progress_;
};

}  // namespace mptcp
