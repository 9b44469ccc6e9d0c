// SPDX-License-Identifier: GPL-2.0-or-later
/* Carrying out a program's pushes, and the sending that MPTCP needs whatever the program does. */
#include "rbs.h"

#include "../mib.h"

enum {
  MAX_PENDING_PUSHES = 1 << 16,
  /* PUSH ignores CWND, so this bounds a subflow's queue. It counts each segment's overhead too. */
  MAX_QUEUED_SEND_BUFFERS = 4,
  MIN_QUEUE_LIMIT_BYTES = 1 << 20,
  REPAIR_PACKETS = 32,
};

/* With nothing in flight, the next packet may go in pieces: a small receiver may never offer room for the whole. */
static bool may_go_in_pieces(const struct mptcp_sock* msk, const struct rbs_packet* packet) {
  const u64 snd_una = READ_ONCE(msk->snd_una);

  return snd_una == msk->snd_nxt && !after64(packet->seq, snd_una) && after64(READ_ONCE(msk->wnd_end), snd_una);
}

static bool fits_connection_window(const struct mptcp_sock* msk, const struct rbs_packet* packet) {
  return !after64(rbs_packet_end(packet), READ_ONCE(msk->wnd_end)) || may_go_in_pieces(msk, packet);
}

bool rbs_has_window_for(const struct rbs_connection* connection, const struct rbs_subflow* subflow,
                        const struct rbs_packet* packet) {
  const struct mptcp_sock* msk = mptcp_sk(connection->sk);
  const struct tcp_sock* tp = tcp_sk(subflow->ssk);
  /* The window is shared, and an idle subflow has not heard of its growth. */
  const u64 window_bytes = max_t(u64, READ_ONCE(tp->snd_wnd), READ_ONCE(msk->wnd_end) - READ_ONCE(msk->snd_una));
  const u32 outstanding_bytes = READ_ONCE(tp->write_seq) - READ_ONCE(tp->snd_una);

  return fits_connection_window(msk, packet) &&
         (outstanding_bytes == 0 || (u64)outstanding_bytes + packet->length <= window_bytes);
}

/*
 * Until the handshake is confirmed, and during a fallback to TCP, the peer takes the subflow's bytes as the stream
 * itself. A copy or a gap would corrupt it; and once there has been one, a fallback must be refused.
 */
static bool may_leave_order(struct mptcp_sock* msk) {
  bool allowed;

  if (!READ_ONCE(msk->fully_established)) return false;
  spin_lock_bh(&msk->fallback_lock);
  allowed = msk->allow_subflows && !__mptcp_check_fallback(msk);
  if (allowed) msk->allow_infinite_fallback = false;
  spin_unlock_bh(&msk->fallback_lock);
  return allowed;
}

/* Returns false if some of the packet has to wait. */
static bool send_packet(struct rbs_connection* connection, struct rbs_subflow* subflow, u64 number) {
  struct mptcp_sock* msk = mptcp_sk(connection->sk);
  struct rbs_packet* packet = rbs_packet(&connection->queues, number);
  const u64 snd_una = READ_ONCE(msk->snd_una);
  const u64 end = rbs_packet_end(packet);
  struct mptcp_data_frag* fragment = packet->fragment;
  u64 seq = packet->seq;
  bool gather = !packet->psh;
  u64 reached;

  if (!after64(end, snd_una)) return true;
  if (before64(seq, snd_una)) {
    seq = snd_una;
    fragment = list_first_entry(&msk->rtx_queue, struct mptcp_data_frag, list);
  }
  if (seq != msk->snd_nxt && !may_leave_order(msk)) {
    if (!after64(end, msk->snd_nxt)) return false;
    seq = msk->snd_nxt;
    fragment = msk->first_pending;
  }
  reached = mptcp_rbs_send_range(connection->sk, subflow->ssk, fragment, seq, end, &gather);
  if (reached == seq) return false;

  connection->gathering = gather ? connection->gathering | subflow->bit : connection->gathering & ~subflow->bit;
  rbs_fading_add(&subflow->pushed, connection->now_ns, reached - seq);
  rbs_progress_on_send(subflow, connection->now_ns, reached == end ? number : RBS_NO_PACKET);
  if (!packet->sent) packet->sent_time_ms = connection->env.now_ms;
  packet->sent = true;
  packet->sent_on |= subflow->bit;
  return reached == end;
}

static bool is_overfull(const struct rbs_connection* connection, const struct rbs_subflow* subflow) {
  const s64 limit_bytes = MAX_QUEUED_SEND_BUFFERS * (s64)READ_ONCE(connection->sk->sk_sndbuf);

  return READ_ONCE(subflow->ssk->sk_wmem_queued) >= clamp_t(s64, limit_bytes, MIN_QUEUE_LIMIT_BYTES, INT_MAX / 2);
}

