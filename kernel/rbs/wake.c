// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * WAKE_AFTER. Releasing the socket serves kicks until there are none, so a timer that rang during every offer to send
 * would let a slow program hold the lock for ever. It is therefore started only after an offer, and never for at once.
 */
#include "rbs.h"

enum { LEAST_PAUSE_NS = NSEC_PER_MSEC / 4 };

static enum hrtimer_restart on_wake(struct hrtimer* timer) {
  rbs_lock_and_kick(container_of(timer, struct rbs_connection, wake)->sk);
  return HRTIMER_NORESTART;
}

void rbs_wake_init(struct rbs_connection* connection) {
  hrtimer_init(&connection->wake, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
  connection->wake.function = on_wake;
}

void rbs_wake_before_offer(struct rbs_connection* connection) {
  if (!connection->wake_ns || connection->now_ns < connection->wake_ns) return;
  connection->wake_ns = 0;
  hrtimer_try_to_cancel(&connection->wake);
}

void rbs_wake_after_offer(struct rbs_connection* connection) {
  const u64 wanted_ns = connection->now_ns + (u64)connection->env.wake_after_ms * NSEC_PER_MSEC;

  if (!connection->env.wake_after_ms) return;
  connection->env.wake_after_ms = 0;
  if (connection->wake_ns && connection->wake_ns <= wanted_ns) return;
  connection->wake_ns = wanted_ns;
  hrtimer_start(&connection->wake, max(wanted_ns, ktime_get_ns() + LEAST_PAUSE_NS), HRTIMER_MODE_ABS_SOFT);
}
