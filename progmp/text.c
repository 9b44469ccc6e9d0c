/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "text.h"

enum { LONGEST_WORD = 63 };

struct progmp_text progmp_text_in(char* buffer, size_t size) {
  if (size) buffer[0] = '\0';
  return (struct progmp_text){buffer, size, 0};
}

void progmp_put(struct progmp_text* text, char character) {
  if (text->length + 1 < text->size) {
    text->buffer[text->length] = character;
    text->buffer[text->length + 1] = '\0';
  }
  text->length++;
}

void progmp_put_number(struct progmp_text* text, uint32_t number, uint32_t base) {
  uint32_t unit = 1;
  while (number / unit >= base) unit *= base;
  for (; unit; unit /= base) progmp_put(text, "0123456789abcdef"[number / unit % base]);
}

static void put_span(struct progmp_text* text, struct progmp_span span) {
  for (uint32_t i = 0; i < span.length; i++) progmp_put(text, span.start[i]);
}

void progmp_write_list(struct progmp_text* text, const char* format, va_list* arguments) {
  for (; *format; format++) {
    if (*format != '%') {
      progmp_put(text, *format);
    } else if (*++format == 'u') {
      progmp_put_number(text, va_arg(*arguments, uint32_t), 10);
    } else if (*format == 's') {
      put_span(text, progmp_span_of(va_arg(*arguments, const char*)));
    } else {
      struct progmp_span word = *va_arg(*arguments, const struct progmp_span*);
      if (word.length > LONGEST_WORD) word.length = LONGEST_WORD;
      put_span(text, word);
    }
  }
}

void progmp_write(struct progmp_text* text, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  progmp_write_list(text, format, &arguments);
  va_end(arguments);
}

struct progmp_span progmp_span_of(const char* word) {
  struct progmp_span span = {word, 0};
  while (word[span.length]) span.length++;
  return span;
}

bool progmp_spans_equal(struct progmp_span left, struct progmp_span right) {
  if (left.length != right.length) return false;
  for (uint32_t i = 0; i < left.length; i++) {
    if (left.start[i] != right.start[i]) return false;
  }
  return true;
}

static bool same_letter(char left, char right) { return (left | 0x20) == (right | 0x20); }

/* Insertions, deletions, substitutions and swaps of neighbours, ignoring case. */
static uint32_t edit_distance(struct progmp_span from, struct progmp_span to) {
  uint8_t rows[3][LONGEST_WORD + 1];
  for (uint32_t i = 0; i <= from.length; i++) {
    uint8_t* row = rows[i % 3];
    const uint8_t* above = rows[(i + 2) % 3];
    const uint8_t* two_above = rows[(i + 1) % 3];
    for (uint32_t j = 0; j <= to.length; j++) {
      if (!i || !j) {
        row[j] = (uint8_t)(i + j);
        continue;
      }
      int best = above[j - 1] + !same_letter(from.start[i - 1], to.start[j - 1]);
      if (above[j] + 1 < best) best = above[j] + 1;
      if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
      bool swapped = i > 1 && j > 1 && same_letter(from.start[i - 1], to.start[j - 2]) &&
                     same_letter(from.start[i - 2], to.start[j - 1]);
      if (swapped && two_above[j - 2] + 1 < best) best = two_above[j - 2] + 1;
      row[j] = (uint8_t)best;
    }
  }
  return rows[from.length % 3][to.length];
}

void progmp_consider(struct progmp_guess* guess, struct progmp_span candidate) {
  if (guess->typed.length > LONGEST_WORD || candidate.length > LONGEST_WORD) return;
  uint32_t distance = edit_distance(guess->typed, candidate);
  if (distance > guess->typed.length / 3 || (guess->best.length && distance >= guess->distance)) return;
  guess->best = candidate;
  guess->distance = distance;
}
