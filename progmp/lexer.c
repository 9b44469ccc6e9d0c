/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lexer.h"

static const char* const spellings[TOKEN_KINDS] = {
    [TOKEN_SCHEDULER] = "SCHEDULER",
    [TOKEN_VAR] = "VAR",
    [TOKEN_IF] = "IF",
    [TOKEN_ELSE] = "ELSE",
    [TOKEN_FOREACH] = "FOREACH",
    [TOKEN_IN] = "IN",
    [TOKEN_RETURN] = "RETURN",
    [TOKEN_SET] = "SET",
    [TOKEN_SET_USER] = "SET_USER",
    [TOKEN_PUSH] = "PUSH",
    [TOKEN_DROP] = "DROP",
    [TOKEN_PRINT] = "PRINT",
    [TOKEN_VOID] = "VOID",
    [TOKEN_AND] = "AND",
    [TOKEN_OR] = "OR",
    [TOKEN_NULL] = "NULL",
    [TOKEN_ARROW] = "=>",
    [TOKEN_EQUAL] = "==",
    [TOKEN_UNEQUAL] = "!=",
    [TOKEN_LESS_EQUAL] = "<=",
    [TOKEN_GREATER_EQUAL] = ">=",
    [TOKEN_LESS] = "<",
    [TOKEN_GREATER] = ">",
    [TOKEN_PLUS] = "+",
    [TOKEN_MONUS] = "-|",
    [TOKEN_MINUS] = "-",
    [TOKEN_TIMES] = "*",
    [TOKEN_DIVIDE] = "/",
    [TOKEN_REMAINDER] = "%",
    [TOKEN_NOT] = "!",
    [TOKEN_ASSIGN] = "=",
    [TOKEN_DOT] = ".",
    [TOKEN_COMMA] = ",",
    [TOKEN_SEMICOLON] = ";",
    [TOKEN_OPEN] = "(",
    [TOKEN_CLOSE] = ")",
    [TOKEN_OPEN_BRACE] = "{",
    [TOKEN_CLOSE_BRACE] = "}",
};

const char* progmp_spelling(enum progmp_token_kind kind) { return spellings[kind]; }

/* The character `offset` places ahead, or 0 past the end. */
static char peek(const struct progmp_lexer* lexer, uint32_t offset) {
  if (offset >= (size_t)(lexer->end - lexer->at)) return '\0';
  return lexer->at[offset];
}

/* LF, CRLF and a lone CR each end one line. */
static bool ends_line(const struct progmp_lexer* lexer, const char* at) {
  return *at == '\n' || (*at == '\r' && (at + 1 == lexer->end || at[1] != '\n'));
}

