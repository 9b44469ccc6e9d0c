/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code for the instructions from ADD to RECTIFY. bytecode.h says what they do. */
#include "progmp/native/emitter.h"

static void wrap_if(struct native_emitter* emitter, enum x86_condition condition) {
  uint32_t* jumps = emitter->sites[emitter->position].wrap_jumps;
  jumps[jumps[0] != 0] = x86_jump(&emitter->out, condition, 0);
}

/* A register for the result that leaves `operand` readable. */
static uint32_t register_beside(const struct native_emitter* emitter, const struct progmp_instruction* at,
                                uint32_t operand) {
  uint32_t reg = register_for(emitter, at->a, RAX);
  return reg == emitter->slots[operand].reg ? RAX : reg;
}

/* Of two operands that commute, c should be the constant, and b the one in the result's register. */
static struct progmp_instruction in_best_order(const struct native_emitter* emitter, struct progmp_instruction at) {
  const bool* is_constant = emitter->program->is_constant;
  if (is_constant[at.b] || (!is_constant[at.c] && emitter->slots[at.c].reg == emitter->slots[at.a].reg)) {
    uint16_t b = at.b;
    at.b = at.c;
    at.c = b;
  }
  return at;
}

/* b `opcode` c. */
static uint32_t combine(struct native_emitter* emitter, const struct progmp_instruction* at, uint32_t opcode) {
  uint32_t reg = load(emitter, register_beside(emitter, at, at->c), at->b);
  apply(emitter, opcode, reg, at->c);
  return reg;
}

static uint32_t add(struct native_emitter* emitter, struct progmp_instruction at) {
  uint32_t reg = combine(emitter, &at, X86_ADD);
  if (low_bound(emitter->slots, at.b) + low_bound(emitter->slots, at.c) > PROGMP_LARGEST_NUMBER) {
    wrap_if(emitter, X86_CARRY);
  }
  return reg;
}

/* b * c, in `reg` or in RAX. */
static uint32_t multiply(struct native_emitter* emitter, struct progmp_instruction at, uint32_t reg) {
  struct x86* out = &emitter->out;
  uint64_t factor = low_bound(emitter->slots, at.c);
  bool may_wrap = low_bound(emitter->slots, at.b) * factor > PROGMP_LARGEST_NUMBER;
  if (emitter->program->is_constant[at.c]) {
    if (may_wrap) {
      x86_immediate(out, X86_CMP, place_of(emitter, at.b), (int32_t)(PROGMP_LARGEST_NUMBER / factor));
      wrap_if(emitter, X86_ABOVE);
    }
    x86_multiply_by(out, 0, reg, place_of(emitter, at.b), (uint32_t)factor);
  } else if (may_wrap) {
    reg = load(emitter, RAX, at.b);
    x86_operate(out, X86_UNARY, X86_MUL_FIELD, place_of(emitter, at.c));
    wrap_if(emitter, X86_CARRY);
  } else {
    reg = load(emitter, reg == emitter->slots[at.c].reg ? RAX : reg, at.b);
    x86_operate(out, X86_IMUL, reg, place_of(emitter, at.c));
  }
  return reg;
}

static uint32_t add_product(struct native_emitter* emitter, struct progmp_instruction at) {
  const struct native_slot* slots = emitter->slots;
  bool adds = at.operation == DO_ADD_PRODUCT;
  uint32_t reg = register_for(emitter, at.a, RCX);
  if (adds && reg != slots[at.d].reg) {
    reg = multiply(emitter, at, reg);
    apply(emitter, X86_ADD, reg, at.d);
  } else {
    multiply(emitter, at, RAX);
    x86_registers(&emitter->out, adds ? X86_ADD : X86_SUB, load(emitter, reg, at.d), RAX);
  }
  if (!adds || low_bound(slots, at.d) + low_bound(slots, at.b) * low_bound(slots, at.c) > PROGMP_LARGEST_NUMBER) {
    wrap_if(emitter, X86_CARRY);
  }
  return reg;
}

/*
 * b / c for a constant c > 1, as a product with 2^shift / c, rounded up. That is exact while the error of rounding,
 * times b, stays under 2^shift. A factor of 31 bits mostly will do, and one of 64 always.
 */
