/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where Linux's MPTCP calls the rule-based scheduler ("rbs", ProgMP's name for itself). Included by protocol.h. */
#ifndef MPTCP_RBS_HOOKS_H
#define MPTCP_RBS_HOOKS_H

enum {
  MPTCP_RBS_SCHEDULER = 44,
  MPTCP_RBS_REGISTER = 45,
  MPTCP_RBS_SKB_PROPERTIES = 46,
  MPTCP_RBS_COST = 47,
  MPTCP_RBS_SIGNAL = 48,
};

/* True if a program schedules this connection. After a fallback to TCP, Linux's own code sends the rest. */
static inline bool mptcp_rbs_active(const struct mptcp_sock* msk) {
  return IS_ENABLED(CONFIG_MPTCP_RBS) && READ_ONCE(msk->rbs) && !__mptcp_check_fallback(msk);
}

static inline bool mptcp_rbs_owns_option(int level, int option) {
  return IS_ENABLED(CONFIG_MPTCP_RBS) && level == SOL_TCP && option >= MPTCP_RBS_SCHEDULER &&
         option <= MPTCP_RBS_SIGNAL;
}

int mptcp_rbs_setsockopt(struct sock* sk, int option, sockptr_t value, unsigned int length);
int mptcp_rbs_getsockopt(struct sock* sk, int option, char __user* value, int __user* length);

#ifdef CONFIG_MPTCP_RBS

/* With the socket locked, in process context. */
void mptcp_rbs_attach(struct sock* sk);
void mptcp_rbs_detach(struct sock* sk);
void mptcp_rbs_on_write(struct sock* sk, bool finished);
bool mptcp_rbs_push(struct sock* sk); /* false if the sending is left to Linux */

/* With the data lock. */
bool mptcp_rbs_defer_push(struct sock* sk); /* false if the sending is left to Linux */
void mptcp_rbs_on_ack(struct sock* ssk, const struct sk_buff* skb);

/* With the subflow locked. */
void mptcp_rbs_on_join(struct sock* ssk);
void mptcp_rbs_on_timeout(struct sock* ssk);

#else

static inline void mptcp_rbs_attach(struct sock* sk) {}
static inline void mptcp_rbs_detach(struct sock* sk) {}
static inline void mptcp_rbs_on_write(struct sock* sk, bool finished) {}
static inline bool mptcp_rbs_push(struct sock* sk) { return false; }
static inline bool mptcp_rbs_defer_push(struct sock* sk) { return false; }
static inline void mptcp_rbs_on_ack(struct sock* ssk, const struct sk_buff* skb) {}
static inline void mptcp_rbs_on_join(struct sock* ssk) {}
static inline void mptcp_rbs_on_timeout(struct sock* ssk) {}

#endif

/* What the scheduler needs of protocol.c's private functions: see protocol_exports.h. */
u64 mptcp_rbs_send_range(struct sock* sk, struct sock* ssk, struct mptcp_data_frag* fragment, u64 seq, u64 end,
                         bool* gather);
void mptcp_rbs_push_frames(struct sock* ssk, u32 mss);
void mptcp_rbs_finish_sending(struct sock* sk);

#endif
