/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ProgMP runtime's own types. A program only ever runs in process context with the MPTCP socket locked, and that
 * lock guards all of struct rbs_connection. Events in softirq context only set flags, and hand over to that context.
 */
#ifndef MPTCP_RBS_RBS_H
#define MPTCP_RBS_RBS_H

#undef pr_fmt
#define pr_fmt(fmt) "MPTCP: rbs: " fmt

#include <linux/hrtimer.h>
#include <linux/proc_fs.h>
#include <net/mptcp.h>
#include <net/tcp.h>

#include "../protocol.h"
#include "progmp/progmp.h"
#include "progmp/progress.h"
#include "progmp/signal_level.h"
#include "progmp/sought.h"
#include "ring.h"

/* programs.c */

enum rbs_counter {
  RBS_RUNS,
  RBS_PUSHES,
  RBS_DROPS,
  RBS_DROPPED_UNSENT,
  RBS_STEP_LIMITS,
  RBS_OVERFILLS,
  RBS_MISSED_SIGNALS,
  RBS_COUNTERS,
};

struct rbs_program {
  struct list_head node;
  struct progmp_program* code;
  struct module* module; /* that holds its native code; kept loaded until the program is deleted */
  char* source;
  size_t source_bytes;
  u64 serial;
  bool deleted; /* but its name is still taken */
  struct proc_dir_entry* folder;
  struct callback_head removal;

  atomic_t connections;
  atomic64_t counters[RBS_COUNTERS];
  atomic_t longest_stall_ms;
  u32 wrapped_line;
};

/* These return 0 or an error number. */
int rbs_program_load(const char* source, size_t bytes, enum progmp_level level, u64* serial);
int rbs_program_delete(u64 serial);
int rbs_program_set_default(const char* name);
int rbs_program_adopt(const struct progmp_precompiled* precompiled, struct module* module);

/* Counts one more connection on a program; "" is the default. NULL if there is none. */
struct rbs_program* rbs_program_get(const char* name);
void rbs_program_put(struct rbs_program* program);

typedef void rbs_program_printer(struct seq_file* file, const struct rbs_program* program);
void rbs_programs_print(struct seq_file* file, rbs_program_printer* print);
void rbs_programs_print_default(struct seq_file* file);

/* module.c */

int mptcp_rbs_adopt_module(const struct progmp_precompiled* precompiled, struct module* module);

/* proc.c */

#define RBS_PROC_FOLDER "mptcp_rbs"
int rbs_proc_init(void);
struct proc_dir_entry* rbs_proc_add_program(struct rbs_program* program);
bool rbs_proc_is_reserved(const char* name);

/* queues.c */

#define RBS_NO_PACKET U64_MAX

struct rbs_packet {
  u64 seq;
  struct mptcp_data_frag* fragment; /* holds the first byte; freed once that is acknowledged */
  u32 sent_time_ms;
  u32 written_tick; /* see rbs_tick() */
  u16 length;
  u16 sent_on, acked_on; /* a bit for each slot of `subflows` */
  u8 tag;
  bool psh : 1;
  bool sent : 1;
  bool pushed : 1; /* a PUSH named it, though the action may still be pending */
  bool hidden : 1; /* popped from the middle of Q, or from QU */
  bool in_rq : 1;
  bool just_popped : 1; /* from Q, in this run */
};

/* A clock that is fine enough for whole milliseconds of age, and fits six days in 32 bits. */
enum { RBS_TICKS_PER_MS = 8 };
static inline u32 rbs_tick(u64 now_ns) { return div_u64(now_ns, NSEC_PER_MSEC / RBS_TICKS_PER_MS); }

static inline u32 rbs_packet_age_ms(const struct rbs_packet* packet, u64 now_ns) {
  return progmp_at_most((rbs_tick(now_ns) - packet->written_tick) / RBS_TICKS_PER_MS, PROGMP_OLDEST_AGE_MS);
}

/* [packets.first, head) is QU and [head, packets.end) is Q, both less their hidden packets. */
struct rbs_queues {
  struct rbs_ring packets;
  u64 head;
  u32 hidden_in_q, hidden_in_qu, in_rq;
  u64 qu_from, rq_from, rq_end; /* QU has nothing before qu_from, and RQ nothing outside [rq_from, rq_end) */
  struct progmp_sought sought[2][PROGMP_MAX_SUBFLOWS + 1];
  u64 first_seq; /* of the connection */
  u8 tag;        /* for the next write */
  bool write_finished;
};

static inline struct rbs_packet* rbs_packet(const struct rbs_queues* queues, u64 number) {
  return rbs_ring_at(&queues->packets, number, sizeof(struct rbs_packet));
}

static inline u64 rbs_packet_end(const struct rbs_packet* packet) { return packet->seq + packet->length; }

u64 rbs_queues_end_seq(const struct rbs_queues* queues, const struct sock* sk);
bool rbs_queues_lag(const struct rbs_queues* queues, const struct sock* sk);
void rbs_queues_take_writes(struct rbs_queues* queues, struct sock* sk, u32 mss, u64 now_ns);
void rbs_queues_acknowledge(struct rbs_queues* queues, struct sock* sk);
void rbs_queues_clear(struct rbs_queues* queues, struct sock* sk);
void rbs_queues_reinject(struct rbs_queues* queues, u64 number);
void rbs_queues_reinject_range(struct rbs_queues* queues, u64 seq, u64 end);
u64 rbs_queues_find(struct rbs_queues* queues, enum progmp_queue queue, u64 from, long* scan_budget);
u64 rbs_queues_seek(struct rbs_queues* queues, u64 from, bool unacked, u16 bit, long* scan_budget);
u64 rbs_queues_seek_last(struct rbs_queues* queues, bool unacked, u16 bit, long* scan_budget);
u32 rbs_queues_count(const struct rbs_queues* queues, enum progmp_queue queue);
void rbs_queues_pop(struct rbs_queues* queues, enum progmp_queue queue, u64 number);

