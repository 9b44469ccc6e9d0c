/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code for the instructions that look a value up. bytecode.h says what they do. */
#include "progmp/native/emitter.h"

/* COUNT_SUBFLOWS, GET_SUBFLOW, LOWEST and HIGHEST. RDI holds the index, or the key to beat. */
static uint32_t search_subflows(struct native_emitter* emitter, const struct progmp_instruction* at) {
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
    x86_immediate(out, X86_ADD, x86_in(RAX), 1);
  } else if (at->operation == DO_GET_SUBFLOW) {
    load_first_subflow(out, RCX, RDX);
    x86_immediate(out, X86_WIDE | X86_SUB, x86_in(RDI), 1);
    x86_registers(out, X86_WIDE | (X86_CMOV + X86_CARRY), RAX, RCX);
    found = x86_jump(out, X86_CARRY, 0);
  } else {
    uint32_t if_better = X86_WIDE | (X86_CMOV + (at->operation == DO_LOWEST ? X86_LESS : X86_GREATER));
    load_first_subflow(out, RCX, RDX);
    x86_memory(out, X86_LOAD, RSI, RCX, at->d);
    x86_registers(out, X86_WIDE | X86_CMP, RSI, RDI);
    x86_registers(out, if_better, RAX, RCX);
    x86_registers(out, if_better, RDI, RSI);
  }
  remove_first_subflow(out, RDX);
  x86_jump(out, X86_NOT_ZERO, start);
  x86_land(out, empty);
  if (found) x86_land(out, found);
  return RAX;
}

/* A callback defines only as much of RAX as its type has, which `opcode` reads. */
static uint32_t ask(struct native_emitter* emitter, const struct progmp_instruction* at, int64_t callback,
                    uint32_t opcode) {
  uint32_t reg = register_for(emitter, at->a, RAX);
  call_host(emitter, callback);
  x86_registers(&emitter->out, opcode, reg, RAX);
  return reg;
}

static uint32_t ask_whether(struct native_emitter* emitter, const struct progmp_instruction* at, int64_t callback) {
  load(emitter, RDX, at->c);
  load(emitter, RSI, at->b);
  return ask(emitter, at, callback, X86_LOAD_BYTE);
}

static uint32_t ask_host(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  switch (at->operation) {
    case DO_FIRST_PACKET:
    case DO_SEEK_FIRST:
      if (at->operation == DO_SEEK_FIRST) load(emitter, RCX, at->b);
      x86_registers(out, X86_XOR, RDX, RDX);
      x86_constant(out, RSI, at->detail);
      call_host(emitter, at->operation == DO_SEEK_FIRST ? IN_HOST(seek) : IN_HOST(next));
      return RAX;
    case DO_SEEK_LAST:
      load(emitter, RDX, at->b);
      x86_constant(out, RSI, at->detail);
      call_host(emitter, IN_HOST(seek_last));
      return RAX;
    case DO_SENT_ON:
      return ask_whether(emitter, at, IN_HOST(sent_on));
    case DO_ACKED_ON:
      return ask_whether(emitter, at, IN_HOST(acked_on));
    case DO_HAS_WINDOW_FOR:
      return ask_whether(emitter, at, IN_HOST(has_window_for));
    case DO_COUNT_PACKETS:
      x86_constant(out, RSI, at->detail);
      return ask(emitter, at, IN_HOST(count), X86_LOAD);
    case DO_PACKET_PROPERTY:
      x86_constant(out, RDX, at->detail);
      load(emitter, RSI, at->b);
      return ask(emitter, at, IN_HOST(packet_property), X86_LOAD);
    default: /* RANDOM */
      return ask(emitter, at, IN_HOST(random), X86_LOAD);
  }
}

uint32_t progmp_native_look_up(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  uint32_t reg = register_for(emitter, at->a, RAX);
  switch (at->operation) {
    case DO_MOVE:
      return fetch(emitter, at->b, reg);
    case DO_REGISTER:
      x86_memory(out, X86_LOAD, reg, ENV, IN_ENV(registers) + 4 * (int64_t)at->d);
      return reg;
    case DO_SEND_WINDOW:
      x86_memory(out, X86_LOAD, reg, ENV, IN_ENV(send_window));
      return reg;
    case DO_CLOCK:
      x86_memory(out, X86_WIDE | X86_LOAD, reg, ENV, IN_ENV(now_ms));
      return reg;
    case DO_PROPERTY:
      x86_memory(out, X86_LOAD, reg, fetch(emitter, at->b, RAX), at->d);
      return reg;
    case DO_COUNT_SUBFLOWS:
      if (at->b != PROGMP_ALL_SUBFLOWS_SLOT) return search_subflows(emitter, at);
      x86_memory(out, X86_LOAD, reg, ENV, IN_ENV(subflow_count));
      return reg;
    case DO_GET_SUBFLOW:
    case DO_LOWEST:
    case DO_HIGHEST:
      return search_subflows(emitter, at);
    case DO_SAVED_PACKET:
      x86_indexed(out, X86_WIDE | X86_LOAD, reg, SLOTS, load(emitter, RAX, at->b),
                  offset_of(emitter->program->slot_count));
      return reg;
    default:
      return ask_host(emitter, at);
  }
}