/* Returns false if the push has to wait. */
static bool serve(struct rbs_connection* connection, const struct rbs_push* push) {
  struct rbs_subflow* subflow = push->subflow;
  struct rbs_packet* packet;

  if (push->packet < connection->queues.packets.first) return true;
  if (!subflow || !subflow->usable) {
    rbs_queues_reinject(&connection->queues, push->packet);
    return true;
  }
  packet = rbs_packet(&connection->queues, push->packet);
  if (!after64(rbs_packet_end(packet), READ_ONCE(mptcp_sk(connection->sk)->snd_una))) {
    /* Data ACKs arrive even while the socket is locked. Left in QU, the packet could be pushed again without end. */
    rbs_queues_acknowledge(&connection->queues, connection->sk);
    return true;
  }
  if (!fits_connection_window(mptcp_sk(connection->sk), packet)) return false;
  if (is_overfull(connection, subflow)) {
    const struct tcp_sock* tp = tcp_sk(subflow->ssk);

    connection->counters[RBS_OVERFILLS] += tp->write_seq - tp->snd_una > (u32)READ_ONCE(connection->sk->sk_sndbuf);
    return false;
  }
  if (packet->sent_on & subflow->bit && atomic_dec_if_positive(&connection->repeat_budget) < 0) return false;
  return send_packet(connection, subflow, push->packet);
}

/* Returns false if a push has to wait. The program does not run until it has been served. */
bool rbs_serve_pending(struct rbs_connection* connection) {
  struct rbs_ring* pending = &connection->pending;

  for (; pending->first != pending->end; ++pending->first) {
    if (!serve(connection, rbs_ring_at(pending, pending->first, sizeof(struct rbs_push)))) return false;
    if (__mptcp_check_fallback(mptcp_sk(connection->sk))) return false;
    cond_resched();
  }
  rbs_ring_trim(pending);
  return true;
}

/* A push that finds no room goes to RQ, so that its packet is not lost. */
void rbs_add_pending(struct rbs_connection* connection, struct rbs_subflow* subflow, u64 number) {
  struct rbs_push* push = NULL;

  if (rbs_ring_length(&connection->pending) < MAX_PENDING_PUSHES) {
    push = rbs_ring_append(&connection->pending, sizeof(*push));
  }
  if (push) {
    *push = (struct rbs_push){.packet = number, .subflow = subflow};
  } else {
    ++connection->counters[RBS_OVERFILLS];
    rbs_queues_reinject(&connection->queues, number);
  }
}

/*
 * For an idle subflow. Either it has delivered the packet, and the receiver has discarded it; or no open subflow has
 * the packet, and a waiting push keeps the program from serving RQ.
 */
static bool needs_repair(const struct rbs_connection* connection, const struct rbs_subflow* subflow,
                         const struct rbs_packet* packet) {
  return packet->sent_on & subflow->bit || (packet->in_rq && !packet->sent_on && rbs_ring_length(&connection->pending));
}

static void resend_missing(struct rbs_connection* connection, struct rbs_subflow* subflow) {
  const struct rbs_ring* packets = &connection->queues.packets;

  for (u64 number = packets->first; number < min(packets->end, packets->first + REPAIR_PACKETS); ++number) {
    struct rbs_packet* packet = rbs_packet(&connection->queues, number);

    if (!needs_repair(connection, subflow, packet)) continue;
    if (after64(rbs_packet_end(packet), mptcp_sk(connection->sk)->snd_nxt)) return;
    if (!send_packet(connection, subflow, number)) return;
    MPTCP_INC_STATS(sock_net(connection->sk), MPTCP_MIB_RETRANSSEGS);
  }
}

/* When the data ACK has stood still for a timeout. A program can mend none of these causes. */
void rbs_repair(struct rbs_connection* connection) {
  struct mptcp_sock* msk = mptcp_sk(connection->sk);
  const struct rbs_queues* queues = &connection->queues;
  const bool window_closed = READ_ONCE(msk->snd_una) == READ_ONCE(msk->wnd_end);

  if (!rbs_ring_length(&queues->packets)) return;
  for (u32 i = 0; i < connection->env.subflow_count; ++i) {
    struct rbs_subflow* subflow = rbs_listed_subflow(connection, i);

    if (!rbs_subflow_idle(subflow)) continue;
    if (window_closed && msk->first_pending) {
      bool gather = false;

      /* Should the window open just now, the byte does go out, and only its packet's PUSH sends it again. */
      mptcp_rbs_send_range(connection->sk, subflow->ssk, msk->first_pending, msk->snd_nxt, msk->snd_nxt + 1, &gather);
      return;
    }
    if (needs_repair(connection, subflow, rbs_packet(queues, queues->packets.first))) {
      resend_missing(connection, subflow);
      rbs_offload_flush(connection);
      return;
    }
  }
}
