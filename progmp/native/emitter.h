/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Translates each instruction by a template. A slot is in a register or in the frame, as the survey has decided, and
 * constants become immediates. A template may change RAX, RCX and RDX. It reads its operands before it writes its
 * result, because they may share a register.
 */
#ifndef PROGMP_NATIVE_EMITTER_H
#define PROGMP_NATIVE_EMITTER_H

#include "progmp/native/survey.h"

/* Registers that calls preserve. */
enum { SLOTS = RBX, ENV = RBP };

/* A run's locals, by their offset on the stack. */
enum { OUTCOME = 0, STEPS_LEFT = 8, ZERO = 16 };

/* What is known of the code of one instruction. Jumps are 0 where there is none. */
struct native_site {
  uint32_t start;
  uint32_t forward_jump;
  uint32_t wrap_jumps[2];
};

struct native_emitter {
  struct x86 out;
  const struct progmp_program* program;
  struct native_slot* slots;
  struct native_site* sites;
  uint32_t position; /* of the instruction being translated */
  uint32_t out_of_steps;
};

/* Appends the code of the instruction at `position`. */
void progmp_native_translate(struct native_emitter* emitter);
/* For the instructions that only compute slot a. These append the code, and return the register with the value. */
uint32_t progmp_native_calculate(struct native_emitter* emitter, const struct progmp_instruction* at);
uint32_t progmp_native_look_up(struct native_emitter* emitter, const struct progmp_instruction* at);
void progmp_native_leave(struct x86* out);

#define IN_ENV(field) ((int64_t)offsetof(struct progmp_env, field))
#define IN_HOST(callback) ((int64_t)offsetof(struct progmp_host, callback))

static inline int64_t offset_of(uint32_t slot) { return (int64_t)slot * 8; }

static inline struct x86_place local(int64_t offset) { return x86_at(RSP, offset); }

/* Constants are in the frame too. */
static inline struct x86_place place_of(const struct native_emitter* emitter, uint32_t slot) {
  uint32_t reg = emitter->slots[slot].reg;
  return reg == IN_FRAME ? x86_at(SLOTS, offset_of(slot)) : x86_in(reg);
}

/* The slot's register, or else `scratch`. */
static inline uint32_t register_for(const struct native_emitter* emitter, uint32_t slot, uint32_t scratch) {
  return emitter->slots[slot].reg == IN_FRAME ? scratch : emitter->slots[slot].reg;
}

/* Returns `reg`. Like store() and fetch(), it changes no flags. */
static inline uint32_t load(struct native_emitter* emitter, uint32_t reg, uint32_t slot) {
  struct x86_place place = place_of(emitter, slot);
  if (emitter->program->is_constant[slot]) {
    x86_constant(&emitter->out, reg, emitter->program->constants[slot]);
  } else if (place.reg != reg) {
    x86_operate(&emitter->out, X86_WIDE | X86_LOAD, reg, place);
  }
  return reg;
}

/* A register with the slot's value. */
static inline uint32_t fetch(struct native_emitter* emitter, uint32_t slot, uint32_t scratch) {
  return load(emitter, register_for(emitter, slot, scratch), slot);
}

static inline void store(struct native_emitter* emitter, uint32_t slot, uint32_t reg) {
  struct x86_place place = place_of(emitter, slot);
  if (place.reg != reg) x86_operate(&emitter->out, X86_WIDE | X86_STORE, reg, place);
}

/* reg = reg `opcode` slot. */
static inline void apply(struct native_emitter* emitter, uint32_t opcode, uint32_t reg, uint32_t slot) {
  uint64_t value = emitter->program->constants[slot];
  if (emitter->program->is_constant[slot] && (!(opcode & X86_WIDE) || (int64_t)value == (int32_t)value)) {
    x86_immediate(&emitter->out, opcode, x86_in(reg), (int32_t)value);
  } else {
    x86_operate(&emitter->out, opcode, reg, place_of(emitter, slot));
  }
}

/* The first subflow of a list that isn't empty. Changes RCX. */
static inline void load_first_subflow(struct x86* out, uint32_t reg, uint32_t list) {
  x86_registers(out, X86_TZCNT, RCX, list);
  x86_indexed(out, X86_WIDE | X86_LOAD, reg, ENV, RCX, IN_ENV(subflows));
}

/* Sets the zero flag if the list is empty then. Changes RCX. */
static inline void remove_first_subflow(struct x86* out, uint32_t list) {
  x86_memory(out, X86_LEA, RCX, list, -1);
  x86_registers(out, X86_AND, list, RCX);
}

/* Its arguments after the first are in RSI, RDX and RCX. RSI is loaded last, since a slot may be there. */
static inline void call_host(struct native_emitter* emitter, int64_t callback) {
  x86_registers(&emitter->out, X86_WIDE | X86_LOAD, RDI, ENV);
  x86_memory(&emitter->out, X86_WIDE | X86_LOAD, RAX, ENV, IN_ENV(host));
  x86_memory(&emitter->out, X86_INDIRECT, X86_CALL_FIELD, RAX, callback);
}

#endif
