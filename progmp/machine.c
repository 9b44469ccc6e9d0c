/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interpreter, around the instructions of operations.h. */
#include "bytecode.h"
#include "primitives.h"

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
#include "operations.h"
  }
out_of_steps:
  return outcome | PROGMP_STEP_LIMIT;
  /* clang-format on */
}

static void print_at(struct progmp_env* env, const uint64_t* slots, const struct progmp_program* program,
                     uint32_t position) {
  progmp_print(env, slots, program, &program->code[position]);
}

uint32_t progmp_run(const struct progmp_program* program, struct progmp_env* env, void* frame) {
  uint64_t* slots = frame;
  slots[PROGMP_ALL_SUBFLOWS_SLOT] = (1U << env->subflow_count) - 1;
#ifdef PROGMP_HAS_NATIVE_CODE
  if (program->native) return program->native(env, slots);
#endif
  const struct progmp_precompiled* precompiled = __atomic_load_n(&program->precompiled, __ATOMIC_ACQUIRE);
  return precompiled ? precompiled->run(env, slots, program, print_at) : interpret(program, env, slots);
}
