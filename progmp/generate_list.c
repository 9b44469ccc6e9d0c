/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Code for the members of lists. */
#include "generator.h"

static void finish_loop(struct progmp_generator* generator, struct progmp_task* task, bool may_be_null) {
  progmp_close_loop(&generator->builder, &task->loop);
  progmp_finish_maybe_null(generator, task->result, may_be_null);
}

/* Starts the loop with `result` at 0, which is also NULL for an element and the empty list of subflows. */
static void start_from_zero(struct progmp_generator* generator, struct progmp_task* task, struct progmp_node* list) {
  task->result = progmp_copy(&generator->builder, progmp_constant(&generator->builder, 0));
  progmp_start_loop(generator, list, &task->loop);
}

static void leave_with_element(struct progmp_builder* builder, const struct progmp_task* task) {
  progmp_emit(builder, DO_MOVE, task->result, task->loop.element, 0);
  progmp_jump(builder, task->loop.done);
}

/* EMPTY, TOP and POP of one list share this. */
void progmp_generate_first_element(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  const struct progmp_node* list = progmp_list_behind(task->node);
  if (stage) {
    leave_with_element(builder, task);
    progmp_close_loop(builder, &task->loop);
  } else if (progmp_recall(builder, task->node, FACT_FIRST_ELEMENT, &task->result)) {
    progmp_finish_maybe_null(generator, task->result, true);
    return;
  } else if (progmp_means(list, WORD_QUEUE)) {
    task->result = progmp_new_slot(builder);
    progmp_emit(builder, DO_FIRST_PACKET, task->result, 0, 0)->detail = (uint8_t)list->value;
  } else {
    start_from_zero(generator, task, task->node);
    return;
  }
  progmp_remember(builder, task->node, FACT_FIRST_ELEMENT, task->result);
  progmp_finish_maybe_null(generator, task->result, true);
}

static void generate_top(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  if (stage == 0) {
    progmp_start(generator, progmp_generate_first_element, task->node->first);
  } else {
    progmp_finish_maybe_null(generator, generator->result, true);
  }
}

static void generate_last(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  if (stage) {
    progmp_emit(builder, DO_MOVE, task->result, task->loop.element, 0);
    finish_loop(generator, task, true);
    return;
  }
  task->result = progmp_copy(builder, progmp_constant(builder, 0));
  if (builder->optimise && progmp_seek_last(builder, task->result, task->node->first)) {
    progmp_finish_maybe_null(generator, task->result, true);
  } else {
    progmp_start_loop(generator, task->node->first, &task->loop);
  }
}

static void generate_pop(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  if (stage == 0) {
    progmp_start(generator, progmp_generate_first_element, task->node->first);
    return;
  }
  progmp_slot packet = generator->result;
  uint32_t queue = task->node->value;
  progmp_jump_if(builder, DO_IF_EQUAL, packet, progmp_constant(builder, 0), task->on_null);
  /* A snapshot's packet may have been popped already, and the host must not see that twice. */
  bool from_snapshot = progmp_list_behind(progmp_first_leaf(task->node))->kind == SYNTAX_VARIABLE;
  if (from_snapshot) {
    progmp_emit(builder, DO_TOUCH, 0, 0, 0);
    progmp_open_queue(builder, &task->loop, queue);
    progmp_jump_if(builder, DO_IF_UNEQUAL, task->loop.element, packet, task->loop.next);
  }
  progmp_emit(builder, DO_POP, packet, 0, 0)->detail = (uint8_t)queue;
  if (from_snapshot) {
    progmp_jump(builder, task->loop.done);
    progmp_close_loop(builder, &task->loop);
  }
  progmp_finish(generator, packet);
}

static void generate_get(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  progmp_slot subflows;
  if (stage == 0) {
    progmp_start_value(generator, task->node->last, task->on_null);
  } else if (stage == 1 && builder->optimise && progmp_subflows_at_hand(builder, task->node->first, &subflows)) {
    task->result = progmp_new_slot(builder);
    progmp_emit(builder, DO_GET_SUBFLOW, task->result, subflows, generator->result);
    progmp_finish_maybe_null(generator, task->result, true);
  } else if (stage == 1) {
    task->held = generator->result;
    task->count = progmp_copy(builder, progmp_constant(builder, 0));
    start_from_zero(generator, task, task->node->first);
  } else {
    progmp_label later = progmp_new_label(builder);
    progmp_jump_if(builder, DO_IF_UNEQUAL, task->count, task->held, later);
    leave_with_element(builder, task);
    progmp_place(builder, later);
    progmp_emit(builder, DO_ACCUMULATE, task->count, progmp_constant(builder, 1), 0);
    finish_loop(generator, task, true);
  }
}

