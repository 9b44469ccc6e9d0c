// SPDX-License-Identifier: GPL-2.0-or-later
/* Q, QU and RQ: records that cut the socket's send buffer into packets. The data stays in Linux's own fragments. */
#include "rbs.h"

/* Records count against the send buffer, which bounds them however small the writes are. */
static void charge_records(struct sock* sk, long records) {
  sk_wmem_queued_add(sk, records * (long)sizeof(struct rbs_packet));
}

static struct rbs_packet* last_packet(const struct rbs_queues* queues) {
  return rbs_ring_length(&queues->packets) ? rbs_packet(queues, queues->packets.end - 1) : NULL;
}

/* Where the recorded packets end. */
u64 rbs_queues_end_seq(const struct rbs_queues* queues, const struct sock* sk) {
  return last_packet(queues) ? rbs_packet_end(last_packet(queues)) : mptcp_sk(sk)->snd_nxt;
}

/* True if written data has no records yet. */
bool rbs_queues_lag(const struct rbs_queues* queues, const struct sock* sk) {
  const struct mptcp_data_frag* tail = mptcp_pending_tail(sk);

  return tail && before64(rbs_queues_end_seq(queues, sk), tail->data_seq + tail->data_len);
}

/* A write that found the buffer full, or that promised more, leaves a packet that the next one may fill up. */
static bool can_top_up(const struct rbs_queues* queues) {
  const struct rbs_packet* last = last_packet(queues);

  return queues->head != queues->packets.end && !last->psh && !last->pushed && !last->hidden &&
         last->tag == queues->tag;
}

void rbs_queues_take_writes(struct rbs_queues* queues, struct sock* sk, u32 mss, u64 now_ns) {
  struct mptcp_data_frag* fragment = mptcp_pending_tail(sk);
  const u64 end = fragment->data_seq + fragment->data_len;
  u64 seq = rbs_queues_end_seq(queues, sk);

  if (queues->packets.end == 0) queues->first_seq = seq;
  if (can_top_up(queues) && last_packet(queues)->length < mss) {
    struct rbs_packet* last = last_packet(queues);

    last->length = min_t(u64, mss, end - last->seq);
    seq = rbs_packet_end(last);
  }
  while (before64(seq, fragment->data_seq)) fragment = list_prev_entry(fragment, list);
  while (seq != end) {
    struct rbs_packet* packet = rbs_ring_append(&queues->packets, sizeof(*packet));

    if (!packet) return;
    charge_records(sk, 1);
    while (!before64(seq, fragment->data_seq + fragment->data_len)) fragment = list_next_entry(fragment, list);
    *packet = (struct rbs_packet){.seq = seq,
                                  .fragment = fragment,
                                  .written_tick = rbs_tick(now_ns),
                                  .length = min_t(u64, mss, end - seq),
                                  .tag = queues->tag};
    seq = rbs_packet_end(packet);
  }
  last_packet(queues)->psh = queues->write_finished;
}

/* Packets that were popped from the middle of Q enter QU when the head passes them. */
static void advance_head(struct rbs_queues* queues) {
  for (++queues->head; queues->hidden_in_q && rbs_packet(queues, queues->head)->hidden; ++queues->head) {
    rbs_packet(queues, queues->head)->hidden = false;
    --queues->hidden_in_q;
  }
}

void rbs_queues_acknowledge(struct rbs_queues* queues, struct sock* sk) {
  const u64 snd_una = READ_ONCE(mptcp_sk(sk)->snd_una);
  struct rbs_ring* packets = &queues->packets;
  long freed = 0;

  for (; packets->first != packets->end; ++packets->first, ++freed) {
    const struct rbs_packet* packet = rbs_packet(queues, packets->first);

    if (after64(rbs_packet_end(packet), snd_una)) break;
    if (queues->head == packets->first) advance_head(queues); /* pushed, but never popped */
    queues->hidden_in_qu -= packet->hidden;
    queues->in_rq -= packet->in_rq;
  }
  if (!freed) return;
  rbs_ring_trim(packets);
  charge_records(sk, -freed);
  mptcp_write_space(sk);
}

void rbs_queues_clear(struct rbs_queues* queues, struct sock* sk) {
  charge_records(sk, -(long)rbs_ring_length(&queues->packets));
  rbs_ring_clear(&queues->packets);
}

void rbs_queues_reinject(struct rbs_queues* queues, u64 number) {
  struct rbs_packet* packet = rbs_packet(queues, number);

  if (packet->in_rq) return;
  packet->in_rq = true;
  queues->rq_from = queues->in_rq ? min(queues->rq_from, number) : number;
  queues->rq_end = queues->in_rq ? max(queues->rq_end, number + 1) : number + 1;
  ++queues->in_rq;
}

