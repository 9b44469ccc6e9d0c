/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Source text to tokens, and the reporting of errors in it. */
#ifndef PROGMP_LEXER_H
#define PROGMP_LEXER_H

#include "text.h"

enum { PROGMP_MAX_NAME_BYTES = 63, PROGMP_MAX_STRING_BYTES = 63 };

enum progmp_token_kind {
  TOKEN_END,
  TOKEN_NAME,
  TOKEN_NUMBER,
  TOKEN_STRING,
  /* Reserved words. */
  TOKEN_SCHEDULER,
  TOKEN_VAR,
  TOKEN_IF,
  TOKEN_ELSE,
  TOKEN_FOREACH,
  TOKEN_IN,
  TOKEN_RETURN,
  TOKEN_SET,
  TOKEN_SET_USER,
  TOKEN_PUSH,
  TOKEN_DROP,
  TOKEN_PRINT,
  TOKEN_VOID,
  TOKEN_AND,
  TOKEN_OR,
  TOKEN_NULL,
  /* Symbols, each before any that it starts with. */
  TOKEN_ARROW,
  TOKEN_EQUAL,
  TOKEN_UNEQUAL,
  TOKEN_LESS_EQUAL,
  TOKEN_GREATER_EQUAL,
  TOKEN_LESS,
  TOKEN_GREATER,
  TOKEN_PLUS,
  TOKEN_MONUS, /* subtraction that stops at 0 */
  TOKEN_MINUS,
  TOKEN_TIMES,
  TOKEN_DIVIDE,
  TOKEN_REMAINDER,
  TOKEN_NOT,
  TOKEN_ASSIGN,
  TOKEN_DOT,
  TOKEN_COMMA,
  TOKEN_SEMICOLON,
  TOKEN_OPEN,
  TOKEN_CLOSE,
  TOKEN_OPEN_BRACE,
  TOKEN_CLOSE_BRACE,
  TOKEN_KINDS,
};

struct progmp_token {
  struct progmp_span text;
  enum progmp_token_kind kind;
  uint32_t line;
  uint32_t number;
};

struct progmp_lexer {
  const char* start;
  const char* end;
  const char* at;
  uint32_t line;
  enum progmp_dialect dialect;
  struct progmp_error* error;
  bool failed;
};

void progmp_lexer_init(struct progmp_lexer* lexer, struct progmp_span source, enum progmp_dialect dialect,
                       struct progmp_error* error);

/* Gives TOKEN_END from the first error on. */
void progmp_lex(struct progmp_lexer* lexer, struct progmp_token* token);

const char* progmp_spelling(enum progmp_token_kind kind);

/* Writes a string token's value and a terminator: at most PROGMP_MAX_STRING_BYTES + 1 bytes. Returns their count. */
uint32_t progmp_unescape(struct progmp_span quoted, char* value);

/* Records the first error. `cause`, then `fix`, take their arguments as progmp_write does. */
void progmp_fail(struct progmp_lexer* lexer, const char* at, const char* cause, const char* fix, ...);

/* An error that belongs to the whole program. */
void progmp_fail_whole(struct progmp_error* error, const char* cause, const char* fix);
void progmp_fail_memory(struct progmp_error* error);

#endif
