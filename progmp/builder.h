/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Collects instructions, slots and labels, and tracks which values are already computed on every path to this point.
 * Unreachable instructions are dropped. After a failure its functions do no harm.
 */
#ifndef PROGMP_BUILDER_H
#define PROGMP_BUILDER_H

#include "bytecode.h"
#include "syntax.h"

typedef uint16_t progmp_slot;
typedef uint32_t progmp_label; /* never 0 */

enum progmp_fact_kind {
  FACT_VALUE,         /* the slot holds the expression's value, which isn't NULL */
  FACT_VALUE_OR_NULL, /* the slot holds its value */
  FACT_FIRST_ELEMENT, /* the slot holds the list's first element, or NULL */
};

/* Facts form a tree: a point in the program knows those from one fact up to the root. */
struct progmp_fact {
  const struct progmp_fact* older;
  const struct progmp_node* expression;
  enum progmp_fact_kind kind;
  progmp_slot slot;
  uint16_t depth;
};

struct progmp_vector {
  void* items;
  uint32_t count;
  uint32_t capacity;
};

enum { RECENT_CONSTANTS = 61 };

struct progmp_builder {
  struct progmp_arena* arena;
  bool optimise;
  bool reachable;
  bool too_large;
  const struct progmp_fact* facts;
  struct progmp_vector code;
  struct progmp_vector slots;
  struct progmp_vector labels;
  uint32_t last_target; /* the latest position that something jumps to */
  progmp_slot recent_constants[RECENT_CONSTANTS];
  struct progmp_instruction discarded;
};

void progmp_builder_init(struct progmp_builder* builder, struct progmp_arena* arena, bool optimise);
static inline bool progmp_builder_failed(const struct progmp_builder* builder) {
  return builder->too_large || builder->arena->exhausted;
}

progmp_slot progmp_new_slot(struct progmp_builder* builder);
progmp_slot progmp_constant(struct progmp_builder* builder, uint64_t value);
bool progmp_is_constant(const struct progmp_builder* builder, progmp_slot slot, uint64_t* value);

/* The result is valid until the next instruction is added. */
struct progmp_instruction* progmp_emit(struct progmp_builder* builder, enum progmp_operation operation, progmp_slot a,
                                       progmp_slot b, progmp_slot c);
/* A new slot that starts as a copy. */
progmp_slot progmp_copy(struct progmp_builder* builder, progmp_slot source);
/* The last instruction, if control can arrive here only from it; else NULL. */
struct progmp_instruction* progmp_previous(struct progmp_builder* builder);

progmp_label progmp_new_label(struct progmp_builder* builder);
bool progmp_is_reached(const struct progmp_builder* builder, progmp_label label);
void progmp_place(struct progmp_builder* builder, progmp_label label);
/* A label here, for the end of a loop to jump back to. */
progmp_label progmp_place_loop_start(struct progmp_builder* builder);
/* Gives an instruction that was just emitted its target. */
void progmp_aim(struct progmp_builder* builder, struct progmp_instruction* instruction, progmp_label label);
void progmp_jump(struct progmp_builder* builder, progmp_label label);
void progmp_jump_if(struct progmp_builder* builder, enum progmp_operation test, progmp_slot a, progmp_slot b,
                    progmp_label label);

bool progmp_can_remember(const struct progmp_builder* builder);
void progmp_remember(struct progmp_builder* builder, struct progmp_node* node, enum progmp_fact_kind kind,
                     progmp_slot slot);
bool progmp_recall(const struct progmp_builder* builder, const struct progmp_node* node, enum progmp_fact_kind kind,
                   progmp_slot* slot);

/* Copies code and constants into the program, whose arrays have room for them, and resolves the labels. */
void progmp_link(const struct progmp_builder* builder, struct progmp_program* program);

#endif
