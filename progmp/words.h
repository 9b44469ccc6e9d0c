/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The language's types, and its built-in values and members. */
#ifndef PROGMP_WORDS_H
#define PROGMP_WORDS_H

#include "text.h"

enum progmp_type {
  TYPE_NONE,
  TYPE_NULL,
  TYPE_INTEGER,
  TYPE_BOOLEAN,
  TYPE_STRING,
  TYPE_SUBFLOW,
  TYPE_SUBFLOWS,
  TYPE_PACKET,
  TYPE_PACKETS,
};

enum progmp_meaning {
  WORD_BOOLEAN, /* index: the value */
  WORD_SUBFLOWS,
  WORD_QUEUE, /* index: a progmp_queue */
  WORD_CLOCK,
  WORD_RANDOM,
  WORD_SEND_WINDOW,
  WORD_PROPERTY,        /* index: a progmp_subflow_property */
  WORD_PROPERTY_MS,     /* likewise, in milliseconds */
  WORD_READING,         /* likewise, and NULL where the host has 0 */
  WORD_USER,            /* index: the slot */
  WORD_SET_USER,        /* likewise */
  WORD_PACKET_PROPERTY, /* index: a progmp_packet_property */
  WORD_HAS_WINDOW_FOR,
  WORD_SENT_ON,
  WORD_ACKED_ON, /* index: PROGMP_ACKED */
  WORD_EMPTY,
  WORD_COUNT,
  WORD_GET,
  WORD_TOP,
  WORD_LAST,
  WORD_POP,
  WORD_FILTER, /* this and the following take a lambda */
  WORD_MIN,
  WORD_MAX,
  WORD_SUM,
};

struct progmp_word {
  const char* name;
  enum progmp_type owner; /* TYPE_NONE for a built-in value */
  enum progmp_type type;
  enum progmp_meaning meaning;
  uint32_t index;
  enum progmp_type argument; /* or the type of the lambda's body */
  const char* portable_fix;  /* NULL if the word is portable */
};

const struct progmp_word* progmp_find_word(enum progmp_type owner, struct progmp_span name);
void progmp_consider_words(struct progmp_guess* guess, enum progmp_type owner, enum progmp_dialect dialect);

/* With its article, such as "an integer". */
const char* progmp_type_name(enum progmp_type type);

static inline bool progmp_takes_lambda(const struct progmp_word* word) { return word->meaning >= WORD_FILTER; }
/* Whether its index is a progmp_subflow_property. */
static inline bool progmp_is_property(const struct progmp_word* word) {
  return word->meaning >= WORD_PROPERTY && word->meaning <= WORD_READING;
}
static inline bool progmp_is_list(enum progmp_type type) { return type == TYPE_SUBFLOWS || type == TYPE_PACKETS; }
static inline enum progmp_type progmp_element_of(enum progmp_type list) {
  return list == TYPE_SUBFLOWS ? TYPE_SUBFLOW : TYPE_PACKET;
}

#endif