/* subflows.c */

/* BW_OUT_SEND and BW_OUT_ACK: a byte count that fades within a second. */
struct rbs_fading {
  u64 bytes_x256;
  u64 updated_ns;
};

struct rbs_subflow {
  struct progmp_subflow view;
  struct sock* ssk; /* holds no reference: valid from rbs_subflows_update() until the socket is unlocked */
  u16 bit;          /* in sent_on and open_subflows */
  bool usable;
  u32 snd_una;
  struct rbs_fading pushed, acknowledged;
  struct rbs_ring held; /* the segments that it has not cumulatively acknowledged */
  u64 held_unsent;      /* TCP has sent those before this one */
  struct progmp_progress progress;
  u32 delivered; /* TCP's count, when last seen */
  struct progmp_signal device_signal;
};

struct rbs_push {
  u64 packet;
  struct rbs_subflow* subflow; /* NULL once it has closed */
};

enum { RBS_SETTABLE_IDS = 64 };

struct rbs_connection {
  struct sock* sk;
  struct rbs_program* program;
  void* frame;
  struct progmp_env env;
  struct rbs_queues queues;
  struct rbs_ring pending; /* of struct rbs_push */
  struct rbs_subflow subflows[PROGMP_MAX_SUBFLOWS];
  u16 open_subflows;           /* their bits */
  u16 gathering;               /* those that rbs_offload_flush() has to look at; 0 while the socket is unlocked */
  u32 costs[RBS_SETTABLE_IDS]; /* by ID, from 1 */
  struct progmp_signal signals[RBS_SETTABLE_IDS]; /* likewise */
  bool missed_signal;

  struct hrtimer wake;
  u64 wake_ns; /* when WAKE_AFTER wants a run; 0 if it doesn't */
  struct hrtimer poll;
  atomic_t repeat_budget; /* the timer refills it */
  u64 offer_began_ns;     /* for the timer; 0 between offers to send */
  bool slow;              /* the last offer came near to outlasting the retransmission timer */
  u64 now_ns;
  u64 stalled_since_ns;       /* 0 if not stalled */
  u32 counters[RBS_COUNTERS]; /* not yet added to the program's */

  /* For one run. */
  long scan_budget;
  u64 popped_from, popped_end;
  u16 penalized; /* the subflows' bits */
  bool tracing;
};

static inline bool rbs_subflow_idle(const struct rbs_subflow* subflow) {
  return READ_ONCE(tcp_sk(subflow->ssk)->write_seq) == READ_ONCE(tcp_sk(subflow->ssk)->snd_una);
}

static inline struct rbs_subflow* rbs_listed_subflow(const struct rbs_connection* connection, u32 index) {
  return container_of(connection->env.subflows[index], struct rbs_subflow, view);
}

void rbs_subflows_update(struct rbs_connection* connection);
void rbs_subflows_read_properties(struct rbs_connection* connection);
void rbs_subflows_penalize(struct rbs_connection* connection);
u32 rbs_subflows_mss(const struct rbs_connection* connection);
void rbs_fading_add(struct rbs_fading* fading, u64 now_ns, u32 bytes);

/* progress.c */

void rbs_progress_on_send(struct rbs_subflow* subflow, u64 now_ns, u64 packet);
void rbs_progress_update(struct rbs_subflow* subflow, struct rbs_queues* queues, u64 now_ns);
void rbs_progress_show(struct rbs_subflow* subflow, u64 now_ns);
u32 rbs_progress_unsent(struct rbs_subflow* subflow); /* segments */

/* signals.c */

int rbs_signals_store(struct seq_file* file, char* text, size_t bytes);
int rbs_signals_print(struct seq_file* file, void* unused);
void rbs_signals_show(struct rbs_connection* connection, struct rbs_subflow* subflow);

/* offload.c */

void rbs_offload_flush(struct rbs_connection* connection);
void rbs_offload_show(struct rbs_subflow* subflow);

/* wake.c */

void rbs_wake_init(struct rbs_connection* connection);
void rbs_wake_before_offer(struct rbs_connection* connection);
void rbs_wake_after_offer(struct rbs_connection* connection);

/* transmit.c */

bool rbs_has_window_for(const struct rbs_connection* connection, const struct rbs_subflow* subflow,
                        const struct rbs_packet* packet);
void rbs_add_pending(struct rbs_connection* connection, struct rbs_subflow* subflow, u64 number);
bool rbs_serve_pending(struct rbs_connection* connection);
void rbs_repair(struct rbs_connection* connection);

/* host.c */

void rbs_request(struct rbs_connection* connection);

/* connection.c */

extern struct mptcp_sched_ops rbs_sched_ops;
void rbs_lock_and_kick(struct sock* sk); /* has the program run soon; from any context but a hard interrupt */
int rbs_use_program(struct rbs_connection* connection, const char* name);

/* trace.c */

extern const struct proc_ops rbs_trace_ops;
bool rbs_trace_is_open(void);
bool rbs_trace_begin(const struct rbs_connection* connection); /* if true, rbs_trace_end() must follow */
void rbs_trace_print(const char* text);
void rbs_trace_action(const struct rbs_connection* connection, const struct progmp_subflow* subflow,
                      const struct rbs_packet* packet, u32 line); /* a DROP has no subflow */
void rbs_trace_end(const struct rbs_connection* connection);

#endif
