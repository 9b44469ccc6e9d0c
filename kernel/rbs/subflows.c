// SPDX-License-Identifier: GPL-2.0-or-later
/* SUBFLOWS: following Linux's subflows as they open, time out and close, and reading their properties. */
#include "rbs.h"

#include "../mib.h"

#define DELAY_ZERO 0x80000000U
#define TIMESTAMP_MASK 0x7fffffffU

static u64 fading_at(const struct rbs_fading* fading, u64 now_ns) {
  const u64 age_ns = now_ns - fading->updated_ns;

  if (age_ns == 0) return fading->bytes_x256;
  return age_ns < NSEC_PER_SEC ? mul_u64_u32_div(fading->bytes_x256, NSEC_PER_SEC - age_ns, NSEC_PER_SEC) : 0;
}

void rbs_fading_add(struct rbs_fading* fading, u64 now_ns, u32 bytes) {
  fading->bytes_x256 = fading_at(fading, now_ns) + (u64)bytes * 256;
  fading->updated_ns = now_ns;
}

static u32 saturate(u64 value) { return min_t(u64, value, U32_MAX); }

static struct rbs_subflow* find_slot(struct rbs_connection* connection, u32 id) {
  const unsigned long open = connection->open_subflows;
  unsigned int slot;

  for_each_set_bit (slot, &open, PROGMP_MAX_SUBFLOWS) {
    if (connection->subflows[slot].view.property[PROGMP_ID] == id) return &connection->subflows[slot];
  }
  return NULL;
}

static struct rbs_subflow* open_slot(struct rbs_connection* connection, const struct mptcp_subflow_context* context) {
  const unsigned int slot = ffz(connection->open_subflows);

  if (slot >= PROGMP_MAX_SUBFLOWS) return NULL;
  connection->open_subflows |= BIT(slot);
  connection->subflows[slot] = (struct rbs_subflow){
      .view.property[PROGMP_ID] = context->subflow_id,
      .bit = BIT(slot),
      .usable = true,
      .snd_una = READ_ONCE(tcp_sk(context->tcp_sock)->snd_una),
  };
  progmp_progress_join(&connection->subflows[slot].progress, connection->now_ns);
  return &connection->subflows[slot];
}

/* The subflows' sockets may be gone, so everything that they carried and that lacks a data ACK goes to RQ. */
static void close_slots(struct rbs_connection* connection, u16 closed) {
  struct rbs_queues* queues = &connection->queues;

  for (u64 number = queues->packets.first; number != queues->packets.end; ++number) {
    if (rbs_packet(queues, number)->sent_on & closed) rbs_queues_reinject(queues, number);
    rbs_packet(queues, number)->sent_on &= ~closed;
    rbs_packet(queues, number)->acked_on &= ~closed;
  }
  memset(queues->sought, 0, sizeof(queues->sought));
  for (int slot = 0; slot < PROGMP_MAX_SUBFLOWS; ++slot) {
    if (closed & BIT(slot)) rbs_ring_clear(&connection->subflows[slot].held);
  }
  for (u64 number = connection->pending.first; number != connection->pending.end; ++number) {
    struct rbs_push* push = rbs_ring_at(&connection->pending, number, sizeof(*push));

    if (push->subflow && push->subflow->bit & closed) push->subflow = NULL;
  }
  connection->open_subflows &= ~closed;
}

/* A buffer that TCP has split or trimmed begins within its mapping. The mapping's rest is unacknowledged too. */
static void reinject_segment(struct rbs_queues* queues, const struct sock* ssk, const struct sk_buff* skb) {
  const struct mptcp_ext* mapping = mptcp_get_ext(skb);
  const u32 initial_seq = tcp_sk(ssk)->write_seq - mptcp_subflow_ctx(ssk)->rel_write_seq;
  u32 offset;

  if (!mapping || !mapping->use_map) return;
  offset = min_t(u32, TCP_SKB_CB(skb)->seq - initial_seq - mapping->subflow_seq, mapping->data_len);
  rbs_queues_reinject_range(queues, mapping->data_seq + offset, mapping->data_seq + mapping->data_len);
}