static void generate_count(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  struct progmp_node* list = progmp_list_behind(task->node->first);
  progmp_slot subflows = 0;
  if (stage) {
    progmp_emit(builder, DO_ACCUMULATE, task->result, progmp_constant(builder, 1), 0);
    finish_loop(generator, task, false);
  } else if (progmp_means(list, WORD_QUEUE) || progmp_subflows_at_hand(builder, list, &subflows)) {
    enum progmp_operation count = list->type == TYPE_PACKETS ? DO_COUNT_PACKETS : DO_COUNT_SUBFLOWS;
    task->result = progmp_new_slot(builder);
    progmp_emit(builder, count, task->result, subflows, 0)->detail = (uint8_t)list->value;
    progmp_finish(generator, task->result);
  } else {
    start_from_zero(generator, task, list);
  }
}

/* A FILTER of subflows as a value. Packet lists are never values: they are looped over or saved. */
static void generate_filter(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  if (stage == 0) {
    start_from_zero(generator, task, task->node);
  } else {
    progmp_emit(&generator->builder, DO_KEEP_SUBFLOW, task->result, task->loop.cursor, 0);
    finish_loop(generator, task, false);
  }
}

/* MIN or MAX of a plain property takes one instruction. */
static bool select_by_property(struct progmp_generator* generator, const struct progmp_node* node) {
  struct progmp_builder* builder = &generator->builder;
  const struct progmp_node* key = progmp_ungroup(node->last->first);
  progmp_slot subflows;
  if (!builder->optimise || progmp_means(node, WORD_SUM)) return false;
  if (!progmp_means(key, WORD_PROPERTY) && !progmp_means(key, WORD_USER)) return false;
  if (key->first->declaration != node->last || !progmp_subflows_at_hand(builder, node->first, &subflows)) return false;
  progmp_slot result = progmp_new_slot(builder);
  enum progmp_operation select = progmp_means(node, WORD_MIN) ? DO_LOWEST : DO_HIGHEST;
  progmp_emit(builder, select, result, subflows, 0)->d = progmp_offset_of(key);
  progmp_finish_maybe_null(generator, result, true);
  return true;
}

/* MIN, MAX and SUM skip an element whose key is NULL. */
static void generate_keyed(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  struct progmp_node* node = task->node;
  bool sum = progmp_means(node, WORD_SUM);
  bool lowest = progmp_means(node, WORD_MIN);
  if (stage == 0) {
    if (select_by_property(generator, node)) return;
    uint64_t key_to_beat = lowest ? PROGMP_LARGEST_NUMBER : (uint64_t)-1;
    if (!sum) task->held = progmp_copy(builder, progmp_constant(builder, key_to_beat));
    start_from_zero(generator, task, node->first);
  } else if (stage == 1) {
    node->last->slot = task->loop.element;
    progmp_start_value(generator, node->last->first, task->loop.next);
  } else if (sum) {
    progmp_emit(builder, DO_ACCUMULATE, task->result, generator->result, 0);
    finish_loop(generator, task, false);
  } else {
    enum progmp_operation keep = lowest ? DO_KEEP_LOWER : DO_KEEP_HIGHER;
    progmp_emit(builder, keep, task->result, task->held, generator->result)->d = task->loop.element;
    finish_loop(generator, task, true);
  }
}

progmp_step* progmp_list_member_step(const struct progmp_node* member) {
  switch (member->word->meaning) {
    case WORD_COUNT:
      return generate_count;
    case WORD_GET:
      return generate_get;
    case WORD_TOP:
      return generate_top;
    case WORD_LAST:
      return generate_last;
    case WORD_POP:
      return generate_pop;
    case WORD_FILTER:
      return generate_filter;
    default:
      return generate_keyed;
  }
}