static uint32_t divide_by_constant(struct native_emitter* emitter, const struct progmp_instruction* at, uint32_t reg) {
  struct x86* out = &emitter->out;
  uint64_t divisor = emitter->program->constants[at->c];
  uint32_t shift = 30 + (64 - (uint32_t)__builtin_clzll(divisor));
  uint64_t factor = (1ULL << shift) / divisor + 1;
  uint64_t most = emitter->slots[at->b].most;
  if (factor <= INT32_MAX && most <= PROGMP_LARGEST_NUMBER && !((factor * divisor - (1ULL << shift)) * most >> shift)) {
    x86_multiply_by(out, X86_WIDE, reg, place_of(emitter, at->b), (uint32_t)factor);
    x86_shift_right(out, X86_WIDE, reg, shift);
    return reg;
  }
  x86_operate(out, X86_LOAD, RAX, place_of(emitter, at->b));
  x86_constant(out, RCX, UINT64_MAX / divisor + 1);
  x86_registers(out, X86_WIDE | X86_UNARY, X86_MUL_FIELD, RCX);
  return RDX;
}

/* The remainder, for any operation but DIVIDE. */
static uint32_t divide(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  uint32_t reg = register_for(emitter, at->a, RAX);
  uint64_t divisor = emitter->program->is_constant[at->c] ? emitter->program->constants[at->c] : 0;
  if (divisor <= 1) {
    load(emitter, RAX, at->b);
    x86_registers(out, X86_XOR, RDX, RDX);
    x86_operate(out, X86_UNARY, X86_DIV_FIELD, place_of(emitter, at->c));
    return at->operation == DO_DIVIDE ? RAX : RDX;
  }
  if (at->operation == DO_DIVIDE) return divide_by_constant(emitter, at, reg);
  x86_multiply_by(out, 0, RDX, x86_in(divide_by_constant(emitter, at, RDX)), (uint32_t)divisor);
  x86_registers(out, X86_SUB, load(emitter, reg, at->b), RDX);
  return reg;
}

/* b `opcode` c, or the alternative on a condition. A move of 32 bits clears the upper half even if it doesn't move. */
static uint32_t choose(struct native_emitter* emitter, struct progmp_instruction at, uint32_t opcode,
                       enum x86_condition condition) {
  uint32_t reg = combine(emitter, &at, opcode);
  x86_operate(&emitter->out, X86_CMOV + condition, reg, opcode == X86_SUB ? local(ZERO) : place_of(emitter, at.c));
  return reg;
}

static uint32_t rectify(struct native_emitter* emitter, struct progmp_instruction at) {
  struct x86* out = &emitter->out;
  x86_immediate(out, X86_CMP, place_of(emitter, at.c), (int32_t)(emitter->program->constants[at.b] / 2));
  uint32_t large = x86_jump(out, X86_ABOVE, 0);
  x86_registers(out, X86_LOAD, RAX, divide(emitter, &at));
  uint32_t done = x86_jump(out, X86_ALWAYS, 0);
  x86_land(out, large);
  x86_registers(out, X86_LOAD, RAX, choose(emitter, at, X86_SUB, X86_BELOW));
  x86_land(out, done);
  return RAX;
}

uint32_t progmp_native_calculate(struct native_emitter* emitter, const struct progmp_instruction* at) {
  struct x86* out = &emitter->out;
  uint32_t reg = register_for(emitter, at->a, RAX);
  switch (at->operation) {
    case DO_ADD:
      return add(emitter, in_best_order(emitter, *at));
    case DO_SUBTRACT:
      reg = combine(emitter, at, X86_SUB);
      wrap_if(emitter, X86_CARRY);
      return reg;
    case DO_MULTIPLY:
      return multiply(emitter, in_best_order(emitter, *at), reg);
    case DO_ADD_PRODUCT:
    case DO_SUBTRACT_PRODUCT:
      return add_product(emitter, in_best_order(emitter, *at));
    case DO_MONUS:
      return choose(emitter, *at, X86_SUB, X86_BELOW);
    case DO_MINIMUM:
      return choose(emitter, in_best_order(emitter, *at), X86_CMP, X86_NOT_BELOW);
    case DO_MAXIMUM:
      return choose(emitter, in_best_order(emitter, *at), X86_CMP, X86_BELOW);
    case DO_DIVIDE:
    case DO_REMAINDER:
      return divide(emitter, at);
    case DO_SHIFT:
      x86_operate(out, X86_LOAD, reg, place_of(emitter, at->b));
      x86_shift_right(out, 0, reg, at->detail);
      return reg;
    case DO_MASK:
      return combine(emitter, at, X86_AND);
    default:
      return rectify(emitter, *at);
  }
}
