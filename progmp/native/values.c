/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code for the instructions that compute a value. bytecode.h says what they do. */
#include "progmp/native/emitter.h"

static void check_wrap(struct native_emitter* emitter) {
  uint32_t* jumps = emitter->sites[emitter->position].wrap_jumps;
  jumps[jumps[0] != 0] = x86_jump(&emitter->out, X86_CARRY, 0);
}

static void multiply(struct native_emitter* emitter, const struct progmp_instruction* at) {
  bool swapped = emitter->in_rax == at->c;
  load(emitter, RCX, swapped ? at->b : at->c);
  load(emitter, RAX, swapped ? at->c : at->b);
  x86_registers(&emitter->out, X86_UNARY, X86_MUL_FIELD, RCX);
  check_wrap(emitter);
  emitter->in_rax = NO_SLOT;
  if (at->operation == DO_ADD_PRODUCT) {
    apply(emitter, X86_ADD, RAX, at->d);
  } else if (at->operation == DO_SUBTRACT_PRODUCT) {
    x86_registers(&emitter->out, X86_LOAD, RCX, RAX);
    load(emitter, RAX, at->d);
    x86_registers(&emitter->out, X86_SUB, RAX, RCX);
  }
  if (at->operation != DO_MULTIPLY) check_wrap(emitter);
}

/* For 32-bit n and a constant d > 1, n / d is the upper half of n * ceil(2^64 / d). */
static void divide(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  uint64_t divisor = emitter->program->is_constant[at->c] ? emitter->program->constants[at->c] : 0;
  if (divisor > 1) {
    load(emitter, RAX, at->b);
    x86_registers(out, X86_LOAD, RAX, RAX);
    if (at->operation == DO_REMAINDER) x86_registers(out, X86_LOAD, RSI, RAX);
    x86_constant(out, RCX, UINT64_MAX / divisor + 1);
    x86_registers(out, X86_WIDE | X86_UNARY, X86_MUL_FIELD, RCX);
    x86_registers(out, X86_LOAD, RAX, at->operation == DO_REMAINDER ? RSI : RDX);
    if (at->operation == DO_DIVIDE) return;
    x86_constant(out, RCX, divisor);
    x86_registers(out, X86_IMUL, RDX, RCX);
    x86_registers(out, X86_SUB, RAX, RDX);
    return;
  }
  load(emitter, RCX, at->c);
  load(emitter, RAX, at->b);
  x86_registers(out, X86_XOR, RDX, RDX);
  x86_registers(out, X86_UNARY, X86_DIV_FIELD, RCX);
  if (at->operation == DO_REMAINDER) x86_registers(out, X86_LOAD, RAX, RDX);
}

/* MONUS, MINIMUM and MAXIMUM. A conditional move of 32 bits clears the upper half even if it doesn't move. */
static void choose(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  load(emitter, RCX, at->c);
  load(emitter, RAX, at->b);
  x86_registers(out, X86_CMP, RAX, RCX);
  x86_registers(out, X86_CMOV + (at->operation == DO_MINIMUM ? X86_NOT_BELOW : X86_BELOW), RAX, RCX);
  if (at->operation == DO_MONUS) x86_registers(out, X86_SUB, RAX, RCX);
}

static void rectify(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  load(emitter, RCX, at->c);
  x86_immediate(out, X86_CMP, RCX, (int32_t)(emitter->program->constants[at->b] / 2));
  uint32_t small = x86_jump(out, X86_NOT_ABOVE, 0);
  choose(emitter, &(struct progmp_instruction){.operation = DO_MONUS, .b = at->b, .c = at->c});
  uint32_t done = x86_jump(out, X86_ALWAYS, 0);
  x86_land(out, small);
  emitter->in_rax = NO_SLOT;
  divide(emitter, &(struct progmp_instruction){.operation = DO_REMAINDER, .b = at->b, .c = at->c});
  x86_land(out, done);
}

/* COUNT_SUBFLOWS, GET_SUBFLOW, LOWEST and HIGHEST. RDI holds the index, or the key to beat. */
static void search_subflows(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  uint32_t found = 0;
  load(emitter, RDX, at->b);
  if (at->operation == DO_GET_SUBFLOW) load(emitter, RDI, at->c);
  if (at->operation == DO_LOWEST) x86_constant(out, RDI, PROGMP_LARGEST_NUMBER);
  if (at->operation == DO_HIGHEST) x86_constant(out, RDI, (uint64_t)-1);
  x86_registers(out, X86_XOR, RAX, RAX);
  x86_registers(out, X86_TEST, RDX, RDX);
  uint32_t empty = x86_jump(out, X86_ZERO, 0);
  uint32_t start = out->size;
  if (at->operation == DO_COUNT_SUBFLOWS) {
    x86_immediate(out, X86_ADD, RAX, 1);
  } else if (at->operation == DO_GET_SUBFLOW) {
    load_first_subflow(out, RCX);
    x86_immediate(out, X86_WIDE | X86_SUB, RDI, 1);
    x86_registers(out, X86_WIDE | (X86_CMOV + X86_CARRY), RAX, RCX);
    found = x86_jump(out, X86_CARRY, 0);
  } else {
    uint32_t if_better = X86_WIDE | (X86_CMOV + (at->operation == DO_LOWEST ? X86_LESS : X86_GREATER));
    load_first_subflow(out, RCX);
    x86_memory(out, X86_LOAD, RSI, RCX, at->d);
    x86_registers(out, X86_WIDE | X86_CMP, RSI, RDI);
    x86_registers(out, if_better, RAX, RCX);
    x86_registers(out, if_better, RDI, RSI);
  }
  remove_first_subflow(out);
  x86_jump(out, X86_NOT_ZERO, start);
  x86_land(out, empty);
  if (found) x86_land(out, found);
}

