// SPDX-License-Identifier: GPL-2.0-or-later
// Any program that loads, on connections drawn from its text: all three levels of compilation do the same.
#include <algorithm>
#include <functional>
#include <string_view>

#include "progmp/fuzz/require.h"
#include "progmp/python/mock.h"

namespace {

using progmp::mock::Machine;
using progmp::mock::Packet;
using progmp::mock::Subflow;

uint32_t Number(std::minstd_rand& random) {
  constexpr std::array<uint32_t, 9> kEdges = {0, 0, 1, 2, 10, 80000, 1U << 30, 1U << 31, 0xFFFFFFFF};
  return kEdges[random() % kEdges.size()];
}

void Populate(Machine& machine, uint32_t seed) {
  std::minstd_rand random(seed);
  const uint32_t subflow_count = random() % 8 ? random() % 4 : uint32_t{PROGMP_MAX_SUBFLOWS};
  for (uint32_t id = subflow_count; id > 0; id--) {
    Subflow& subflow = *machine.subflows.emplace_back(std::make_shared<Subflow>());
    for (uint32_t& property : subflow.property) property = Number(random);
    for (const auto flag : {PROGMP_IS_BACKUP, PROGMP_THROTTLED, PROGMP_LOSSY})
      subflow.property[flag] = random() % 4 == 0;
    subflow.property[PROGMP_ID] = id;
    subflow.has_window = random() % 4 != 0;
  }
  uint32_t seq = 0;
  for (Machine::Queue& queue : machine.queues) {
    for (uint32_t count = random() % 5; count > 0; count--) {
      const std::vector<uint32_t> sent_on = {static_cast<uint32_t>(random() % 4)};
      const std::vector<uint32_t> acked_on(random() % 2, sent_on[0]);
      queue.push_back(std::make_shared<Packet>(Packet{seq++, Number(random), random() % 2 == 0, Number(random),
                                                      Number(random), sent_on, Number(random), acked_on}));
    }
  }
  for (uint32_t& value : machine.env.registers) value = Number(random);
  machine.env.now_ms = uint64_t{Number(random)} * 2;
  machine.env.send_window = Number(random);
}

struct Effects {
  std::vector<progmp::mock::Action> actions;
  std::vector<std::string> prints;
  std::vector<uint32_t> state;
  bool operator==(const Effects&) const = default;
};

struct Observed {
  Effects effects;
  std::optional<uint32_t> wrapped_line;
  bool cut_short = false;
  bool operator==(const Observed&) const = default;
};

std::optional<Observed> Observe(std::string_view source, progmp_level level) {
  progmp_error error;
  progmp::mock::Program program(
      progmp_compile_at(source.data(), source.size(), PROGMP_EXTENDED, level, &progmp::mock::kHeap, &error));
  if (!program) return std::nullopt;
  const uint32_t seed = std::hash<std::string_view>()(source);
  Machine machine(std::move(program), seed);
  Populate(machine, seed);
  Observed observed;
  auto& [actions, prints, state] = observed.effects;
  for (int turn = 0; turn < 3 && !observed.cut_short; turn++) {
    const progmp::mock::Run run = machine.RunOnce();
    actions.insert(actions.end(), run.actions.begin(), run.actions.end());
    prints.insert(prints.end(), run.prints.begin(), run.prints.end());
    state.push_back(run.outcome & PROGMP_CHANGED_STATE);
    state.push_back(run.wake_after_ms.value_or(0));
    if (!observed.wrapped_line) observed.wrapped_line = run.wrapped_line;
    observed.cut_short = (run.outcome & PROGMP_STEP_LIMIT) != 0;
  }
  std::ranges::copy(machine.env.registers, std::back_inserter(state));
  for (const auto& subflow : machine.subflows) std::ranges::copy(subflow->user, std::back_inserter(state));
  for (const Machine::Queue& queue : machine.queues) {
    state.push_back(queue.size());
    for (const auto& packet : queue) state.push_back(packet->seq);
  }
  return observed;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view source(reinterpret_cast<const char*>(data), size);
  const std::optional<Observed> plain = Observe(source, PROGMP_UNOPTIMISED);
  if (!plain) return -1;  // keeps it out of the corpus
  const std::optional<Observed> optimised = Observe(source, PROGMP_OPTIMISED);
  Require(optimised == Observe(source, PROGMP_NATIVE), "machine code does what the interpreter does");
  if (!optimised || plain->cut_short || optimised->cut_short) return 0;
  Require(plain->effects == optimised->effects, "optimising changes no effect");
  Require(plain->wrapped_line || !optimised->wrapped_line, "optimising adds no wrap");
  return 0;
}
