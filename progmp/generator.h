/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns the syntax tree into bytecode.
 *
 * In place of recursion there is a stack of tasks in the arena. A task's function is called with `stage` 0, 1, 2 and
 * so on. Each call either starts one subtask, whose result the next call finds in the generator, or finishes the task.
 */
#ifndef PROGMP_GENERATOR_H
#define PROGMP_GENERATOR_H

#include "builder.h"

/* A loop over a list. Its filters are part of it: an element that one rejects goes straight to `next`. */
struct progmp_loop {
  enum progmp_operation step; /* NEXT_SUBFLOW, NEXT_PACKET, SEEK_NEXT or NEXT_SAVED */
  uint8_t detail;             /* of that instruction */
  progmp_slot element;
  progmp_slot cursor; /* the subflows still to come, the position in a snapshot, or a seek's subflow */
  progmp_slot end;
  progmp_label start, next, done;
  const struct progmp_fact* facts; /* those that hold before it */
};

struct progmp_generator;
struct progmp_task;
typedef void progmp_step(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage);

struct progmp_task {
  struct progmp_task* caller;
  progmp_step* step;
  uint32_t stage;
  struct progmp_node* node;
  progmp_label on_true, on_false, on_null; /* where the caller wants control to go */
  struct progmp_loop* callers_loop;
  bool loop_is_open;
  /* The task's own. */
  struct progmp_node* child;
  progmp_label label, done;
  progmp_slot held, result, count;
  struct progmp_loop loop;
};

struct progmp_generator {
  struct progmp_builder builder;
  struct progmp_task* task;
  struct progmp_task* unused_tasks;
  struct progmp_task spare; /* stands in for a task when memory runs out */
  progmp_slot result;
  bool result_may_be_null;
  progmp_slot snapshots_end; /* holds the position after the snapshots in scope */
  char* strings;
  uint32_t string_bytes;
};

/* generator.c. Leaves the program in the builder, unless that has failed. */
void progmp_generate(struct progmp_generator* generator, const struct progmp_tree* tree);
struct progmp_task* progmp_start(struct progmp_generator* generator, progmp_step* step, struct progmp_node* node);
void progmp_finish(struct progmp_generator* generator, progmp_slot result);
void progmp_finish_maybe_null(struct progmp_generator* generator, progmp_slot result, bool may_be_null);

/* generate_value.c. Evaluation jumps to `on_null` at the first NULL, so the result isn't one. */
void progmp_start_value(struct progmp_generator* generator, struct progmp_node* node, progmp_label on_null);
void progmp_start_value_or_null(struct progmp_generator* generator, struct progmp_node* node);
progmp_slot progmp_null_of(struct progmp_generator* generator, enum progmp_type type);
/* The byte offset of the property or USER slot that a member reads. */
uint32_t progmp_offset_of(const struct progmp_node* member);

/* generate_arithmetic.c */
progmp_step progmp_generate_arithmetic;
progmp_step progmp_generate_extremum;
/* MINIMUM or MAXIMUM. */
progmp_slot progmp_emit_extremum(struct progmp_builder* builder, bool highest, progmp_slot left, progmp_slot right);

/* generate_test.c. Control always leaves by one of the labels. */
void progmp_start_test(struct progmp_generator* generator, struct progmp_node* node, progmp_label on_true,
                       progmp_label on_false, progmp_label on_null);
progmp_step progmp_generate_truth_value;

/* generate_loop.c. What is emitted between starting and closing runs for each element. */
void progmp_start_loop(struct progmp_generator* generator, struct progmp_node* list, struct progmp_loop* loop);
void progmp_prepare_loop(struct progmp_builder* builder, struct progmp_loop* loop, enum progmp_operation step);
void progmp_open_subflows(struct progmp_builder* builder, struct progmp_loop* loop, progmp_slot subflows);
void progmp_open_queue(struct progmp_builder* builder, struct progmp_loop* loop, uint32_t queue);
void progmp_open_snapshot(struct progmp_builder* builder, struct progmp_loop* loop, progmp_slot start, progmp_slot end);
void progmp_close_loop(struct progmp_builder* builder, const struct progmp_loop* loop);
/* Looks through parentheses and lazy variables. */
struct progmp_node* progmp_list_behind(struct progmp_node* list);
/* Whether a list of subflows is in a slot already. */
bool progmp_subflows_at_hand(const struct progmp_builder* builder, struct progmp_node* list, progmp_slot* slot);

/* generate_seek.c. If the list's filters reject packets of QU that the host can pass over, opens a loop that has it do
 * so. */
bool progmp_open_seek(struct progmp_builder* builder, struct progmp_loop* loop, struct progmp_node* list);
/* If those are all that the filters reject, has the host put the list's last packet in `result`, which holds NULL. */
bool progmp_seek_last(struct progmp_builder* builder, progmp_slot result, struct progmp_node* list);

/* generate_list.c */
progmp_step* progmp_list_member_step(const struct progmp_node* member);
progmp_step progmp_generate_first_element; /* its node is a list */

/* generate_statement.c */
progmp_step progmp_generate_block;

#endif
