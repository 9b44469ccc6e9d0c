// SPDX-License-Identifier: GPL-2.0-or-later
// A connection made of plain lists, for tests, benchmarks and fuzzing.
#ifndef PROGMP_PYTHON_MOCK_H
#define PROGMP_PYTHON_MOCK_H

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "progmp/progmp.h"

namespace progmp::mock {

extern const progmp_allocator kHeap;

struct ProgramDeleter {
  void operator()(progmp_program* program) const { progmp_free(program); }
};
using Program = std::unique_ptr<progmp_program, ProgramDeleter>;

std::string Dump(const progmp_program& program);

struct Subflow : progmp_subflow {
  Subflow() : progmp_subflow{} {}
  bool has_window = true;
};

struct Packet {
  uint32_t seq = 0;
  uint32_t length = 1400;
  bool psh = false;
  uint32_t user = 0;
  uint32_t sent_time = 0;
  std::vector<uint32_t> sent_on;  // subflow IDs
  uint32_t age_ms = 0;
  std::vector<uint32_t> acked_on;

  // During a run, by queue.
  std::array<size_t, 3> position{};
  std::array<bool, 3> popped{};
};

struct Action {
  std::optional<uint32_t> subflow;  // none for a drop
  uint32_t seq;
  uint32_t line;
  bool operator==(const Action&) const = default;
};

struct Run {
  std::vector<Action> actions;
  std::vector<std::string> prints;
  std::vector<uint32_t> penalized;  // subflow IDs
  uint32_t outcome = 0;
  std::optional<uint32_t> wrapped_line;
  std::optional<uint32_t> wake_after_ms;
};

class Machine {
 public:
  using Queue = std::vector<std::shared_ptr<Packet>>;

  Machine(Program program, uint32_t seed);

  Run RunOnce();
  // Every run starts from the same queues.
  void Repeat(uint64_t runs);

  const progmp_program& program() const { return *program_; }

  std::vector<std::shared_ptr<Subflow>> subflows;  // at most PROGMP_MAX_SUBFLOWS
  std::array<Queue, 3> queues;
  progmp_env env{};

 private:
  struct Host;
  struct Popped {
    progmp_queue queue;
    Packet* packet;
  };

  void Prepare();

  Program program_;
  std::vector<uint64_t> frame_;
  std::mt19937 random_;
  std::array<std::vector<Packet*>, 3> live_;  // the queues during a run, popped packets included
  std::vector<Popped> popped_;
  Run run_;
};

}  // namespace progmp::mock

#endif
