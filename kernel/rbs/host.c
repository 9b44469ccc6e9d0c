// SPDX-License-Identifier: GPL-2.0-or-later
/* The virtual machine's view of a connection. A packet's handle is its distance from the oldest one, plus 1. */
#include "rbs.h"

enum {
  RUNS_PER_REQUEST = 5,
  /* The machine limits its own steps, but cannot see the hidden records that a queue passes over. */
  SCANNED_RECORDS_PER_RUN = 1 << 22,
};

static struct rbs_connection* connection_of(struct progmp_env* env) { return env->context; }

static u64 number_of(struct progmp_env* env, progmp_packet handle) {
  return connection_of(env)->queues.packets.first + handle - 1;
}

static struct rbs_packet* packet_of(struct progmp_env* env, progmp_packet handle) {
  return rbs_packet(&connection_of(env)->queues, number_of(env, handle));
}

static progmp_packet handle_of(struct progmp_env* env, u64 number) {
  return number == RBS_NO_PACKET ? 0 : number - connection_of(env)->queues.packets.first + 1;
}

static u16 bit_of(const struct progmp_subflow* view) { return container_of_const(view, struct rbs_subflow, view)->bit; }

static progmp_packet host_next(struct progmp_env* env, enum progmp_queue queue, progmp_packet after) {
  struct rbs_connection* connection = connection_of(env);
  struct rbs_queues* queues = &connection->queues;

  return handle_of(env, rbs_queues_find(queues, queue, queues->packets.first + after, &connection->scan_budget));
}

static progmp_packet host_seek(struct progmp_env* env, bool unacked, progmp_packet after,
                               const struct progmp_subflow* not_sent_on) {
  struct rbs_connection* connection = connection_of(env);
  struct rbs_queues* queues = &connection->queues;
  const u16 bit = not_sent_on ? bit_of(not_sent_on) : 0;

  return handle_of(env, rbs_queues_seek(queues, queues->packets.first + after, unacked, bit, &connection->scan_budget));
}

static progmp_packet host_seek_last(struct progmp_env* env, bool unacked, const struct progmp_subflow* not_sent_on) {
  struct rbs_connection* connection = connection_of(env);
  const u16 bit = not_sent_on ? bit_of(not_sent_on) : 0;

  return handle_of(env, rbs_queues_seek_last(&connection->queues, unacked, bit, &connection->scan_budget));
}

static u32 host_count(struct progmp_env* env, enum progmp_queue queue) {
  return rbs_queues_count(&connection_of(env)->queues, queue);
}

static void host_pop(struct progmp_env* env, enum progmp_queue queue, progmp_packet handle) {
  struct rbs_connection* connection = connection_of(env);
  const u64 number = number_of(env, handle);

  if (queue == PROGMP_Q) {
    packet_of(env, handle)->just_popped = true;
    connection->popped_from = min(connection->popped_from, number);
    connection->popped_end = max(connection->popped_end, number + 1);
  }
  rbs_queues_pop(&connection->queues, queue, number);
}

static u32 host_packet_property(struct progmp_env* env, progmp_packet handle, enum progmp_packet_property property) {
  const struct rbs_connection* connection = connection_of(env);
  const struct rbs_packet* packet = packet_of(env, handle);

  switch (property) {
    case PROGMP_SEQ:
      return packet->seq - connection->queues.first_seq;
    case PROGMP_LENGTH:
      return packet->length;
    case PROGMP_PSH:
      return packet->psh;
    case PROGMP_TAG:
      return packet->tag;
    case PROGMP_SENT_ON_ALL:
      return !(connection->open_subflows & ~packet->sent_on);
    case PROGMP_SENT_TIME:
      return packet->sent_time_ms;
    case PROGMP_AGE_MS:
      return rbs_packet_age_ms(packet, connection->now_ns);
    case PROGMP_ACKED:
      return packet->acked_on != 0;
  }
  return 0;
}

static bool host_sent_on(struct progmp_env* env, progmp_packet handle, const struct progmp_subflow* view) {
  return packet_of(env, handle)->sent_on & bit_of(view);
}

static bool host_acked_on(struct progmp_env* env, progmp_packet handle, const struct progmp_subflow* view) {
  return packet_of(env, handle)->acked_on & bit_of(view);
}

