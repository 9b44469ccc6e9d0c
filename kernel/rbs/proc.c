// SPDX-License-Identifier: GPL-2.0-or-later
/* ProgMP's proc files. They exist once; each network namespace's mptcp_net/rbs links to them. */
#include "rbs.h"

#include <linux/seq_file.h>

enum { LONGEST_SETTING_BYTES = 256, HIGHEST_OPT = 2 };

struct proc_file {
  const char* name;
  umode_t mode;
  int (*show)(struct seq_file* file, void* unused);
  int (*store)(struct seq_file* file, char* text, size_t bytes); /* the text ends in NUL */
  size_t max_bytes;
};

/* An open file. */
struct handle {
  const struct proc_file* kind;
  struct rbs_program* program; /* whose folder it is in, if any */
  u64 last_loaded;             /* the serial of the program that the previous write loaded */
};

static struct proc_dir_entry* root;
static unsigned int opt = HIGHEST_OPT;

static struct handle* handle_of(const struct seq_file* file) { return file->private; }

static void print_value(struct seq_file* file, const struct rbs_program* program, const char* key, u64 value) {
  if (!handle_of(file)->program) seq_printf(file, "%s ", progmp_name(program->code));
  seq_printf(file, "%s %llu\n", key, value);
}

static void print_info(struct seq_file* file, const struct rbs_program* program) {
  print_value(file, program, "connections", atomic_read(&program->connections));
  print_value(file, program, "longest_stall_ms", atomic_read(&program->longest_stall_ms));
  print_value(file, program, "dropped_unsent", atomic64_read(&program->counters[RBS_DROPPED_UNSENT]));
  print_value(file, program, "wrapped_line", READ_ONCE(program->wrapped_line));
  print_value(file, program, "step_limits", atomic64_read(&program->counters[RBS_STEP_LIMITS]));
  print_value(file, program, "overfills", atomic64_read(&program->counters[RBS_OVERFILLS]));
  print_value(file, program, "missed_signals", atomic64_read(&program->counters[RBS_MISSED_SIGNALS]));
  print_value(file, program, "native", progmp_is_native(program->code));
}

static void print_measurements(struct seq_file* file, const struct rbs_program* program) {
  print_value(file, program, "runs", atomic64_read(&program->counters[RBS_RUNS]));
  print_value(file, program, "pushes", atomic64_read(&program->counters[RBS_PUSHES]));
  print_value(file, program, "drops", atomic64_read(&program->counters[RBS_DROPS]));
}

static void print_listing(struct seq_file* file, const struct rbs_program* program) {
  seq_printf(file, "%016llx: %s\n", program->serial, progmp_name(program->code));
}

static int show_own_or_all(struct seq_file* file, rbs_program_printer* print) {
  if (handle_of(file)->program) {
    print(file, handle_of(file)->program);
  } else {
    rbs_programs_print(file, print);
  }
  return 0;
}

static int show_info(struct seq_file* file, void* unused) { return show_own_or_all(file, print_info); }

static int show_measurements(struct seq_file* file, void* unused) { return show_own_or_all(file, print_measurements); }

static int show_schedulers(struct seq_file* file, void* unused) {
  seq_puts(file, "Loaded schedulers\n");
  return show_own_or_all(file, print_listing);
}

static int show_default(struct seq_file* file, void* unused) {
  rbs_programs_print_default(file);
  return 0;
}

static int show_opt(struct seq_file* file, void* unused) {
  seq_printf(file, "%u\n", READ_ONCE(opt));
  return 0;
}

static int show_source(struct seq_file* file, void* unused) {
  seq_write(file, handle_of(file)->program->source, handle_of(file)->program->source_bytes);
  return 0;
}

static int show_dump(struct seq_file* file, void* unused) {
  char* buffer;
  const size_t room = seq_get_buf(file, &buffer);
  const size_t length = progmp_dump(handle_of(file)->program->code, buffer, room);

  seq_commit(file, length < room ? (int)length : -1); /* on overflow, this is called again with more room */
  return 0;
}

/* A writer that splits a program, as bash's echo does at each line, must not leave its first piece loaded. */
static int store_scheduler(struct seq_file* file, char* text, size_t bytes) {
  struct handle* handle = handle_of(file);
  const u64 previous = handle->last_loaded;

  handle->last_loaded = 0;
  if (previous && !strstr(text, "SCHEDULER")) {
    pr_warn("cannot load: a program must arrive in one write; try dd bs=256k if=FILE\n");
    rbs_program_delete(previous);
    return -EINVAL;
  }
  return rbs_program_load(text, bytes, READ_ONCE(opt) ? PROGMP_OPTIMISED : PROGMP_UNOPTIMISED, &handle->last_loaded);
}

