/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An assembler for the few x86-64 instructions that programs need. */
#ifndef PROGMP_NATIVE_X86_H
#define PROGMP_NATIVE_X86_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum x86_register { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };

enum x86_condition {
  X86_OVERFLOW,
  X86_CARRY = 2,
  X86_BELOW = 2,
  X86_NOT_BELOW,
  X86_ZERO,
  X86_NOT_ZERO,
  X86_NOT_ABOVE,
  X86_ABOVE,
  X86_LESS = 12,
  X86_NOT_GREATER = 14,
  X86_GREATER,
  X86_ALWAYS,
  X86_AS_CALL,
};

/* Opcodes whose operands are a register, then a register or memory. Add X86_WIDE for 64 bits. */
enum {
  X86_ADD = 0x03,
  X86_OR = 0x0B,
  X86_AND = 0x23,
  X86_SUB = 0x2B,
  X86_XOR = 0x33,
  X86_CMP = 0x3B,
  X86_IMUL_BY = 0x69, /* four bytes follow: the register becomes the other operand times them */
  X86_TEST = 0x85,
  X86_STORE = 0x89,
  X86_LOAD = 0x8B,
  X86_LEA = 0x8D,
  X86_CMOV = 0x0F40, /* plus a condition */
  X86_IMUL = 0x0FAF,
  X86_LOAD_BYTE = 0x0FB6,
  X86_TZCNT = 0x0FBC, /* BSF on older processors, which agrees for all but 0 */
  X86_WIDE = 0x10000,
};

/* Opcodes whose register field picks the operation. */
enum { X86_IMMEDIATE = 0x81, X86_IMMEDIATE_BYTE = 0x83, X86_SHIFT = 0xC1, X86_UNARY = 0xF7, X86_INDIRECT = 0xFF };
enum { X86_CALL_FIELD = 2, X86_NEG_FIELD = 3, X86_MUL_FIELD = 4, X86_SHR_FIELD = 5, X86_DIV_FIELD = 6 };

struct x86 {
  uint8_t* code;
  uint32_t size;
};

/* The low `count` bytes of the value. The buffer has 8 bytes to spare. */
static inline void x86_bytes(struct x86* out, uint64_t value, uint32_t count) {
  memcpy(out->code + out->size, &value, sizeof(value));
  out->size += count;
}

static inline void x86_opcode(struct x86* out, uint32_t opcode, uint32_t reg, uint32_t base) {
  uint32_t rex = (opcode & X86_WIDE ? 8 : 0) | (reg >> 3) << 2 | base >> 3;
  if ((opcode & 0xFFFF) == X86_TZCNT) x86_bytes(out, 0xF3, 1);
  if (rex) x86_bytes(out, 0x40 | rex, 1);
  if (opcode & 0xFF00) x86_bytes(out, 0x0F, 1);
  x86_bytes(out, opcode, 1);
}

static inline void x86_registers(struct x86* out, uint32_t opcode, uint32_t reg, uint32_t other) {
  x86_opcode(out, opcode, reg, other);
  x86_bytes(out, 0xC0 | (reg & 7) << 3 | (other & 7), 1);
}

static inline void x86_memory(struct x86* out, uint32_t opcode, uint32_t reg, uint32_t base, int64_t offset) {
  int short_offset = offset == (int8_t)offset;
  x86_opcode(out, opcode, reg, base);
  x86_bytes(out, (short_offset ? 0x40 : 0x80) | (reg & 7) << 3 | (base & 7), 1);
  if ((base & 7) == RSP) x86_bytes(out, 0x24, 1);
  x86_bytes(out, (uint64_t)offset, short_offset ? 1 : 4);
}

/* The memory at base + 8 * index + offset. The index is one of the first eight registers. */
static inline void x86_indexed(struct x86* out, uint32_t opcode, uint32_t reg, uint32_t base, uint32_t index,
                               int64_t offset) {
  x86_opcode(out, opcode, reg, base);
  x86_bytes(out, 0x84 | (reg & 7) << 3, 1);
  x86_bytes(out, 0xC0 | index << 3 | (base & 7), 1);
  x86_bytes(out, (uint64_t)offset, 4);
}

/* A register, or the memory at an offset from it. */
struct x86_place {
  uint8_t reg;
  bool in_memory;
  int32_t offset;
};

static inline struct x86_place x86_in(uint32_t reg) { return (struct x86_place){(uint8_t)reg, false, 0}; }

static inline struct x86_place x86_at(uint32_t base, int64_t offset) {
  return (struct x86_place){(uint8_t)base, true, (int32_t)offset};
}

static inline void x86_operate(struct x86* out, uint32_t opcode, uint32_t reg, struct x86_place other) {
  if (other.in_memory) {
    x86_memory(out, opcode, reg, other.reg, other.offset);
  } else {
    x86_registers(out, opcode, reg, other.reg);
  }
}

/* ADD, OR, AND, SUB or CMP with a constant. */
static inline void x86_immediate(struct x86* out, uint32_t opcode, struct x86_place place, int32_t value) {
  int short_value = value == (int8_t)value;
  x86_operate(out, (opcode & X86_WIDE) | (short_value ? X86_IMMEDIATE_BYTE : X86_IMMEDIATE), (opcode >> 3) & 7, place);
  x86_bytes(out, (uint32_t)value, short_value ? 1 : 4);
}

static inline void x86_multiply_by(struct x86* out, uint32_t width, uint32_t reg, struct x86_place place,
                                   uint32_t factor) {
  x86_operate(out, width | X86_IMUL_BY, reg, place);
  x86_bytes(out, factor, 4);
}

/* Leaves the flags alone. */
static inline void x86_constant(struct x86* out, uint32_t reg, uint64_t value) {
  x86_opcode(out, (value >> 32 ? X86_WIDE : 0) | (0xB8 + (reg & 7)), 0, reg);
  x86_bytes(out, value, value >> 32 ? 8 : 4);
}

static inline void x86_shift_right(struct x86* out, uint32_t width, uint32_t reg, uint32_t bits) {
  x86_registers(out, width | X86_SHIFT, X86_SHR_FIELD, reg);
  x86_bytes(out, bits, 1);
}

static inline void x86_push(struct x86* out, uint32_t reg) { x86_opcode(out, 0x50 + (reg & 7), 0, reg); }
static inline void x86_push_constant(struct x86* out, uint32_t value) {
  x86_bytes(out, 0x68 | (uint64_t)value << 8, 5);
}
static inline void x86_pop(struct x86* out, uint32_t reg) { x86_opcode(out, 0x58 + (reg & 7), 0, reg); }
static inline void x86_return(struct x86* out) { x86_bytes(out, 0xC3, 1); }
static inline void x86_branch_target(struct x86* out) { x86_bytes(out, 0xFA1E0FF3, 4); /* ENDBR64 */ }

/* A jump is known by the position after it. */
static inline void x86_aim(struct x86* out, uint32_t jump, uint32_t target) {
  uint32_t distance = target - jump;
  memcpy(out->code + jump - sizeof(distance), &distance, sizeof(distance));
}

static inline uint32_t x86_jump(struct x86* out, enum x86_condition condition, uint32_t target) {
  x86_opcode(out, condition == X86_ALWAYS ? 0xE9 : condition == X86_AS_CALL ? 0xE8 : 0x0F80 + condition, 0, 0);
  out->size += 4;
  x86_aim(out, out->size, target);
  return out->size;
}

static inline void x86_land(struct x86* out, uint32_t jump) { x86_aim(out, jump, out->size); }

#endif
