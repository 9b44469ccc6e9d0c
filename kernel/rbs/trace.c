// SPDX-License-Identifier: GPL-2.0-or-later
/* The `trace` file: while root holds it open, each run of any program becomes a line of JSON. */
#include "rbs.h"

#include <linux/kfifo.h>
#include <linux/seq_buf.h>
#include <linux/vmalloc.h>

enum { BACKLOG_BYTES = 16 << 20, LINE_BYTES = 512 << 10, PORTABLE_REGISTERS = 6 };

struct trace {
  struct kfifo backlog;
  struct mutex read_lock;
  struct seq_buf line, prints, actions; /* of the current run */
  u64 lost_runs;
  char backlog_memory[BACKLOG_BYTES];
  char line_memory[3][LINE_BYTES];
};

static DEFINE_MUTEX(trace_lock); /* held for the whole of a traced run */
static DECLARE_WAIT_QUEUE_HEAD(readable);
static struct trace* trace;

static const char* separator(const struct seq_buf* list) { return list->len ? "," : ""; }

static void add_named_state(const struct progmp_program* program, typeof(progmp_register_name)* name_of,
                            const u32* values, u32 count) {
  bool any = false;

  while (count-- > 0) {
    const char* name = name_of(program, count);

    if (name) seq_buf_printf(&trace->line, "%s\"%s\":%u", any ? "," : ",\"state\":{", name, values[count]);
    any = any || name;
  }
  if (any) seq_buf_putc(&trace->line, '}');
}

static void add_subflow(const struct progmp_program* program, const struct progmp_subflow* subflow) {
  seq_buf_putc(&trace->line, '{');
  for (int property = 0; property < PROGMP_SUBFLOW_PROPERTIES; ++property) {
    seq_buf_printf(&trace->line, "\"%s\":%u,", progmp_property_name(property), subflow->property[property]);
  }
  seq_buf_printf(&trace->line, "\"USER\":%u", subflow->user[0]);
  add_named_state(program, progmp_user_slot_name, subflow->user, PROGMP_USER_SLOTS);
  seq_buf_putc(&trace->line, '}');
}

bool rbs_trace_is_open(void) { return READ_ONCE(trace); }

bool rbs_trace_begin(const struct rbs_connection* connection) {
  const struct rbs_queues* queues = &connection->queues;
  const struct progmp_env* env = &connection->env;
  const struct rbs_packet* top = queues->head == queues->packets.end ? NULL : rbs_packet(queues, queues->head);

  if (!rbs_trace_is_open()) return false;
  mutex_lock(&trace_lock);
  if (!trace) {
    mutex_unlock(&trace_lock);
    return false;
  }
  seq_buf_init(&trace->line, trace->line_memory[0], LINE_BYTES);
  seq_buf_init(&trace->prints, trace->line_memory[1], LINE_BYTES);
  seq_buf_init(&trace->actions, trace->line_memory[2], LINE_BYTES);

  if (trace->lost_runs) seq_buf_printf(&trace->line, "{\"lost\":%llu}\n", trace->lost_runs);
  seq_buf_printf(&trace->line, "{\"time_ms\":%llu.%06llu,\"connection\":%u,\"program\":\"%s\",\"subflows\":[",
                 env->now_ms, connection->now_ns - env->now_ms * NSEC_PER_MSEC, mptcp_sk(connection->sk)->token,
                 progmp_name(connection->program->code));
  for (u32 i = 0; i < env->subflow_count; ++i) {
    if (i) seq_buf_putc(&trace->line, ',');
    add_subflow(connection->program->code, env->subflows[i]);
  }
  seq_buf_printf(
      &trace->line, "],\"queues\":{\"Q\":%u,\"QU\":%u,\"RQ\":%u},\"send_window\":%u,\"tag\":%u,\"age_ms\":%u",
      rbs_queues_count(queues, PROGMP_Q), rbs_queues_count(queues, PROGMP_QU), rbs_queues_count(queues, PROGMP_RQ),
      env->send_window, top ? top->tag : 0, top ? rbs_packet_age_ms(top, connection->now_ns) : 0);
  return true;
}

void rbs_trace_print(const char* text) {
  if (!seq_buf_buffer_left(&trace->prints)) return;
  seq_buf_printf(&trace->prints, "%s\"", separator(&trace->prints));
  for (const u8* byte = (const u8*)text; *byte; ++byte) {
    if (*byte < ' ' || *byte == '"' || *byte == '\\') {
      seq_buf_printf(&trace->prints, "\\u%04x", *byte);
    } else {
      seq_buf_putc(&trace->prints, *byte);
    }
  }
  seq_buf_putc(&trace->prints, '"');
}

