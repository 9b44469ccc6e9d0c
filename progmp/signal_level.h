/* SPDX-License-Identifier: GPL-2.0-or-later */
/* SIGNAL and SIGNAL_TREND, computed alike in every host. Times are nanoseconds on any monotonic clock. */
#ifndef PROGMP_SIGNAL_LEVEL_H
#define PROGMP_SIGNAL_LEVEL_H

#include "progress.h"

enum {
  PROGMP_SIGNAL_ZERO = 200, /* integers have no sign, so both properties add this. No reading is further from 0 */
  PROGMP_TREND_MS = 3000,   /* in which a change fades from the trend */
  PROGMP_TREND_UNIT = 256,
};

/* Zeroed, it has had no reading. */
struct progmp_signal {
  uint64_t changed_ns;
  int32_t change; /* as of then, in TREND_UNITs */
  uint32_t level; /* SIGNAL */
};

static inline bool progmp_is_reading(int64_t reading) {
  return reading >= -PROGMP_SIGNAL_ZERO && reading <= PROGMP_SIGNAL_ZERO;
}

static inline bool progmp_reads_signal(uint32_t properties_read) {
  return (properties_read & (1U << PROGMP_SIGNAL | 1U << PROGMP_SIGNAL_TREND)) != 0;
}

static inline int32_t progmp_signal_change(const struct progmp_signal* signal, uint64_t now_ns) {
  const uint32_t age_ms = now_ns > signal->changed_ns ? progmp_age_ms(signal->changed_ns, now_ns) : 0;
  return age_ms < PROGMP_TREND_MS ? signal->change * (PROGMP_TREND_MS - (int32_t)age_ms) / PROGMP_TREND_MS : 0;
}

/* A repeated reading changes nothing, so the trend does not depend on how often a helper looks. */
static inline void progmp_signal_take(struct progmp_signal* signal, uint64_t now_ns, int32_t reading) {
  const int32_t level = reading > -PROGMP_SIGNAL_ZERO ? reading + PROGMP_SIGNAL_ZERO : 1;
  const int32_t step = level - (int32_t)signal->level;

  if (step == 0) return;
  if (signal->level != 0) signal->change = progmp_signal_change(signal, now_ns) + step * PROGMP_TREND_UNIT;
  signal->level = (uint32_t)level;
  signal->changed_ns = now_ns;
}

/* Before a run. Without a reading both properties are 0, which a program gets as NULL. */
static inline void progmp_signal_show(const struct progmp_signal* signal, struct progmp_subflow* subflow,
                                      uint64_t now_ns) {
  const int32_t rounded = progmp_signal_change(signal, now_ns) + PROGMP_TREND_UNIT / 2;
  const int32_t trend = (PROGMP_SIGNAL_ZERO * PROGMP_TREND_UNIT + rounded) / PROGMP_TREND_UNIT;

  subflow->property[PROGMP_SIGNAL] = signal->level;
  subflow->property[PROGMP_SIGNAL_TREND] = signal->level == 0 ? 0 : (uint32_t)(trend > 1 ? trend : 1);
}

#endif
