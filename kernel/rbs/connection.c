// SPDX-License-Identifier: GPL-2.0-or-later
/* A connection's life under a program, and the events that make the program run. */
#include "rbs.h"

enum {
  POLL_INTERVAL_NS = 10 * NSEC_PER_MSEC,
  /*
   * Pushes of a packet onto a subflow that has carried it before. Only these can go on for ever; when the budget is
   * spent, sending pauses until the timer fires, so that the socket's lock comes free.
   */
  REPEAT_BUDGET = 1000,
};

/* Whoever holds the lock, or else the socket's worker, calls mptcp_rbs_push() on releasing it. */
static void kick(struct sock* sk) {
  __set_bit(MPTCP_PUSH_PENDING, &mptcp_sk(sk)->cb_flags);
  if (!sock_owned_by_user(sk)) mptcp_schedule_work(sk);
}

void rbs_lock_and_kick(struct sock* sk) {
  mptcp_data_lock(sk);
  kick(sk);
  mptcp_data_unlock(sk);
}

/*
 * Releasing the socket serves kicks until there are none. If the timer kicked during each long offer, a slow program
 * would hold the lock for ever. The offer's end starts the timer again.
 */
static bool is_in_long_offer(const struct rbs_connection* connection) {
  u64 began_ns;

  smp_mb(); /* pairs with offer_to_send(): either it finds the timer expired, or this finds the offer over */
  began_ns = READ_ONCE(connection->offer_began_ns);
  return began_ns && hrtimer_get_expires_ns(&connection->poll) > (s64)began_ns + POLL_INTERVAL_NS / 2;
}

static enum hrtimer_restart on_poll(struct hrtimer* timer) {
  struct rbs_connection* connection = container_of(timer, struct rbs_connection, poll);

  atomic_set(&connection->repeat_budget, REPEAT_BUDGET);
  if (!is_in_long_offer(connection)) rbs_lock_and_kick(connection->sk);
  return HRTIMER_NORESTART;
}

/* After a fallback, process context is needed once more: to let go of the program. */
bool mptcp_rbs_defer_push(struct sock* sk) {
  if (!READ_ONCE(mptcp_sk(sk)->rbs)) return false;
  if (mptcp_send_head(sk) || __mptcp_check_fallback(mptcp_sk(sk))) kick(sk);
  return true;
}

/* Called before the data ACK takes effect. A pure receiver's program has no reason to run for each arrival. */
void mptcp_rbs_on_ack(struct sock* ssk, const struct sk_buff* skb) {
  struct mptcp_subflow_context* context = mptcp_subflow_ctx(ssk);
  const struct mptcp_sock* msk = mptcp_sk(context->conn);

  if (!mptcp_rbs_active(msk)) return;
  WRITE_ONCE(context->rbs_potentially_failed, false);
  if (TCP_SKB_CB(skb)->seq == TCP_SKB_CB(skb)->end_seq || msk->snd_una != READ_ONCE(msk->write_seq)) {
    kick(context->conn);
  }
}

void mptcp_rbs_on_join(struct sock* ssk) {
  struct sock* sk = mptcp_subflow_ctx(ssk)->conn;

  if (mptcp_rbs_active(mptcp_sk(sk))) rbs_lock_and_kick(sk);
}

void mptcp_rbs_on_timeout(struct sock* ssk) {
  struct mptcp_subflow_context* context = mptcp_subflow_ctx(ssk);

  if (!__tcp_can_send(ssk) || !context->conn || !mptcp_rbs_active(mptcp_sk(context->conn))) return;
  WRITE_ONCE(context->rbs_potentially_failed, true);
  WRITE_ONCE(context->rbs_timed_out, true);
  rbs_lock_and_kick(context->conn);
}

void mptcp_rbs_on_write(struct sock* sk, bool finished) {
  if (mptcp_sk(sk)->rbs) mptcp_sk(sk)->rbs->queues.write_finished = finished;
}

