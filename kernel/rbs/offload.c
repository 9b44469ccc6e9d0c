// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Segmentation offload. Consecutive packets gather in one buffer of the subflow's write queue, which goes down the
 * stack once. A program still pushes them one by one, and sees each as sent when TCP would have sent it alone.
 */
#include "rbs.h"

/* Has TCP look at what has gathered. It may still wait a moment for the next ACK, to send more at once. */
void rbs_offload_flush(struct rbs_connection* connection) {
  const unsigned long gathering = connection->gathering;
  unsigned int slot;

  for_each_set_bit (slot, &gathering, PROGMP_MAX_SUBFLOWS) {
    struct sock* ssk = connection->subflows[slot].ssk;

    lock_sock(ssk);
    if (__tcp_can_send(ssk)) mptcp_rbs_push_frames(ssk, tcp_current_mss(ssk));
    release_sock(ssk);
  }
  connection->gathering = 0;
}

/* How many more segments TCP would send now, if they came one by one. */
static u32 sendable_segments(const struct sock* ssk, u32 in_flight) {
  const struct tcp_sock* tp = tcp_sk(ssk);
  const s32 window_bytes = tcp_wnd_end(tp) - READ_ONCE(tp->snd_nxt);

  if (test_bit(TSQ_THROTTLED, &ssk->sk_tsq_flags) || hrtimer_is_queued((struct hrtimer*)&tp->pacing_timer)) return 0;
  if (in_flight >= tcp_snd_cwnd(tp) || window_bytes <= 0) return 0;
  return min(tcp_snd_cwnd(tp) - in_flight, DIV_ROUND_UP((u32)window_bytes, tp->mss_cache));
}

/* Corrects the properties that count segments. */
void rbs_offload_show(struct rbs_subflow* subflow) {
  const struct tcp_sock* tp = tcp_sk(subflow->ssk);
  u32* property = subflow->view.property;
  u32 unsent, in_flight, as_sent;

  if (READ_ONCE(subflow->ssk->sk_gso_max_segs) <= 1) return;
  unsent = rbs_progress_unsent(subflow);
  smp_rmb(); /* what another CPU sends meanwhile counts twice until its ACK's run, and is not overlooked */
  in_flight = tcp_packets_in_flight(tp);
  as_sent = unsent ? min(unsent, sendable_segments(subflow->ssk, in_flight)) : 0;
  property[PROGMP_SKBS_IN_FLIGHT] = tp->packets_out + as_sent;
  property[PROGMP_PACKETS_IN_FLIGHT] = in_flight + as_sent;
  property[PROGMP_QUEUED] = unsent - as_sent;
}
