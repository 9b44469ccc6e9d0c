// Both ends of an MPTCP connection, without I/O or a clock. An engine brings the subflows' TCP and reports its events.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "mptcp/application.h"
#include "mptcp/counters.h"
#include "mptcp/program.h"
#include "mptcp/receiver.h"
#include "mptcp/scheduler.h"
#include "mptcp/send_queues.h"
#include "mptcp/subflow_view.h"

namespace mptcp {

// The setup, the program and the subflows must outlive it. Each on_ call may call Subflow::send, so none may come from
// within one, or before time 0. After each, the engine looks at next_timer().
class Connection {
 public:
  // One subflow for each path, established by time 0. The connection holds each back until its time to join.
  Connection(const Setup& setup, const Program& program, const std::vector<Subflow*>& subflows);

  // The subflow has processed an ACK, which carried this Receiver::data_ack().
  void on_ack(std::size_t path, Nanoseconds now, std::uint64_t data_ack);

  // A subflow may have changed outside its own on_ack() and send(), as when it has paced a segment out.
  void note_change() { unseen_change_ = true; }

  // The subflow has processed a retransmission timeout.
  void on_timeout(std::size_t path, Nanoseconds now);

  // next_timer() has come. It is 0 at first, and kNever when nothing is due.
  void on_timer(Nanoseconds now);
  [[nodiscard]] Nanoseconds next_timer() const {
    return std::min({next_join_, next_poll_, scheduler_.next_wake(), application_.next_due()});
  }

  // Between two events, as one of the setup's register changes would. Only a new value runs the program.
  void set_register(Nanoseconds now, std::size_t index, std::uint32_t value) {
    if (std::exchange(scheduler_.registers()[index], value) != value) next_poll_ = now;
  }

  Receiver& receiver() { return receiver_; }
  [[nodiscard]] const Application& application() const { return application_; }
  [[nodiscard]] const SendQueues& queues() const { return queues_; }
  [[nodiscard]] const std::vector<SubflowView>& subflows() const { return subflows_; }
  [[nodiscard]] std::uint32_t send_window() const { return scheduler_.send_window(); }

  // Once, at the end of the run. The engine adds `paths` and `cross`.
  Counters finish();

 private:
  friend class LiveConnection;

  void reinject_from(SubflowView& subflow, Nanoseconds now);
  void join_subflows(Nanoseconds now);
  [[gnu::noinline]] void refresh_subflows(Nanoseconds now);
  [[gnu::noinline, gnu::flatten]] void offer_to_send(Nanoseconds now);
  bool serve_pending(Nanoseconds now);
  void watch_for_stall(Nanoseconds now);
  void end_stall(Nanoseconds now);

  const Setup& setup_;
  SendQueues queues_;
  Scheduler scheduler_;
  Application application_;
  Receiver receiver_;
  std::vector<SubflowView> subflows_;
  std::uint64_t max_outstanding_segments_;

  Nanoseconds next_join_ = 0;  // or change of a backup flag
  Nanoseconds next_poll_ = kNever;
  Nanoseconds stalled_since_ = kNever;
  Nanoseconds longest_stall_ = 0;
  bool overfilled_ = false;
  bool unseen_change_ = false;
};

}  // namespace mptcp
