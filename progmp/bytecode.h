/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The compiled form: code for a register machine whose registers are the 64-bit slots of a frame.
 *
 * Constants have slots too, filled once by progmp_frame_init. A list of subflows is a bit mask over env->subflows, a
 * subflow is a pointer, and a packet is its handle. NULL is 0 for those two, and PROGMP_NULL_NUMBER for integers and
 * booleans. No instruction but MOVE and the jumps is ever given NULL: the compiler branches around it.
 */
#ifndef PROGMP_BYTECODE_H
#define PROGMP_BYTECODE_H

#include "lexer.h"
#include "slots.h"
#include "words.h"

/*
 * X(name, operands). Operands a to d are slots. The other letters say what d or `detail` holds: j a jump's target,
 * p a subflow property's byte offset, r a register's index, q a queue, n a number.
 * Arithmetic reads the low 32 bits of its operands; comparisons read all 64.
 */
#define PROGMP_OPERATIONS(X)                                                                                      \
  X(HALT, "")                                                                                                     \
  X(JUMP, "j")                                                                                                    \
  X(IF_EQUAL, "abj")                                                                                              \
  X(IF_UNEQUAL, "abj")                                                                                            \
  X(IF_LESS, "abj")                                                                                               \
  X(IF_AT_MOST, "abj")                                                                                            \
  X(MOVE, "ab")                                                                                                   \
  X(ADD, "abc")                                                                                                   \
  X(SUBTRACT, "abc")                                                                                              \
  X(MULTIPLY, "abc")                                                                                              \
  X(ADD_PRODUCT, "adbc")      /* a = d + b * c */                                                                 \
  X(SUBTRACT_PRODUCT, "adbc") /* a = d - b * c */                                                                 \
  X(MONUS, "abc")             /* a = b - c, or 0 */                                                               \
  X(MINIMUM, "abc")                                                                                               \
  X(MAXIMUM, "abc")                                                                                               \
  X(DIVIDE, "abc")                                                                                                \
  X(REMAINDER, "abc")                                                                                             \
  X(SHIFT, "abn")                                                                                                 \
  X(MASK, "abc")                                                                                                  \
  X(RECTIFY, "abc")   /* a = b % c % b for a constant b, without dividing if c > b / 2 */                         \
  X(ACCUMULATE, "ab") /* a += b, in 64 bits */                                                                    \
  X(REGISTER, "ar")                                                                                               \
  X(SEND_WINDOW, "a")                                                                                             \
  X(CLOCK, "a")                                                                                                   \
  X(RANDOM, "a")                                                                                                  \
  X(PROPERTY, "abp")                                                                                              \
  X(SET, "ra")                                                                                                    \
  X(SET_USER, "bpa")                                                                                              \
  X(TOUCH, "")             /* counts as a change of state */                                                      \
  X(FIRST_SUBFLOW, "abcj") /* b = c; a = the first of b, or jumps if there is none */                             \
  X(NEXT_SUBFLOW, "abj")   /* removes the first of b; a = the new first, and jumps, if any */                     \
  X(KEEP_SUBFLOW, "ab")    /* adds the first of b to a */                                                         \
  X(COUNT_SUBFLOWS, "ab")                                                                                         \
  X(GET_SUBFLOW, "abc")                                                                                           \
  X(KEEP_LOWER, "abcd")  /* if c < b, then b = c and a = d */                                                     \
  X(KEEP_HIGHER, "abcd") /* likewise if c > b, signed */                                                          \
  X(LOWEST, "abp")       /* a = the subflow of b with the lowest property */                                      \
  X(HIGHEST, "abp")                                                                                               \
  X(FIRST_PACKET, "aq")                                                                                           \
  X(NEXT_PACKET, "aqj") /* a = the packet after a; jumps if there is one */                                       \
  X(SEEK_FIRST, "abn")  /* as those two in QU, without the packets sent on b, and if n is 1 those acknowledged */ \
  X(SEEK_NEXT, "abnj")                                                                                            \
  X(SEEK_LAST, "abn")                                                                                             \
  X(COUNT_PACKETS, "aq")                                                                                          \
  X(SAVE_PACKET, "ab")  /* snapshots[a++] = b */                                                                  \
  X(SAVED_PACKET, "ab") /* a = snapshots[b] */                                                                    \
  X(NEXT_SAVED, "abj")  /* jumps if ++a < b */                                                                    \
  X(PACKET_PROPERTY, "abn")                                                                                       \
  X(SENT_ON, "abc")                                                                                               \
  X(ACKED_ON, "abc")                                                                                              \
  X(HAS_WINDOW_FOR, "abc")                                                                                        \
  X(POP, "qa")                                                                                                    \
  X(PUSH, "ab")                                                                                                   \
  X(DROP, "a")                                                                                                    \
  X(PENALIZE, "a")                                                                                                \
  X(WAKE, "a")    /* a is from 1 to 2^32 - 1 */                                                                   \
  X(PRINT, "abn") /* a is a string's offset; n is the type of b */

#define PROGMP_ENUMERATOR(name, operands) DO_##name,
enum progmp_operation { PROGMP_OPERATIONS(PROGMP_ENUMERATOR) };

struct progmp_instruction {
  uint8_t operation;
  uint8_t detail;
  uint16_t a, b, c;
  uint32_t d;
  uint32_t line;
};

struct progmp_program {
  struct progmp_allocator allocator;
  char name[PROGMP_MAX_NAME_BYTES + 1];
  uint32_t properties_read;
  uint32_t packet_properties_read;
  struct progmp_places state;
  const char* register_names[PROGMP_REGISTERS]; /* among the strings */
  const char* user_slot_names[PROGMP_USER_SLOTS];
  uint32_t length; /* instructions */
  uint32_t slot_count;
  bool takes_snapshots;
  struct progmp_instruction* code;
  uint64_t* constants; /* by slot */
  bool* is_constant;
  char* strings;
  /* Machine code that does what `code` does, or NULL. */
  uint32_t (*native)(struct progmp_env* env, uint64_t* slots);
  void* native_memory;
  size_t native_bytes;
  const struct progmp_precompiled* precompiled; /* or NULL; may be set while the program runs */
};

/* The letters of PROGMP_OPERATIONS. */
const char* progmp_operands(enum progmp_operation operation);
const char* progmp_operation_name(enum progmp_operation operation);
bool progmp_jumps(enum progmp_operation operation);

/* Carries out a PRINT instruction. */
void progmp_print(struct progmp_env* env, const uint64_t* slots, const struct progmp_program* program,
                  const struct progmp_instruction* instruction);

static inline uint32_t progmp_property_offset(uint32_t property) {
  return (uint32_t)(offsetof(struct progmp_subflow, property) + property * sizeof(uint32_t));
}

static inline uint32_t progmp_user_offset(uint32_t slot) {
  return (uint32_t)(offsetof(struct progmp_subflow, user) + slot * sizeof(uint32_t));
}

#endif
