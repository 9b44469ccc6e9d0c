/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "generator.h"

struct progmp_task* progmp_start(struct progmp_generator* generator, progmp_step* step, struct progmp_node* node) {
  struct progmp_task* task = generator->unused_tasks;
  if (task) {
    generator->unused_tasks = task->caller;
  } else {
    task = progmp_arena_take(generator->builder.arena, sizeof(*task));
    if (!task) return &generator->spare;
  }
  *task = (struct progmp_task){.caller = generator->task, .step = step, .node = progmp_ungroup(node)};
  generator->task = task;
  return task;
}

void progmp_finish_maybe_null(struct progmp_generator* generator, progmp_slot result, bool may_be_null) {
  struct progmp_task* task = generator->task;
  generator->task = task->caller;
  task->caller = generator->unused_tasks;
  generator->unused_tasks = task;
  generator->result = result;
  generator->result_may_be_null = may_be_null;
}

void progmp_finish(struct progmp_generator* generator, progmp_slot result) {
  progmp_finish_maybe_null(generator, result, false);
}

void progmp_generate(struct progmp_generator* generator, const struct progmp_tree* tree) {
  struct progmp_builder* builder = &generator->builder;
  generator->strings = progmp_arena_take(builder->arena, tree->string_bytes + 1);
  if (progmp_builder_failed(builder)) return;
  generator->snapshots_end = progmp_constant(builder, 0);
  progmp_start(generator, progmp_generate_block, tree->root);
  while (generator->task && !progmp_builder_failed(builder)) {
    struct progmp_task* task = generator->task;
    task->step(generator, task, task->stage++);
  }
  progmp_emit(builder, DO_HALT, 0, 0, 0);
}
