/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Code for statements. */
#include "analysis.h"
#include "generator.h"

/*
 * A search of the subflows that is repeated, or a search or property inside a lambda that it doesn't depend on.
 * It must have no effect but its value.
 */
static bool is_worth_hoisting(const struct progmp_node* node, const struct progmp_node* root) {
  if (node->kind != SYNTAX_MEMBER || progmp_means(node, WORD_FILTER) || progmp_means(node, WORD_EMPTY)) return false;
  if (node->free_parameters || node->traits & (TRAIT_RANDOM | TRAIT_MAY_WRAP | TRAIT_READS_QUEUE)) return false;
  if (node->word->owner == TYPE_SUBFLOWS && node->same->uses > 1) return true;
  bool cheap_if_unused = node->word->owner == TYPE_SUBFLOWS || progmp_means(node, WORD_PROPERTY);
  return cheap_if_unused && node->loop_depth > root->loop_depth;
}

/*
 * Computes those before the expression that holds them. Within it they would follow a jump on NULL, and so be
 * unknown to later statements.
 */
static void hoist(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  if (stage == 0) task->child = progmp_first_leaf(task->node);
  while (task->child != task->node && progmp_can_remember(&generator->builder)) {
    struct progmp_node* node = task->child;
    task->child = node->following;
    if (!is_worth_hoisting(node, task->node)) continue;
    node->same->uses++;
    progmp_start_value_or_null(generator, node);
    return;
  }
  progmp_finish(generator, 0);
}

/* Copies the packets of a VAR's or a FOREACH's list, after the snapshots that are in scope. */
static void take_snapshot(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  struct progmp_node* node = task->node;
  if (stage == 0) {
    node->slot = generator->snapshots_end;
    node->end_slot = generator->snapshots_end = progmp_copy(builder, node->slot);
    progmp_start_loop(generator, node->first, &task->loop);
  } else {
    progmp_emit(builder, DO_SAVE_PACKET, node->end_slot, task->loop.element, 0);
    progmp_close_loop(builder, &task->loop);
    progmp_finish(generator, 0);
  }
}

static void generate_var(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_node* node = task->node;
  if (stage == 0) {
    progmp_start(generator, hoist, node->first);
  } else if (stage == 1 && node->type != TYPE_PACKETS) {
    progmp_start_value_or_null(generator, node->first);
  } else if (stage == 1 && !node->lazy) {
    progmp_start(generator, take_snapshot, node);
  } else {
    if (node->type != TYPE_PACKETS) {
      node->slot = generator->result;
      node->may_be_null = generator->result_may_be_null;
    }
    progmp_finish(generator, 0);
  }
}

static void generate_if(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  enum { BEGIN, NEXT_BRANCH, TEST, BODY, END_BODY };
  struct progmp_builder* builder = &generator->builder;
  if (stage == BEGIN) {
    task->child = task->node->first;
    task->done = progmp_new_label(builder);
  } else if (stage == TEST) {
    task->on_true = progmp_new_label(builder);
    task->on_false = progmp_new_label(builder);
    progmp_start_test(generator, task->child, task->on_true, task->on_false, task->on_false);
    task->child = task->child->sibling;
  } else if (stage == BODY) {
    progmp_place(builder, task->on_true);
    progmp_start(generator, progmp_generate_block, task->child);
    task->child = task->child->sibling;
  } else if (stage == END_BODY) {
    if (task->child) progmp_jump(builder, task->done);
    progmp_place(builder, task->on_false);
    task->stage = NEXT_BRANCH;
  } else if (!task->child) {
    progmp_place(builder, task->done);
    progmp_finish(generator, 0);
  } else if (task->child->kind == SYNTAX_BLOCK) {
    progmp_start(generator, progmp_generate_block, task->child);
    task->child = NULL;
    task->stage = NEXT_BRANCH;
  } else {
    progmp_start(generator, hoist, task->child);
  }
}

static void generate_foreach(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  struct progmp_node* node = task->node;
  if (stage == 0) {
    task->held = generator->snapshots_end;
    if (node->type == TYPE_SUBFLOW) {
      progmp_start_value_or_null(generator, node->first);
    } else if (node->lazy) {
      progmp_start_loop(generator, node->first, &task->loop);
    } else {
      progmp_start(generator, take_snapshot, node);
    }
  } else if (stage == 1) {
    if (node->type == TYPE_SUBFLOW) {
      progmp_open_subflows(builder, &task->loop, generator->result);
    } else if (!node->lazy) {
      progmp_open_snapshot(builder, &task->loop, node->slot, node->end_slot);
    }
    /* Facts about a filter's parameter would be taken for those of the body's lambdas. */
    builder->facts = task->loop.facts;
    node->slot = task->loop.element;
    progmp_start(generator, progmp_generate_block, node->last);
  } else {
    progmp_close_loop(builder, &task->loop);
    generator->snapshots_end = task->held;
    progmp_finish(generator, 0);
  }
}

