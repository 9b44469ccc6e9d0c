#include "mptcp/connection.h"

#include <algorithm>

namespace mptcp {
namespace {

constexpr Nanoseconds kPollInterval = 10 * kMillisecond;
constexpr Nanoseconds kStallWorthAWarning = kSecond;

// PUSH ignores CWND, so this is what stops a program that pushes forever: twice the send buffer, or more.
std::uint64_t max_outstanding_segments(const Setup& setup) {
  return std::max<std::uint64_t>(8192, 2 * setup.send_buffer_bytes / setup.mss);
}

}  // namespace

Connection::Connection(const Setup& setup, const Program& program, const std::vector<Subflow*>& subflows)
    : setup_(setup),
      scheduler_(setup, program, queues_),
      application_(setup),
      max_outstanding_segments_(max_outstanding_segments(setup)) {
  if (setup.workload.bulk) queues_.reserve(setup.send_buffer_bytes / setup.mss);
  if (setup.workload.coded_bytes != 0) receiver_.expect_coded_objects(setup.workload.coded_bytes, setup.mss);
  subflows_.reserve(subflows.size());
  for (std::size_t path = 0; path < subflows.size(); ++path) {
    subflows_.emplace_back(*subflows[path], path, setup.paths.at(path).backup, scheduler_.properties_read());
    subflows_.back().property[PROGMP_COST] = setup.paths[path].cost_thousandths;
    subflows_.back().signal.play(setup.paths[path].signal);
    if (scheduler_.reads_progress()) subflows_.back().follow_progress(queues_);
  }
}

void Connection::on_ack(std::size_t path, Nanoseconds now, std::uint64_t data_ack) {
  SubflowView& subflow = subflows_[path];
  subflow.on_ack(now);
  if (unseen_change_ || subflow.is_timed() || !subflow.usable()) {
    subflow.potentially_failed = false;
    refresh_subflows(now);
  }
  queues_.acknowledge(data_ack);
  offer_to_send(now);
}

void Connection::on_timeout(std::size_t path, Nanoseconds now) {
  reinject_from(subflows_[path], now);
  refresh_subflows(now);
  offer_to_send(now);
}

void Connection::reinject_from(SubflowView& subflow, Nanoseconds now) {
  subflow.refresh(now);
  const auto& outstanding = subflow.outstanding();
  for (std::uint64_t i = outstanding.first(); i != outstanding.end(); ++i) queues_.reinject(outstanding[i].packet);
  subflow.potentially_failed = true;
}

void Connection::on_timer(Nanoseconds now) {
  // Looking at the receiver is no event at the sender, so it does not run the program.
  if (application_.tell_client(now, receiver_) && now < next_timer()) return;
  if (now >= next_join_) join_subflows(now);
  refresh_subflows(now);
  offer_to_send(now);
}

void Connection::join_subflows(Nanoseconds now) {
  next_join_ = kNever;
  for (SubflowView& subflow : subflows_) {
    const Nanoseconds join = setup_.paths[subflow.path()].join;
    subflow.joined = join <= now;
    if (!subflow.joined) next_join_ = std::min(next_join_, join);

    const PathSetup& path = setup_.paths[subflow.path()];
    const auto next_flip = std::ranges::upper_bound(path.backup_flips, now);
    subflow.property[PROGMP_IS_BACKUP] = (next_flip - path.backup_flips.begin() + (path.backup ? 1 : 0)) % 2;
    if (next_flip != path.backup_flips.end()) next_join_ = std::min(next_join_, *next_flip);
  }
}

void Connection::refresh_subflows(Nanoseconds now) {
  unseen_change_ = false;
  for (SubflowView& subflow : subflows_) {
    if (subflow.joined) subflow.refresh(now);
  }
  scheduler_.list_subflows(subflows_);
}

void Connection::offer_to_send(Nanoseconds now) {
  application_.act(now, queues_, scheduler_.registers());
  scheduler_.set_clock(now);
  while (serve_pending(now)) {
    scheduler_.request(now);
    if (scheduler_.pending().empty()) break;
  }
  watch_for_stall(now);
}

// Returns false if a push has to wait. The program does not run until it has been served.
bool Connection::serve_pending(Nanoseconds now) {
  for (Ring<Scheduler::Push>& pending = scheduler_.pending(); !pending.empty(); pending.pop()) {
    const auto [subflow, number] = pending.front();
    if (queues_.acknowledged(number)) continue;
    if (!subflow->usable()) [[unlikely]] {
      queues_.reinject(number);
      continue;
    }
    Packet& packet = queues_[number];
    if (!scheduler_.fits_receive_window(packet)) return false;
    if (subflow->outstanding().size() >= max_outstanding_segments_) {
      overfilled_ = overfilled_ || subflow->outstanding_bytes() > setup_.send_buffer_bytes;
      return false;
    }
    if (packet.sent_on == 0) packet.sent_time_ms = scheduler_.clock_ms();
    packet.sent_on |= subflow->path_bit();
    subflow->send(now, {number, packet.length});
  }
  return true;
}

// With nothing in flight no ACK will come to run the program, so a timer does.
void Connection::watch_for_stall(Nanoseconds now) {
  bool usable = false;
  bool in_flight = false;
  for (const SubflowView& subflow : subflows_) {
    usable = usable || subflow.usable();
    in_flight = subflow.usable() && !subflow.outstanding().empty();
    if (in_flight) break;
  }
  const bool waiting = !in_flight && queues_.has_data_to_send();
  next_poll_ = waiting ? now + kPollInterval : kNever;
  if (waiting && usable) {
    stalled_since_ = std::min(stalled_since_, now);
  } else if (stalled_since_ != kNever) {
    end_stall(now);
  }
}

void Connection::end_stall(Nanoseconds now) {
  longest_stall_ = std::max(longest_stall_, now - stalled_since_);
  stalled_since_ = kNever;
}

Counters Connection::finish() {
  queues_.acknowledge(receiver_.data_ack());
  Counters counters;
  counters.bytes_delivered = queues_.acknowledged_bytes();
  application_.measure(receiver_.arrivals(), counters);

  end_stall(setup_.duration);
  if (longest_stall_ >= std::min(kStallWorthAWarning, setup_.duration / 2)) {
    counters.warnings.push_back("stalled: sent nothing for " + std::to_string(longest_stall_ / kMillisecond) +
                                " ms while data waited and a subflow was idle");
  }
  if (overfilled_) counters.warnings.emplace_back("pushed more onto one subflow than the send buffer holds");
  scheduler_.finish(counters.warnings);
  return counters;
}

}  // namespace mptcp
