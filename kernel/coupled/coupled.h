/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Coupled congestion control: Reno's slow start and recovery, with a step in congestion avoidance that depends on all
 * of the connection's subflows. An algorithm is a function of a snapshot of them. Without siblings, it is Reno.
 *
 * The papers write their rules in rates, x = w / rtt. Here they are in shares, s = x / sum_k x_k, which lie between 0
 * and 1 at any speed and so suit fixed point. Note that (x / rtt) / (sum_k x_k)^2 = s^2 / w.
 */
#ifndef MPTCP_COUPLED_COUPLED_H
#define MPTCP_COUPLED_COUPLED_H

#include <net/tcp.h>

enum { COUPLED_ONE = 1 << 30, COUPLED_MAX_PATHS = 16 };

struct coupled_path {
  u32 window_segments; /* during a reduction, where it will settle */
  u32 rtt_us_x8;
  u32 run_segments; /* delivered since the last loss, or between the last two if that is more */
  u32 share;        /* of COUPLED_ONE */
};

struct coupled_paths {
  u32 count;
  u32 largest_share;
  struct coupled_path path[COUPLED_MAX_PATHS]; /* the first is the subflow that asks; no window or RTT is 0 */
};

static inline u32 coupled_square(u32 fraction) { return (u64)fraction * fraction / COUPLED_ONE; }

/* The change of the first path's window for one acknowledged segment, in 1 / COUPLED_ONE segments. */
typedef s32 coupled_step(const struct coupled_paths* paths);

/* All with the subflow locked. */
bool coupled_look(const struct sock* ssk, struct coupled_paths* paths); /* false if it has no siblings */
void coupled_grow(struct sock* ssk, u32 acked_segments, coupled_step* step);
u32 coupled_halve(struct sock* ssk); /* notes a loss, and returns Reno's ssthresh */
void coupled_join(struct sock* ssk);
void coupled_leave(struct sock* ssk);

/* Any user may choose one, and so may any network namespace. */
#define COUPLED_CONTROL(control, grow, reduce)                                                       \
  static struct tcp_congestion_ops control##_ops __read_mostly = {                                   \
      .name = #control,                                                                              \
      .flags = TCP_CONG_NON_RESTRICTED,                                                              \
      .init = coupled_join,                                                                          \
      .release = coupled_leave,                                                                      \
      .cong_avoid = (grow),                                                                          \
      .ssthresh = (reduce),                                                                          \
      .undo_cwnd = tcp_reno_undo_cwnd,                                                               \
  };                                                                                                 \
  static int __init control##_init(void) { return tcp_register_congestion_control(&control##_ops); } \
  device_initcall(control##_init)

#endif
