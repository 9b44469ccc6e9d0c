/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Translates each instruction by a template. Slots stay in the frame, constants become immediates, and RAX keeps the
 * last result so that the next instruction need not load it.
 */
#ifndef PROGMP_NATIVE_EMITTER_H
#define PROGMP_NATIVE_EMITTER_H

#include "progmp/bytecode.h"
#include "progmp/native/x86.h"

/* Registers that calls preserve. */
enum { SLOTS = RBX, ENV = RBP, HOST = R12, STEPS_LEFT = R13, OUTCOME = R14 };

enum { NO_SLOT = PROGMP_MAX_SLOTS };

/* What is known of the code of one instruction. Jumps are 0 where there is none. */
struct native_site {
  uint32_t start;
  uint32_t forward_jump;
  uint32_t wrap_jumps[2];
  bool is_target;
};

struct native_emitter {
  struct x86 out;
  const struct progmp_program* program;
  struct native_site* sites;
  uint32_t position; /* of the instruction being translated */
  uint32_t in_rax;   /* the slot that RAX equals */
  uint32_t out_of_steps;
};

/* Appends the code of the instruction at `position`. */
void progmp_native_translate(struct native_emitter* emitter);
/* If the instruction only computes slot a, appends code that leaves the value in RAX. */
bool progmp_native_compute(struct native_emitter* emitter, const struct progmp_instruction* at);
void progmp_native_leave(struct x86* out);

#define IN_ENV(field) ((int64_t)offsetof(struct progmp_env, field))
#define IN_HOST(callback) ((int64_t)offsetof(struct progmp_host, callback))

static inline int64_t offset_of(uint32_t slot) { return (int64_t)slot * 8; }

/* Changes no flags. A template that goes on to change RAX must store it, or reset `in_rax`, before it loads more. */
static inline void load(struct native_emitter* emitter, uint32_t reg, uint32_t slot) {
  if (emitter->in_rax == slot) {
    if (reg != RAX) x86_registers(&emitter->out, X86_WIDE | X86_LOAD, reg, RAX);
  } else if (emitter->program->is_constant[slot]) {
    x86_constant(&emitter->out, reg, emitter->program->constants[slot]);
  } else {
    x86_memory(&emitter->out, X86_WIDE | X86_LOAD, reg, SLOTS, offset_of(slot));
  }
  if (reg == RAX) emitter->in_rax = slot;
}

static inline void store(struct native_emitter* emitter, uint32_t slot, uint32_t reg) {
  x86_memory(&emitter->out, X86_WIDE | X86_STORE, reg, SLOTS, offset_of(slot));
  emitter->in_rax = reg == RAX ? slot : NO_SLOT;
}

/* reg = reg `opcode` slot. */
static inline void apply(struct native_emitter* emitter, uint32_t opcode, uint32_t reg, uint32_t slot) {
  uint64_t value = emitter->program->constants[slot];
  if (emitter->program->is_constant[slot] && (!(opcode & X86_WIDE) || (int64_t)value == (int32_t)value)) {
    x86_immediate(&emitter->out, opcode, reg, (int32_t)value);
  } else {
    x86_memory(&emitter->out, opcode, reg, SLOTS, offset_of(slot));
  }
}

/* The first subflow of the list in EDX, which isn't empty. Changes RCX. */
static inline void load_first_subflow(struct x86* out, uint32_t reg) {
  x86_registers(out, X86_TZCNT, RCX, RDX);
  x86_indexed(out, X86_WIDE | X86_LOAD, reg, ENV, RCX, IN_ENV(subflows));
}

/* From the list in EDX, setting the zero flag if it is empty then. Changes RCX. */
static inline void remove_first_subflow(struct x86* out) {
  x86_memory(out, X86_LEA, RCX, RDX, -1);
  x86_registers(out, X86_AND, RDX, RCX);
}

/* Its arguments after the first are in RSI, RDX and RCX. */
static inline void call_host(struct native_emitter* emitter, int64_t callback) {
  x86_registers(&emitter->out, X86_WIDE | X86_LOAD, RDI, ENV);
  x86_memory(&emitter->out, X86_INDIRECT, X86_CALL_FIELD, HOST, callback);
  emitter->in_rax = NO_SLOT;
}

#endif
