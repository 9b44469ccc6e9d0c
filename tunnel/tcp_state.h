// A subflow's ProgMP properties, estimated from what Linux's TCP_INFO says of an ordinary socket.
#pragma once

#include <cstdint>

#include "mptcp/subflow.h"
#include "tunnel/loop.h"

namespace tunnel {

// The fields of TCP_INFO that matter here.
struct TcpInfo {
  static TcpInfo of(int socket);

  std::uint32_t mss = 0;
  std::uint32_t cwnd = 0;  // this and the next five are in segments
  std::uint32_t ssthresh = 0;
  std::uint32_t unacked = 0;
  std::uint32_t in_flight = 0;
  std::uint32_t lost = 0;
  std::uint32_t delivered = 0;
  std::uint32_t unsent_bytes = 0;
  std::uint64_t acked_bytes = 0;
  std::uint32_t rtt_us = 0;
  std::uint32_t rtt_deviation_us = 0;
  std::uint32_t min_rtt_us = 0;
  std::uint32_t timeouts_in_a_row = 0;
  std::uint32_t backoff = 0;
  bool is_orderly = true;  // no loss and no disorder
  bool recovers_from_timeout = false;
  std::uint32_t segments_sent = 0;
  std::uint32_t segments_retransmitted = 0;
  std::uint64_t delivery_bytes_per_s = 0;
};

class TcpState {
 public:
  struct News {
    bool acked = false;
    bool timed_out = false;
    bool changed = false;  // in any way that could let a program push
  };

  // `backlog_bytes` are written, but not yet in the socket.
  News update(Nanoseconds now, const TcpInfo& info, std::uint64_t backlog_bytes);
  // Until the next update(), a packet counts as one segment.
  void add_packet();
  // No program can shrink the kernel's window, so this caps the one that programs see, and lets the cap grow as Reno's.
  void penalize();
  // Linux takes a socket with nothing unsent for one whose application is slow, and BBR then neither leaves its
  // start-up nor lowers its rate. So programs can be shown a window that leaves a few packets unsent until the next
  // look.
  void keep_unsent(bool keep) { keeps_unsent_ = keep; }
  void show(mptcp::SubflowState& state) const;

  [[nodiscard]] const TcpInfo& info() const { return info_; }
  // From a timeout until the next ACK.
  [[nodiscard]] bool is_stalled() const { return stalled_; }
  [[nodiscard]] std::uint32_t cwnd_packets() const;
  [[nodiscard]] double window_bytes_per_s() const;
  // The path, and not the application or the program, sets the pace.
  [[nodiscard]] bool is_full() const;

 private:
  void follow_cap(const TcpInfo& info);

  TcpInfo info_;
  Nanoseconds now_ = 0;
  std::uint32_t packets_per_segment_ = 1;  // above 1 on loopback and with jumbo frames
  std::uint32_t unacked_ = 0;
  std::uint32_t in_flight_ = 0;
  std::uint32_t queued_ = 0;
  double cap_segments_ = 0;  // 0 for none
  bool stalled_ = false;
  bool keeps_unsent_ = false;
};

}  // namespace tunnel
