// The boundary between the connection layer and an engine's TCP.
#pragma once

#include <cstdint>

#include "mptcp/setup.h"

namespace mptcp {

// What the DSS option says of one segment. A segment is one packet of the connection: TCP never splits or merges them.
struct Mapping {
  std::uint64_t packet = 0;  // counted from 0 over the connection
  std::uint32_t length = 0;  // payload bytes
};

// A sending TCP's state, named and scaled as in Linux's tcp_sock.
struct SubflowState {
  std::uint32_t srtt_us8 = 0;   // microseconds x 8
  std::uint32_t mdev_us4 = 0;   // microseconds x 4
  std::uint32_t rttvar_us = 0;  // at least the minimum RTO
  std::uint32_t min_rtt_us = 0;
  std::uint32_t cwnd_segments = 0;
  std::uint32_t ssthresh_segments = 0;  // kInfiniteSsthresh before the first loss
  std::uint32_t packets_out = 0;        // sent, and not cumulatively acknowledged
  std::uint32_t packets_in_flight = 0;  // packets_out - SACKed - lost + retransmitted
  std::uint32_t lost_out = 0;
  std::uint32_t unsent_segments = 0;  // given to send(), and not transmitted yet
  bool in_loss_state = false;
  bool closed = false;               // Window::closed
  std::uint64_t segments_acked = 0;  // cumulatively, of those given to send()
  Nanoseconds last_ack_sent = 0;     // when the receiver sent the latest ACK (its TSval)
  Nanoseconds last_ack_echo = 0;     // when the segment that this ACK echoes was sent (its TSecr)
};

class Subflow {
 public:
  virtual ~Subflow() = default;

  // Appends a segment to the write queue, and transmits it as soon as the window and pacing allow.
  // It must not call back into the connection.
  virtual void send(Nanoseconds now, Mapping mapping) = 0;

  virtual void read_state(SubflowState& state) const = 0;
};

}  // namespace mptcp
