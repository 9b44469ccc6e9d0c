#include "mptcp/scheduler.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace mptcp {
namespace {

constexpr int kRunsPerRequest = 5;
// A run that meets the step limit takes milliseconds. The kernel would go on, but a simulation would take minutes.
constexpr std::uint32_t kMaxStepLimits = 500;
constexpr std::uint32_t kProgressProperties = ~0U << PROGMP_OLDEST_MS;

}  // namespace

// The callbacks of progmp_host. A packet's handle is its number plus 1.
struct Scheduler::Host {
  static Scheduler& self(progmp_env* env) { return *static_cast<Scheduler*>(env->context); }
  static Packet& packet_of(progmp_env* env, progmp_packet handle) { return self(env).queues_[handle - 1]; }
  static const SubflowView& view(const progmp_subflow* subflow) { return static_cast<const SubflowView&>(*subflow); }
  static std::uint16_t bit_of(const progmp_subflow* subflow) {
    return subflow != nullptr ? view(subflow).path_bit() : 0;
  }

  static progmp_packet next(progmp_env* env, progmp_queue queue, progmp_packet after) {
    return self(env).queues_.find(queue, after) + 1;  // kNone wraps to NULL
  }

  static progmp_packet seek(progmp_env* env, bool unacked, progmp_packet after, const progmp_subflow* not_sent_on) {
    return self(env).queues_.seek(after, unacked, bit_of(not_sent_on)) + 1;
  }

  static progmp_packet seek_last(progmp_env* env, bool unacked, const progmp_subflow* not_sent_on) {
    return self(env).queues_.seek_last(unacked, bit_of(not_sent_on)) + 1;
  }

  static std::uint32_t count(progmp_env* env, progmp_queue queue) { return self(env).queues_.count(queue); }

  static void pop(progmp_env* env, progmp_queue queue, progmp_packet handle) {
    Scheduler& scheduler = self(env);
    if (Packet& packet = packet_of(env, handle); queue == PROGMP_Q && !packet.pushed) {
      packet.popped_in_run = scheduler.runs_;
      ++scheduler.packets_dropped_unsent_;  // unless this run goes on to push it
    }
    scheduler.queues_.pop(queue, handle - 1);
  }

  static std::uint32_t packet_property(progmp_env* env, progmp_packet handle, progmp_packet_property property) {
    const Packet& packet = packet_of(env, handle);
    switch (property) {
      case PROGMP_SEQ:
        return packet.seq;
      case PROGMP_LENGTH:
        return packet.length;
      case PROGMP_PSH:
        return packet.psh ? 1 : 0;
      case PROGMP_TAG:
        return packet.tag;
      case PROGMP_SENT_ON_ALL:
        return (self(env).joined_paths_ & ~packet.sent_on) == 0 ? 1 : 0;
      case PROGMP_SENT_TIME:
        return packet.sent_time_ms;
      case PROGMP_AGE_MS:
        return self(env).age_ms(handle - 1);
      case PROGMP_ACKED:
        return packet.acked_on != 0 ? 1 : 0;
    }
    return 0;
  }

  static bool sent_on(progmp_env* env, progmp_packet handle, const progmp_subflow* subflow) {
    return (packet_of(env, handle).sent_on & view(subflow).path_bit()) != 0;
  }

  static bool acked_on(progmp_env* env, progmp_packet handle, const progmp_subflow* subflow) {
    return (packet_of(env, handle).acked_on & view(subflow).path_bit()) != 0;
  }

  static bool has_window_for(progmp_env* env, const progmp_subflow* subflow, progmp_packet handle) {
    const Packet& packet = packet_of(env, handle);
    return self(env).fits_receive_window(packet) &&
           view(subflow).outstanding_bytes() + packet.length <= self(env).receive_buffer_bytes_;
  }

  static void push(progmp_env* env, progmp_subflow* subflow, progmp_packet handle, std::uint32_t /*line*/) {
    Scheduler& scheduler = self(env);
    Packet& packet = packet_of(env, handle);
    if (!packet.pushed && packet.popped_in_run == scheduler.runs_) --scheduler.packets_dropped_unsent_;
    packet.pushed = true;
    scheduler.pending_.push({static_cast<SubflowView*>(subflow), handle - 1});
  }

  static void push_and_log(progmp_env* env, progmp_subflow* subflow, progmp_packet handle, std::uint32_t line) {
    push(env, subflow, handle, line);
    if (auto& log = self(env).log_) log->push(line, view(subflow).path(), packet_of(env, handle));
  }

  static void drop(progmp_env* env, progmp_packet handle, std::uint32_t line) {
    if (auto& log = self(env).log_) log->drop(line, packet_of(env, handle));
  }

  static void penalize(progmp_env* env, progmp_subflow* subflow) {
    self(env).penalized_paths_ |= view(subflow).path_bit();
  }

  static std::uint32_t random(progmp_env* env) { return self(env).random_.bits() >> 32U; }

  static void print(progmp_env* env, const char* text, std::uint32_t /*line*/) {
    if (auto& log = self(env).log_) log->print(text);
  }
};

