// SPDX-License-Identifier: GPL-2.0-or-later
#include "progmp/python/mock.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace progmp::mock {

const progmp_allocator kHeap = {[](size_t bytes) { return std::calloc(1, bytes); },
                                [](void* block) { std::free(block); }};

std::string Dump(const progmp_program& program) {
  std::string text(progmp_dump(&program, nullptr, 0), '\0');
  progmp_dump(&program, text.data(), text.size() + 1);
  return text;
}

struct Machine::Host {
  static Machine& Of(progmp_env* env) { return *static_cast<Machine*>(env->context); }
  static Packet& Of(progmp_packet handle) {
    return *reinterpret_cast<Packet*>(handle);  // NOLINT(performance-no-int-to-ptr): a handle is an address
  }

  static progmp_packet Next(progmp_env* env, progmp_queue queue, progmp_packet after) {
    const auto& packets = Of(env).live_[queue];
    for (size_t i = after ? Of(after).position[queue] + 1 : 0; i < packets.size(); i++) {
      if (!packets[i]->popped[queue]) return reinterpret_cast<progmp_packet>(packets[i]);
    }
    return 0;
  }

  static uint32_t Count(progmp_env* env, progmp_queue queue) {
    return Of(env).live_[queue].size() - std::ranges::count(Of(env).popped_, queue, &Popped::queue);
  }

  static void Pop(progmp_env* env, progmp_queue queue, progmp_packet handle) {
    Machine& machine = Of(env);
    Packet& packet = Of(handle);
    packet.popped[queue] = true;
    machine.popped_.push_back({queue, &packet});
    if (queue != PROGMP_Q) return;
    packet.position[PROGMP_QU] = machine.live_[PROGMP_QU].size();
    packet.popped[PROGMP_QU] = false;
    machine.live_[PROGMP_QU].push_back(&packet);
  }

  static bool SentOn(progmp_env* /*env*/, progmp_packet handle, const progmp_subflow* subflow) {
    return std::ranges::count(Of(handle).sent_on, subflow->property[PROGMP_ID]) > 0;
  }

  static bool AckedOn(progmp_env* /*env*/, progmp_packet handle, const progmp_subflow* subflow) {
    return std::ranges::count(Of(handle).acked_on, subflow->property[PROGMP_ID]) > 0;
  }

  static progmp_packet Seek(progmp_env* env, bool unacked, progmp_packet after, const progmp_subflow* not_sent_on) {
    while ((after = Next(env, PROGMP_QU, after))) {
      if ((!unacked || Of(after).acked_on.empty()) && (!not_sent_on || !SentOn(env, after, not_sent_on))) break;
    }
    return after;
  }

  static progmp_packet SeekLast(progmp_env* env, bool unacked, const progmp_subflow* not_sent_on) {
    progmp_packet last = 0;
    while (const progmp_packet next = Seek(env, unacked, last, not_sent_on)) last = next;
    return last;
  }

  static uint32_t Property(progmp_env* env, progmp_packet handle, progmp_packet_property property) {
    const Packet& packet = Of(handle);
    switch (property) {
      case PROGMP_SEQ:
        return packet.seq;
      case PROGMP_LENGTH:
        return packet.length;
      case PROGMP_PSH:
        return packet.psh;
      case PROGMP_TAG:
        return packet.user;
      case PROGMP_SENT_TIME:
        return packet.sent_time;
      case PROGMP_AGE_MS:
        return packet.age_ms;
      case PROGMP_ACKED:
        return !packet.acked_on.empty();
      case PROGMP_SENT_ON_ALL:
        break;
    }
    return std::ranges::all_of(Of(env).subflows,
                               [&](const auto& subflow) { return SentOn(env, handle, subflow.get()); });
  }

  static bool HasWindowFor(progmp_env* /*env*/, const progmp_subflow* subflow, progmp_packet /*packet*/) {
    return static_cast<const Subflow*>(subflow)->has_window;
  }

  static void Push(progmp_env* env, progmp_subflow* subflow, progmp_packet packet, uint32_t line) {
    Of(env).run_.actions.push_back({subflow->property[PROGMP_ID], Of(packet).seq, line});
  }

  static void Drop(progmp_env* env, progmp_packet packet, uint32_t line) {
    Of(env).run_.actions.push_back({std::nullopt, Of(packet).seq, line});
  }

  static uint32_t Random(progmp_env* env) { return Of(env).random_(); }

  static void Print(progmp_env* env, const char* text, uint32_t /*line*/) { Of(env).run_.prints.emplace_back(text); }

  static void Penalize(progmp_env* env, progmp_subflow* subflow) {
    Of(env).run_.penalized.push_back(subflow->property[PROGMP_ID]);
  }

  static constexpr progmp_host kCallbacks = {Next, Count,  Pop,   Property, SentOn,  HasWindowFor, Push,
                                             Drop, Random, Print, Penalize, AckedOn, Seek,         SeekLast};
};

Machine::Machine(Program program, uint32_t seed)
    : program_(std::move(program)), frame_(progmp_frame_bytes(program_.get()) / sizeof(uint64_t)), random_(seed) {
  progmp_frame_init(program_.get(), frame_.data());
}

void Machine::Prepare() {
  env.host = &Host::kCallbacks;
  env.context = this;
  env.subflow_count = subflows.size();
  std::ranges::transform(subflows, env.subflows, [](const auto& subflow) { return subflow.get(); });
  for (size_t queue = 0; queue < queues.size(); queue++) {
    live_[queue].clear();
    for (const auto& packet : queues[queue]) {
      packet->position[queue] = live_[queue].size();
      packet->popped[queue] = false;
      live_[queue].push_back(packet.get());
    }
  }
  popped_.clear();
  run_ = {};
  env.wake_after_ms = 0;
}

Run Machine::RunOnce() {
  Prepare();
  run_.outcome = progmp_run(program_.get(), &env, frame_.data());
  if (run_.outcome & PROGMP_WRAPPED) run_.wrapped_line = env.wrapped_line;
  if (env.wake_after_ms) run_.wake_after_ms = env.wake_after_ms;
  for (const auto& [queue, packet] : popped_) {
    if (queue == PROGMP_Q) queues[PROGMP_QU].push_back(queues[PROGMP_Q][packet->position[PROGMP_Q]]);
  }
  for (size_t queue = 0; queue < queues.size(); queue++) {
    std::erase_if(queues[queue], [&](const auto& packet) { return packet->popped[queue]; });
  }
  return std::move(run_);
}

void Machine::Repeat(uint64_t runs) {
  Prepare();
  for (uint64_t i = 0; i < runs; i++) {
    progmp_run(program_.get(), &env, frame_.data());
    for (const auto& [queue, packet] : popped_) packet->popped[queue] = false;
    popped_.clear();
    live_[PROGMP_QU].resize(queues[PROGMP_QU].size());
    run_.actions.clear();
    run_.prints.clear();
    run_.penalized.clear();
  }
}

}  // namespace progmp::mock
