// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * How subflows see each other, and the window's growth.
 *
 * An ACK holds only its own subflow's lock, so it may not walk the connection's list of subflows. The members have a
 * list of their own, under a lock inside which no other is taken. TCP takes a member off it before the socket is freed.
 */
#include "coupled.h"

#include <net/mptcp.h>

#include "../protocol.h"

enum { MAX_WINDOW_SEGMENTS = 1 << 27 }; /* keeps the sum of the rates within 64 bits */

/* In the room that TCP keeps for a congestion control, which starts as zeros. */
struct member {
  struct list_head node;
  const struct sock* ssk;
  struct mptcp_sock* msk; /* holds a reference, since a subflow can lose its own early; NULL on plain TCP */
  u32 delivered_at_loss;
  u32 between_losses_segments;
  s32 fraction; /* of a segment, yet to be added to the window */
};
static_assert(sizeof(struct member) <= ICSK_CA_PRIV_SIZE);

void coupled_join(struct sock* ssk) {
  struct member* member = inet_csk_ca(ssk);

  if (!sk_is_mptcp(ssk) || !mptcp_subflow_ctx(ssk)->conn) return;
  *member = (struct member){
      .ssk = ssk, .msk = mptcp_sk(mptcp_subflow_ctx(ssk)->conn), .delivered_at_loss = tcp_sk(ssk)->delivered};
  sock_hold((struct sock*)member->msk);
  spin_lock_bh(&member->msk->coupled_lock);
  list_add_tail(&member->node, &member->msk->coupled);
  spin_unlock_bh(&member->msk->coupled_lock);
}

void coupled_leave(struct sock* ssk) {
  struct member* member = inet_csk_ca(ssk);

  if (!member->msk) return;
  spin_lock_bh(&member->msk->coupled_lock);
  list_del(&member->node);
  spin_unlock_bh(&member->msk->coupled_lock);
  sock_put((struct sock*)member->msk);
  member->msk = NULL;
}

/* A sibling's state is read without its lock, so a value may be one ACK old. False if it has no RTT yet. */
static bool read_path(const struct member* member, struct coupled_path* path) {
  const struct tcp_sock* tp = tcp_sk(member->ssk);
  const bool reducing = data_race(tcp_in_cwnd_reduction(member->ssk));
  const u32 since_loss = READ_ONCE(tp->delivered) - READ_ONCE(member->delivered_at_loss);
  const u32 window = reducing ? READ_ONCE(tp->snd_ssthresh) : READ_ONCE(tp->snd_cwnd);

  path->window_segments = clamp_t(u32, window, 1, MAX_WINDOW_SEGMENTS);
  path->rtt_us_x8 = READ_ONCE(tp->srtt_us);
  path->run_segments = max_t(u32, since_loss, READ_ONCE(member->between_losses_segments));
  return path->rtt_us_x8;
}

static void divide_into_shares(struct coupled_paths* paths) {
  u64 rates[COUPLED_MAX_PATHS];
  u64 total = 0;

  for (u32 i = 0; i < paths->count; ++i) {
    rates[i] = div_u64((u64)paths->path[i].window_segments << 32, paths->path[i].rtt_us_x8);
    total += rates[i];
  }
  paths->largest_share = 0;
  for (u32 i = 0; i < paths->count; ++i) {
    paths->path[i].share = mul_u64_u64_div_u64(rates[i], COUPLED_ONE, total);
    paths->largest_share = max(paths->largest_share, paths->path[i].share);
  }
}

bool coupled_look(const struct sock* ssk, struct coupled_paths* paths) {
  const struct member* own = inet_csk_ca(ssk);
  const struct member* sibling;

  if (!own->msk || !read_path(own, &paths->path[0])) return false;
  paths->count = 1;
  spin_lock_bh(&own->msk->coupled_lock);
  list_for_each_entry (sibling, &own->msk->coupled, node) {
    if (sibling == own || !__tcp_can_send(sibling->ssk)) continue;
    paths->count += read_path(sibling, &paths->path[paths->count]);
    if (paths->count == COUPLED_MAX_PATHS) break;
  }
  spin_unlock_bh(&own->msk->coupled_lock);
  if (paths->count == 1) return false;
  divide_into_shares(paths);
  return true;
}

void coupled_grow(struct sock* ssk, u32 acked_segments, coupled_step* step) {
  struct member* member = inet_csk_ca(ssk);
  struct tcp_sock* tp = tcp_sk(ssk);
  struct coupled_paths paths;
  s64 window;

  if (!tcp_is_cwnd_limited(ssk)) return;
  if (tcp_in_slow_start(tp)) acked_segments = tcp_slow_start(tp, acked_segments);
  if (!acked_segments) return;
  if (!coupled_look(ssk, &paths)) {
    tcp_cong_avoid_ai(tp, tcp_snd_cwnd(tp), acked_segments);
    return;
  }
  window = tcp_snd_cwnd(tp);
  window += div_s64_rem(member->fraction + (s64)acked_segments * step(&paths), COUPLED_ONE, &member->fraction);
  window = max_t(s64, window, min(tcp_snd_cwnd(tp), 2U));
  tcp_snd_cwnd_set(tp, min_t(s64, window, tp->snd_cwnd_clamp));
  /* A window that was moved down must not take that for slow start. */
  if (tcp_in_slow_start(tp)) WRITE_ONCE(tp->snd_ssthresh, tcp_snd_cwnd(tp));
}

u32 coupled_halve(struct sock* ssk) {
  struct member* member = inet_csk_ca(ssk);

  WRITE_ONCE(member->between_losses_segments, tcp_sk(ssk)->delivered - member->delivered_at_loss);
  WRITE_ONCE(member->delivered_at_loss, tcp_sk(ssk)->delivered);
  member->fraction = 0;
  return tcp_reno_ssthresh(ssk);
}
