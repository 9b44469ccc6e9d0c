/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is worked out about each slot before any machine code is written. */
#ifndef PROGMP_NATIVE_SURVEY_H
#define PROGMP_NATIVE_SURVEY_H

#include "progmp/bytecode.h"
#include "progmp/native/x86.h"

/* The templates keep RAX, RCX and RDX for themselves, so no slot is ever in RAX. */
enum { IN_FRAME = RAX };

struct native_slot {
  uint64_t most;        /* no value but NULL is larger */
  uint32_t first, last; /* it is needed between these instructions, which count from 1 */
  uint8_t reg;          /* for all of that time. It may be that of an operand which `first` is the last to need */
};

/* Fills a zeroed array. */
void progmp_native_survey(struct native_slot* slots, const struct progmp_program* program);

/* The bound of what arithmetic reads, which is the lower half. */
static inline uint64_t low_bound(const struct native_slot* slots, uint32_t slot) {
  return slots[slot].most < PROGMP_LARGEST_NUMBER ? slots[slot].most : PROGMP_LARGEST_NUMBER;
}

#endif