static void record_stall(struct rbs_connection* connection, bool stalled) {
  atomic_t* longest_ms = &connection->program->longest_stall_ms;

  if (connection->stalled_since_ns) {
    const int ms = min_t(u64, div_u64(connection->now_ns - connection->stalled_since_ns, NSEC_PER_MSEC), INT_MAX);
    int known_ms = atomic_read(longest_ms);

    while (ms > known_ms && !atomic_try_cmpxchg(longest_ms, &known_ms, ms)) continue;
  }
  connection->stalled_since_ns = stalled ? connection->stalled_since_ns ?: connection->now_ns : 0;
}

/* With nothing in flight no ACK will come to run the program, so a timer does. */
static void watch_for_stall(struct rbs_connection* connection) {
  const struct mptcp_sock* msk = mptcp_sk(connection->sk);
  const struct rbs_queues* queues = &connection->queues;
  const bool window_open = READ_ONCE(msk->wnd_end) != READ_ONCE(msk->snd_una);
  bool waiting = rbs_queues_count(queues, PROGMP_Q) || rbs_queues_count(queues, PROGMP_RQ) ||
                 rbs_ring_length(&connection->pending) || rbs_queues_lag(queues, connection->sk);

  for (u32 i = 0; waiting && i < connection->env.subflow_count; ++i) {
    waiting = rbs_subflow_idle(rbs_listed_subflow(connection, i));
  }
  record_stall(connection, waiting && window_open && connection->env.subflow_count);

  if (!waiting && atomic_read(&connection->repeat_budget)) {
    hrtimer_try_to_cancel(&connection->poll);
  } else if (!hrtimer_is_queued(&connection->poll)) {
    hrtimer_start(&connection->poll, POLL_INTERVAL_NS, HRTIMER_MODE_REL_SOFT);
  }
}

static void publish_counters(struct rbs_connection* connection) {
  for (int i = 0; i < RBS_COUNTERS; ++i) {
    if (connection->counters[i]) atomic64_add(connection->counters[i], &connection->program->counters[i]);
    connection->counters[i] = 0;
  }
}

/* Brings the clock, the queues and SUBFLOWS up to date. */
static void catch_up(struct rbs_connection* connection) {
  struct rbs_queues* queues = &connection->queues;

  connection->now_ns = ktime_get_ns();
  connection->env.now_ms = div_u64(connection->now_ns, NSEC_PER_MSEC);
  rbs_queues_acknowledge(queues, connection->sk);
  if (rbs_queues_lag(queues, connection->sk)) {
    rbs_queues_take_writes(queues, connection->sk, rbs_subflows_mss(connection), connection->now_ns);
  }
  if (!rbs_queues_lag(queues, connection->sk)) queues->write_finished = false;
  rbs_subflows_update(connection);
}

static void offer_to_send(struct rbs_connection* connection) {
  const unsigned long began = jiffies;

  catch_up(connection);
  rbs_wake_before_offer(connection);
  WRITE_ONCE(connection->offer_began_ns, connection->now_ns);
  while (rbs_serve_pending(connection)) {
    rbs_request(connection);
    if (!rbs_ring_length(&connection->pending)) break;
  }
  rbs_offload_flush(connection);
  smp_store_mb(connection->offer_began_ns, 0);
  connection->slow = time_after(jiffies, began + TCP_RTO_MIN / 2);
  watch_for_stall(connection);
  rbs_wake_after_offer(connection);
  publish_counters(connection);
}

bool mptcp_rbs_push(struct sock* sk) {
  struct mptcp_sock* msk = mptcp_sk(sk);

  if (!msk->rbs) return false;
  if (mptcp_rbs_active(msk) && !((1 << sk->sk_state) & (TCPF_SYN_SENT | TCPF_CLOSE))) {
    offer_to_send(msk->rbs);
    mptcp_rbs_finish_sending(sk);
  }
  if (mptcp_rbs_active(msk)) return true;
  mptcp_rbs_detach(sk);
  mptcp_write_space(sk);
  return false;
}

