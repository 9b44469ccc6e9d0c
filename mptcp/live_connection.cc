#include "mptcp/live_connection.h"

#include <algorithm>
#include <utility>

namespace mptcp {
namespace {

Setup setup_without_workload(std::size_t paths, std::uint64_t receive_buffer_bytes, std::uint64_t seed) {
  Setup setup;
  setup.seed = seed;
  setup.mss = 1400;
  setup.receive_buffer_bytes = setup.send_buffer_bytes = receive_buffer_bytes;
  setup.paths.resize(paths);
  for (PathSetup& path : setup.paths) path.join = kNever;
  setup.workload.bulk = false;
  setup.replaceable_program = true;
  return setup;
}

}  // namespace

LiveConnection::LiveConnection(const Program& program, const std::vector<Subflow*>& subflows,
                               std::uint64_t receive_buffer_bytes, std::uint64_t seed)
    : subflows_(subflows),
      setup_(setup_without_workload(subflows.size(), receive_buffer_bytes, seed)),
      connection_(setup_, program, subflows) {
  connection_.join_subflows(0);
}

void LiveConnection::open_path(std::size_t path, bool backup, std::uint32_t cost_thousandths) {
  SubflowView& subflow = connection_.subflows_[path];
  subflow = SubflowView(*subflows_[path], path, backup, connection_.scheduler_.properties_read());
  subflow.property[PROGMP_COST] = cost_thousandths;
  subflow.follow_progress(connection_.queues_);
  subflow.joined = true;
}

void LiveConnection::close_path(std::size_t path) {
  SubflowView& subflow = connection_.subflows_[path];
  subflow.joined = false;
  connection_.queues_.forget_path(subflow.path_bit());
}

// The old program's pending pushes could lie beyond the window, and would then keep the new one from running.
void LiveConnection::replace_program(const Program& program) {
  Scheduler& scheduler = connection_.scheduler_;
  scheduler.replace_program(program);
  for (SubflowView& subflow : connection_.subflows_) std::ranges::fill(subflow.user, 0);
  for (Ring<Scheduler::Push>& pending = scheduler.pending(); !pending.empty(); pending.pop()) {
    const std::uint64_t number = pending.front().packet;
    if (scheduler.fits_receive_window(connection_.queues_[number])) connection_.queues_.reinject(number);
  }
}

void LiveConnection::run(Nanoseconds now, const News& news) {
  for (SubflowView& subflow : connection_.subflows_) {
    if (!subflow.joined) continue;
    if ((news.acked & subflow.path_bit()) != 0) {
      subflow.on_ack(now);
      subflow.potentially_failed = false;
    }
    if ((news.timed_out & subflow.path_bit()) != 0) connection_.reinject_from(subflow, now);
  }
  connection_.refresh_subflows(now);
  connection_.queues_.acknowledge(news.data_ack);
  connection_.offer_to_send(now);
}

std::uint64_t LiveConnection::rescue(Nanoseconds now) {
  SubflowView* best = nullptr;
  const auto rank = [](const SubflowView& subflow) {
    return std::pair(subflow.property[PROGMP_IS_BACKUP], subflow.property[PROGMP_RTT]);
  };
  for (SubflowView& subflow : connection_.subflows_) {
    if (subflow.usable() && (best == nullptr || rank(subflow) < rank(*best))) best = &subflow;
  }
  SendQueues& queues = connection_.queues_;
  Scheduler& scheduler = connection_.scheduler_;
  if (best == nullptr || queues[queues.packets_acknowledged()].sent_on != 0) return 0;

  // A push beyond the window waits for these very packets, and keeps the program from running.
  Ring<Scheduler::Push> blocked = std::exchange(scheduler.pending(), {});
  for (std::uint64_t number = queues.packets_acknowledged(); number < queues.packets_written(); ++number) {
    const Packet& packet = queues[number];
    if (packet.seq >= queues.head_seq() || !scheduler.fits_receive_window(packet)) break;
    if (packet.sent_on != 0) continue;
    queues.pop(PROGMP_RQ, number);
    scheduler.pending().push({best, number});
  }
  const std::uint64_t rescued = scheduler.pending().size();
  connection_.serve_pending(now);
  if (!blocked.empty()) scheduler.pending() = std::move(blocked);
  return rescued;
}

std::vector<std::string> LiveConnection::warnings() {
  std::vector<std::string> found;
  connection_.scheduler_.finish(found);
  return found;
}

}  // namespace mptcp
