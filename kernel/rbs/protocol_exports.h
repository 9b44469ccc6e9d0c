/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Compiled as part of protocol.c, whose sending functions are static. The socket is locked in all of these. */
#ifdef CONFIG_MPTCP_RBS

/*
 * Linux takes everything before snd_nxt as sent, and would refuse an ACK beyond it. A program may send out of order,
 * so snd_nxt is the end of the highest packet sent.
 */
static void rbs_advance_snd_nxt(struct sock* sk, u64 seq) {
  struct mptcp_sock* msk = mptcp_sk(sk);

  while (msk->first_pending && after64(seq, msk->snd_nxt)) {
    struct mptcp_data_frag* fragment = msk->first_pending;
    u64 sent_bytes = min_t(u64, seq - fragment->data_seq, fragment->data_len);

    mptcp_update_post_push(msk, fragment, sent_bytes - fragment->already_sent);
    if (fragment->already_sent == fragment->data_len) msk->first_pending = mptcp_send_next(sk);
  }
}

/* Without Nagle's rule, and with a size goal of 0, which keeps autocorking out. The subflow is locked too. */
void mptcp_rbs_push_frames(struct sock* ssk, u32 mss) {
  tcp_sk(ssk)->nonagle |= TCP_NAGLE_PUSH;
  tcp_push(ssk, 0, mss, tcp_sk(ssk)->nonagle, 0);
}

/*
 * Sends [seq, end) on a subflow, as a segment of its own. `fragment` holds seq, or lies before the one that does.
 * Returns where it stopped. At the end of a closed window it sends a probe instead.
 *
 * With `gather`, and a device that takes several segments at once, a full segment waits for the next to join its
 * buffer. The caller then owes mptcp_rbs_push_frames(). `gather` is cleared if nothing waits.
 */
u64 mptcp_rbs_send_range(struct sock* sk, struct sock* ssk, struct mptcp_data_frag* fragment, u64 seq, u64 end,
                         bool* gather) {
  struct mptcp_sock* msk = mptcp_sk(sk);
  struct mptcp_sendmsg_info info = {};
  const u64 start = seq;

  lock_sock(ssk);
  while (before64(seq, end) && !list_entry_is_head(fragment, &msk->rtx_queue, list)) {
    int copied;

    if (!before64(seq, fragment->data_seq + fragment->data_len)) {
      fragment = list_next_entry(fragment, list);
      continue;
    }
    info.sent = seq - fragment->data_seq;
    info.limit = min_t(u64, end - fragment->data_seq, fragment->data_len);
    copied = mptcp_sendmsg_frag(sk, ssk, fragment, &info);
    if (copied <= 0) break;
    if (before64(seq, msk->snd_nxt)) msk->bytes_retrans += copied;
    seq += copied;
    rbs_advance_snd_nxt(sk, seq);
  }
  *gather &= seq - start == info.mss_now && info.size_goal > info.mss_now;
  if (seq != start && tcp_write_queue_tail(ssk)) {
    TCP_SKB_CB(tcp_write_queue_tail(ssk))->eor = !*gather;
    *gather &= tcp_sk(ssk)->write_seq - tcp_sk(ssk)->snd_nxt < info.size_goal;
    if (!*gather) mptcp_rbs_push_frames(ssk, info.mss_now);
    msk->last_data_sent = tcp_jiffies32;
  }
  release_sock(ssk);
  return seq;
}

void mptcp_rbs_finish_sending(struct sock* sk) {
  if (mptcp_send_head(sk) || mptcp_rtx_head(sk)) {
    mptcp_set_timeout(sk);
    if (!mptcp_rtx_timer_pending(sk)) mptcp_reset_rtx_timer(sk);
  }
  mptcp_check_send_data_fin(sk);
}

#endif
