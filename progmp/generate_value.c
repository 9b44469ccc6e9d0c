/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Code that puts an expression's value in a slot. */
#include "generator.h"

enum { RTT_UNITS_PER_MS = 8000 };

progmp_slot progmp_null_of(struct progmp_generator* generator, enum progmp_type type) {
  return progmp_constant(&generator->builder, type == TYPE_INTEGER || type == TYPE_BOOLEAN ? PROGMP_NULL_NUMBER : 0);
}

uint32_t progmp_offset_of(const struct progmp_node* member) {
  bool user = progmp_means(member, WORD_USER) || progmp_means(member, WORD_SET_USER);
  return user ? progmp_user_offset(member->value) : progmp_property_offset(member->value);
}

/* A lazy list's filters are compiled more than once, but their strings are stored once. */
static progmp_slot string_slot(struct progmp_generator* generator, struct progmp_node* node) {
  if (!node->slot) {
    node->slot = progmp_constant(&generator->builder, generator->string_bytes);
    generator->string_bytes += progmp_unescape(node->token.text, generator->strings + generator->string_bytes);
  }
  return node->slot;
}

static progmp_slot read_environment(struct progmp_builder* builder, const struct progmp_node* node) {
  if (progmp_means(node, WORD_SUBFLOWS)) return PROGMP_ALL_SUBFLOWS_SLOT;
  progmp_slot slot = progmp_new_slot(builder);
  if (node->kind == SYNTAX_REGISTER) {
    progmp_emit(builder, DO_REGISTER, slot, 0, 0)->d = node->value - 1;
  } else if (progmp_means(node, WORD_SEND_WINDOW)) {
    progmp_emit(builder, DO_SEND_WINDOW, slot, 0, 0);
  } else {
    progmp_emit(builder, progmp_means(node, WORD_CLOCK) ? DO_CLOCK : DO_RANDOM, slot, 0, 0);
  }
  return slot;
}

static void generate_leaf(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  (void)stage;
  struct progmp_builder* builder = &generator->builder;
  struct progmp_node* node = task->node;
  if (node->type == TYPE_NULL) {
    progmp_finish_maybe_null(generator, progmp_null_of(generator, TYPE_NULL), true);
  } else if (node->kind == SYNTAX_VARIABLE) {
    progmp_finish_maybe_null(generator, node->declaration->slot, node->declaration->may_be_null);
  } else if (node->kind == SYNTAX_STRING) {
    progmp_finish(generator, string_slot(generator, node));
  } else if (node->kind == SYNTAX_NUMBER || node->kind == SYNTAX_BOOLEAN) {
    progmp_finish(generator, progmp_constant(builder, node->value));
  } else {
    progmp_finish(generator, read_environment(builder, node));
  }
}

/* A member of a subflow or a packet. */
static void generate_property(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  struct progmp_node* node = task->node;
  bool has_argument = node->first != node->last;
  if (stage == 1) task->held = generator->result;
  if (stage == 0 || (stage == 1 && has_argument)) {
    progmp_start_value(generator, stage ? node->last : node->first, task->on_null);
    return;
  }
  progmp_slot result = progmp_new_slot(builder);
  if (has_argument) {
    static const uint8_t questions[] = {
        [WORD_HAS_WINDOW_FOR] = DO_HAS_WINDOW_FOR, [WORD_SENT_ON] = DO_SENT_ON, [WORD_ACKED_ON] = DO_ACKED_ON};
    progmp_emit(builder, questions[node->word->meaning], result, task->held, generator->result);
  } else if (progmp_means(node, WORD_PACKET_PROPERTY)) {
    progmp_emit(builder, DO_PACKET_PROPERTY, result, task->held, 0)->detail = (uint8_t)node->value;
  } else {
    progmp_emit(builder, DO_PROPERTY, result, task->held, 0)->d = progmp_offset_of(node);
    if (progmp_means(node, WORD_PROPERTY_MS)) {
      progmp_slot raw = result;
      result = progmp_new_slot(builder);
      progmp_emit(builder, DO_DIVIDE, result, raw, progmp_constant(builder, RTT_UNITS_PER_MS));
    } else if (progmp_means(node, WORD_READING)) {
      progmp_jump_if(builder, DO_IF_EQUAL, result, progmp_constant(builder, 0), task->on_null);
    }
  }
  progmp_finish(generator, result);
}