static int store_default(struct seq_file* file, char* text, size_t bytes) {
  return rbs_program_set_default(strim(text));
}

/* For later loads. The original's 2 chose eBPF; here it is the same as 1. */
static int store_opt(struct seq_file* file, char* text, size_t bytes) {
  unsigned int value;

  if (kstrtouint(strim(text), 10, &value) || value > HIGHEST_OPT) return -EINVAL;
  WRITE_ONCE(opt, value);
  return 0;
}

static int store_delete(struct seq_file* file, char* text, size_t bytes) {
  return strcmp(strim(text), "1") ? -EINVAL : rbs_program_delete(handle_of(file)->program->serial);
}

static int show_nothing(struct seq_file* file, void* unused) { return 0; }

static const struct proc_file shared_files[] = {
    {"schedulers", 0644, show_schedulers, store_scheduler, PROGMP_MAX_SOURCE_BYTES},
    {"default", 0644, show_default, store_default, LONGEST_SETTING_BYTES},
    {"opt", 0644, show_opt, store_opt, LONGEST_SETTING_BYTES},
    {"device-signals", 0644, rbs_signals_print, rbs_signals_store, PAGE_SIZE}, /* no program can have this name */
    {"info", 0444, show_info},
    {"measurements", 0444, show_measurements},
    {},
};

static const struct proc_file program_files[] = {
    {"source", 0444, show_source},
    {"dump", 0444, show_dump},
    {"info", 0444, show_info},
    {"measurements", 0444, show_measurements},
    {"delete", 0200, show_nothing, store_delete, LONGEST_SETTING_BYTES},
    {},
};

static int open_file(struct inode* inode, struct file* file) {
  struct handle* handle = kzalloc(sizeof(*handle), GFP_KERNEL);
  int error;

  if (!handle) return -ENOMEM;
  handle->kind = pde_data(inode);
  handle->program = proc_get_parent_data(inode);
  error = single_open(file, handle->kind->show, handle);
  if (error) kfree(handle);
  return error;
}

static int release_file(struct inode* inode, struct file* file) {
  kfree(handle_of(file->private_data));
  return single_release(inode, file);
}

static ssize_t write_file(struct file* file, const char __user* data, size_t bytes, loff_t* position) {
  const struct proc_file* kind = handle_of(file->private_data)->kind;
  char* text;
  int error;

  if (!kind->store || !file_ns_capable(file, &init_user_ns, CAP_NET_ADMIN)) return -EPERM;
  if (bytes > kind->max_bytes) {
    pr_warn("cannot take %zu bytes: the limit of '%s' is %zu\n", bytes, kind->name, kind->max_bytes);
    return -EFBIG;
  }
  if (!bytes) return 0;
  text = kvzalloc(bytes + 1, GFP_KERNEL);
  if (!text) return -ENOMEM;
  error = copy_from_user(text, data, bytes) ? -EFAULT : kind->store(file->private_data, text, bytes);
  kvfree(text);
  return error ?: (ssize_t)bytes;
}

static const struct proc_ops file_ops = {
    .proc_open = open_file,
    .proc_read = seq_read,
    .proc_write = write_file,
    .proc_lseek = seq_lseek,
    .proc_release = release_file,
};

static bool add_files(struct proc_dir_entry* folder, const struct proc_file* kind) {
  for (; kind->name; ++kind) {
    if (!proc_create_data(kind->name, kind->mode, folder, &file_ops, (void*)kind)) return false;
  }
  return true;
}

/* `delete` comes last of all: a write to it waits for the caller's lock, so removing it here could deadlock. */
struct proc_dir_entry* rbs_proc_add_program(struct rbs_program* program) {
  struct proc_dir_entry* folder = proc_mkdir_data(progmp_name(program->code), 0, root, program);

  if (!folder || add_files(folder, program_files)) return folder;
  proc_remove(folder);
  return NULL;
}

bool rbs_proc_is_reserved(const char* name) {
  for (const struct proc_file* kind = shared_files; kind->name; ++kind) {
    if (!strcmp(kind->name, name)) return true;
  }
  return !strcmp(name, "trace");
}

int __init rbs_proc_init(void) {
  root = proc_mkdir(RBS_PROC_FOLDER, NULL);
  return root && add_files(root, shared_files) && proc_create("trace", 0400, root, &rbs_trace_ops) ? 0 : -ENOMEM;
}
