// SPDX-License-Identifier: GPL-2.0-or-later
/* SIGNAL and SIGNAL_TREND. An application sets a subflow's, and a helper sets a device's for all connections. */
#include "rbs.h"

#include <linux/seq_file.h>

enum { DEVICES = 32 };

struct device_signal {
  u64 namespace; /* its cookie, which is never 0 and never used again */
  char name[IFNAMSIZ];
  u64 written_ns;
  struct progmp_signal signal;
};

static struct device_signal devices[DEVICES];
static DEFINE_SPINLOCK(devices_lock);

static struct device_signal* find_device(const struct net* net, const char* name) {
  for (struct device_signal* device = devices; device < devices + DEVICES; ++device) {
    if (device->namespace == net->net_cookie && !strncmp(device->name, name, IFNAMSIZ)) return device;
  }
  return NULL;
}

/* It takes the place of the one that has gone without a reading for longest. */
static struct device_signal* add_device(const struct net* net, const char* name) {
  struct device_signal* oldest = devices;

  for (struct device_signal* device = devices; device < devices + DEVICES; ++device) {
    if (device->written_ns < oldest->written_ns) oldest = device;
  }
  *oldest = (struct device_signal){.namespace = net->net_cookie};
  strscpy(oldest->name, name);
  return oldest;
}

static int take_line(struct net* net, char* line) {
  const char* name = strsep(&line, " \t");
  struct device_signal* device;
  int reading;

  if (!*name) return 0;
  if (!line) return -EINVAL;
  line = strim(line);
  if (strcmp(line, "-") != 0 && (kstrtoint(line, 10, &reading) || !progmp_is_reading(reading))) return -EINVAL;
  scoped_guard (rcu) {
    const struct net_device* found = dev_get_by_name_rcu(net, name);

    if (!found) return -ENODEV;
    if (!strcmp(line, "-")) return 0;
    spin_lock(&devices_lock);
    device = find_device(net, found->name) ?: add_device(net, found->name);
    device->written_ns = ktime_get_ns();
    progmp_signal_take(&device->signal, device->written_ns, reading);
    spin_unlock(&devices_lock);
  }
  return 0;
}

/* Lines such as "wlan0 -67", for the writer's namespace. A bad one does not keep the others from being taken. */
int rbs_signals_store(struct seq_file* file, char* text, size_t bytes) {
  int error = 0;

  while (text) error = take_line(current->nsproxy->net_ns, strim(strsep(&text, "\n"))) ?: error;
  return error;
}

int rbs_signals_print(struct seq_file* file, void* unused) {
  guard(spinlock)(&devices_lock);
  for (const struct device_signal* device = devices; device < devices + DEVICES; ++device) {
    if (device->namespace != current->nsproxy->net_ns->net_cookie) continue;
    seq_printf(file, "%s %d\n", device->name, (int)device->signal.level - PROGMP_SIGNAL_ZERO);
  }
  return 0;
}

/* That of the device by which the subflow's packets leave. While its route is being renewed, the last one stands. */
static void follow_device(struct rbs_subflow* subflow) {
  const struct device_signal* device;
  const struct dst_entry* route;

  guard(rcu)();
  route = rcu_dereference(subflow->ssk->sk_dst_cache);
  if (!route) return;
  guard(spinlock)(&devices_lock);
  device = find_device(sock_net(subflow->ssk), READ_ONCE(route->dev)->name);
  if (device) subflow->device_signal = device->signal;
}

void rbs_signals_show(struct rbs_connection* connection, struct rbs_subflow* subflow) {
  const u32 index = subflow->view.property[PROGMP_ID] - 1;
  const bool is_own = index < RBS_SETTABLE_IDS && connection->signals[index].level;

  if (!is_own) follow_device(subflow);
  progmp_signal_show(is_own ? &connection->signals[index] : &subflow->device_signal, &subflow->view,
                     connection->now_ns);
  if (subflow->view.property[PROGMP_SIGNAL] || connection->missed_signal ||
      !progmp_reads_signal(progmp_properties_read(connection->program->code))) {
    return;
  }
  connection->missed_signal = true;
  ++connection->counters[RBS_MISSED_SIGNALS];
  pr_info_ratelimited("%s reads SIGNAL, which nothing has set on subflow %u, and gets NULL\n",
                      progmp_name(connection->program->code), index + 1);
}
