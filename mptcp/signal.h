// A subflow's SIGNAL and SIGNAL_TREND, from a simulation's trace or from readings as they are taken.
#pragma once

#include <cstdint>

#include "mptcp/setup.h"
#include "progmp/signal_level.h"

namespace mptcp {

class Signal {
 public:
  void play(const SignalSetup& trace) { trace_ = trace; }
  void take(Nanoseconds now, std::int32_t reading) { progmp_signal_take(&state_, now, reading); }

  void show(Nanoseconds now, progmp_subflow& subflow) {
    for (; played_ < trace_.starts.size() && trace_.starts[played_] <= now; ++played_) {
      take(trace_.starts[played_], static_cast<std::int32_t>(trace_.readings[played_]));
    }
    progmp_signal_show(&state_, &subflow, now);
  }

 private:
  SignalSetup trace_;
  std::size_t played_ = 0;
  progmp_signal state_{};
};

}  // namespace mptcp
