/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The syntax tree. Nothing that builds or walks it recurses, so the stack that a compilation needs doesn't depend on
 * the program.
 */
#ifndef PROGMP_SYNTAX_H
#define PROGMP_SYNTAX_H

#include "arena.h"
#include "lexer.h"
#include "words.h"

enum progmp_node_kind {
  SYNTAX_PROGRAM,  /* statements */
  SYNTAX_BLOCK,    /* statements */
  SYNTAX_VAR,      /* initialiser */
  SYNTAX_SET,      /* value */
  SYNTAX_IF,       /* pairs of condition and block, then perhaps ELSE's block */
  SYNTAX_FOREACH,  /* list, block */
  SYNTAX_RETURN,   /* no children */
  SYNTAX_PUSH,     /* subflow, packet */
  SYNTAX_SET_USER, /* subflow, value */
  SYNTAX_DROP,     /* packet */
  SYNTAX_PENALIZE, /* subflow */
  SYNTAX_PRINT,    /* string, perhaps a value */
  SYNTAX_WAKE,     /* milliseconds */
  SYNTAX_STATE,    /* names; `value` is 1 for SUBFLOW_STATE */
  SYNTAX_NAME,     /* no children; `value` is the register's or the USER slot's number */
  SYNTAX_DEF,      /* lambda */
  SYNTAX_NUMBER,   /* this and the following are expressions */
  SYNTAX_STRING,
  SYNTAX_BOOLEAN,
  SYNTAX_NULL,
  SYNTAX_REGISTER,
  SYNTAX_BUILTIN,
  SYNTAX_VARIABLE,
  SYNTAX_GROUP,    /* the expression in parentheses */
  SYNTAX_NOT,      /* operand */
  SYNTAX_BINARY,   /* left, right */
  SYNTAX_MEMBER,   /* object, perhaps an argument */
  SYNTAX_EXTREMUM, /* two operands or more; `value` is 1 for MAX */
  SYNTAX_CALL,     /* subflow, a copy of the DEF's body; it declares that copy's parameter */
  SYNTAX_LAMBDA,   /* body */
};

/* Names the state that a point in the program sees. Equal stamps mean that no such statement can have run between. */
struct progmp_stamps {
  uint32_t popped;
  uint32_t assigned;
};

struct progmp_node {
  enum progmp_node_kind kind;
  enum progmp_type type; /* of a declaration: that of its name */
  struct progmp_token token;
  const char* start;
  const char* end;
  uint32_t index;
  uint32_t value; /* a literal's value, a register's or USER's number, a list's queue, or a lambda's nesting level */
  const struct progmp_word* word;
  struct progmp_node* parent;
  struct progmp_node* first;
  struct progmp_node* last;
  struct progmp_node* sibling;
  struct progmp_node* following;   /* all nodes in source order, children before their parent */
  struct progmp_node* declaration; /* of a variable, of named state, or of the DEF that is called */
  struct progmp_node* copy;        /* in a DEF: its counterpart in the latest call */
  uint8_t loop_depth;              /* enclosing FOREACH bodies and lambdas */
  uint8_t block_depth;             /* of a declaration */
  bool returns;                    /* no statement may follow */

  /* Set by progmp_analyse. */
  bool lazy;      /* a packet list that needs no snapshot */
  uint8_t traits; /* progmp_trait bits */
  uint16_t
      free_parameters; /* a bit for the level of each enclosing lambda whose parameter it reads; see also analysis.h */
  uint32_t uses;
  bool pops, assigns; /* something inside does, and the run goes on after it */
  struct progmp_stamps stamps;
  struct progmp_node* same;    /* the first expression with the same value */
  struct progmp_node* chained; /* in a hash table: of names while parsing, then of expressions */

  /* Set while code is generated. */
  bool remembered;
  bool may_be_null;
  uint16_t slot;
  uint16_t end_slot; /* a snapshot lies between the positions in `slot` and `end_slot` */
};

struct progmp_tree {
  struct progmp_node* root;
  struct progmp_node* earliest; /* where `following` starts */
  uint32_t node_count;
  uint32_t string_bytes;
  uint32_t state_name_bytes; /* with their terminators */
  uint32_t properties_read;
  uint32_t packet_properties_read;
  struct progmp_places state;
};

/* Parses, resolves names and checks types. The tree lives in the arena and points into the source. */
bool progmp_parse(const char* source, size_t length, enum progmp_dialect dialect, struct progmp_arena* arena,
                  struct progmp_tree* tree, struct progmp_error* error);

static inline struct progmp_node* progmp_ungroup(struct progmp_node* node) {
  while (node->kind == SYNTAX_GROUP) node = node->first;
  return node;
}

static inline bool progmp_means(const struct progmp_node* node, enum progmp_meaning meaning) {
  return node->word && node->word->meaning == meaning;
}

/* Where `following` enters an expression. Under a chain of FILTERs, it is the built-in list or the variable. */
static inline struct progmp_node* progmp_first_leaf(struct progmp_node* node) {
  while (node->first) node = node->first;
  return node;
}

#endif
