/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The helpers of operations.h. */
#ifndef PROGMP_PRIMITIVES_H
#define PROGMP_PRIMITIVES_H

#include "slots.h"

static inline uint64_t low(uint64_t value) { return (uint32_t)value; }

/* Notes the first wrap of a run: `wide` is an exact result, or several ORed together. */
static inline uint32_t note_wrap(uint32_t outcome, uint64_t wide, struct progmp_env* env, uint32_t line) {
  if (__builtin_expect(wide <= PROGMP_LARGEST_NUMBER, 1) || outcome & PROGMP_WRAPPED) return outcome;
  env->wrapped_line = line;
  return outcome | PROGMP_WRAPPED;
}

static inline uint64_t first_of(const struct progmp_env* env, uint64_t subflows) {
  return (uintptr_t)env->subflows[__builtin_ctz((uint32_t)subflows)];
}

static inline uint32_t* field_of(uint64_t subflow, uint32_t offset) {
  return (uint32_t*)((char*)progmp_as_subflow(subflow) + offset);
}

static inline uint64_t count_of(uint64_t subflows) {
  uint64_t count = 0;
  for (; subflows; subflows &= subflows - 1) count++;
  return count;
}

static inline uint64_t subflow_at(const struct progmp_env* env, uint64_t subflows, uint64_t index) {
  for (; subflows && index; index--) subflows &= subflows - 1;
  return subflows ? first_of(env, subflows) : 0;
}

/* The first subflow whose property, times `sign`, is lowest and under `bound`. */
static inline uint64_t best_of(const struct progmp_env* env, uint64_t subflows, uint32_t offset, int64_t sign,
                               int64_t bound) {
  uint64_t best = 0;
  for (; subflows; subflows &= subflows - 1) {
    uint64_t subflow = first_of(env, subflows);
    int64_t key = sign * *field_of(subflow, offset);
    if (key < bound) {
      bound = key;
      best = subflow;
    }
  }
  return best;
}

#endif