static bool host_has_window_for(struct progmp_env* env, const struct progmp_subflow* view, progmp_packet handle) {
  return rbs_has_window_for(connection_of(env), container_of_const(view, struct rbs_subflow, view),
                            packet_of(env, handle));
}

static void host_push(struct progmp_env* env, struct progmp_subflow* view, progmp_packet handle, u32 line) {
  struct rbs_connection* connection = connection_of(env);

  packet_of(env, handle)->pushed = true;
  rbs_add_pending(connection, container_of(view, struct rbs_subflow, view), number_of(env, handle));
  ++connection->counters[RBS_PUSHES];
  if (connection->tracing) rbs_trace_action(connection, view, packet_of(env, handle), line);
}

static void host_drop(struct progmp_env* env, progmp_packet handle, u32 line) {
  struct rbs_connection* connection = connection_of(env);

  ++connection->counters[RBS_DROPS];
  if (connection->tracing) rbs_trace_action(connection, NULL, packet_of(env, handle), line);
}

static void host_penalize(struct progmp_env* env, struct progmp_subflow* view) {
  connection_of(env)->penalized |= bit_of(view);
}

static u32 host_random(struct progmp_env* env) { return get_random_u32(); }

static void host_print(struct progmp_env* env, const char* text, u32 line) {
  const struct rbs_connection* connection = connection_of(env);

  if (connection->tracing) {
    rbs_trace_print(text);
  } else {
    pr_info_ratelimited("%s:%u: %*pE\n", progmp_name(connection->program->code), line, (int)strlen(text), text);
  }
}

static const struct progmp_host host = {
    .next = host_next,
    .count = host_count,
    .pop = host_pop,
    .packet_property = host_packet_property,
    .sent_on = host_sent_on,
    .has_window_for = host_has_window_for,
    .push = host_push,
    .drop = host_drop,
    .random = host_random,
    .print = host_print,
    .penalize = host_penalize,
    .acked_on = host_acked_on,
    .seek = host_seek,
    .seek_last = host_seek_last,
};

static u32 send_window_bytes(const struct rbs_connection* connection) {
  const struct rbs_queues* queues = &connection->queues;
  const u64 window_end = READ_ONCE(mptcp_sk(connection->sk)->wnd_end);
  const u64 head_seq = queues->head != queues->packets.end ? rbs_packet(queues, queues->head)->seq
                                                           : rbs_queues_end_seq(queues, connection->sk);

  return after64(window_end, head_seq) ? min_t(u64, window_end - head_seq, U32_MAX) : 0;
}

static void count_faults(struct rbs_connection* connection, u32 outcome) {
  for (u64 number = connection->popped_from; number < connection->popped_end; ++number) {
    struct rbs_packet* packet = rbs_packet(&connection->queues, number);

    connection->counters[RBS_DROPPED_UNSENT] += packet->just_popped && !packet->pushed;
    packet->just_popped = false;
  }
  if (outcome & PROGMP_WRAPPED) WRITE_ONCE(connection->program->wrapped_line, connection->env.wrapped_line);
  if (outcome & PROGMP_STEP_LIMIT || connection->scan_budget < 0) ++connection->counters[RBS_STEP_LIMITS];
}

static u32 run(struct rbs_connection* connection) {
  u32 outcome;

  connection->env.host = &host;
  connection->env.context = connection;
  connection->env.send_window = send_window_bytes(connection);
  connection->scan_budget = SCANNED_RECORDS_PER_RUN;
  connection->popped_from = RBS_NO_PACKET;
  connection->popped_end = 0;

  connection->tracing = rbs_trace_begin(connection);
  outcome = progmp_run(connection->program->code, &connection->env, connection->frame);
  if (connection->tracing) rbs_trace_end(connection);
  if (connection->penalized) rbs_subflows_penalize(connection);

  ++connection->counters[RBS_RUNS];
  count_faults(connection, outcome);
  return outcome;
}

/* Runs the program, and again while it changes state without pushing. */
void rbs_request(struct rbs_connection* connection) {
  rbs_subflows_read_properties(connection);
  for (int runs = 0; runs < RUNS_PER_REQUEST; ++runs) {
    if (!(run(connection) & PROGMP_CHANGED_STATE) || rbs_ring_length(&connection->pending)) return;
    cond_resched();
  }
}
