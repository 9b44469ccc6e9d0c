// What travels beside an ns-3 packet: the options that ns-3's TCP header cannot hold, and the payload's true length.
//
// Linux counts its windows in packets, whatever their length, and ns-3 in bytes. So every segment takes one byte of
// ns-3's sequence space: windows then count packets, and TCP can neither split a segment nor merge two.
#pragma once

#include <cstdint>

#include "mptcp/setup.h"
#include "mptcp/subflow.h"

namespace ns3mptcp {

struct DataOptions {
  std::uint64_t segment = 0;  // counted from 0 over the flow
  mptcp::Mapping mapping;
  mptcp::Nanoseconds sent_at = 0;
};

struct AckOptions {
  std::uint64_t data_ack = 0;
  mptcp::Nanoseconds sent_at = 0;
  mptcp::Nanoseconds echo = 0;  // as RFC 7323's TSecr
  bool duplicate = false;       // a D-SACK: the segment that caused this ACK had arrived before
};

}  // namespace ns3mptcp
