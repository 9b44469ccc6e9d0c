// SPDX-License-Identifier: GPL-2.0-or-later
/* The loaded programs and the default among them. All network namespaces share them. */
#include "rbs.h"

#include <linux/module.h>
#include <linux/task_work.h>

static DEFINE_MUTEX(programs_lock);
static LIST_HEAD(programs);
static struct rbs_program* default_program; /* the first to be loaded, until another is chosen */
static u64 last_serial;

static void* allocate(size_t bytes) { return kvzalloc(bytes, GFP_KERNEL | __GFP_NOWARN); }
static void release(void* memory) { kvfree(memory); }
static const struct progmp_allocator allocator = {.allocate = allocate, .release = release};

static struct rbs_program* find(const char* name) {
  struct rbs_program* program;

  list_for_each_entry (program, &programs, node) {
    if (!strcmp(progmp_name(program->code), name)) return program;
  }
  return NULL;
}

static void free_program(struct rbs_program* program) {
  progmp_free(program->code);
  module_put(program->module);
  kvfree(program->source);
  kfree(program);
}

static int compile(struct rbs_program* program, const char* source, size_t bytes, enum progmp_level level) {
  struct progmp_error error;

  program->source = kvmemdup(source, bytes, GFP_KERNEL);
  program->source_bytes = bytes;
  if (!program->source) return -ENOMEM;
  program->code = progmp_compile_at(source, bytes, PROGMP_EXTENDED, level, &allocator, &error);
  if (program->code) return 0;
  pr_warn("cannot load: line %u, column %u: %s (%s)\n", error.line, error.column, error.cause, error.fix);
  return -EINVAL;
}

static int add(struct rbs_program* program, u64* serial) {
  const char* name = progmp_name(program->code);

  guard(mutex)(&programs_lock);
  if (rbs_proc_is_reserved(name) || find(name)) {
    pr_warn("cannot load: the name '%s' is taken\n", name);
    return -EEXIST;
  }
  *serial = program->serial = ++last_serial;
  program->folder = rbs_proc_add_program(program);
  if (!program->folder) return -ENOMEM;
  list_add_tail(&program->node, &programs);
  default_program = default_program ?: program;
  return 0;
}

int rbs_program_load(const char* source, size_t bytes, enum progmp_level level, u64* serial) {
  struct rbs_program* program = kzalloc(sizeof(*program), GFP_KERNEL);
  int error;

  if (!program) return -ENOMEM;
  error = compile(program, source, bytes, level) ?: add(program, serial);
  if (error) free_program(program);
  return error;
}

static void finish_deletion(struct callback_head* removal) {
  struct rbs_program* program = container_of(removal, struct rbs_program, removal);

  proc_remove(program->folder);
  scoped_guard (mutex, &programs_lock) {
    list_del(&program->node);
  }
  free_program(program);
}

/* A proc file cannot be removed from within its own write, so that happens on the way back to user space. */
int rbs_program_delete(u64 serial) {
  struct rbs_program* program;

  guard(mutex)(&programs_lock);
  list_for_each_entry (program, &programs, node) {
    if (program->serial != serial || program->deleted) continue;
    if (program == default_program || atomic_read_acquire(&program->connections)) return -EBUSY;
    init_task_work(&program->removal, finish_deletion);
    program->deleted = task_work_add(current, &program->removal, TWA_RESUME) == 0;
    return program->deleted ? 0 : -ESRCH;
  }
  return -ENOENT;
}

int rbs_program_set_default(const char* name) {
  struct rbs_program* program;

  guard(mutex)(&programs_lock);
  program = find(name);
  if (!program || program->deleted) return -EPERM;
  default_program = program;
  return 0;
}

/* Open connections change over at their next run. */
int rbs_program_adopt(const struct progmp_precompiled* precompiled, struct module* module) {
  struct rbs_program* program;

  guard(mutex)(&programs_lock);
  program = find(precompiled->name);
  if (!program || program->deleted) return -ENODATA;
  if (progmp_is_native(program->code)) return -EBUSY;
  if (!progmp_adopt(program->code, precompiled)) return -ESTALE;
  __module_get(module);
  program->module = module;
  return 0;
}

struct rbs_program* rbs_program_get(const char* name) {
  struct rbs_program* program;

  guard(mutex)(&programs_lock);
  program = *name ? find(name) : default_program;
  if (!program || program->deleted) return NULL;
  atomic_inc(&program->connections);
  return program;
}

void rbs_program_put(struct rbs_program* program) { atomic_dec_return_release(&program->connections); }

void rbs_programs_print(struct seq_file* file, rbs_program_printer* print) {
  const struct rbs_program* program;

  guard(mutex)(&programs_lock);
  list_for_each_entry (program, &programs, node) {
    if (!program->deleted) print(file, program);
  }
}

void rbs_programs_print_default(struct seq_file* file) {
  guard(mutex)(&programs_lock);
  if (default_program) seq_printf(file, "%s\n", progmp_name(default_program->code));
}
