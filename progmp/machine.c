/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interpreter. bytecode.h says what each instruction does. */
#include "bytecode.h"

/* Threaded dispatch predicts better than a switch, but Linux's checks of control flow refuse computed jumps. */
#ifdef __KERNEL__
#define OPERATION(name) case DO_##name:
#define DISPATCH() goto dispatch
#else
#define OPERATION(name) do_##name:
#define OPERATION_ADDRESS(name, operands) &&do_##name,
#define DISPATCH() goto* addresses[at->operation] /* NOLINT(bugprone-macro-parentheses): a statement */
#endif

#define NEXT() \
  at++;        \
  DISPATCH()

#define JUMP_IF(condition) \
  if (condition) {         \
    at = code + at->d;     \
    DISPATCH();            \
  }                        \
  NEXT()

#define REPEAT()                         \
  steps_left -= at + 1 - (code + at->d); \
  if (steps_left < 0) goto out_of_steps; \
  at = code + at->d;                     \
  DISPATCH()

#define A slots[at->a]
#define B slots[at->b]
#define C slots[at->c]
#define D slots[at->d]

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

static uint32_t interpret(const struct progmp_program* program, struct progmp_env* env, uint64_t* slots) {
  const struct progmp_instruction* const code = program->code;
  const struct progmp_instruction* at = code;
  const struct progmp_host* const host = env->host;
  int64_t steps_left = PROGMP_MAX_STEPS;
  uint32_t outcome = 0;
  uint64_t wide;
  uint64_t product;

  /* clang-format off */
#ifdef __KERNEL__
dispatch:
  switch ((enum progmp_operation)at->operation)
#else
  static const void* const addresses[] = {PROGMP_OPERATIONS(OPERATION_ADDRESS)};
  DISPATCH();
#endif
  {
    OPERATION(HALT) return outcome;
    OPERATION(JUMP) at = code + at->d; DISPATCH();
    OPERATION(IF_EQUAL) JUMP_IF(A == B);
    OPERATION(IF_UNEQUAL) JUMP_IF(A != B);
    OPERATION(IF_LESS) JUMP_IF(A < B);
    OPERATION(IF_AT_MOST) JUMP_IF(A <= B);
    OPERATION(MOVE) A = B; NEXT();

    OPERATION(ADD)
      wide = low(B) + low(C);
      A = low(wide);
      outcome = note_wrap(outcome, wide, env, at->line);
      NEXT();
    OPERATION(SUBTRACT)
      wide = low(B) - low(C);
      A = low(wide);
      outcome = note_wrap(outcome, wide, env, at->line);
      NEXT();
    OPERATION(MULTIPLY)
      wide = low(B) * low(C);
      A = low(wide);
      outcome = note_wrap(outcome, wide, env, at->line);
      NEXT();
    OPERATION(ADD_PRODUCT)
      wide = low(D) + low(B) * low(C);
      A = low(wide);
      outcome = note_wrap(outcome, wide, env, at->line);
      NEXT();
    OPERATION(SUBTRACT_PRODUCT)
      product = low(B) * low(C);
      wide = low(D) - product;
      A = low(wide);
      outcome = note_wrap(outcome, wide | product, env, at->line);
      NEXT();
    OPERATION(MONUS) A = low(B) > low(C) ? low(B) - low(C) : 0; NEXT();
    OPERATION(MINIMUM) A = low(B) < low(C) ? low(B) : low(C); NEXT();
    OPERATION(MAXIMUM) A = low(B) > low(C) ? low(B) : low(C); NEXT();
    OPERATION(DIVIDE) A = (uint32_t)B / (uint32_t)C; NEXT();
    OPERATION(REMAINDER) A = (uint32_t)B % (uint32_t)C; NEXT();
    OPERATION(SHIFT) A = low(B) >> at->detail; NEXT();
    OPERATION(MASK) A = B & C; NEXT();
    OPERATION(RECTIFY) A = C > B ? 0 : C > B / 2 ? B - C : (uint32_t)B % (uint32_t)C; NEXT();
    OPERATION(ACCUMULATE) A += B; NEXT();

    OPERATION(REGISTER) A = env->registers[at->d]; NEXT();
    OPERATION(SEND_WINDOW) A = env->send_window; NEXT();
    OPERATION(CLOCK) A = env->now_ms; NEXT();
    OPERATION(RANDOM) A = host->random(env); NEXT();
    OPERATION(PROPERTY) A = *field_of(B, at->d); NEXT();
    OPERATION(SET)
      env->registers[at->d] = (uint32_t)A;
      outcome |= PROGMP_CHANGED_STATE;
      NEXT();
    OPERATION(SET_USER)
      *field_of(B, at->d) = (uint32_t)A;
      outcome |= PROGMP_CHANGED_STATE;
      NEXT();
    OPERATION(TOUCH) outcome |= PROGMP_CHANGED_STATE; NEXT();

    OPERATION(FIRST_SUBFLOW)
      B = wide = C;
      if (wide) A = first_of(env, wide);
      JUMP_IF(!wide);
    OPERATION(NEXT_SUBFLOW)
      B = wide = B & (B - 1);
      if (!wide) { NEXT(); }
      A = first_of(env, wide);
      REPEAT();
    OPERATION(KEEP_SUBFLOW) A |= B & -B; NEXT();
    OPERATION(COUNT_SUBFLOWS) A = count_of(B); NEXT();
    OPERATION(GET_SUBFLOW) A = subflow_at(env, B, C); NEXT();
    OPERATION(KEEP_LOWER)
      if (C < B) { B = C; A = D; }
      NEXT();
    OPERATION(KEEP_HIGHER)
      if ((int64_t)C > (int64_t)B) { B = C; A = D; }
      NEXT();
    OPERATION(LOWEST) A = best_of(env, B, at->d, 1, PROGMP_LARGEST_NUMBER); NEXT();
    OPERATION(HIGHEST) A = best_of(env, B, at->d, -1, 1); NEXT();

    OPERATION(FIRST_PACKET) A = host->next(env, at->detail, 0); NEXT();
    OPERATION(NEXT_PACKET)
      A = wide = host->next(env, at->detail, A);
      if (!wide) { NEXT(); }
      REPEAT();
    OPERATION(SEEK_FIRST) A = host->seek(env, at->detail, 0, progmp_as_subflow(B)); NEXT();
    OPERATION(SEEK_NEXT)
      A = wide = host->seek(env, at->detail, A, progmp_as_subflow(B));
      if (!wide) { NEXT(); }
      REPEAT();
    OPERATION(COUNT_PACKETS) A = host->count(env, at->detail); NEXT();
    OPERATION(SAVE_PACKET)
      if (A == PROGMP_SNAPSHOT_PACKETS) goto out_of_steps;
      slots[program->slot_count + A] = B;
      A += 1;
      NEXT();
    OPERATION(SAVED_PACKET) A = slots[program->slot_count + B]; NEXT();
    OPERATION(NEXT_SAVED)
      A += 1;
      if (A >= B) { NEXT(); }
      REPEAT();

    OPERATION(PACKET_PROPERTY) A = host->packet_property(env, B, at->detail); NEXT();
    OPERATION(SENT_ON) A = host->sent_on(env, B, progmp_as_subflow(C)); NEXT();
    OPERATION(ACKED_ON) A = host->acked_on(env, B, progmp_as_subflow(C)); NEXT();
    OPERATION(HAS_WINDOW_FOR) A = host->has_window_for(env, progmp_as_subflow(B), C); NEXT();
    OPERATION(POP)
      host->pop(env, at->detail, A);
      outcome |= PROGMP_CHANGED_STATE;
      NEXT();
    OPERATION(PUSH) host->push(env, progmp_as_subflow(A), B, at->line); NEXT();
    OPERATION(DROP) host->drop(env, A, at->line); NEXT();
    OPERATION(PENALIZE) host->penalize(env, progmp_as_subflow(A)); NEXT();
    OPERATION(WAKE)
      if (!env->wake_after_ms || A < env->wake_after_ms) env->wake_after_ms = (uint32_t)A;
      NEXT();
    OPERATION(PRINT) progmp_print(env, slots, program, at); NEXT();
  }
out_of_steps:
  return outcome | PROGMP_STEP_LIMIT;
  /* clang-format on */
}

uint32_t progmp_run(const struct progmp_program* program, struct progmp_env* env, void* frame) {
  uint64_t* slots = frame;
  slots[PROGMP_ALL_SUBFLOWS_SLOT] = (1U << env->subflow_count) - 1;
#ifdef PROGMP_HAS_NATIVE_CODE
  if (program->native) return program->native(env, slots);
#endif
  return interpret(program, env, slots);
}