Scheduler::Scheduler(const Setup& setup, const Program& program, SendQueues& queues)
    : program_(program.get()),
      queues_(queues),
      receive_buffer_bytes_(setup.receive_buffer_bytes),
      random_(setup.seed, Purpose::kScheduler),
      frame_(progmp_frame_bytes(program_) / sizeof(std::uint64_t) + 1) {
  if (setup.log) log_.emplace(*setup.log, setup.paths);
  replaceable_ = setup.replaceable_program;
  const std::uint32_t of_packets = replaceable_ ? ~0U : progmp_packet_properties_read(program_);
  reads_age_ = log_ || (of_packets & 1U << PROGMP_AGE_MS) != 0;
  reads_progress_ = (of_packets & 1U << PROGMP_ACKED) != 0 || (properties_read() & kProgressProperties) != 0;
  shows_signals_ = progmp_reads_signal(properties_read());
  host_.next = Host::next;
  host_.seek = Host::seek;
  host_.seek_last = Host::seek_last;
  host_.count = Host::count;
  host_.pop = Host::pop;
  host_.packet_property = Host::packet_property;
  host_.sent_on = Host::sent_on;
  host_.acked_on = Host::acked_on;
  host_.has_window_for = Host::has_window_for;
  host_.push = log_ ? Host::push_and_log : Host::push;
  host_.drop = Host::drop;
  host_.penalize = Host::penalize;
  host_.random = Host::random;
  host_.print = log_ ? Host::print : nullptr;
  env_.host = &host_;
  env_.context = this;
  progmp_frame_init(program_, frame_.data());
}

void Scheduler::replace_program(const Program& program) {
  program_ = program.get();
  frame_.assign(progmp_frame_bytes(program_) / sizeof(std::uint64_t) + 1, 0);
  progmp_frame_init(program_, frame_.data());
  std::ranges::fill(env_.registers, 0);
  next_wake_ = kNever;
  packets_dropped_unsent_ = 0;
  wrapped_ = missed_signal_ = false;
  step_limits_ = 0;
}

void Scheduler::list_subflows(std::vector<SubflowView>& subflows) {
  env_.subflow_count = 0;
  joined_paths_ = 0;
  for (auto subflow = subflows.rbegin(); subflow != subflows.rend(); ++subflow) {
    if (subflow->joined && !subflow->closed) joined_paths_ |= subflow->path_bit();
    if (subflow->usable()) env_.subflows[env_.subflow_count++] = &*subflow;
  }
}

void Scheduler::note_writes() {
  while (written_at_.end() < queues_.packets_written()) written_at_.push(now_);
  written_at_.pop_before(queues_.packets_acknowledged());
}

std::uint32_t Scheduler::age_ms(std::uint64_t packet) const {
  return packet == SendQueues::kNone ? 0 : progmp_age_ms(written_at_[packet], now_);
}

// A push changes none of these: on a subflow that held nothing, the ages are 0 before it and after it.
void Scheduler::show_progress() {
  for (progmp_subflow* listed : std::span(env_.subflows, env_.subflow_count)) {
    static_cast<SubflowView*>(listed)->show_progress(now_);
  }
}

void Scheduler::show_signals() {
  for (progmp_subflow* listed : std::span(env_.subflows, env_.subflow_count)) {
    static_cast<SubflowView*>(listed)->signal.show(now_, *listed);
    if (listed->property[PROGMP_SIGNAL] == 0 && progmp_reads_signal(progmp_properties_read(program_))) {
      missed_signal_ = true;
    }
  }
}

void Scheduler::request(Nanoseconds now) {
  for (int runs = 0; runs < kRunsPerRequest && step_limits_ < kMaxStepLimits; ++runs) {
    const std::uint32_t outcome = run(now);
    if (!pending_.empty() || (outcome & PROGMP_CHANGED_STATE) == 0) return;
  }
}

std::uint32_t Scheduler::send_window() const {
  const std::uint64_t window_end = queues_.acknowledged_bytes() + receive_buffer_bytes_;
  const std::uint64_t room_bytes = window_end - std::min(window_end, queues_.head_seq());
  return std::min<std::uint64_t>(room_bytes, std::numeric_limits<std::uint32_t>::max());
}

std::uint32_t Scheduler::run(Nanoseconds now) {
  env_.send_window = send_window();
  ++runs_;

  if (log_) log_->begin_run(now, *program_, env_, queues_, age_ms(queues_.find(PROGMP_Q, 0)));
  const std::uint32_t outcome = progmp_run(program_, &env_, frame_.data());
  if (log_) log_->end_run(*program_, env_);
  if (env_.wake_after_ms != 0)
    next_wake_ = std::min(next_wake_, now + std::exchange(env_.wake_after_ms, 0) * kMillisecond);
  if (penalized_paths_ != 0) [[unlikely]] {
    apply_penalties();
  }

  if (outcome > PROGMP_CHANGED_STATE) [[unlikely]] {
    wrapped_ = wrapped_ || (outcome & PROGMP_WRAPPED) != 0;
    step_limits_ += (outcome & PROGMP_STEP_LIMIT) != 0 ? 1 : 0;
  }
  return outcome;
}

void Scheduler::apply_penalties() {
  for (progmp_subflow* listed : std::span(env_.subflows, env_.subflow_count)) {
    auto& subflow = static_cast<SubflowView&>(*listed);
    if ((penalized_paths_ & subflow.path_bit()) != 0) subflow.penalize();
  }
  penalized_paths_ = 0;
}

void Scheduler::finish(std::vector<std::string>& warnings) {
  if (log_) log_->close();
  if (packets_dropped_unsent_ != 0) {
    warnings.push_back("dropped unsent data: " + std::to_string(packets_dropped_unsent_) +
                       " packets left Q without a PUSH");
  }
  if (wrapped_) {
    warnings.push_back("wrapped an integer on line " + std::to_string(env_.wrapped_line));
  }
  if (missed_signal_) warnings.emplace_back("read SIGNAL on a path where nothing had set it, and got NULL");
  if (step_limits_ == kMaxStepLimits) {
    warnings.push_back("hit the step limit " + std::to_string(step_limits_) + " times, and was not run again");
  } else if (step_limits_ != 0) {
    warnings.emplace_back("hit the step limit");
  }
}

}  // namespace mptcp
