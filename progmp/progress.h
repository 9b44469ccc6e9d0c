/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The properties that follow from the times of a subflow's pushes and ACKs, computed alike in every host: OLDEST_MS,
 * QUIET_MS, IDLE_MS, LAST_RTT_MS and PACE_US. Times are nanoseconds on any monotonic clock.
 */
#ifndef PROGMP_PROGRESS_H
#define PROGMP_PROGRESS_H

#include "progmp.h"

#ifdef __KERNEL__
#include <linux/math64.h>
#else
static inline uint64_t div_u64(uint64_t dividend, uint32_t divisor) { return dividend / divisor; }
#endif

enum {
  PROGMP_OLDEST_AGE_MS = 1000000,
  PROGMP_FIRST_PACE_NS = 1000000,
  PROGMP_SLOWEST_PACE_NS = 1000000000,
  PROGMP_PACE_SLACK_NS = 200000,
  PROGMP_PACE_PACKETS = 32, /* a sample replaces the pace if it has this many packets, */
  PROGMP_PACE_MS = 64,      /* or comes this long after the last one */
};

struct progmp_progress {
  uint64_t acked_ns; /* of the last cumulative ACK, or of joining */
  uint64_t quiet_since_ns;
  uint64_t sampled_ns;
  uint32_t pace_ns;
  uint32_t last_rtt_ms;
  bool has_acked;
  bool in_order; /* nothing was SACKed or lost when progmp_progress_note() last looked */
};

static inline uint64_t progmp_at_most(uint64_t value, uint64_t limit) { return value < limit ? value : limit; }

static inline uint32_t progmp_age_ms(uint64_t then_ns, uint64_t now_ns) {
  return (uint32_t)progmp_at_most(div_u64(now_ns - then_ns, 1000000), PROGMP_OLDEST_AGE_MS);
}

/* On a zeroed one. */
static inline void progmp_progress_join(struct progmp_progress* progress, uint64_t now_ns) {
  progress->acked_ns = progress->sampled_ns = now_ns;
  progress->pace_ns = PROGMP_FIRST_PACE_NS;
}

static inline void progmp_progress_sample(struct progmp_progress* progress, uint64_t now_ns, uint32_t packets) {
  const uint32_t one = 1 << 16;
  const uint32_t gap_ns = (uint32_t)progmp_at_most(now_ns - progress->acked_ns, ~0U);
  const uint64_t sample_ns = progmp_at_most(gap_ns / packets, PROGMP_SLOWEST_PACE_NS);
  const uint32_t waited_us =
      (uint32_t)progmp_at_most(now_ns - progress->sampled_ns, PROGMP_PACE_MS * 1000000ULL) / 1000;
  const uint64_t gain =
      progmp_at_most((uint64_t)packets * (one / PROGMP_PACE_PACKETS) + waited_us * (one / PROGMP_PACE_MS) / 1000, one);
  progress->pace_ns = (uint32_t)((progress->pace_ns * (one - gain) + sample_ns * gain) >> 16);
  progress->sampled_ns = now_ns;
}

/*
 * An ACK has cumulatively acknowledged one packet or more. If the newest could have been answered by the previous such
 * ACK, they have all queued behind that one's packets, and the gap between the two is the bottleneck's work. But the
 * receiver may have delayed the ACK of a single packet with none close behind it, so that one can only prove speed.
 * `next_pushed_ns` is that of the oldest packet still held, or NULL.
 */
static inline void progmp_progress_on_ack(struct progmp_progress* progress, const struct progmp_subflow* subflow,
                                          uint64_t now_ns, uint32_t packets, uint64_t newest_pushed_ns,
                                          const uint64_t* next_pushed_ns) {
  const uint64_t least_rtt_ns = subflow->property[PROGMP_RTT_MIN] * 125ULL;
  const uint64_t answerable_ns = progress->acked_ns + PROGMP_PACE_SLACK_NS;
  const bool queued = newest_pushed_ns + least_rtt_ns <= answerable_ns;
  const bool prompt = packets > 1 || (next_pushed_ns && *next_pushed_ns + least_rtt_ns <= answerable_ns) ||
                      now_ns - progress->acked_ns < progress->pace_ns;

  if (progress->has_acked && progress->in_order && queued && prompt) progmp_progress_sample(progress, now_ns, packets);
  /* A program that believes in a slow pace sends single packets, and would never get another sample. */
  progress->pace_ns = (uint32_t)progmp_at_most(progress->pace_ns, now_ns - newest_pushed_ns);
  progress->last_rtt_ms = progmp_age_ms(newest_pushed_ns, now_ns);
  progress->acked_ns = progress->quiet_since_ns = now_ns;
  progress->has_acked = true;
}

/* Whenever TCP's state has been read, after any progmp_progress_on_ack(). */
static inline void progmp_progress_note(struct progmp_progress* progress, const struct progmp_subflow* subflow) {
  const uint32_t* property = subflow->property;
  progress->in_order =
      property[PROGMP_SKBS_IN_FLIGHT] == property[PROGMP_PACKETS_IN_FLIGHT] && !property[PROGMP_LOST_SKBS];
}

/* Before a run. `oldest_pushed_ns` is NULL if the subflow holds no packet. */
static inline void progmp_progress_show(const struct progmp_progress* progress, struct progmp_subflow* subflow,
                                        uint64_t now_ns, const uint64_t* oldest_pushed_ns) {
  uint32_t* property = subflow->property;
  property[PROGMP_OLDEST_MS] = oldest_pushed_ns ? progmp_age_ms(*oldest_pushed_ns, now_ns) : 0;
  property[PROGMP_QUIET_MS] = oldest_pushed_ns ? progmp_age_ms(progress->quiet_since_ns, now_ns) : 0;
  property[PROGMP_IDLE_MS] = progmp_age_ms(progress->acked_ns, now_ns);
  property[PROGMP_LAST_RTT_MS] = progress->has_acked ? progress->last_rtt_ms : property[PROGMP_RTT] / 8000;
  property[PROGMP_PACE_US] = progress->pace_ns < 1000 ? 1 : progress->pace_ns / 1000;
}

#endif