/* Leaves the result in RAX and returns true, for the instructions that only compute slot a. */
static bool compute(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  switch (at->operation) {
    case DO_MOVE:
      load(emitter, RAX, at->b);
      return true;
    case DO_ADD:
    case DO_SUBTRACT:
      load(emitter, RAX, at->b);
      apply(emitter, at->operation == DO_ADD ? X86_ADD : X86_SUB, RAX, at->c);
      check_wrap(emitter);
      return true;
    case DO_MULTIPLY:
    case DO_ADD_PRODUCT:
    case DO_SUBTRACT_PRODUCT:
      multiply(emitter, at);
      return true;
    case DO_MONUS:
    case DO_MINIMUM:
    case DO_MAXIMUM:
      choose(emitter, at);
      return true;
    case DO_DIVIDE:
    case DO_REMAINDER:
      divide(emitter, at);
      return true;
    case DO_SHIFT:
      load(emitter, RAX, at->b);
      x86_registers(out, X86_LOAD, RAX, RAX);
      x86_shift_right(out, RAX, at->detail);
      return true;
    case DO_MASK:
      load(emitter, RAX, at->b);
      apply(emitter, X86_AND, RAX, at->c);
      return true;
    case DO_RECTIFY:
      rectify(emitter, at);
      return true;
    case DO_ACCUMULATE:
      load(emitter, RAX, at->b);
      apply(emitter, X86_WIDE | X86_ADD, RAX, at->a);
      return true;
    case DO_REGISTER:
      x86_memory(out, X86_LOAD, RAX, ENV, IN_ENV(registers) + 4 * (int64_t)at->d);
      return true;
    case DO_SEND_WINDOW:
      x86_memory(out, X86_LOAD, RAX, ENV, IN_ENV(send_window));
      return true;
    case DO_CLOCK:
      x86_memory(out, X86_WIDE | X86_LOAD, RAX, ENV, IN_ENV(now_ms));
      return true;
    case DO_PROPERTY:
      load(emitter, RAX, at->b);
      x86_memory(out, X86_LOAD, RAX, RAX, at->d);
      return true;
    case DO_KEEP_SUBFLOW:
      load(emitter, RAX, at->b);
      x86_registers(out, X86_UNARY, X86_NEG_FIELD, RAX);
      apply(emitter, X86_AND, RAX, at->b);
      apply(emitter, X86_OR, RAX, at->a);
      return true;
    case DO_COUNT_SUBFLOWS:
    case DO_GET_SUBFLOW:
    case DO_LOWEST:
    case DO_HIGHEST:
      search_subflows(emitter, at);
      return true;
    case DO_SAVED_PACKET:
      load(emitter, RAX, at->b);
      x86_indexed(out, X86_WIDE | X86_LOAD, RAX, SLOTS, RAX, offset_of(emitter->program->slot_count));
      return true;
    default:
      return false;
  }
}

static bool ask_whether(struct native_emitter* emitter, const struct progmp_instruction* at, int64_t callback) {
  load(emitter, RSI, at->b);
  load(emitter, RDX, at->c);
  call_host(emitter, callback);
  x86_registers(&emitter->out, X86_LOAD_BYTE, RAX, RAX);
  return true;
}

/* Likewise for those that ask the host. A callback defines only as much of RAX as its type has. */
static bool ask_host(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  switch (at->operation) {
    case DO_FIRST_PACKET:
      x86_constant(out, RSI, at->detail);
      x86_registers(out, X86_XOR, RDX, RDX);
      call_host(emitter, IN_HOST(next));
      return true;
    case DO_SEEK_FIRST:
      x86_constant(out, RSI, at->detail);
      x86_registers(out, X86_XOR, RDX, RDX);
      load(emitter, RCX, at->b);
      call_host(emitter, IN_HOST(seek));
      return true;
    case DO_SENT_ON:
      return ask_whether(emitter, at, IN_HOST(sent_on));
    case DO_ACKED_ON:
      return ask_whether(emitter, at, IN_HOST(acked_on));
    case DO_HAS_WINDOW_FOR:
      return ask_whether(emitter, at, IN_HOST(has_window_for));
    case DO_RANDOM:
      call_host(emitter, IN_HOST(random));
      break;
    case DO_COUNT_PACKETS:
      x86_constant(out, RSI, at->detail);
      call_host(emitter, IN_HOST(count));
      break;
    case DO_PACKET_PROPERTY:
      load(emitter, RSI, at->b);
      x86_constant(out, RDX, at->detail);
      call_host(emitter, IN_HOST(packet_property));
      break;
    default:
      return false;
  }
  x86_registers(out, X86_LOAD, RAX, RAX);
  return true;
}

bool progmp_native_compute(struct native_emitter* emitter, const struct progmp_instruction* at) {
  return compute(emitter, at) || ask_host(emitter, at);
}