static void emit_effect(struct progmp_builder* builder, const struct progmp_node* node, progmp_slot first,
                        progmp_slot last) {
  if (node->kind == SYNTAX_SET) {
    progmp_emit(builder, DO_SET, last, 0, 0)->d = node->value - 1;
  } else if (node->kind == SYNTAX_SET_USER) {
    progmp_emit(builder, DO_SET_USER, last, first, 0)->d = progmp_offset_of(node);
  } else if (node->kind == SYNTAX_PENALIZE) {
    progmp_emit(builder, DO_PENALIZE, last, 0, 0);
  } else if (node->kind == SYNTAX_WAKE) {
    progmp_emit(builder, DO_WAKE, progmp_emit_extremum(builder, true, last, progmp_constant(builder, 1)), 0, 0);
  } else {
    progmp_emit(builder, node->kind == SYNTAX_PUSH ? DO_PUSH : DO_DROP, first, last, 0)->line = node->token.line;
  }
}

/* No effect does anything with NULL, except that assigning it still counts as a change of state. */
static void generate_effect(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  struct progmp_node* node = task->node;
  bool has_subflow = node->first != node->last;
  if (stage == 0) {
    task->done = progmp_new_label(builder);
    task->label = node->kind == SYNTAX_SET || node->kind == SYNTAX_SET_USER ? progmp_new_label(builder) : task->done;
    progmp_start(generator, hoist, node->first);
  } else if (stage == 1) {
    if (has_subflow) progmp_start_value(generator, node->first, task->done);
  } else if (stage == 2) {
    task->held = generator->result;
    progmp_start_value(generator, node->last, task->label);
  } else {
    emit_effect(builder, node, has_subflow ? task->held : generator->result, generator->result);
    if (task->label != task->done && progmp_is_reached(builder, task->label)) {
      progmp_place(builder, task->label);
      progmp_emit(builder, DO_TOUCH, 0, 0, 0);
    }
    progmp_place(builder, task->done);
    progmp_finish(generator, 0);
  }
}

/* A NULL integer or boolean prints nothing, nor does a list. */
static void generate_print(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  struct progmp_node* node = task->node;
  enum progmp_type type = node->first == node->last ? TYPE_NONE : node->last->type;
  if (progmp_is_list(type)) {
    progmp_finish(generator, 0);
  } else if (stage == 0) {
    task->done = progmp_new_label(builder);
    progmp_start_value_or_null(generator, node->first);
  } else if (stage == 1) {
    task->held = generator->result;
    if (type == TYPE_INTEGER || type == TYPE_BOOLEAN) {
      progmp_start_value(generator, node->last, task->done);
    } else {
      progmp_start_value_or_null(generator, node->last);
    }
  } else {
    struct progmp_instruction* print = progmp_emit(builder, DO_PRINT, task->held, generator->result, 0);
    print->detail = (uint8_t)type;
    print->line = node->token.line;
    progmp_place(builder, task->done);
    progmp_finish(generator, 0);
  }
}

static progmp_step* step_for_statement(const struct progmp_node* statement) {
  if (statement->kind == SYNTAX_VAR) return generate_var;
  if (statement->kind == SYNTAX_IF) return generate_if;
  if (statement->kind == SYNTAX_FOREACH) return generate_foreach;
  return statement->kind == SYNTAX_PRINT ? generate_print : generate_effect;
}

void progmp_generate_block(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  if (stage == 0) task->held = generator->snapshots_end;
  task->child = stage ? task->child->sibling : task->node->first;
  if (!task->child) {
    generator->snapshots_end = task->held;
    progmp_finish(generator, 0);
  } else if (task->child->kind == SYNTAX_RETURN) {
    progmp_emit(&generator->builder, DO_HALT, 0, 0, 0);
  } else if (task->child->kind != SYNTAX_STATE && task->child->kind != SYNTAX_DEF) {
    progmp_start(generator, step_for_statement(task->child), task->child);
  }
}
