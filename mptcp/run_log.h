// The record of every scheduler run, as JSON lines.
#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "mptcp/send_queues.h"
#include "mptcp/setup.h"
#include "progmp/progmp.h"

namespace mptcp {

// Appends to the file. Throws std::runtime_error if it cannot be written.
class RunLog {
 public:
  RunLog(const std::string& file, const Setup& setup);

  [[gnu::cold, gnu::noinline]] void begin_run(Nanoseconds now, const progmp_env& env, const SendQueues& queues);
  void print(const char* text);
  void push(std::uint32_t line, std::size_t path, const Packet& packet);
  void drop(std::uint32_t line, const Packet& packet);
  [[gnu::cold, gnu::noinline]] void end_run(const progmp_env& env);
  void close();

 private:
  void add_action(const char* action, std::uint32_t line, const std::string& path_field, const Packet& packet);
  void check() const;

  std::string file_;
  std::ofstream out_;
  std::vector<std::string> path_fields_;
  std::string record_;
  std::string prints_;
  std::string actions_;
};

}  // namespace mptcp
