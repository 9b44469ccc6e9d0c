/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parser's files share. After an error its functions do no harm, so callers test for one only to stop. */
#ifndef PROGMP_PARSER_H
#define PROGMP_PARSER_H

#include "syntax.h"

enum {
  PORTABLE_VARIABLES = 24,
  EXTENDED_VARIABLES = 1024,
  PORTABLE_REGISTERS = 6,
  DEEPEST_LAMBDA = 10,
  DEEPEST_NESTING = 100, /* of blocks, and of parentheses */
  NAME_BUCKETS = 256,
  MOST_COPIED_NODES = 65535, /* by all calls of DEFs together */
};

/* The registers, or the USER slots. */
struct progmp_store {
  uint32_t numbered; /* a bit for each that the program names by its number */
  uint32_t count;
  struct progmp_node* names[PROGMP_REGISTERS];
};

struct progmp_parser {
  struct progmp_lexer lexer;
  struct progmp_token token;
  struct progmp_token ahead;
  const char* consumed; /* the end of the last token taken */
  struct progmp_arena* arena;
  struct progmp_tree* tree;
  struct progmp_node* latest;
  struct progmp_node spare; /* stands in for a node when memory runs out */
  uint32_t variable_slots;
  uint32_t block_depth;
  uint32_t parenthesis_depth;
  uint32_t lambda_depth;
  uint32_t loop_depth;
  uint32_t copied_nodes;
  struct progmp_store registers, user_slots;
  uint32_t visible_count;
  struct progmp_node* visible[EXTENDED_VARIABLES + DEEPEST_LAMBDA + 2]; /* declarations, the innermost last */
  struct progmp_node* names[NAME_BUCKETS];
};

/* parser.c */
void progmp_advance(struct progmp_parser* parser);
bool progmp_accept(struct progmp_parser* parser, enum progmp_token_kind kind);
void progmp_expect(struct progmp_parser* parser, enum progmp_token_kind kind);
void progmp_unexpected(struct progmp_parser* parser, const char* wanted, const char* fix);
/* Fails in the portable dialect, at the present token. */
void progmp_need_extended(struct progmp_parser* parser, const char* fix);
struct progmp_node* progmp_new_node(struct progmp_parser* parser);
/* A node that starts at the present token, which it takes. */
struct progmp_node* progmp_begin_node(struct progmp_parser* parser, enum progmp_node_kind kind);
/* Takes a name as the node's token. */
void progmp_take_name(struct progmp_parser* parser, struct progmp_node* node);
void progmp_attach(struct progmp_node* parent, struct progmp_node* child);
struct progmp_node* progmp_end_node(struct progmp_parser* parser, struct progmp_node* node);
/* Appends a node to the `following` chain, as progmp_end_node does; cuts off what follows one, or all if it is NULL. */
void progmp_chain(struct progmp_parser* parser, struct progmp_node* node);
void progmp_rewind(struct progmp_parser* parser, struct progmp_node* latest);

/* parse_statement.c and parse_expression.c */
void progmp_parse_statements(struct progmp_parser* parser, struct progmp_node* program);
struct progmp_node* progmp_parse_expression(struct progmp_parser* parser);

/* state.c and definition.c. They parse from after the statement's first word to before its semicolon. */
void progmp_parse_state(struct progmp_parser* parser, struct progmp_node* statement);
struct progmp_node* progmp_find_subflow_state(const struct progmp_parser* parser, struct progmp_span name);
void progmp_place_state(struct progmp_parser* parser);
void progmp_parse_definition(struct progmp_parser* parser, struct progmp_node* definition);
void progmp_expand_call(struct progmp_parser* parser, struct progmp_node* call);

/* scope.c */
void progmp_declare(struct progmp_parser* parser, struct progmp_node* declaration);
void progmp_refuse_taken_name(struct progmp_parser* parser, struct progmp_node* declaration);
void progmp_forget_innermost(struct progmp_parser* parser);
void progmp_resolve(struct progmp_parser* parser, struct progmp_node* name);
void progmp_resolve_call(struct progmp_parser* parser, struct progmp_node* call);
void progmp_resolve_register(struct progmp_parser* parser, struct progmp_node* set);
void progmp_resolve_member(struct progmp_parser* parser, struct progmp_node* member);

/* typing.c */
void progmp_require(struct progmp_parser* parser, const struct progmp_node* value, enum progmp_type type,
                    const struct progmp_span* user);
void progmp_type_binary(struct progmp_parser* parser, struct progmp_node* binary);
void progmp_refuse_pop(struct progmp_parser* parser, const struct progmp_node* value);

#endif
