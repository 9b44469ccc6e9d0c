/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loops over subflows, queues and snapshots, with a list's filters fused into them. */
#include "generator.h"

void progmp_prepare_loop(struct progmp_builder* builder, struct progmp_loop* loop, enum progmp_operation step) {
  loop->step = step;
  loop->detail = 0;
  loop->cursor = 0;
  loop->element = progmp_new_slot(builder);
  loop->next = progmp_new_label(builder);
  loop->done = progmp_new_label(builder);
  loop->facts = builder->facts;
}

void progmp_open_subflows(struct progmp_builder* builder, struct progmp_loop* loop, progmp_slot subflows) {
  progmp_prepare_loop(builder, loop, DO_NEXT_SUBFLOW);
  loop->cursor = progmp_new_slot(builder);
  progmp_aim(builder, progmp_emit(builder, DO_FIRST_SUBFLOW, loop->element, loop->cursor, subflows), loop->done);
  loop->start = progmp_place_loop_start(builder);
}

void progmp_open_queue(struct progmp_builder* builder, struct progmp_loop* loop, uint32_t queue) {
  progmp_prepare_loop(builder, loop, DO_NEXT_PACKET);
  loop->detail = (uint8_t)queue;
  progmp_emit(builder, DO_FIRST_PACKET, loop->element, 0, 0)->detail = loop->detail;
  progmp_jump_if(builder, DO_IF_EQUAL, loop->element, progmp_constant(builder, 0), loop->done);
  loop->start = progmp_place_loop_start(builder);
}

void progmp_open_snapshot(struct progmp_builder* builder, struct progmp_loop* loop, progmp_slot start,
                          progmp_slot end) {
  progmp_prepare_loop(builder, loop, DO_NEXT_SAVED);
  loop->cursor = progmp_copy(builder, start);
  loop->end = end;
  progmp_jump_if(builder, DO_IF_EQUAL, loop->cursor, end, loop->done);
  loop->start = progmp_place_loop_start(builder);
  progmp_emit(builder, DO_SAVED_PACKET, loop->element, loop->cursor, 0);
}

/* Every loop may be skipped, so placing `done` forgets the facts that were learned inside. */
void progmp_close_loop(struct progmp_builder* builder, const struct progmp_loop* loop) {
  progmp_place(builder, loop->next);
  struct progmp_instruction* step = loop->step == DO_NEXT_SAVED
                                        ? progmp_emit(builder, loop->step, loop->cursor, loop->end, 0)
                                        : progmp_emit(builder, loop->step, loop->element, loop->cursor, 0);
  step->detail = loop->detail;
  progmp_aim(builder, step, loop->start);
  progmp_place(builder, loop->done);
}

struct progmp_node* progmp_list_behind(struct progmp_node* list) {
  list = progmp_ungroup(list);
  return list->kind == SYNTAX_VARIABLE && list->declaration->lazy ? progmp_ungroup(list->declaration->first) : list;
}

bool progmp_subflows_at_hand(const struct progmp_builder* builder, struct progmp_node* list, progmp_slot* slot) {
  list = progmp_ungroup(list);
  if (list->type != TYPE_SUBFLOWS) return false;
  if (list->kind == SYNTAX_MEMBER) return progmp_recall(builder, list, FACT_VALUE, slot);
  *slot = list->kind == SYNTAX_VARIABLE ? list->declaration->slot : PROGMP_ALL_SUBFLOWS_SLOT;
  return true;
}

static bool open_unfiltered(struct progmp_builder* builder, struct progmp_node* list, struct progmp_loop* loop) {
  progmp_slot subflows;
  if (progmp_subflows_at_hand(builder, list, &subflows)) {
    progmp_open_subflows(builder, loop, subflows);
  } else if (list->kind == SYNTAX_BUILTIN) {
    progmp_open_queue(builder, loop, list->value);
  } else if (list->kind == SYNTAX_VARIABLE) {
    progmp_open_snapshot(builder, loop, list->declaration->slot, list->declaration->end_slot);
  } else {
    return false;
  }
  return true;
}

/* Opens the loop over what lies under the filters, unless a seek has, and then tests them from the inside out. */
static void open_loop(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  struct progmp_loop* loop = task->callers_loop;
  if (stage == 0 &&
      !(task->loop_is_open ? task->node->kind == SYNTAX_BUILTIN : open_unfiltered(builder, task->node, loop))) {
    struct progmp_task* inner = progmp_start(generator, open_loop, progmp_list_behind(task->node->first));
    inner->callers_loop = loop;
    inner->loop_is_open = task->loop_is_open;
  } else if (stage == 1) {
    struct progmp_node* lambda = task->node->last;
    lambda->slot = loop->element;
    task->label = progmp_new_label(builder);
    progmp_start_test(generator, lambda->first, task->label, loop->next, loop->next);
  } else {
    if (stage) progmp_place(builder, task->label);
    progmp_finish(generator, 0);
  }
}

void progmp_start_loop(struct progmp_generator* generator, struct progmp_node* list, struct progmp_loop* loop) {
  struct progmp_task* task = progmp_start(generator, open_loop, progmp_list_behind(list));
  task->callers_loop = loop;
  task->loop_is_open = generator->builder.optimise && progmp_open_seek(&generator->builder, loop, list);
}
