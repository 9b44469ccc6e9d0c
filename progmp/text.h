/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writing and comparing text without a C library. */
#ifndef PROGMP_TEXT_H
#define PROGMP_TEXT_H

#include "platform.h"

/* Part of the source; not terminated. */
struct progmp_span {
  const char* start;
  uint32_t length;
};

/* Like snprintf's output: always terminated, and `length` counts what didn't fit. */
struct progmp_text {
  char* buffer;
  size_t size;
  size_t length;
};

struct progmp_text progmp_text_in(char* buffer, size_t size);
void progmp_put(struct progmp_text* text, char character);
void progmp_put_number(struct progmp_text* text, uint32_t number, uint32_t base);

/* Knows %s, %u, and %t for a `const struct progmp_span*`. */
void progmp_write(struct progmp_text* text, const char* format, ...);
void progmp_write_list(struct progmp_text* text, const char* format, va_list* arguments);

struct progmp_span progmp_span_of(const char* word);
bool progmp_spans_equal(struct progmp_span left, struct progmp_span right);

static inline bool progmp_span_is(struct progmp_span span, const char* word) {
  uint32_t i = 0;
  while (i < span.length && word[i] && word[i] == span.start[i]) i++;
  return i == span.length && !word[i];
}

static inline bool progmp_is_digit(char character) { return character >= '0' && character <= '9'; }

/* The search for the name that a misspelt one stands for. */
struct progmp_guess {
  struct progmp_span typed;
  struct progmp_span best; /* empty until a candidate is close enough */
  uint32_t distance;
};

void progmp_consider(struct progmp_guess* guess, struct progmp_span candidate);

#endif
