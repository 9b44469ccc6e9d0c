// The record of every scheduler run, as JSON lines.
#pragma once

#include <exception>
#include <fstream>
#include <string>
#include <vector>

#include "mptcp/send_queues.h"
#include "mptcp/setup.h"
#include "progmp/progmp.h"

namespace mptcp {

struct LogOverflow : std::exception {};

// Appends to the file. Throws LogOverflow instead of writing a line past the limit, and std::system_error when a write
// fails. The calls that a running program makes never throw, because its machine code cannot be unwound.
class RunLog {
 public:
  RunLog(LogSetup log, const std::vector<PathSetup>& paths);

  [[gnu::cold, gnu::noinline]] void begin_run(Nanoseconds now, const progmp_program& program, const progmp_env& env,
                                              const SendQueues& queues, std::uint32_t top_age_ms);
  void print(const char* text);
  void push(std::uint32_t line, std::size_t path, const Packet& packet);
  void drop(std::uint32_t line, const Packet& packet);
  [[gnu::cold, gnu::noinline]] void end_run(const progmp_program& program, const progmp_env& env);
  void close();

 private:
  void add_action(const char* action, std::uint32_t line, const std::string& path_field, const Packet& packet);
  [[nodiscard]] bool has_room() const { return written_bytes_ + prints_.size() + actions_.size() <= limit_bytes_; }
  void check() const;

  LogSetup log_;
  std::uint64_t written_bytes_ = 0;
  std::uint64_t limit_bytes_;  // with the current line's share
  std::ofstream out_;
  std::vector<std::string> path_fields_;
  std::string record_;
  std::string prints_;
  std::string actions_;
};

}  // namespace mptcp