static bool is_letter(char character) {
  return character == '_' || ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

void progmp_fail(struct progmp_lexer* lexer, const char* at, const char* cause, const char* fix, ...) {
  if (lexer->failed) return;
  lexer->failed = true;
  struct progmp_error* error = lexer->error;
  error->line = error->column = 1;
  for (const char* before = lexer->start; before < at; before++) {
    if (ends_line(lexer, before)) {
      error->line++;
      error->column = 1;
    } else if ((*before & 0xC0) != 0x80) { /* columns count characters, not the bytes of UTF-8 */
      error->column++;
    }
  }
  va_list arguments;
  va_start(arguments, fix);
  struct progmp_text text = progmp_text_in(error->cause, sizeof(error->cause));
  progmp_write_list(&text, cause, &arguments);
  text = progmp_text_in(error->fix, sizeof(error->fix));
  progmp_write_list(&text, fix, &arguments);
  va_end(arguments);
}

void progmp_fail_whole(struct progmp_error* error, const char* cause, const char* fix) {
  struct progmp_lexer nowhere = {.error = error};
  progmp_fail(&nowhere, NULL, "%s", "%s", cause, fix);
}

void progmp_fail_memory(struct progmp_error* error) {
  progmp_fail_whole(error, "out of memory while compiling", "free some memory, or shorten the program");
}

void progmp_lexer_init(struct progmp_lexer* lexer, struct progmp_span source, enum progmp_dialect dialect,
                       struct progmp_error* error) {
  *lexer = (struct progmp_lexer){
      .end = source.start + source.length, .at = source.start, .line = 1, .dialect = dialect, .error = error};
  if (peek(lexer, 0) == '\xEF' && peek(lexer, 1) == '\xBB' && peek(lexer, 2) == '\xBF') lexer->at += 3;
  lexer->start = lexer->at;
}

static void skip_character(struct progmp_lexer* lexer) { lexer->line += ends_line(lexer, lexer->at++); }

static void skip_block_comment(struct progmp_lexer* lexer) {
  const char* opening = lexer->at;
  lexer->at += 2;
  while (peek(lexer, 0) && !(peek(lexer, 0) == '*' && peek(lexer, 1) == '/')) skip_character(lexer);
  if (lexer->at == lexer->end) {
    progmp_fail(lexer, opening, "this comment never ends", "close it with */");
  } else if (peek(lexer, 0)) {
    lexer->at += 2;
  }
}

static void skip_blanks(struct progmp_lexer* lexer) {
  while (!lexer->failed) {
    char first = peek(lexer, 0);
    if (first == ' ' || first == '\t' || first == '\r' || first == '\n') {
      skip_character(lexer);
    } else if (first == '/' && peek(lexer, 1) == '*') {
      skip_block_comment(lexer);
    } else if (first != '/' || peek(lexer, 1) != '/') {
      return;
    } else if (lexer->dialect == PROGMP_EXTENDED) {
      while (peek(lexer, 0) && *lexer->at != '\n' && *lexer->at != '\r') lexer->at++;
    } else {
      /* A division sign may touch the comment after it. */
      if (peek(lexer, 2) == '*') return;
      progmp_fail(lexer, lexer->at, "// comments need the extended dialect", "write /* ... */");
    }
  }
}

static enum progmp_token_kind read_word(struct progmp_lexer* lexer) {
  struct progmp_span word = {lexer->at, 0};
  while (is_letter(peek(lexer, word.length)) || progmp_is_digit(peek(lexer, word.length))) word.length++;
  lexer->at += word.length;
  if (word.length > PROGMP_MAX_NAME_BYTES) {
    progmp_fail(lexer, word.start, "this name has %u characters", "use at most %u", word.length, PROGMP_MAX_NAME_BYTES);
  }
  for (enum progmp_token_kind kind = TOKEN_SCHEDULER; kind <= TOKEN_NULL; kind++) {
    if (progmp_span_is(word, spellings[kind])) return kind;
  }
  return TOKEN_NAME;
}

static uint32_t read_number(struct progmp_lexer* lexer) {
  const char* start = lexer->at;
  uint32_t number = 0;
  while (progmp_is_digit(peek(lexer, 0))) number = number * 10 + (uint32_t)(*lexer->at++ - '0');
  if (peek(lexer, 0) == '.' && progmp_is_digit(peek(lexer, 1))) {
    progmp_fail(lexer, start, "ProgMP has no fractions", "scale to integers: x * 3 / 2 in place of x * 1.5");
  }
  return number;
}

/* What a backslash and this character stand for; 0 if nothing. */
static char escaped(char character) {
  if (character == 'n') return '\n';
  if (character == 'r') return '\r';
  if (character == 't') return '\t';
  if (character == '\\') return '\\';
  return '\0';
}

static void read_string(struct progmp_lexer* lexer) {
  const char* opening = lexer->at++;
  uint32_t bytes = 0;
  for (char next; (next = peek(lexer, 0)) != '"'; lexer->at++, bytes++) {
    if (!next || next == '\n' || next == '\r') {
      progmp_fail(lexer, opening, "this string doesn't end on its line", "close it with \"");
      return;
    }
    if (next != '\\') continue;
    if (!escaped(peek(lexer, 1))) {
      progmp_fail(lexer, lexer->at, "unknown escape in a string", "use only \\n, \\r, \\t and \\\\");
      return;
    }
    lexer->at++;
  }
  lexer->at++;
  if (bytes > PROGMP_MAX_STRING_BYTES) {
    progmp_fail(lexer, opening, "this string has %u bytes", "use at most %u", bytes, PROGMP_MAX_STRING_BYTES);
  }
}

uint32_t progmp_unescape(struct progmp_span quoted, char* value) {
  uint32_t bytes = 0;
  for (uint32_t i = 1; i + 1 < quoted.length; i++) {
    value[bytes] = quoted.start[i];
    if (value[bytes] == '\\') value[bytes] = escaped(quoted.start[++i]);
    bytes++;
  }
  value[bytes] = '\0';
  return bytes + 1;
}

static void refuse_character(struct progmp_lexer* lexer) {
  struct progmp_span found = {lexer->at, 1};
  uint32_t code = (uint8_t)*lexer->at;
  const char* fix = "remove it";
  if (code == '&') fix = "write AND";
  if (code == '|') fix = "write OR";
  if (code == '#') fix = "write comments as /* ... */";
  if (code == '\'') fix = "put strings in double quotes";
  if (code == '[') fix = "write list.GET(index)";
  if (code == '?') fix = "write IF and ELSE";
  if (code > 127) {
    progmp_fail(lexer, lexer->at, "a character outside ASCII", "retype it: only comments and strings may hold one");
  } else if (code < ' ' || code == 127) {
    progmp_fail(lexer, lexer->at, "a control character (code %u)", "remove it, and save the file as UTF-8 text", code);
  } else {
    progmp_fail(lexer, lexer->at, "unexpected character '%t'", "%s", &found, fix);
  }
}

static enum progmp_token_kind read_symbol(struct progmp_lexer* lexer) {
  for (enum progmp_token_kind kind = TOKEN_ARROW; kind < TOKEN_KINDS; kind++) {
    const char* symbol = spellings[kind];
    if (symbol[0] != *lexer->at || (symbol[1] && symbol[1] != peek(lexer, 1))) continue;
    if (kind == TOKEN_MONUS && lexer->dialect == PROGMP_PORTABLE) {
      progmp_fail(lexer, lexer->at, "-| needs the extended dialect", "compare with IF before subtracting");
    }
    lexer->at += symbol[1] ? 2 : 1;
    return kind;
  }
  refuse_character(lexer);
  return TOKEN_END;
}

void progmp_lex(struct progmp_lexer* lexer, struct progmp_token* token) {
  skip_blanks(lexer);
  *token = (struct progmp_token){.text = {lexer->at, 0}, .kind = TOKEN_END, .line = lexer->line};
  if (lexer->failed || lexer->at == lexer->end) return;
  if (is_letter(*lexer->at)) {
    token->kind = read_word(lexer);
  } else if (progmp_is_digit(*lexer->at)) {
    token->kind = TOKEN_NUMBER;
    token->number = read_number(lexer);
  } else if (*lexer->at == '"') {
    token->kind = TOKEN_STRING;
    read_string(lexer);
  } else {
    token->kind = read_symbol(lexer);
  }
  token->text.length = (uint32_t)(lexer->at - token->text.start);
  if (lexer->failed) token->kind = TOKEN_END;
}
