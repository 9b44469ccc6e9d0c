// The sending end of a connection outside a simulation: a real application writes, subflows come and go, and the
// program can be replaced. Like Connection, on which it is built, it has no I/O and no clock.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mptcp/connection.h"

namespace mptcp {

class LiveConnection {
 public:
  // What has happened since the last run(). The masks have a bit for each path.
  struct News {
    std::uint64_t data_ack = 0;
    std::uint32_t acked = 0;
    std::uint32_t timed_out = 0;
  };

  // One subflow for each path that there may ever be, all closed at first. They and the program must outlive it.
  LiveConnection(const Program& program, const std::vector<Subflow*>& subflows, std::uint64_t receive_buffer_bytes,
                 std::uint64_t seed);

  // These take effect in the next run().
  void write(std::uint32_t length, std::uint16_t tag, bool psh) { connection_.queues_.write(length, tag, psh); }
  void set_register(std::size_t index, std::uint32_t value) { connection_.scheduler_.registers()[index] = value; }
  // The subflow counts its segments from 0 again.
  void open_path(std::size_t path, bool backup, std::uint32_t cost_thousandths);
  void set_signal(std::size_t path, Nanoseconds now, std::int32_t reading) {
    connection_.subflows_[path].signal.take(now, reading);
  }
  void close_path(std::size_t path);
  void replace_program(const Program& program);

  // Runs the program for as long as it pushes. Call it after anything has changed, and at next_timer().
  void run(Nanoseconds now, const News& news);
  [[nodiscard]] Nanoseconds next_timer() const { return connection_.next_timer(); }

  // A program may drop packets or ignore RQ. If the oldest packet has left Q and is on no open subflow, this sends all
  // such packets. Returns how many.
  std::uint64_t rescue(Nanoseconds now);

  [[nodiscard]] const SendQueues& queues() const { return connection_.queues(); }
  [[nodiscard]] std::span<const std::uint32_t> registers() { return connection_.scheduler_.registers(); }
  // What the program has done wrong.
  [[nodiscard]] std::vector<std::string> warnings();

 private:
  std::vector<Subflow*> subflows_;
  Setup setup_;
  Connection connection_;
};

}  // namespace mptcp
