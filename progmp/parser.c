/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parser's entry, and its handling of tokens and nodes. */
#include "parser.h"

void progmp_advance(struct progmp_parser* parser) {
  parser->consumed = parser->token.text.start + parser->token.text.length;
  parser->token = parser->ahead;
  progmp_lex(&parser->lexer, &parser->ahead);
}

bool progmp_accept(struct progmp_parser* parser, enum progmp_token_kind kind) {
  if (parser->token.kind != kind) return false;
  progmp_advance(parser);
  return true;
}

static void fail_at_token(struct progmp_parser* parser, const char* at, const char* wanted, const char* fix) {
  const struct progmp_token* found = &parser->token;
  if (found->kind == TOKEN_END) {
    progmp_fail(&parser->lexer, parser->consumed, "expected %s, but the program ends", "%s", wanted, fix);
  } else if (found->kind == TOKEN_STRING) {
    progmp_fail(&parser->lexer, at, "expected %s, but found a string", "%s", wanted, fix);
  } else {
    progmp_fail(&parser->lexer, at, "expected %s, but found '%t'", "%s", wanted, &found->text, fix);
  }
}

void progmp_unexpected(struct progmp_parser* parser, const char* wanted, const char* fix) {
  fail_at_token(parser, parser->token.text.start, wanted, fix);
}

void progmp_expect(struct progmp_parser* parser, enum progmp_token_kind kind) {
  if (progmp_accept(parser, kind)) return;
  char wanted[16];
  char advice[48];
  struct progmp_text text = progmp_text_in(wanted, sizeof(wanted));
  progmp_write(&text, "'%s'", progmp_spelling(kind));

  struct progmp_guess guess = {.typed = parser->token.text};
  for (enum progmp_token_kind word = TOKEN_SCHEDULER; word <= TOKEN_NULL; word++) {
    if (parser->token.kind == TOKEN_NAME) progmp_consider(&guess, progmp_span_of(progmp_spelling(word)));
  }
  const char* at = parser->token.text.start;
  text = progmp_text_in(advice, sizeof(advice));
  if (guess.best.length && (!guess.distance || kind <= TOKEN_NULL)) {
    progmp_write(&text, "did you mean %t?", &guess.best);
  } else if (kind == TOKEN_OPEN_BRACE) {
    progmp_write(&text, "put even a single statement in braces");
  } else {
    progmp_write(&text, "add %s", wanted);
    if (kind == TOKEN_SEMICOLON) at = parser->consumed;
  }
  fail_at_token(parser, at, wanted, advice);
}

void progmp_need_extended(struct progmp_parser* parser, const char* fix) {
  if (parser->lexer.dialect == PROGMP_EXTENDED) return;
  const struct progmp_span* word = &parser->token.text;
  progmp_fail(&parser->lexer, word->start, "%t needs the extended dialect", "%s", word, fix);
}

struct progmp_node* progmp_new_node(struct progmp_parser* parser) {
  struct progmp_node* node = progmp_arena_take(parser->arena, sizeof(*node));
  if (!node) {
    if (!parser->lexer.failed) progmp_fail_memory(parser->lexer.error);
    parser->lexer.failed = true;
    node = &parser->spare;
  }
  node->index = parser->tree->node_count++;
  return node;
}

struct progmp_node* progmp_begin_node(struct progmp_parser* parser, enum progmp_node_kind kind) {
  struct progmp_node* node = progmp_new_node(parser);
  node->kind = kind;
  node->token = parser->token;
  node->start = parser->token.text.start;
  node->loop_depth = (uint8_t)parser->loop_depth;
  progmp_advance(parser);
  return node;
}

void progmp_take_name(struct progmp_parser* parser, struct progmp_node* node) {
  node->token = parser->token;
  if (progmp_accept(parser, TOKEN_NAME)) return;
  bool reserved = node->token.kind >= TOKEN_SCHEDULER && node->token.kind <= TOKEN_NULL;
  progmp_unexpected(parser, "a name",
                    reserved ? "that word is reserved: choose another"
                             : "a name has letters, digits and underscores, and doesn't start with a digit");
}

void progmp_attach(struct progmp_node* parent, struct progmp_node* child) {
  child->parent = parent;
  *(parent->last ? &parent->last->sibling : &parent->first) = child;
  parent->last = child;
}

static struct progmp_node** chain_end(struct progmp_parser* parser) {
  return parser->latest ? &parser->latest->following : &parser->tree->earliest;
}

void progmp_chain(struct progmp_parser* parser, struct progmp_node* node) {
  *chain_end(parser) = node;
  parser->latest = node;
}

void progmp_rewind(struct progmp_parser* parser, struct progmp_node* latest) {
  parser->latest = latest;
  *chain_end(parser) = NULL;
}

struct progmp_node* progmp_end_node(struct progmp_parser* parser, struct progmp_node* node) {
  node->end = parser->consumed;
  progmp_chain(parser, node);
  return node;
}

static bool parse_as(struct progmp_span source, enum progmp_dialect dialect, struct progmp_arena* arena,
                     struct progmp_tree* tree, struct progmp_error* error) {
  struct progmp_parser* parser = progmp_arena_take(arena, sizeof(*parser));
  if (!parser) {
    progmp_fail_memory(error);
    return false;
  }
  *tree = (struct progmp_tree){0};
  parser->arena = arena;
  parser->tree = tree;
  progmp_lexer_init(&parser->lexer, source, dialect, error);
  parser->consumed = parser->lexer.start;
  progmp_lex(&parser->lexer, &parser->token);
  progmp_lex(&parser->lexer, &parser->ahead);

  if (parser->token.kind != TOKEN_SCHEDULER) {
    progmp_unexpected(parser, "SCHEDULER", "start the program with 'SCHEDULER name;'");
  }
  tree->root = progmp_begin_node(parser, SYNTAX_PROGRAM);
  progmp_take_name(parser, tree->root);
  progmp_expect(parser, TOKEN_SEMICOLON);
  progmp_parse_statements(parser, tree->root);
  progmp_end_node(parser, tree->root);
  progmp_place_state(parser);
  return !parser->lexer.failed;
}

/* Two slashes and a star are a division and a comment in the portable dialect, but one comment in the extended. */
static bool is_ambiguous(struct progmp_span source) {
  for (uint32_t i = 2; i < source.length; i++) {
    if (source.start[i] == '*' && source.start[i - 1] == '/' && source.start[i - 2] == '/') return true;
  }
  return false;
}

bool progmp_parse(const char* source, size_t length, enum progmp_dialect dialect, struct progmp_arena* arena,
                  struct progmp_tree* tree, struct progmp_error* error) {
  if (length > PROGMP_MAX_SOURCE_BYTES) {
    progmp_fail_whole(error, "the program is longer than 256 KiB", "shorten it");
    return false;
  }
  struct progmp_span text = {length ? source : "", (uint32_t)length};
  if (dialect == PROGMP_EXTENDED && is_ambiguous(text)) {
    if (parse_as(text, PROGMP_PORTABLE, arena, tree, error)) return true;
    if (arena->exhausted) return false;
  }
  return parse_as(text, dialect, arena, tree, error);
}
