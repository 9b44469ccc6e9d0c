/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ProgMP compiler and virtual machine. Freestanding: the same files build into the simulators and into Linux.
 * A run never changes a program, so any number of connections may run it at once, each with its own progmp_env.
 */
#ifndef PROGMP_PROGMP_H
#define PROGMP_PROGMP_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum {
  PROGMP_MAX_SUBFLOWS = 16,
  PROGMP_REGISTERS = 32, /* the portable dialect has the first 6 */
  PROGMP_USER_SLOTS = 9, /* USER, then USER1 to USER8 */
  PROGMP_MAX_SOURCE_BYTES = 256 * 1024,
};

enum progmp_dialect { PROGMP_PORTABLE, PROGMP_EXTENDED };

enum progmp_queue { PROGMP_Q, PROGMP_QU, PROGMP_RQ };

/* Units are those of the language. Flags are 0 or 1. */
enum progmp_subflow_property {
  PROGMP_ID,
  PROGMP_RTT,      /* microseconds x 8; RTT_MS is derived from it */
  PROGMP_RTT_VAR,  /* Linux's rttvar_us */
  PROGMP_RTT_MDEV, /* the mean deviation in RTT's unit, microseconds x 8: Linux's mdev_us x 2 */
  PROGMP_RTT_MIN,  /* microseconds x 8 */
  PROGMP_CWND,
  PROGMP_SSTHRESH,
  PROGMP_SKBS_IN_FLIGHT,    /* Linux's packets_out */
  PROGMP_PACKETS_IN_FLIGHT, /* tcp_packets_in_flight(): without SACKed and lost, with retransmitted */
  PROGMP_QUEUED,
  PROGMP_LOST_SKBS,
  PROGMP_IS_BACKUP,
  PROGMP_THROTTLED,
  PROGMP_LOSSY,
  PROGMP_DELAY_OUT, /* 2^31 + milliseconds */
  PROGMP_DELAY_IN,
  PROGMP_BW_OUT_SEND,
  PROGMP_BW_OUT_ACK,
  PROGMP_COST,   /* of a byte, in thousandths */
  PROGMP_SIGNAL, /* this and the next come from signal_level.h */
  PROGMP_SIGNAL_TREND,
  PROGMP_OLDEST_MS, /* this and the following come from progress.h */
  PROGMP_QUIET_MS,
  PROGMP_IDLE_MS,
  PROGMP_LAST_RTT_MS,
  PROGMP_PACE_US,
  PROGMP_SUBFLOW_PROPERTIES,
};

enum progmp_packet_property {
  PROGMP_SEQ,
  PROGMP_LENGTH,
  PROGMP_PSH,
  PROGMP_TAG,         /* the language's USER */
  PROGMP_SENT_ON_ALL, /* unavailable subflows count */
  PROGMP_SENT_TIME,   /* CURRENT_TIME_MS of the first push; 0 before it */
  PROGMP_AGE_MS,      /* since the application wrote it */
  PROGMP_ACKED,       /* cumulatively, by some subflow's TCP */
};

/* The host keeps one for each subflow's lifetime, and brings `property` up to date before a run. */
struct progmp_subflow {
  uint32_t property[PROGMP_SUBFLOW_PROPERTIES];
  uint32_t user[PROGMP_USER_SLOTS]; /* written by the program */
};

/* A packet's handle, chosen by the host and valid for the whole run. 0 is NULL. */
typedef uintptr_t progmp_packet;

struct progmp_env;

/*
 * The machine never passes NULL packets or subflows, except as `after`. `line` is the statement's source line.
 * No exception may leave a callback.
 */
struct progmp_host {
  /* The queue's first packet if `after` is 0, else the one after it, even if `after` was popped since; 0 at the end. */
  progmp_packet (*next)(struct progmp_env* env, enum progmp_queue queue, progmp_packet after);
  uint32_t (*count)(struct progmp_env* env, enum progmp_queue queue);
  void (*pop)(struct progmp_env* env, enum progmp_queue queue, progmp_packet packet);
  uint32_t (*packet_property)(struct progmp_env* env, progmp_packet packet, enum progmp_packet_property property);
  bool (*sent_on)(struct progmp_env* env, progmp_packet packet, const struct progmp_subflow* subflow);
  bool (*has_window_for)(struct progmp_env* env, const struct progmp_subflow* subflow, progmp_packet packet);
  void (*push)(struct progmp_env* env, struct progmp_subflow* subflow, progmp_packet packet, uint32_t line);
  void (*drop)(struct progmp_env* env, progmp_packet packet, uint32_t line);
  uint32_t (*random)(struct progmp_env* env);
  void (*print)(struct progmp_env* env, const char* text, uint32_t line); /* formatted; NULL to skip PRINT */
  /* No property may change before the run has ended. */
  void (*penalize)(struct progmp_env* env, struct progmp_subflow* subflow);
  bool (*acked_on)(struct progmp_env* env, progmp_packet packet, const struct progmp_subflow* subflow);
  /*
   * As `next` in QU, but passes over the packets that are ACKED, if `unacked`, and those SENT_ON `not_sent_on`, unless
   * that is NULL. A host remembers how far it got from the queue's start, and so looks at each packet once.
   */
  progmp_packet (*seek)(struct progmp_env* env, bool unacked, progmp_packet after,
                        const struct progmp_subflow* not_sent_on);
  /* The last packet that `seek` would find. sought.h keeps a host from looking at the same ones again and again. */
  progmp_packet (*seek_last)(struct progmp_env* env, bool unacked, const struct progmp_subflow* not_sent_on);
};

