// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Opportunistic linked increases (Khalili et al., 2013). Each acknowledged segment adds (s^2 + alpha) / w, where alpha
 * moves window from the paths with the largest one to the best paths that lack it. A path's merit is run / rtt^2.
 */
#include "coupled.h"

static u64 merit(const struct coupled_path* path, u32 least_rtt_us_x8) {
  return (u64)path->run_segments * coupled_square(div_u64((u64)least_rtt_us_x8 * COUPLED_ONE, path->rtt_us_x8));
}

static s32 alpha(const struct coupled_paths* paths) {
  u32 largest_segments = 0, least_rtt_us_x8 = U32_MAX;
  u32 largest = 0, deserving = 0; /* a bit for each path */
  u64 best = 0;

  for (u32 i = 0; i < paths->count; ++i) {
    largest_segments = max(largest_segments, paths->path[i].window_segments);
    least_rtt_us_x8 = min(least_rtt_us_x8, paths->path[i].rtt_us_x8);
  }
  for (u32 i = 0; i < paths->count; ++i) {
    const u64 own = merit(&paths->path[i], least_rtt_us_x8);

    if (paths->path[i].window_segments == largest_segments) largest |= BIT(i);
    if (own > best) deserving = 0;
    if (own >= best) deserving |= BIT(i);
    best = max(best, own);
  }
  deserving &= ~largest;
  if (deserving & BIT(0)) return COUPLED_ONE / (paths->count * hweight32(deserving));
  if (deserving && largest & BIT(0)) return -(s32)(COUPLED_ONE / (paths->count * hweight32(largest)));
  return 0;
}

static s32 step(const struct coupled_paths* paths) {
  return ((s32)coupled_square(paths->path[0].share) + alpha(paths)) / (s32)paths->path[0].window_segments;
}

static void grow(struct sock* ssk, u32 ack, u32 acked_segments) { coupled_grow(ssk, acked_segments, step); }

COUPLED_CONTROL(olia, grow, coupled_halve);
