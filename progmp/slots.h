/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a frame's slots hold, and the limits of a run. bytecode.h describes the machine. */
#ifndef PROGMP_SLOTS_H
#define PROGMP_SLOTS_H

#include "progmp.h"

#define PROGMP_NULL_NUMBER (~0ULL)
#define PROGMP_LARGEST_NUMBER 0xFFFFFFFFULL

enum {
  PROGMP_ALL_SUBFLOWS_SLOT = 0, /* set at the start of each run */
  PROGMP_MAX_SLOTS = 65535,
  PROGMP_MAX_STEPS = 1 << 21,        /* each further turn of a loop costs the loop's length in instructions */
  PROGMP_SNAPSHOT_PACKETS = 1 << 14, /* the room after the slots, in programs that take snapshots */
};

static inline struct progmp_subflow* progmp_as_subflow(uint64_t slot) {
  return (struct progmp_subflow*)(uintptr_t)slot; /* NOLINT(performance-no-int-to-ptr): slots have no type */
}

#endif