static void generate_call(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  if (stage == 1) task->node->slot = generator->result;
  if (stage < 2) {
    progmp_start_value(generator, stage ? task->node->last : task->node->first, task->on_null);
  } else {
    progmp_finish(generator, generator->result);
  }
}

/* A step may report NULL by jumping to `on_null`, or by finishing with a result that may be NULL. */
static progmp_step* step_for(const struct progmp_node* node) {
  if (!node->first) return generate_leaf;
  if (node->kind == SYNTAX_CALL) return generate_call;
  if (node->kind == SYNTAX_EXTREMUM) return progmp_generate_extremum;
  if (node->kind != SYNTAX_MEMBER || progmp_means(node, WORD_EMPTY)) {
    return node->type == TYPE_INTEGER ? progmp_generate_arithmetic : progmp_generate_truth_value;
  }
  return progmp_is_list(node->word->owner) ? progmp_list_member_step(node) : generate_property;
}

/* Makes the jumps to the task's own label store NULL. `count` is the first slot that the evaluation took. */
static progmp_slot merge_null(struct progmp_generator* generator, const struct progmp_task* task, progmp_slot slot) {
  struct progmp_builder* builder = &generator->builder;
  uint64_t constant;
  if (slot < task->count || progmp_is_constant(builder, slot, &constant)) slot = progmp_copy(builder, slot);
  progmp_label done = progmp_new_label(builder);
  progmp_jump(builder, done);
  progmp_place(builder, task->label);
  progmp_emit(builder, DO_MOVE, slot, progmp_null_of(generator, task->node->type), 0);
  progmp_place(builder, done);
  return slot;
}

/* Finishes with a value that may be NULL, or branches on it if the caller gave a label for that. */
static void deliver_maybe_null(struct progmp_generator* generator, struct progmp_task* task, progmp_slot slot) {
  struct progmp_builder* builder = &generator->builder;
  if (task->on_null) {
    progmp_jump_if(builder, DO_IF_EQUAL, slot, progmp_null_of(generator, task->node->type), task->on_null);
    if (task->node->same->uses > 1) progmp_remember(builder, task->node, FACT_VALUE, slot);
  }
  progmp_finish_maybe_null(generator, slot, !task->on_null);
}

/* Around each evaluation: reuses an earlier result, and presents NULL in the way that the caller asked for. */
static void generate_value(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  struct progmp_node* node = task->node;
  progmp_slot slot = generator->result;
  if (stage == 0) {
    if (progmp_recall(builder, node, FACT_VALUE, &slot)) {
      progmp_finish(generator, slot);
    } else if (progmp_recall(builder, node, FACT_VALUE_OR_NULL, &slot)) {
      deliver_maybe_null(generator, task, slot);
    } else {
      task->label = task->on_null ? task->on_null : progmp_new_label(builder);
      task->count = (progmp_slot)builder->slots.count;
      progmp_start(generator, step_for(node), node)->on_null = task->label;
    }
    return;
  }
  bool may_be_null = generator->result_may_be_null;
  if (!task->on_null && progmp_is_reached(builder, task->label)) {
    slot = merge_null(generator, task, slot);
    may_be_null = true;
  }
  uint64_t constant;
  if (node->same->uses > 1 && node->kind != SYNTAX_VARIABLE && !progmp_is_constant(builder, slot, &constant)) {
    progmp_remember(builder, node, may_be_null ? FACT_VALUE_OR_NULL : FACT_VALUE, slot);
  }
  if (may_be_null) {
    deliver_maybe_null(generator, task, slot);
  } else {
    progmp_finish(generator, slot);
  }
}

void progmp_start_value(struct progmp_generator* generator, struct progmp_node* node, progmp_label on_null) {
  progmp_start(generator, generate_value, node)->on_null = on_null;
}

void progmp_start_value_or_null(struct progmp_generator* generator, struct progmp_node* node) {
  progmp_start_value(generator, node, 0);
}