static void reinject_outstanding(struct rbs_queues* queues, struct sock* ssk) {
  struct sk_buff* skb;

  lock_sock(ssk);
  WRITE_ONCE(mptcp_subflow_ctx(ssk)->rbs_timed_out, false);
  skb_rbtree_walk (skb, &ssk->tcp_rtx_queue) {
    reinject_segment(queues, ssk, skb);
  }
  skb_queue_walk (&ssk->sk_write_queue, skb) {
    reinject_segment(queues, ssk, skb);
  }
  release_sock(ssk);
}

/*
 * When its device or route is gone, a subflow sends nothing, so with nothing in flight it never times out. TCP tries
 * again from its probe timer. At a closed window one probe may be on its way, and a second means that it got no answer.
 */
static bool cannot_send(const struct sock* ssk) {
  const struct inet_connection_sock* icsk = inet_csk(ssk);
  const bool window_closed = !after(tcp_wnd_end(tcp_sk(ssk)), READ_ONCE(tcp_sk(ssk)->snd_nxt));

  return READ_ONCE(icsk->icsk_pending) == ICSK_TIME_PROBE0 && READ_ONCE(icsk->icsk_probes_out) > window_closed;
}

static void follow_failure(struct rbs_connection* connection, struct rbs_subflow* subflow) {
  struct mptcp_subflow_context* context = mptcp_subflow_ctx(subflow->ssk);
  const bool was_usable = subflow->usable;
  const bool is_stuck = was_usable && cannot_send(subflow->ssk);

  if (is_stuck) WRITE_ONCE(context->rbs_potentially_failed, true);
  if (is_stuck || READ_ONCE(context->rbs_timed_out)) reinject_outstanding(&connection->queues, subflow->ssk);
  /* An ACK that carries an address in place of a data ACK goes unnoticed. */
  if (rbs_subflow_idle(subflow)) WRITE_ONCE(context->rbs_potentially_failed, false);
  subflow->usable = !READ_ONCE(context->rbs_potentially_failed);
  if (subflow->usable == was_usable) return;
  context->stale_count = was_usable; /* or the connection's timer would back off with this subflow's */
  MPTCP_INC_STATS(sock_net(connection->sk), was_usable ? MPTCP_MIB_SUBFLOWSTALE : MPTCP_MIB_SUBFLOWRECOVER);
}

void rbs_subflows_update(struct rbs_connection* connection) {
  struct progmp_env* env = &connection->env;
  struct mptcp_subflow_context* context;
  u16 seen = 0;

  env->subflow_count = 0;
  list_for_each_entry_reverse (context, &mptcp_sk(connection->sk)->conn_list, node) {
    struct rbs_subflow* subflow;

    if (!__mptcp_subflow_active(context)) continue;
    subflow = find_slot(connection, context->subflow_id) ?: open_slot(connection, context);
    if (!subflow || seen & subflow->bit) continue;
    seen |= subflow->bit;
    subflow->ssk = context->tcp_sock;
    rbs_progress_update(subflow, &connection->queues, connection->now_ns); /* also while a push waits */
    follow_failure(connection, subflow);
    if (subflow->usable) env->subflows[env->subflow_count++] = &subflow->view;
    subflow->progress.in_order &= subflow->usable; /* nothing else reads the state of one that has timed out */
  }
  if (seen != connection->open_subflows) close_slots(connection, connection->open_subflows & ~seen);
}

