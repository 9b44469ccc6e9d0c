// SPDX-License-Identifier: GPL-2.0-or-later
/* Start-up: the built-in program, and what each network namespace gets. */
#include "rbs.h"

#include <linux/sysctl.h>
#include <net/netns/generic.h>

static const char simple[] __initconst =
    "/* The fastest subflow with room in its window; a backup only if there is no other. */\n"
    "SCHEDULER simple;\n"
    "VAR only_backups = SUBFLOWS.FILTER(s => !s.IS_BACKUP).EMPTY;\n"
    "VAR free = SUBFLOWS.FILTER(s => (only_backups OR !s.IS_BACKUP) AND s.CWND > s.SKBS_IN_FLIGHT + s.QUEUED);\n"
    "IF (!RQ.EMPTY) {\n"
    "  VAR other = free.FILTER(s => !RQ.TOP.SENT_ON(s)).MIN(s => s.RTT);\n"
    "  IF (other != NULL) {\n"
    "    other.PUSH(RQ.POP());\n"
    "    RETURN;\n"
    "  }\n"
    "  IF (RQ.TOP.SENT_ON_ALL) {\n"
    "    DROP(RQ.POP());\n"
    "  }\n"
    "}\n"
    "IF (!Q.EMPTY) {\n"
    "  free.FILTER(s => s.HAS_WINDOW_FOR(Q.TOP)).MIN(s => s.RTT).PUSH(Q.POP());\n"
    "}\n";

struct rbs_net {
  struct ctl_table sysctl[1];
  struct ctl_table_header* header;
};

static unsigned int net_id;

/* net.mptcp.mptcp_scheduler is the original's name for net.mptcp.scheduler. */
static int scheduler_sysctl(const struct ctl_table* table, int write, void* buffer, size_t* length, loff_t* position) {
  char name[MPTCP_SCHED_NAME_MAX];
  const struct ctl_table copy = {.data = name, .maxlen = sizeof(name)};
  int error;

  strscpy(name, table->data);
  error = proc_dostring(&copy, write, buffer, length, position);
  if (error || !write) return error;
  guard(rcu)();
  if (!mptcp_sched_find(name)) return -ENOENT;
  strscpy(table->data, name, sizeof(name));
  return 0;
}

static int __net_init init_net_files(struct net* net) {
  struct rbs_net* own = net_generic(net, net_id);
  struct proc_dir_entry* folder = proc_net_mkdir(net, "mptcp_net", net->proc_net);

  own->sysctl[0] = (struct ctl_table){
      .procname = "mptcp_scheduler",
      .data = (char*)mptcp_get_scheduler(net),
      .maxlen = MPTCP_SCHED_NAME_MAX,
      .mode = 0644,
      .proc_handler = scheduler_sysctl,
  };
  if (folder && proc_symlink("rbs", folder, "/proc/" RBS_PROC_FOLDER)) {
    own->header = register_net_sysctl(net, "net/mptcp", own->sysctl);
  }
  if (own->header) return 0;
  proc_remove(folder);
  return -ENOMEM;
}

static void __net_exit exit_net_files(struct net* net) {
  unregister_net_sysctl_table(((struct rbs_net*)net_generic(net, net_id))->header);
  remove_proc_subtree("mptcp_net", net->proc_net);
}

static struct pernet_operations net_ops = {
    .init = init_net_files,
    .exit = exit_net_files,
    .id = &net_id,
    .size = sizeof(struct rbs_net),
};

static int __init rbs_init(void) {
  u64 serial;
  int error = rbs_proc_init();

  if (!error) error = rbs_program_load(simple, sizeof(simple) - 1, PROGMP_OPTIMISED, &serial);
  if (!error) error = register_pernet_subsys(&net_ops);
  return error ?: mptcp_register_scheduler(&rbs_sched_ops);
}
late_initcall(rbs_init);