void rbs_trace_action(const struct rbs_connection* connection, const struct progmp_subflow* subflow,
                      const struct rbs_packet* packet, u32 line) {
  struct seq_buf* actions = &trace->actions;

  seq_buf_printf(actions, "%s{\"action\":\"%s\",\"line\":%u,", separator(actions), subflow ? "push" : "drop", line);
  if (subflow) seq_buf_printf(actions, "\"ID\":%u,", subflow->property[PROGMP_ID]);
  seq_buf_printf(actions, "\"seq\":%llu,\"length\":%u,\"tag\":%u}", packet->seq - connection->queues.first_seq,
                 packet->length, packet->tag);
}

/* A list that has overflowed is as long as a whole line, and so makes the line overflow too. */
static void add_list(const char* key, struct seq_buf* list) {
  seq_buf_printf(&trace->line, ",\"%s\":[", key);
  seq_buf_putmem(&trace->line, list->buffer, seq_buf_used(list));
  seq_buf_putc(&trace->line, ']');
}

void rbs_trace_end(const struct rbs_connection* connection) {
  const u32* registers = connection->env.registers;
  struct seq_buf* line = &trace->line;
  int shown = PROGMP_REGISTERS;

  while (shown > PORTABLE_REGISTERS && !registers[shown - 1]) --shown;
  for (int i = 0; i < shown; ++i) seq_buf_printf(line, "%s%u", i ? "," : ",\"registers\":[", registers[i]);
  seq_buf_putc(line, ']');
  add_named_state(connection->program->code, progmp_register_name, registers, PROGMP_REGISTERS);
  add_list("prints", &trace->prints);
  add_list("actions", &trace->actions);
  seq_buf_puts(line, "}\n");

  if (seq_buf_has_overflowed(line) || line->len > kfifo_avail(&trace->backlog)) {
    ++trace->lost_runs;
  } else {
    trace->lost_runs = 0;
    kfifo_in(&trace->backlog, line->buffer, line->len);
    wake_up_interruptible(&readable);
  }
  mutex_unlock(&trace_lock);
}

static int open_trace(struct inode* inode, struct file* file) {
  struct trace* opened;

  if (!capable(CAP_NET_ADMIN)) return -EPERM;
  guard(mutex)(&trace_lock);
  if (trace) return -EBUSY;
  opened = vmalloc(sizeof(*opened));
  if (!opened) return -ENOMEM;
  WARN_ON_ONCE(kfifo_init(&opened->backlog, opened->backlog_memory, BACKLOG_BYTES));
  mutex_init(&opened->read_lock);
  opened->lost_runs = 0;
  file->private_data = opened;
  WRITE_ONCE(trace, opened);
  return nonseekable_open(inode, file);
}

/* Runs that were lost after the last line have no later line to announce them. */
static void report_lost_runs(struct trace* opened) {
  char line[48];

  guard(mutex)(&trace_lock);
  if (!opened->lost_runs || !kfifo_is_empty(&opened->backlog)) return;
  kfifo_in(&opened->backlog, line, scnprintf(line, sizeof(line), "{\"lost\":%llu}\n", opened->lost_runs));
  opened->lost_runs = 0;
}

static ssize_t read_trace(struct file* file, char __user* buffer, size_t bytes, loff_t* position) {
  struct trace* opened = file->private_data;
  unsigned int copied = 0;

  while (bytes && !copied) {
    report_lost_runs(opened);
    if (file->f_flags & O_NONBLOCK && kfifo_is_empty(&opened->backlog)) return -EAGAIN;
    if (wait_event_interruptible(readable, !kfifo_is_empty(&opened->backlog))) return -ERESTARTSYS;
    scoped_guard (mutex, &opened->read_lock) {
      if (kfifo_to_user(&opened->backlog, buffer, min_t(size_t, bytes, BACKLOG_BYTES), &copied)) return -EFAULT;
    }
  }
  return copied;
}

static int release_trace(struct inode* inode, struct file* file) {
  scoped_guard (mutex, &trace_lock) {
    WRITE_ONCE(trace, NULL);
  }
  vfree(file->private_data);
  return 0;
}

const struct proc_ops rbs_trace_ops = {.proc_open = open_trace, .proc_read = read_trace, .proc_release = release_trace};
