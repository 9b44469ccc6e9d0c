/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What each instruction does. The interpreter includes this as its body, and a program's C (precompiled/) holds a copy
 * of one entry for each instruction, with the operands filled in. So an entry may use only A to D, the fields of `at`,
 * NEXT(), JUMP_IF(), REPEAT(), the interpreter's variables and primitives.h.
 */
/* clang-format off */
OPERATION(HALT) return outcome;
OPERATION(JUMP) JUMP_IF(true);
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
OPERATION(SEEK_LAST) A = host->seek_last(env, at->detail, progmp_as_subflow(B)); NEXT();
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
/* clang-format on */
