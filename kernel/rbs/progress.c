// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Follows a subflow's segments, for the properties of progmp/progress.h and the packets' ACKED_ON. It does so under
 * every program, since one that reads it may take over at any time.
 */
#include "rbs.h"

struct held_segment {
  u64 packet; /* RBS_NO_PACKET for a piece that doesn't finish one */
  u64 pushed_ns;
  u32 end_seq; /* TCP's */
};

static const struct held_segment* oldest(const struct rbs_subflow* subflow) {
  const struct rbs_ring* held = &subflow->held;

  return rbs_ring_length(held) ? rbs_ring_at(held, held->first, sizeof(struct held_segment)) : NULL;
}

void rbs_progress_on_send(struct rbs_subflow* subflow, u64 now_ns, u64 packet) {
  struct held_segment* segment;

  if (!oldest(subflow)) subflow->progress.quiet_since_ns = now_ns;
  segment = rbs_ring_append(&subflow->held, sizeof(*segment));
  if (segment) *segment = (struct held_segment){packet, now_ns, READ_ONCE(tcp_sk(subflow->ssk)->write_seq)};
}

void rbs_progress_update(struct rbs_subflow* subflow, struct rbs_queues* queues, u64 now_ns) {
  const struct tcp_sock* tp = tcp_sk(subflow->ssk);
  const u32 snd_una = READ_ONCE(tp->snd_una);
  const u32 delivered = READ_ONCE(tp->delivered); /* counts SACKs too */
  const struct held_segment* last = NULL;
  u32 packets = 0;

  if (delivered != subflow->delivered) subflow->progress.quiet_since_ns = now_ns;
  subflow->delivered = delivered;
  for (; oldest(subflow) && !after(oldest(subflow)->end_seq, snd_una); ++subflow->held.first, ++packets) {
    last = oldest(subflow);
    if (last->packet >= queues->packets.first && last->packet < queues->packets.end) {
      rbs_packet(queues, last->packet)->acked_on |= subflow->bit;
    }
  }
  if (!last) return;
  progmp_progress_on_ack(&subflow->progress, &subflow->view, now_ns, packets, last->pushed_ns,
                         oldest(subflow) ? &oldest(subflow)->pushed_ns : NULL);
  rbs_ring_trim(&subflow->held);
}

u32 rbs_progress_unsent(struct rbs_subflow* subflow) {
  const struct rbs_ring* held = &subflow->held;
  const u32 snd_nxt = READ_ONCE(tcp_sk(subflow->ssk)->snd_nxt);
  u64 number = max(subflow->held_unsent, held->first);

  for (; number != held->end; ++number) {
    const struct held_segment* segment = rbs_ring_at(held, number, sizeof(*segment));

    if (after(segment->end_seq, snd_nxt)) break;
  }
  subflow->held_unsent = number;
  return held->end - number;
}

/* After TCP's own properties have been read. */
void rbs_progress_show(struct rbs_subflow* subflow, u64 now_ns) {
  const struct held_segment* segment = oldest(subflow);

  progmp_progress_note(&subflow->progress, &subflow->view);
  progmp_progress_show(&subflow->progress, &subflow->view, now_ns, segment ? &segment->pushed_ns : NULL);
}