static void clear_named_state(struct rbs_connection* connection, const struct rbs_program* program) {
  const struct progmp_places state = progmp_named_state(program->code);

  for (int i = 0; i < PROGMP_REGISTERS; ++i) {
    if (state.registers & BIT(i)) connection->env.registers[i] = 0;
  }
  for (int i = 0; i < PROGMP_USER_SLOTS; ++i) {
    if (!(state.user_slots & BIT(i))) continue;
    for (int slot = 0; slot < PROGMP_MAX_SUBFLOWS; ++slot) connection->subflows[slot].view.user[i] = 0;
  }
}

/* Registers and USER values stay as they are, but no program sees another's named state. */
int rbs_use_program(struct rbs_connection* connection, const char* name) {
  struct rbs_program* program = rbs_program_get(name);
  void* frame;

  if (!program) return -EINVAL;
  frame = kvmalloc(progmp_frame_bytes(program->code), GFP_KERNEL_ACCOUNT);
  if (!frame) {
    rbs_program_put(program);
    return -ENOMEM;
  }
  progmp_frame_init(program->code, frame);
  if (connection->program && connection->program != program) {
    clear_named_state(connection, connection->program);
    clear_named_state(connection, program);
  }
  if (connection->program) rbs_program_put(connection->program);
  kvfree(connection->frame);
  connection->program = program;
  connection->frame = frame;
  connection->stalled_since_ns = 0;
  return 0;
}

/* At connect() and accept(), so that a listener holds no program. */
void mptcp_rbs_attach(struct sock* sk) {
  struct mptcp_sock* msk = mptcp_sk(sk);
  struct rbs_connection* connection;

  mptcp_rbs_detach(sk);
  if (msk->sched != &rbs_sched_ops || __mptcp_check_fallback(msk)) return;
  connection = kzalloc(sizeof(*connection), GFP_KERNEL_ACCOUNT);
  if (!connection || rbs_use_program(connection, "")) {
    kfree(connection);
    pr_warn_ratelimited("out of memory: a connection uses Linux's default scheduler\n");
    return;
  }
  connection->sk = sk;
  atomic_set(&connection->repeat_budget, REPEAT_BUDGET);
  hrtimer_init(&connection->poll, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
  connection->poll.function = on_poll;
  rbs_wake_init(connection);
  if (sk->sk_state == TCP_SYN_SENT) { /* the socket may have been connected before */
    mptcp_subflow_ctx(msk->first)->subflow_id = 1;
    msk->subflow_id = 2;
  }
  WRITE_ONCE(msk->rbs, connection);
}

/* Softirq context only tests msk->rbs; the timers, which are stopped here, alone look inside. */
void mptcp_rbs_detach(struct sock* sk) {
  struct rbs_connection* connection = mptcp_sk(sk)->rbs;

  if (!connection) return;
  WRITE_ONCE(mptcp_sk(sk)->rbs, NULL);
  hrtimer_cancel(&connection->poll);
  hrtimer_cancel(&connection->wake);
  for (int slot = 0; slot < PROGMP_MAX_SUBFLOWS; ++slot) rbs_ring_clear(&connection->subflows[slot].held);
  rbs_queues_clear(&connection->queues, sk);
  rbs_ring_clear(&connection->pending);
  rbs_program_put(connection->program);
  kvfree(connection->frame);
  kfree(connection);
}

/* Linux asks this only when its retransmission timer fires, or for a connection that got no program. */
static int get_subflow(struct mptcp_sock* msk, struct mptcp_sched_data* data) {
  struct sock* ssk = NULL;

  if (mptcp_rbs_active(msk)) {
    catch_up(msk->rbs);
    rbs_repair(msk->rbs);
    if (!msk->rbs->slow) rbs_lock_and_kick((struct sock*)msk); /* see is_in_long_offer() */
  } else {
    ssk = data->reinject ? mptcp_subflow_get_retrans(msk) : mptcp_subflow_get_send(msk);
  }
  if (!ssk) return -EINVAL;
  mptcp_subflow_set_scheduled(mptcp_subflow_ctx(ssk), true);
  return 0;
}

struct mptcp_sched_ops rbs_sched_ops = {.name = "rbs", .get_subflow = get_subflow, .owner = THIS_MODULE};
