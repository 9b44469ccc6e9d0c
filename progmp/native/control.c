/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code for jumps, loops and actions. bytecode.h says what each instruction does. */
#include "progmp/native/emitter.h"

static void jump(struct native_emitter* emitter, enum x86_condition condition) {
  emitter->sites[emitter->position].forward_jump = x86_jump(&emitter->out, condition, 0);
}

static void jump_if(struct native_emitter* emitter, const struct progmp_instruction* at, enum x86_condition condition) {
  uint64_t right = emitter->program->constants[at->b];
  if (emitter->program->is_constant[at->b] && (int64_t)right == (int32_t)right) {
    x86_immediate(&emitter->out, X86_WIDE | X86_CMP, place_of(emitter, at->a), (int32_t)right);
  } else {
    apply(emitter, X86_WIDE | X86_CMP, fetch(emitter, at->a, RAX), at->b);
  }
  jump(emitter, condition);
}

static void repeat(struct native_emitter* emitter, const struct progmp_instruction* at) {
  x86_immediate(&emitter->out, X86_WIDE | X86_SUB, local(STEPS_LEFT), (int32_t)(emitter->position + 1 - at->d));
  x86_jump(&emitter->out, X86_NOT_BELOW, emitter->sites[at->d].start);
  x86_jump(&emitter->out, X86_ALWAYS, emitter->out_of_steps);
}

/* b = list, and a = its first subflow. */
static void enter_subflow(struct native_emitter* emitter, const struct progmp_instruction* at, uint32_t list) {
  uint32_t reg = register_for(emitter, at->a, RAX);
  store(emitter, at->b, list);
  load_first_subflow(&emitter->out, reg, list);
  store(emitter, at->a, reg);
}

static void first_subflow(struct native_emitter* emitter, const struct progmp_instruction* at) {
  uint32_t list = load(emitter, register_for(emitter, at->b, RDX), at->c);
  x86_registers(&emitter->out, X86_TEST, list, list);
  jump(emitter, X86_ZERO);
  enter_subflow(emitter, at, list);
}

/* NEXT_SUBFLOW, NEXT_PACKET, SEEK_NEXT and NEXT_SAVED. */
static void next_element(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  uint32_t finished;
  if (at->operation == DO_NEXT_SUBFLOW) {
    uint32_t list = fetch(emitter, at->b, RDX);
    remove_first_subflow(out, list);
    finished = x86_jump(out, X86_ZERO, 0);
    enter_subflow(emitter, at, list);
  } else if (at->operation == DO_NEXT_SAVED) {
    x86_immediate(out, X86_WIDE | X86_ADD, place_of(emitter, at->a), 1);
    apply(emitter, X86_CMP, fetch(emitter, at->a, RAX), at->b);
    finished = x86_jump(out, X86_NOT_BELOW, 0);
  } else {
    if (at->operation == DO_SEEK_NEXT) load(emitter, RCX, at->b);
    load(emitter, RDX, at->a);
    x86_constant(out, RSI, at->detail);
    call_host(emitter, at->operation == DO_SEEK_NEXT ? IN_HOST(seek) : IN_HOST(next));
    x86_registers(out, X86_WIDE | X86_TEST, RAX, RAX);
    finished = x86_jump(out, X86_ZERO, 0);
    store(emitter, at->a, RAX);
  }
  repeat(emitter, at);
  x86_land(out, finished);
}

/* slot = slot `opcode` other. */
static void update(struct native_emitter* emitter, uint32_t opcode, uint32_t slot, struct x86_place other) {
  uint32_t reg = fetch(emitter, slot, RCX);
  x86_operate(&emitter->out, X86_WIDE | opcode, reg, other);
  store(emitter, slot, reg);
}

static void keep_subflow(struct native_emitter* emitter, const struct progmp_instruction* at) {
  x86_registers(&emitter->out, X86_UNARY, X86_NEG_FIELD, load(emitter, RAX, at->b));
  apply(emitter, X86_AND, RAX, at->b);
  update(emitter, X86_OR, at->a, x86_in(RAX));
}

/* Which one is better is hard to predict, so this has no branch. */
static void keep_better(struct native_emitter* emitter, const struct progmp_instruction* at) {
  uint32_t if_better = X86_CMOV + (at->operation == DO_KEEP_LOWER ? X86_BELOW : X86_GREATER);
  uint32_t key = fetch(emitter, at->c, RAX);
  apply(emitter, X86_WIDE | X86_CMP, key, at->b);
  update(emitter, if_better, at->b, x86_in(key));
  update(emitter, if_better, at->a, place_of(emitter, at->d));
}

static void save_packet(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  x86_immediate(out, X86_CMP, x86_in(load(emitter, RAX, at->a)), PROGMP_SNAPSHOT_PACKETS);
  x86_jump(out, X86_NOT_BELOW, emitter->out_of_steps);
  x86_indexed(out, X86_WIDE | X86_STORE, fetch(emitter, at->b, RCX), SLOTS, RAX,
              offset_of(emitter->program->slot_count));
  x86_immediate(out, X86_WIDE | X86_ADD, place_of(emitter, at->a), 1);
}

