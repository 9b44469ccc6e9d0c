// SPDX-License-Identifier: GPL-2.0-or-later
/* ProgMP's socket options, with the original's payloads and error numbers. */
#include "rbs.h"

#include <linux/nospec.h>

enum { NAME_BYTES = 256, LARGEST_TAG = 32, TAG_MASK = 31 };

struct register_value {
  u32 index, value;
};

static int set_scheduler(struct rbs_connection* connection, sockptr_t value, unsigned int length) {
  char name[NAME_BYTES] = "";

  if (length >= sizeof(name)) return -EINVAL;
  if (copy_from_sockptr(name, value, length)) return -EFAULT;
  return rbs_use_program(connection, name);
}

static int set_register(struct rbs_connection* connection, sockptr_t value, unsigned int length) {
  struct register_value wanted;

  if (length != sizeof(wanted)) return -EINVAL;
  if (copy_from_sockptr(&wanted, value, length)) return -EFAULT;
  if (wanted.index >= PROGMP_REGISTERS) return -EINVAL;
  connection->env.registers[array_index_nospec(wanted.index, PROGMP_REGISTERS)] = wanted.value;
  return 0;
}

/* The subflow need not have joined yet. */
static int set_cost(struct rbs_connection* connection, sockptr_t value, unsigned int length) {
  struct {
    u32 id, cost;
  } wanted;

  if (length != sizeof(wanted)) return -EINVAL;
  if (copy_from_sockptr(&wanted, value, length)) return -EFAULT;
  if (wanted.id < 1 || wanted.id > RBS_SETTABLE_IDS) return -EINVAL;
  connection->costs[array_index_nospec(wanted.id - 1, RBS_SETTABLE_IDS)] = wanted.cost;
  return 0;
}

static int set_signal(struct rbs_connection* connection, sockptr_t value, unsigned int length) {
  struct {
    u32 id;
    s32 reading;
  } wanted;

  if (length != sizeof(wanted)) return -EINVAL;
  if (copy_from_sockptr(&wanted, value, length)) return -EFAULT;
  if (wanted.id < 1 || wanted.id > RBS_SETTABLE_IDS || !progmp_is_reading(wanted.reading)) return -EINVAL;
  progmp_signal_take(&connection->signals[array_index_nospec(wanted.id - 1, RBS_SETTABLE_IDS)], ktime_get_ns(),
                     wanted.reading);
  return 0;
}

static int set_tag(struct rbs_connection* connection, sockptr_t value, unsigned int length) {
  int tag;

  if (length < sizeof(tag)) return -EINVAL;
  if (copy_from_sockptr(&tag, value, sizeof(tag)) || tag < 0) return -EFAULT;
  if (tag > LARGEST_TAG) return -EINVAL;
  connection->queues.tag = tag & TAG_MASK;
  return 0;
}

static struct rbs_connection* established(struct sock* sk) {
  if (!mptcp_rbs_active(mptcp_sk(sk)) || (1 << sk->sk_state) & (TCPF_SYN_SENT | TCPF_CLOSE)) return NULL;
  return mptcp_sk(sk)->rbs;
}

int mptcp_rbs_setsockopt(struct sock* sk, int option, sockptr_t value, unsigned int length) {
  struct rbs_connection* connection;
  int error;

  lock_sock(sk);
  connection = established(sk);
  if (!connection) {
    error = -EPERM;
  } else if (option == MPTCP_RBS_SKB_PROPERTIES) {
    error = set_tag(connection, value, length);
  } else if (option == MPTCP_RBS_COST) {
    error = set_cost(connection, value, length);
  } else if (option == MPTCP_RBS_SIGNAL) {
    error = set_signal(connection, value, length);
  } else {
    error = (option == MPTCP_RBS_SCHEDULER ? set_scheduler : set_register)(connection, value, length);
    if (!error && rbs_ring_length(&connection->queues.packets)) __mptcp_push_pending(sk, 0);
  }
  release_sock(sk);
  return error;
}

int mptcp_rbs_getsockopt(struct sock* sk, int option, char __user* value, int __user* length) {
  char name[NAME_BYTES] = "";
  int bytes;

  if (option != MPTCP_RBS_SCHEDULER) return -ENOPROTOOPT;
  if (get_user(bytes, length)) return -EFAULT;
  if (bytes < 0) return -EINVAL;

  lock_sock(sk);
  if (established(sk)) strscpy(name, progmp_name(mptcp_sk(sk)->rbs->program->code));
  release_sock(sk);
  if (!name[0]) return -EPERM;

  bytes = min_t(int, bytes, strlen(name) + 1);
  return put_user(bytes, length) || copy_to_user(value, name, bytes) ? -EFAULT : 0;
}