/* One connection, as a program sees it. */
struct progmp_env {
  const struct progmp_host* host;
  void* context; /* the host's own */
  uint64_t now_ms;
  uint32_t send_window; /* SEND_WINDOW: bytes of new data that the peer's connection-level window has room for */
  uint32_t registers[PROGMP_REGISTERS];
  uint32_t subflow_count;
  struct progmp_subflow* subflows[PROGMP_MAX_SUBFLOWS]; /* SUBFLOWS: the usable ones, newest first */
  uint32_t wrapped_line;                                /* set along with PROGMP_WRAPPED */
  uint32_t wake_after_ms; /* the least WAKE_AFTER since the host set this to 0, which stands for none */
};

struct progmp_allocator {
  void* (*allocate)(size_t bytes); /* zeroed; NULL on failure */
  void (*release)(void* memory);
};

struct progmp_error {
  uint32_t line, column; /* from 1 */
  char cause[192];
  char fix[192];
};

struct progmp_program;

/* Returns NULL and fills `error` if the source is wrong, past a limit, or memory runs out. */
struct progmp_program* progmp_compile(const char* source, size_t length, enum progmp_dialect dialect,
                                      const struct progmp_allocator* allocator, struct progmp_error* error);
void progmp_free(struct progmp_program* program); /* ignores NULL */

enum progmp_level {
  PROGMP_UNOPTIMISED,
  PROGMP_OPTIMISED,
  PROGMP_NATIVE, /* in user space, a library that NEATMP_PRECOMPILED names, or else on x86-64 machine code */
};

/* progmp_compile is this at the highest level. */
struct progmp_program* progmp_compile_at(const char* source, size_t length, enum progmp_dialect dialect,
                                         enum progmp_level level, const struct progmp_allocator* allocator,
                                         struct progmp_error* error);
bool progmp_is_native(const struct progmp_program* program);

const char* progmp_name(const struct progmp_program* program);

/* Bit i is set if the program may read subflow property i. A host need not fill the others. */
uint32_t progmp_properties_read(const struct progmp_program* program);

/* Likewise for the properties of packets. ACKED_ON counts as PROGMP_ACKED. */
uint32_t progmp_packet_properties_read(const struct progmp_program* program);

/* A bit for each index of progmp_env's `registers`, and of progmp_subflow's `user`. */
struct progmp_places {
  uint32_t registers;
  uint32_t user_slots;
};

/* Where STATE and SUBFLOW_STATE live. A host that replaces a program clears the old one's and the new one's. */
struct progmp_places progmp_named_state(const struct progmp_program* program);

/* The name that a program gives to a register, or to a USER slot, by that index; NULL if it gives none. */
const char* progmp_register_name(const struct progmp_program* program, uint32_t index);
const char* progmp_user_slot_name(const struct progmp_program* program, uint32_t index);

/* The language's name for a property, such as "CWND". */
const char* progmp_property_name(enum progmp_subflow_property property);

/* Writes the compiled form as text, like snprintf: returns the length of the whole. */
size_t progmp_dump(const struct progmp_program* program, char* buffer, size_t size);

/*
 * A frame is one connection's working memory for one program: progmp_frame_bytes() long, 8-byte aligned, and prepared
 * once by progmp_frame_init(). A run leaves nothing in it that a later run can see.
 */
size_t progmp_frame_bytes(const struct progmp_program* program);
void progmp_frame_init(const struct progmp_program* program, void* frame);

enum progmp_outcome {
  PROGMP_CHANGED_STATE = 1, /* executed SET, SET_USER or POP */
  PROGMP_WRAPPED = 2,       /* an addition, subtraction or multiplication left 32 bits */
  PROGMP_STEP_LIMIT = 4,    /* the run was cut short; what it had done stands */
};

/* Runs the program once, without allocating. Returns progmp_outcome bits. */
uint32_t progmp_run(const struct progmp_program* program, struct progmp_env* env, void* frame);

typedef void progmp_printer(struct progmp_env* env, const uint64_t* slots, const struct progmp_program* program,
                            uint32_t position);

/* A program that `neatmp translate --c` wrote as C, and a C compiler built. */
struct progmp_precompiled {
  char interface[17]; /* this file's SHA-256 begins so, and builds define it as PROGMP_INTERFACE. It must stay first */
  const char* name;
  uint64_t fingerprint;
  uint32_t (*run)(struct progmp_env* env, uint64_t* slots, const struct progmp_program* program, progmp_printer* print);
};

/* Of the bytecode, with its line numbers. It is the same on every machine. */
uint64_t progmp_fingerprint(const struct progmp_program* program);

/* Has `precompiled` do the program's runs from now on. False, and no change, if it was made from other bytecode. */
bool progmp_adopt(struct progmp_program* program, const struct progmp_precompiled* precompiled);

#ifdef __cplusplus
}
#endif

#endif