/* progmp_print() looks for the operands in the frame. */
static void print(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  x86_memory(out, X86_WIDE | X86_STORE, fetch(emitter, at->a, RAX), SLOTS, offset_of(at->a));
  x86_memory(out, X86_WIDE | X86_STORE, fetch(emitter, at->b, RAX), SLOTS, offset_of(at->b));
  x86_registers(out, X86_WIDE | X86_LOAD, RDI, ENV);
  x86_registers(out, X86_WIDE | X86_LOAD, RSI, SLOTS);
  x86_constant(out, RDX, (uintptr_t)emitter->program);
  x86_constant(out, RCX, (uintptr_t)at);
  x86_constant(out, RAX, (uintptr_t)progmp_print);
  x86_registers(out, X86_INDIRECT, X86_CALL_FIELD, RAX);
}

/* Taking 1 from the earlier request makes its 0, which stands for none, the largest. */
static void wake(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  uint32_t after = fetch(emitter, at->a, RAX);
  x86_memory(out, X86_LOAD, RCX, ENV, IN_ENV(wake_after_ms));
  x86_memory(out, X86_LEA, RDX, RCX, -1);
  x86_registers(out, X86_CMP, after, RDX);
  x86_registers(out, X86_CMOV + X86_NOT_ABOVE, RCX, after);
  x86_memory(out, X86_STORE, RCX, ENV, IN_ENV(wake_after_ms));
}

/* PUSH, DROP and PENALIZE. */
static void act(struct native_emitter* emitter, const struct progmp_instruction* at, int64_t callback) {
  if (at->operation == DO_PUSH) load(emitter, RDX, at->b);
  x86_constant(&emitter->out, at->operation == DO_PUSH ? RCX : RDX, at->line);
  load(emitter, RSI, at->a);
  call_host(emitter, callback);
}

/* POP, SET, SET_USER and TOUCH. */
static void change_state(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  if (at->operation == DO_POP) {
    load(emitter, RDX, at->a);
    x86_constant(out, RSI, at->detail);
    call_host(emitter, IN_HOST(pop));
  } else if (at->operation == DO_SET) {
    x86_memory(out, X86_STORE, fetch(emitter, at->a, RAX), ENV, IN_ENV(registers) + 4 * (int64_t)at->d);
  } else if (at->operation == DO_SET_USER) {
    uint32_t subflow = fetch(emitter, at->b, RCX);
    x86_memory(out, X86_STORE, fetch(emitter, at->a, RAX), subflow, at->d);
  }
  x86_immediate(out, X86_WIDE | X86_OR, local(OUTCOME), PROGMP_CHANGED_STATE);
}

void progmp_native_translate(struct native_emitter* emitter) {
  static const enum x86_condition conditions[] = {[DO_IF_EQUAL] = X86_ZERO,
                                                  [DO_IF_UNEQUAL] = X86_NOT_ZERO,
                                                  [DO_IF_LESS] = X86_BELOW,
                                                  [DO_IF_AT_MOST] = X86_NOT_ABOVE};
  const struct progmp_instruction* at = &emitter->program->code[emitter->position];
  enum progmp_operation operation = at->operation;
  if (operation == DO_HALT) {
    progmp_native_leave(&emitter->out);
  } else if (operation == DO_JUMP) {
    jump(emitter, X86_ALWAYS);
  } else if (operation <= DO_IF_AT_MOST) {
    jump_if(emitter, at, conditions[operation]);
  } else if (operation >= DO_ADD && operation <= DO_RECTIFY) {
    store(emitter, at->a, progmp_native_calculate(emitter, at));
  } else if (operation == DO_ACCUMULATE) {
    update(emitter, X86_ADD, at->a, place_of(emitter, at->b));
  } else if (operation == DO_FIRST_SUBFLOW) {
    first_subflow(emitter, at);
  } else if (progmp_jumps(operation)) {
    next_element(emitter, at);
  } else if (operation == DO_KEEP_SUBFLOW) {
    keep_subflow(emitter, at);
  } else if (operation == DO_KEEP_LOWER || operation == DO_KEEP_HIGHER) {
    keep_better(emitter, at);
  } else if (operation == DO_SAVE_PACKET) {
    save_packet(emitter, at);
  } else if (operation == DO_PRINT) {
    print(emitter, at);
  } else if (operation == DO_WAKE) {
    wake(emitter, at);
  } else if (operation == DO_PUSH || operation == DO_DROP || operation == DO_PENALIZE) {
    act(emitter, at, operation == DO_PUSH ? IN_HOST(push) : operation == DO_DROP ? IN_HOST(drop) : IN_HOST(penalize));
  } else if (operation == DO_POP || (operation >= DO_SET && operation <= DO_TOUCH)) {
    change_state(emitter, at);
  } else {
    store(emitter, at->a, progmp_native_look_up(emitter, at));
  }
}
