/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a host remembers for one kind of `seek` and `seek_last`, by packet number. A packet of QU that such a search has
 * rejected stays rejected until a subflow closes, so no search needs to look at it again.
 */
#ifndef PROGMP_SOUGHT_H
#define PROGMP_SOUGHT_H

#include "progress.h"

struct progmp_rejected {
  uint64_t from, to; /* `to` is the first packet beyond */
};

struct progmp_sought {
  uint64_t start; /* all before it are rejected */
  /* By the latest search from the end, and the longest that an earlier one left and it did not reach. */
  struct progmp_rejected latest, longest;
};

/* Where a search from the end goes on, now that it has rejected all from `number` on. */
static inline uint64_t progmp_sought_skip(const struct progmp_sought* sought, uint64_t number) {
  if (number > sought->latest.from && number <= sought->latest.to) number = sought->latest.from;
  if (number > sought->longest.from && number <= sought->longest.to) number = sought->longest.from;
  return number;
}

/* Of the part from `start` up to `end`. */
static inline uint64_t progmp_rejected_length(struct progmp_rejected run, uint64_t start, uint64_t end) {
  const uint64_t from = run.from > start ? run.from : start;
  const uint64_t to = progmp_at_most(run.to, end);
  return to > from ? to - from : 0;
}

/* A search from the end has rejected these. */
static inline void progmp_sought_note(struct progmp_sought* sought, uint64_t from, uint64_t to) {
  if (progmp_rejected_length(sought->latest, sought->start, from) >
      progmp_rejected_length(sought->longest, sought->start, from)) {
    sought->longest = sought->latest;
  }
  sought->latest.from = from;
  sought->latest.to = to;
}

#endif