/* Like Linux's own scheduler, this reads TCP's state without its lock: a value may be one ACK old. */
static void read_properties(struct rbs_subflow* subflow, u64 now_ns, u32 now_ms) {
  const struct sock* ssk = subflow->ssk;
  const struct mptcp_subflow_context* context = mptcp_subflow_ctx(ssk);
  const struct tcp_sock* tp = tcp_sk(ssk);
  const u32 peer_ms = tp->rx_opt.rcv_tsval & TIMESTAMP_MASK;
  const u32 snd_una = READ_ONCE(tp->snd_una);
  u32* property = subflow->view.property;

  if (snd_una != subflow->snd_una) rbs_fading_add(&subflow->acknowledged, now_ns, snd_una - subflow->snd_una);
  subflow->snd_una = snd_una;

  property[PROGMP_RTT] = tp->srtt_us;
  property[PROGMP_RTT_VAR] = tp->rttvar_us;
  property[PROGMP_RTT_MDEV] = saturate((u64)tp->mdev_us * 2);
  property[PROGMP_RTT_MIN] = saturate((u64)tcp_min_rtt(tp) * 8);
  property[PROGMP_CWND] = tcp_snd_cwnd(tp);
  property[PROGMP_SSTHRESH] = tp->snd_ssthresh;
  property[PROGMP_SKBS_IN_FLIGHT] = tp->packets_out;
  property[PROGMP_PACKETS_IN_FLIGHT] = tcp_packets_in_flight(tp);
  property[PROGMP_QUEUED] = skb_queue_len_lockless(&ssk->sk_write_queue);
  property[PROGMP_LOST_SKBS] = tp->lost_out;
  property[PROGMP_IS_BACKUP] = context->backup || context->request_bkup;
  property[PROGMP_THROTTLED] = test_bit(TSQ_THROTTLED, &ssk->sk_tsq_flags);
  property[PROGMP_LOSSY] = inet_csk(ssk)->icsk_ca_state == TCP_CA_Loss && (tcp_is_sack(tp) || snd_una != tp->high_seq);
  property[PROGMP_DELAY_OUT] = DELAY_ZERO + peer_ms - (tp->rx_opt.rcv_tsecr & TIMESTAMP_MASK);
  property[PROGMP_DELAY_IN] = DELAY_ZERO + (now_ms & TIMESTAMP_MASK) - peer_ms;
  property[PROGMP_BW_OUT_SEND] = saturate(fading_at(&subflow->pushed, now_ns) / 256);
  property[PROGMP_BW_OUT_ACK] = saturate(fading_at(&subflow->acknowledged, now_ns) / 256);
}

void rbs_subflows_read_properties(struct rbs_connection* connection) {
  const bool shows_signals =
      progmp_reads_signal(progmp_properties_read(connection->program->code)) || rbs_trace_is_open();

  for (u32 i = 0; i < connection->env.subflow_count; ++i) {
    struct rbs_subflow* subflow = rbs_listed_subflow(connection, i);
    const u32 index = subflow->view.property[PROGMP_ID] - 1;

    read_properties(subflow, connection->now_ns, connection->env.now_ms);
    rbs_offload_show(subflow);
    rbs_progress_update(subflow, &connection->queues, connection->now_ns);
    rbs_progress_show(subflow, connection->now_ns);
    subflow->view.property[PROGMP_COST] = index < RBS_SETTABLE_IDS ? connection->costs[index] : 0;
    if (shows_signals) rbs_signals_show(connection, subflow);
  }
}

static void penalize(struct sock* ssk) {
  struct tcp_sock* tp = tcp_sk(ssk);

  lock_sock(ssk);
  if (inet_csk(ssk)->icsk_ca_state == TCP_CA_Open) {
    if (!tcp_in_slow_start(tp)) tp->snd_ssthresh = max(tp->snd_ssthresh / 2, 2U);
    tcp_snd_cwnd_set(tp, max(tcp_snd_cwnd(tp) / 2, 1U));
  }
  release_sock(ssk);
}

/* Carries out a run's PENALIZE statements. */
void rbs_subflows_penalize(struct rbs_connection* connection) {
  rbs_offload_flush(connection); /* the program saw these as sent */
  for (u32 i = 0; i < connection->env.subflow_count; ++i) {
    const struct rbs_subflow* subflow = rbs_listed_subflow(connection, i);

    if (connection->penalized & subflow->bit) penalize(subflow->ssk);
  }
  connection->penalized = 0;
  rbs_subflows_read_properties(connection);
}

/* The largest packet that is one segment on every subflow. A route whose device went down has the least MTU. */
u32 rbs_subflows_mss(const struct rbs_connection* connection) {
  struct mptcp_subflow_context* context;
  u32 mss = U32_MAX;

  mptcp_for_each_subflow (mptcp_sk(connection->sk), context) {
    struct sock* ssk = context->tcp_sock;

    if (__mptcp_subflow_active(context)) {
      const bool slow = lock_sock_fast(ssk);
      const u32 own_mss = tcp_current_mss(ssk);

      if (inet_csk(ssk)->icsk_pmtu_cookie > ETH_MIN_MTU) mss = min(mss, own_mss);
      unlock_sock_fast(ssk, slow);
    }
  }
  return mss == U32_MAX ? TCP_MSS_DEFAULT : clamp_t(u32, mss, 1, S16_MAX);
}
