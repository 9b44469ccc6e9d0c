// SPDX-License-Identifier: GPL-2.0-or-later
/* Linked increases (RFC 6356). Each acknowledged segment adds min(max_k(s_k^2 / w_k), 1 / w). */
#include "coupled.h"

static s32 step(const struct coupled_paths* paths) {
  u32 best = 0;

  for (u32 i = 0; i < paths->count; ++i) {
    best = max(best, coupled_square(paths->path[i].share) / paths->path[i].window_segments);
  }
  return min(best, COUPLED_ONE / paths->path[0].window_segments);
}

static void grow(struct sock* ssk, u32 ack, u32 acked_segments) { coupled_grow(ssk, acked_segments, step); }

COUPLED_CONTROL(lia, grow, coupled_halve);
