/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Code that branches on a boolean expression. */
#include "generator.h"

static void branch(struct progmp_generator* generator, enum progmp_operation test, progmp_slot a, progmp_slot b,
                   progmp_label if_so, progmp_label if_not) {
  progmp_jump_if(&generator->builder, test, a, b, if_so);
  progmp_jump(&generator->builder, if_not);
  progmp_finish(generator, 0);
}

static void test_value(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  if (stage == 0) {
    progmp_start_value(generator, task->node, task->on_null);
  } else {
    progmp_slot zero = progmp_constant(&generator->builder, 0);
    branch(generator, DO_IF_EQUAL, generator->result, zero, task->on_false, task->on_true);
  }
}

static void test_empty(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  progmp_slot slot = generator->result;
  if (stage == 0 && !progmp_subflows_at_hand(&generator->builder, task->node->first, &slot)) {
    progmp_start(generator, progmp_generate_first_element, task->node->first);
  } else {
    branch(generator, DO_IF_EQUAL, slot, progmp_constant(&generator->builder, 0), task->on_true, task->on_false);
  }
}

static void test_not(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  if (stage == 0) {
    progmp_start_test(generator, task->node->first, task->on_false, task->on_true, task->on_null);
  } else {
    progmp_finish(generator, 0);
  }
}

static void test_call(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  if (stage == 0) {
    progmp_start_value(generator, task->node->first, task->on_null);
  } else if (stage == 1) {
    task->node->slot = generator->result;
    progmp_start_test(generator, task->node->last, task->on_true, task->on_false, task->on_null);
  } else {
    progmp_finish(generator, 0);
  }
}

/* AND and OR take NULL for false. */
static void test_logic(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_node* node = task->node;
  if (stage == 0) {
    task->label = progmp_new_label(&generator->builder);
    progmp_label if_true = node->token.kind == TOKEN_AND ? task->label : task->on_true;
    progmp_label if_false = node->token.kind == TOKEN_AND ? task->on_false : task->label;
    progmp_start_test(generator, node->first, if_true, if_false, if_false);
  } else if (stage == 1) {
    progmp_place(&generator->builder, task->label);
    progmp_start_test(generator, node->last, task->on_true, task->on_false, task->on_false);
  } else {
    progmp_finish(generator, 0);
  }
}

/* x == NULL and x != NULL. A list is never NULL. */
static void test_null(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  bool equal = task->node->token.kind == TOKEN_EQUAL;
  if (stage == 0 && !progmp_is_list(task->node->first->type)) {
    progmp_start_value(generator, task->node->first, equal ? task->on_true : task->on_false);
  } else {
    progmp_jump(&generator->builder, equal ? task->on_false : task->on_true);
    progmp_finish(generator, 0);
  }
}

/* An order with NULL is NULL, but an equality compares NULL like any value. */
static void test_comparison(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  enum progmp_token_kind sign = task->node->token.kind;
  bool equality = sign == TOKEN_EQUAL || sign == TOKEN_UNEQUAL;
  if (stage < 2) {
    struct progmp_node* operand = stage ? task->node->last : task->node->first;
    task->held = generator->result;
    if (equality) {
      progmp_start_value_or_null(generator, operand);
    } else {
      progmp_start_value(generator, operand, task->on_null);
    }
    return;
  }
  enum progmp_operation test = sign == TOKEN_LESS || sign == TOKEN_GREATER_EQUAL ? DO_IF_LESS : DO_IF_AT_MOST;
  bool negated = sign == TOKEN_UNEQUAL || sign == TOKEN_GREATER || sign == TOKEN_GREATER_EQUAL;
  branch(generator, equality ? DO_IF_EQUAL : test, task->held, generator->result,
         negated ? task->on_false : task->on_true, negated ? task->on_true : task->on_false);
}

static progmp_step* step_for_test(const struct progmp_node* node) {
  if (node->kind == SYNTAX_NOT) return test_not;
  if (node->kind == SYNTAX_CALL) return test_call;
  if (node->kind != SYNTAX_BINARY) return progmp_means(node, WORD_EMPTY) ? test_empty : test_value;
  if (node->token.kind == TOKEN_AND || node->token.kind == TOKEN_OR) return test_logic;
  return node->last->type == TYPE_NULL ? test_null : test_comparison;
}

void progmp_start_test(struct progmp_generator* generator, struct progmp_node* node, progmp_label on_true,
                       progmp_label on_false, progmp_label on_null) {
  struct progmp_task* task = progmp_start(generator, step_for_test(progmp_ungroup(node)), node);
  task->on_true = on_true;
  task->on_false = on_false;
  task->on_null = on_null;
}

/* A test's outcome as 0 or 1. */
void progmp_generate_truth_value(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  if (stage == 0) {
    task->result = progmp_copy(builder, progmp_constant(builder, 0));
    task->label = progmp_new_label(builder);
    task->done = progmp_new_label(builder);
    progmp_start_test(generator, task->node, task->label, task->done, task->on_null);
    return;
  }
  progmp_place(builder, task->label);
  progmp_emit(builder, DO_MOVE, task->result, progmp_constant(builder, 1), 0);
  progmp_place(builder, task->done);
  progmp_finish(generator, task->result);
}
