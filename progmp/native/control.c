/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code for jumps, loops and actions. bytecode.h says what each instruction does. */
#include "progmp/native/emitter.h"

static void jump(struct native_emitter* emitter, enum x86_condition condition) {
  emitter->sites[emitter->position].forward_jump = x86_jump(&emitter->out, condition, 0);
}

static void repeat(struct native_emitter* emitter, const struct progmp_instruction* at) {
  x86_immediate(&emitter->out, X86_SUB, STEPS_LEFT, (int32_t)(emitter->position + 1 - at->d));
  x86_jump(&emitter->out, X86_NOT_BELOW, emitter->sites[at->d].start);
  x86_jump(&emitter->out, X86_ALWAYS, emitter->out_of_steps);
  emitter->in_rax = NO_SLOT;
}

static void first_subflow(struct native_emitter* emitter, const struct progmp_instruction* at) {
  load(emitter, RDX, at->c);
  x86_registers(&emitter->out, X86_TEST, RDX, RDX);
  jump(emitter, X86_ZERO);
  store(emitter, at->b, RDX);
  load_first_subflow(&emitter->out, RAX);
  store(emitter, at->a, RAX);
}

/* NEXT_SUBFLOW, NEXT_PACKET, SEEK_NEXT and NEXT_SAVED. */
static void next_element(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  uint32_t finished;
  if (at->operation == DO_NEXT_SUBFLOW) {
    load(emitter, RDX, at->b);
    remove_first_subflow(out);
    finished = x86_jump(out, X86_ZERO, 0);
    store(emitter, at->b, RDX);
    load_first_subflow(out, RAX);
  } else if (at->operation != DO_NEXT_SAVED) {
    if (at->operation == DO_SEEK_NEXT) load(emitter, RCX, at->b);
    load(emitter, RDX, at->a);
    x86_constant(out, RSI, at->detail);
    call_host(emitter, at->operation == DO_SEEK_NEXT ? IN_HOST(seek) : IN_HOST(next));
    x86_registers(out, X86_WIDE | X86_TEST, RAX, RAX);
    finished = x86_jump(out, X86_ZERO, 0);
  } else {
    load(emitter, RAX, at->a);
    x86_immediate(out, X86_ADD, RAX, 1);
    apply(emitter, X86_CMP, RAX, at->b);
    finished = x86_jump(out, X86_NOT_BELOW, 0);
  }
  store(emitter, at->a, RAX);
  repeat(emitter, at);
  x86_land(out, finished);
}

static void keep_better(struct native_emitter* emitter, const struct progmp_instruction* at) {
  load(emitter, RAX, at->c);
  apply(emitter, X86_WIDE | X86_CMP, RAX, at->b);
  uint32_t worse = x86_jump(&emitter->out, at->operation == DO_KEEP_LOWER ? X86_NOT_BELOW : X86_NOT_GREATER, 0);
  load(emitter, RCX, at->d);
  store(emitter, at->b, RAX);
  store(emitter, at->a, RCX);
  x86_land(&emitter->out, worse);
}

static void save_packet(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  load(emitter, RCX, at->b);
  load(emitter, RAX, at->a);
  x86_immediate(out, X86_CMP, RAX, PROGMP_SNAPSHOT_PACKETS);
  x86_jump(out, X86_NOT_BELOW, emitter->out_of_steps);
  x86_indexed(out, X86_WIDE | X86_STORE, RCX, SLOTS, RAX, offset_of(emitter->program->slot_count));
  x86_immediate(out, X86_ADD, RAX, 1);
  store(emitter, at->a, RAX);
}

static void print(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  x86_registers(out, X86_WIDE | X86_LOAD, RDI, ENV);
  x86_registers(out, X86_WIDE | X86_LOAD, RSI, SLOTS);
  x86_constant(out, RDX, (uintptr_t)emitter->program);
  x86_constant(out, RCX, (uintptr_t)at);
  x86_constant(out, RAX, (uintptr_t)progmp_print);
  x86_registers(out, X86_INDIRECT, X86_CALL_FIELD, RAX);
  emitter->in_rax = NO_SLOT;
}

/* Taking 1 from the earlier request makes its 0, which stands for none, the largest. */
static void wake(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  load(emitter, RAX, at->a);
  x86_memory(out, X86_LOAD, RCX, ENV, IN_ENV(wake_after_ms));
  x86_memory(out, X86_LEA, RDX, RCX, -1);
  x86_registers(out, X86_CMP, RAX, RDX);
  x86_registers(out, X86_CMOV + X86_NOT_ABOVE, RCX, RAX);
  x86_memory(out, X86_STORE, RCX, ENV, IN_ENV(wake_after_ms));
}

static void act(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  switch (at->operation) {
    case DO_PUSH:
      load(emitter, RSI, at->a);
      load(emitter, RDX, at->b);
      x86_constant(out, RCX, at->line);
      call_host(emitter, IN_HOST(push));
      return;
    case DO_DROP:
      load(emitter, RSI, at->a);
      x86_constant(out, RDX, at->line);
      call_host(emitter, IN_HOST(drop));
      return;
    case DO_PENALIZE:
      load(emitter, RSI, at->a);
      call_host(emitter, IN_HOST(penalize));
      return;
    case DO_WAKE:
      wake(emitter, at);
      return;
    case DO_POP:
      x86_constant(out, RSI, at->detail);
      load(emitter, RDX, at->a);
      call_host(emitter, IN_HOST(pop));
      break;
    case DO_SET:
      load(emitter, RAX, at->a);
      x86_memory(out, X86_STORE, RAX, ENV, IN_ENV(registers) + 4 * (int64_t)at->d);
      break;
    case DO_SET_USER:
      load(emitter, RCX, at->b);
      load(emitter, RAX, at->a);
      x86_memory(out, X86_STORE, RAX, RCX, at->d);
      break;
    default: /* TOUCH */
      break;
  }
  x86_immediate(out, X86_OR, OUTCOME, PROGMP_CHANGED_STATE);
}

void progmp_native_translate(struct native_emitter* emitter) {
  static const enum x86_condition conditions[] = {[DO_IF_EQUAL] = X86_ZERO,
                                                  [DO_IF_UNEQUAL] = X86_NOT_ZERO,
                                                  [DO_IF_LESS] = X86_BELOW,
                                                  [DO_IF_AT_MOST] = X86_NOT_ABOVE};
  const struct progmp_instruction* at = &emitter->program->code[emitter->position];
  enum progmp_operation operation = at->operation;
  if (progmp_native_compute(emitter, at)) {
    store(emitter, at->a, RAX);
  } else if (operation == DO_HALT) {
    progmp_native_leave(&emitter->out);
  } else if (operation == DO_JUMP) {
    jump(emitter, X86_ALWAYS);
  } else if (operation <= DO_IF_AT_MOST) {
    load(emitter, RAX, at->a);
    apply(emitter, X86_WIDE | X86_CMP, RAX, at->b);
    jump(emitter, conditions[operation]);
  } else if (operation == DO_FIRST_SUBFLOW) {
    first_subflow(emitter, at);
  } else if (operation == DO_NEXT_SUBFLOW || operation == DO_NEXT_PACKET || operation == DO_SEEK_NEXT ||
             operation == DO_NEXT_SAVED) {
    next_element(emitter, at);
  } else if (operation == DO_KEEP_LOWER || operation == DO_KEEP_HIGHER) {
    keep_better(emitter, at);
  } else if (operation == DO_SAVE_PACKET) {
    save_packet(emitter, at);
  } else if (operation == DO_PRINT) {
    print(emitter, at);
  } else {
    act(emitter, at);
  }
}
