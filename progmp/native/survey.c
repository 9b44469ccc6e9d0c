/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bounds that make checks for wraps needless, and registers by linear scan (Poletto and Sarkar, 1999). */
#include "progmp/native/survey.h"

enum { MOST_OPERANDS = 4, FIRST_PRESERVED = 6 };

/* Calls leave those from FIRST_PRESERVED on alone. */
static const uint8_t registers[] = {RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15};

/* The slots that an instruction names, without those that the frame holds from the start. Returns their number. */
static uint32_t variables_of(const struct progmp_program* program, const struct progmp_instruction* at,
                             uint32_t found[MOST_OPERANDS]) {
  const uint32_t operands[] = {at->a, at->b, at->c, at->d};
  uint32_t count = 0;
  for (const char* letter = progmp_operands(at->operation); *letter; letter++) {
    if (*letter > 'd') continue;
    uint32_t slot = operands[*letter - 'a'];
    if (slot != PROGMP_ALL_SUBFLOWS_SLOT && !program->is_constant[slot]) found[count++] = slot;
  }
  return count;
}

/* Whether slot a keeps its value. Operations on packets and subflows may be left out: those need no bound. */
static bool only_reads(enum progmp_operation operation) {
  return operation <= DO_IF_AT_MOST || operation == DO_SET || operation == DO_SET_USER || operation == DO_WAKE;
}

/* What a loop takes over from before its start, its next turn needs as well, and may find changed. */
static void extend_over_loop(struct native_slot* slots, const struct progmp_program* program, uint32_t start,
                             uint32_t end) {
  uint32_t named[MOST_OPERANDS];
  for (const struct progmp_instruction* at = &program->code[start]; at <= &program->code[end]; at++) {
    for (uint32_t i = variables_of(program, at, named); i-- > 0;) {
      struct native_slot* slot = &slots[named[i]];
      if (slot->first > start) continue;
      slot->last = end + 2;
      if (named[i] == at->a && !only_reads(at->operation)) slot->most = UINT64_MAX;
    }
  }
}

static void find_lifetimes(struct native_slot* slots, const struct progmp_program* program) {
  uint32_t named[MOST_OPERANDS];
  for (uint32_t position = 0; position < program->length; position++) {
    const struct progmp_instruction* at = &program->code[position];
    for (uint32_t i = variables_of(program, at, named); i-- > 0;) {
      if (!slots[named[i]].first) slots[named[i]].first = position + 1;
      slots[named[i]].last = position + 1;
    }
    if (progmp_jumps(at->operation) && at->d <= position) extend_over_loop(slots, program, at->d, position);
  }
}

static uint64_t lesser(uint64_t one, uint64_t other) { return one < other ? one : other; }

static uint64_t bound_of_result(const struct native_slot* slots, const struct progmp_program* program,
                                const struct progmp_instruction* at) {
  uint64_t b = low_bound(slots, at->b);
  uint64_t c = low_bound(slots, at->c);
  switch (at->operation) {
    case DO_MOVE:
      return slots[at->b].most;
    case DO_ADD:
      return lesser(b + c, PROGMP_LARGEST_NUMBER);
    case DO_MULTIPLY:
      return lesser(b * c, PROGMP_LARGEST_NUMBER);
    case DO_ADD_PRODUCT:
      return lesser(low_bound(slots, at->d) + b * c, PROGMP_LARGEST_NUMBER);
    case DO_MONUS:
    case DO_RECTIFY:
      return b;
    case DO_MINIMUM:
    case DO_MASK:
    case DO_REMAINDER:
      return lesser(b, c);
    case DO_MAXIMUM:
      return b + c - lesser(b, c);
    case DO_DIVIDE:
      return program->is_constant[at->c] && c ? b / c : b;
    case DO_SHIFT:
      return b >> at->detail;
    case DO_COUNT_SUBFLOWS:
      return PROGMP_MAX_SUBFLOWS;
    case DO_SUBTRACT:
    case DO_SUBTRACT_PRODUCT:
    case DO_REGISTER:
    case DO_SEND_WINDOW:
    case DO_PROPERTY:
    case DO_COUNT_PACKETS:
    case DO_PACKET_PROPERTY:
      return PROGMP_LARGEST_NUMBER;
    default:
      return UINT64_MAX;
  }
}

static void find_bounds(struct native_slot* slots, const struct progmp_program* program) {
  for (uint32_t slot = 0; slot < program->slot_count; slot++) {
    if (program->constants[slot] != PROGMP_NULL_NUMBER && program->is_constant[slot]) {
      slots[slot].most = program->constants[slot];
    }
  }
  for (const struct progmp_instruction* at = program->code; at < program->code + program->length; at++) {
    if (only_reads(at->operation) || program->is_constant[at->a]) continue;
    uint64_t most = bound_of_result(slots, program, at);
    if (most > slots[at->a].most) slots[at->a].most = most;
  }
}

/* Whether the instruction's code changes the registers that calls change. */
static bool is_call(enum progmp_operation operation) {
  return operation == DO_RANDOM || operation == DO_GET_SUBFLOW ||
         (operation >= DO_LOWEST && operation != DO_WAKE && (operation < DO_SAVE_PACKET || operation > DO_NEXT_SAVED));
}

static bool has_left(const struct native_slot* holder, const struct native_slot* slot) {
  return !holder || (holder->last <= slot->first && holder->first < slot->first);
}

/*
 * The best register is the operand's, which saves a move, and the next best any that is free. Without one, the slot
 * that is needed for longest stays in the frame for all of its life.
 */
static void give_register(struct native_slot** holders, struct native_slot* slot, const struct native_slot* operand,
                          bool outlives_a_call) {
  uint32_t chosen = 0;
  uint32_t best_merit = 0;
  for (uint32_t i = outlives_a_call ? FIRST_PRESERVED : 0; i < PROGMP_COUNT_OF(registers); i++) {
    uint32_t merit = has_left(holders[i], slot) ? UINT32_MAX - (holders[i] != operand) : holders[i]->last;
    if (merit <= best_merit) continue;
    best_merit = merit;
    chosen = i;
  }
  if (best_merit <= slot->last) return;
  if (!has_left(holders[chosen], slot)) holders[chosen]->reg = IN_FRAME;
  holders[chosen] = slot;
  slot->reg = registers[chosen];
}

static void give_registers(struct native_slot* slots, const struct progmp_program* program) {
  struct native_slot* holders[PROGMP_COUNT_OF(registers)] = {0};
  uint32_t named[MOST_OPERANDS];
  uint32_t next_call = 0;
  for (uint32_t position = 0; position < program->length; position++) {
    while (next_call < program->length && (next_call <= position || !is_call(program->code[next_call].operation))) {
      next_call++;
    }
    const struct progmp_instruction* at = &program->code[position];
    uint32_t count = variables_of(program, at, named);
    for (uint32_t i = 0; i < count; i++) {
      struct native_slot* slot = &slots[named[i]];
      if (slot->first != position + 1 || slot->reg != IN_FRAME) continue;
      give_register(holders, slot, &slots[named[i + 1 < count ? i + 1 : i]], slot->last > next_call + 1);
    }
  }
}

void progmp_native_survey(struct native_slot* slots, const struct progmp_program* program) {
  find_lifetimes(slots, program);
  find_bounds(slots, program);
  give_registers(slots, program);
}