/* Reinjects the unacknowledged packets that overlap [seq, end). */
void rbs_queues_reinject_range(struct rbs_queues* queues, u64 seq, u64 end) {
  u64 low = queues->packets.first;

  for (u64 high = queues->packets.end; low != high;) {
    const u64 middle = low + (high - low) / 2;

    if (after64(rbs_packet_end(rbs_packet(queues, middle)), seq)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  for (; low != queues->packets.end && before64(rbs_packet(queues, low)->seq, end); ++low) {
    rbs_queues_reinject(queues, low);
  }
}

static u64 scan(const struct rbs_queues* queues, enum progmp_queue queue, u64 number, u64 end, long* scan_budget) {
  for (; number < end; ++number) {
    const struct rbs_packet* packet = rbs_packet(queues, number);

    if (queue == PROGMP_RQ ? packet->in_rq : !packet->hidden) return number;
    if (--*scan_budget < 0) break;
  }
  return RBS_NO_PACKET;
}

/* The queue's first packet numbered `from` or higher. Each record that it passes over costs 1 of `scan_budget`. */
u64 rbs_queues_find(struct rbs_queues* queues, enum progmp_queue queue, u64 from, long* scan_budget) {
  u64* start = queue == PROGMP_RQ ? &queues->rq_from : &queues->qu_from;
  u64 found;

  if (!rbs_queues_count(queues, queue)) return RBS_NO_PACKET;
  if (queue == PROGMP_Q) return scan(queues, queue, max(from, queues->head), queues->packets.end, scan_budget);

  *start = max(*start, queues->packets.first);
  found = scan(queues, queue, max(from, *start), queue == PROGMP_RQ ? queues->rq_end : queues->head, scan_budget);
  if (from <= *start && found != RBS_NO_PACKET) *start = found;
  return found;
}

static struct progmp_sought* sought(struct rbs_queues* queues, bool unacked, u16 bit) {
  struct progmp_sought* known = &queues->sought[unacked][ffs(bit)];

  known->start = max(known->start, queues->packets.first);
  return known;
}

static bool is_sought(const struct rbs_packet* packet, bool unacked, u16 bit) {
  return !packet->hidden && !(packet->sent_on & bit) && !(unacked && packet->acked_on);
}

/* As rbs_queues_find() in QU, without the packets that have this bit in sent_on, or if `unacked` any in acked_on. */
u64 rbs_queues_seek(struct rbs_queues* queues, u64 from, bool unacked, u16 bit, long* scan_budget) {
  u64* start = &sought(queues, unacked, bit)->start;
  u64 number;

  for (number = max(from, *start); number < queues->head && *scan_budget >= 0; ++number, --*scan_budget) {
    if (is_sought(rbs_packet(queues, number), unacked, bit)) break;
  }
  if (from <= *start) *start = number;
  return number < queues->head && *scan_budget >= 0 ? number : RBS_NO_PACKET;
}

u64 rbs_queues_seek_last(struct rbs_queues* queues, bool unacked, u16 bit, long* scan_budget) {
  struct progmp_sought* known = sought(queues, unacked, bit);
  u64 end = progmp_sought_skip(known, queues->head);

  for (; end > known->start && *scan_budget >= 0; end = progmp_sought_skip(known, end - 1), --*scan_budget) {
    if (is_sought(rbs_packet(queues, end - 1), unacked, bit)) break;
  }
  progmp_sought_note(known, end, queues->head);
  return end > known->start && *scan_budget >= 0 ? end - 1 : RBS_NO_PACKET;
}

u32 rbs_queues_count(const struct rbs_queues* queues, enum progmp_queue queue) {
  if (queue == PROGMP_Q) return queues->packets.end - queues->head - queues->hidden_in_q;
  if (queue == PROGMP_QU) return queues->head - queues->packets.first - queues->hidden_in_qu;
  return queues->in_rq;
}

void rbs_queues_pop(struct rbs_queues* queues, enum progmp_queue queue, u64 number) {
  struct rbs_packet* packet = rbs_packet(queues, number);

  if (queue == PROGMP_RQ) {
    queues->in_rq -= packet->in_rq;
    packet->in_rq = false;
  } else if (queue == PROGMP_Q && number == queues->head) {
    advance_head(queues);
  } else if ((queue == PROGMP_Q) == (number >= queues->head) && !packet->hidden) {
    packet->hidden = true;
    ++*(queue == PROGMP_Q ? &queues->hidden_in_q : &queues->hidden_in_qu);
  }
}
