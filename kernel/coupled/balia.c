// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Balanced linked adaptation (Peng et al., 2016). With a = max_k(s_k) / s, each acknowledged segment adds
 *   s^2 / w * (1 + a) / 2 * (4 + a) / 5 = (s + max_k(s_k)) * (4 s + max_k(s_k)) / (10 w),
 * and a loss takes away w / 2 * min(a, 1.5), but leaves at least 1 segment.
 */
#include "coupled.h"

static s32 step(const struct coupled_paths* paths) {
  const u64 share = paths->path[0].share;
  const u64 product = (share + paths->largest_share) * (4 * share + paths->largest_share);

  return div_u64(product / COUPLED_ONE, 10 * paths->path[0].window_segments);
}

static void grow(struct sock* ssk, u32 ack, u32 acked_segments) { coupled_grow(ssk, acked_segments, step); }

static u32 reduce(struct sock* ssk) {
  const u32 halved = coupled_halve(ssk);
  const u32 window = tcp_snd_cwnd(tcp_sk(ssk));
  struct coupled_paths paths;
  u64 cut = window / 2;

  if (!coupled_look(ssk, &paths)) return halved;
  if (2 * paths.largest_share >= 3 * paths.path[0].share) {
    cut += cut / 2;
  } else {
    cut = div_u64(cut * paths.largest_share, paths.path[0].share);
  }
  return window - cut;
}

COUPLED_CONTROL(balia, grow, reduce);
