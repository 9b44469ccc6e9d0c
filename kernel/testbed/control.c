// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * /proc/testbed, which takes whole lines of commands. Each command's arguments are described at its function.
 * neatmp/_engines/testbed/ writes them.
 */
#include <linux/proc_fs.h>
#include <linux/string.h>

#include "testbed.h"

s64 testbed_zero_ns = NEVER / 2, testbed_duration_ns;
u64 testbed_seed;

static const char* failure;
static int failure_error;

void testbed_sleep_until(s64 time_ns) {
  ktime_t until = testbed_ktime(time_ns);

  set_current_state(TASK_IDLE);
  schedule_hrtimeout(&until, HRTIMER_MODE_ABS);
}

void testbed_fail(const char* what, int error) {
  if (failure) return;
  failure = what;
  failure_error = error;
}

int parse_numbers(const char* text, u32** numbers) {
  int count = 0;
  int used;

  *numbers = kvcalloc(strlen(text) / 2 + 1, sizeof(**numbers), GFP_KERNEL);
  if (!*numbers) return -ENOMEM;
  for (; sscanf(text, "%u%n", &(*numbers)[count], &used) == 1; text += used) count++;
  return count;
}

/* experiment SEED DURATION */
static int experiment_command(const char* arguments) {
  return sscanf(arguments, "%llu %lld", &testbed_seed, &testbed_duration_ns) == 2 ? 0 : -EINVAL;
}

/* zero MONOTONIC_TIME: when time 0 is. */
static int zero_command(const char* arguments) { return kstrtos64(arguments, 10, &testbed_zero_ns); }

/* sleep TIME: without the slack of a process's timers. */
static int sleep_command(const char* arguments) {
  s64 until_ns;
  int error = kstrtos64(arguments, 10, &until_ns);

  if (!error && until_ns > testbed_now()) testbed_sleep_until(until_ns);
  return error;
}

/* report: waits for the end, and writes the counters as JSON. */
static int report_command(const char* arguments) {
  struct spool* report = spool_open("report.json");

  if (!report) return -EIO;
  testbed_sleep_until(testbed_duration_ns);
  local_bh_disable();
  spool_printf(report, "{");
  routes_report(report);
  traffic_finish();
  spool_printf(report, "\"failure\":\"%s\",\"errno\":%d}\n", failure ?: "", -failure_error);
  spool_flush(report);
  local_bh_enable();
  return 0;
}

static const struct {
  const char* name;
  int (*run)(const char* arguments);
} commands[] = {
    {"link", link_command},         {"route", route_command},
    {"workload", workload_command}, {"tcp", tcp_command},
    {"udp", udp_command},           {"sleep", sleep_command},
    {"spool", spool_command},       {"zero", zero_command},
    {"report", report_command},     {"experiment", experiment_command},
    {"manage", manage_command},     {"returns", returns_command},
};

static int run_command(char* line) {
  const char* name = strsep(&line, " ");

  for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
    if (strcmp(name, commands[i].name) != 0) continue;
    int error = commands[i].run(line ?: "");

    if (error) pr_err("testbed: error %d from: %s %s\n", error, name, line ?: "");
    return error;
  }
  return *name ? -EINVAL : 0;
}

static ssize_t control_write(struct file* file, const char __user* from, size_t bytes, loff_t* position) {
  char* text = kvzalloc(bytes + 1, GFP_KERNEL);
  char* rest = text;
  int error;

  if (!text) return -ENOMEM;
  error = copy_from_user(text, from, bytes) ? -EFAULT : 0;
  while (rest && !error) error = run_command(strsep(&rest, "\n"));
  kvfree(text);
  return error ?: bytes;
}

static const struct proc_ops control_ops = {.proc_write = control_write};

static int __init control_init(void) {
  BUILD_BUG_ON(IS_ENABLED(CONFIG_SMP) || IS_ENABLED(CONFIG_PREEMPTION));
  return proc_create("testbed", 0200, NULL, &control_ops) ? 0 : -ENOMEM;
}
late_initcall(control_init);
