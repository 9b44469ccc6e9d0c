/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Expressions, by operator precedence. Nodes that still wait for their last operand form a stack, linked by `parent`.
 */
#include "parser.h"

struct expression {
  struct progmp_node* waiting; /* the top of that stack */
  struct progmp_node* operand; /* NULL while one is expected */
};

/* 0 for a token that is no binary operator. */
static int precedence_of(enum progmp_token_kind kind) {
  if (kind == TOKEN_OR) return 1;
  if (kind == TOKEN_AND) return 2;
  if (kind >= TOKEN_EQUAL && kind <= TOKEN_GREATER) return 3;
  if (kind >= TOKEN_PLUS && kind <= TOKEN_MINUS) return 4;
  if (kind >= TOKEN_TIMES && kind <= TOKEN_REMAINDER) return 5;
  return 0;
}

/* Whether the waiting node takes the operand, when an operator of this precedence follows. */
static bool binds_first(const struct progmp_node* waiting, int precedence) {
  if (waiting->kind == SYNTAX_BINARY) return precedence_of(waiting->token.kind) >= precedence;
  return waiting->kind == SYNTAX_NOT || !precedence;
}

static void wait_for_operand(struct expression* expression, struct progmp_node* node) {
  node->parent = expression->waiting;
  expression->waiting = node;
  expression->operand = NULL;
}

static void count_parenthesis(struct progmp_parser* parser) {
  if (++parser->parenthesis_depth <= DEEPEST_NESTING) return;
  progmp_fail(&parser->lexer, parser->consumed - 1, "parentheses nest more than %u deep",
              "move an inner part into a variable", DEEPEST_NESTING);
}

/* A node whose first child is the operand so far. */
static struct progmp_node* extend(struct progmp_parser* parser, struct progmp_node* operand,
                                  enum progmp_node_kind kind) {
  progmp_refuse_pop(parser, operand);
  struct progmp_node* node = progmp_begin_node(parser, kind);
  node->start = operand->start;
  progmp_attach(node, operand);
  return node;
}

static struct progmp_node* parse_leaf(struct progmp_parser* parser, enum progmp_node_kind kind, enum progmp_type type) {
  struct progmp_node* leaf = progmp_begin_node(parser, kind);
  leaf->type = type;
  leaf->value = leaf->token.number;
  if (kind == SYNTAX_VARIABLE) progmp_resolve(parser, leaf);
  if (kind == SYNTAX_STRING) parser->tree->string_bytes += leaf->token.text.length;
  return progmp_end_node(parser, leaf);
}

/* MIN, MAX or a DEF, up to the opening parenthesis. No variable is ever followed by one. */
static void open_call(struct progmp_parser* parser, struct expression* expression) {
  bool highest = progmp_span_is(parser->token.text, "MAX");
  struct progmp_node* call;
  if (highest || progmp_span_is(parser->token.text, "MIN")) {
    progmp_need_extended(parser, "compare with IF");
    call = progmp_begin_node(parser, SYNTAX_EXTREMUM);
    call->type = TYPE_INTEGER;
    call->value = highest;
  } else {
    call = progmp_begin_node(parser, SYNTAX_CALL);
    progmp_resolve_call(parser, call);
  }
  progmp_advance(parser);
  count_parenthesis(parser);
  wait_for_operand(expression, call);
}

static void parse_operand(struct progmp_parser* parser, struct expression* expression) {
  switch (parser->token.kind) {
    case TOKEN_NUMBER:
      expression->operand = parse_leaf(parser, SYNTAX_NUMBER, TYPE_INTEGER);
      break;
    case TOKEN_STRING:
      expression->operand = parse_leaf(parser, SYNTAX_STRING, TYPE_STRING);
      break;
    case TOKEN_NULL:
      expression->operand = parse_leaf(parser, SYNTAX_NULL, TYPE_NULL);
      break;
    case TOKEN_NAME:
      if (parser->ahead.kind == TOKEN_OPEN) {
        open_call(parser, expression);
      } else {
        expression->operand = parse_leaf(parser, SYNTAX_VARIABLE, TYPE_NONE);
      }
      break;
    case TOKEN_OPEN:
      wait_for_operand(expression, progmp_begin_node(parser, SYNTAX_GROUP));
      count_parenthesis(parser);
      break;
    case TOKEN_NOT:
      wait_for_operand(expression, progmp_begin_node(parser, SYNTAX_NOT));
      if (parser->token.kind == TOKEN_NOT) progmp_unexpected(parser, "a value", "write !(!x) in place of !!x");
      break;
    case TOKEN_MINUS:
    case TOKEN_MONUS:
      progmp_unexpected(parser, "a value", "integers are unsigned: add the positive terms first, then subtract");
      break;
    default:
      progmp_unexpected(parser, "a value", "write a number, a name, or an expression in parentheses");
  }
}

static void open_lambda(struct progmp_parser* parser, struct expression* expression) {
  const struct progmp_node* member = expression->waiting;
  if (parser->token.kind != TOKEN_NAME || parser->ahead.kind != TOKEN_ARROW) {
    progmp_fail(&parser->lexer, parser->token.text.start, "%s needs a lambda", "write %s(x => ...)", member->word->name,
                member->word->name);
  } else if (parser->lambda_depth == DEEPEST_LAMBDA) {
    progmp_fail(&parser->lexer, parser->token.text.start, "lambdas nest more than %u deep",
                "move an inner one into a variable", DEEPEST_LAMBDA);
  }
  struct progmp_node* lambda = progmp_begin_node(parser, SYNTAX_LAMBDA);
  progmp_advance(parser);
  lambda->type = progmp_element_of(member->word->owner);
  lambda->value = parser->lambda_depth++;
  parser->loop_depth++;
  progmp_declare(parser, lambda);
  wait_for_operand(expression, lambda);
}

static void parse_member(struct progmp_parser* parser, struct expression* expression) {
  struct progmp_node* member = extend(parser, expression->operand, SYNTAX_MEMBER);
  progmp_take_name(parser, member);
  progmp_resolve_member(parser, member);
  if (parser->lexer.failed) return;
  if (member->word->argument != TYPE_NONE) {
    progmp_expect(parser, TOKEN_OPEN);
    count_parenthesis(parser);
    wait_for_operand(expression, member);
    if (progmp_takes_lambda(member->word)) open_lambda(parser, expression);
    return;
  }
  if (progmp_means(member, WORD_POP)) {
    progmp_expect(parser, TOKEN_OPEN);
    progmp_expect(parser, TOKEN_CLOSE);
  } else if (parser->token.kind == TOKEN_OPEN) {
    progmp_fail(&parser->lexer, parser->token.text.start, "%t is a property", "remove the parentheses after it",
                &member->token.text);
  }
  expression->operand = progmp_end_node(parser, member);
}

/* Checks the last thing between a node's parentheses. */
static void close_parenthesis(struct progmp_parser* parser, struct progmp_node* node) {
  const struct progmp_node* operand = node->last;
  if (node->kind == SYNTAX_EXTREMUM && node->first == operand && parser->token.kind == TOKEN_CLOSE) {
    progmp_fail(&parser->lexer, node->start, "%t needs two integers or more", "write %t(a, b)", &node->token.text,
                &node->token.text);
  } else if (node->kind == SYNTAX_CALL && parser->token.kind == TOKEN_COMMA) {
    progmp_unexpected(parser, "')'", "a DEF takes one subflow");
  }
  progmp_expect(parser, TOKEN_CLOSE);
  parser->parenthesis_depth--;
  if (node->kind == SYNTAX_GROUP) {
    node->type = operand->type;
    node->value = operand->value;
  } else if (node->kind == SYNTAX_CALL) {
    progmp_require(parser, operand, TYPE_SUBFLOW, &node->token.text);
    progmp_expand_call(parser, node);
  } else if (node->kind == SYNTAX_MEMBER) {
    const struct progmp_node* argument = operand->kind == SYNTAX_LAMBDA ? operand->first : operand;
    progmp_require(parser, argument, node->word->argument, &node->token.text);
  }
}

/* Gives the operand to the waiting node, which becomes the operand. */
static void complete(struct progmp_parser* parser, struct expression* expression) {
  struct progmp_node* node = expression->waiting;
  struct progmp_node* operand = expression->operand;
  expression->waiting = node->parent;
  progmp_refuse_pop(parser, operand);
  progmp_attach(node, operand);
  if (node->kind == SYNTAX_EXTREMUM) {
    progmp_require(parser, operand, TYPE_INTEGER, &node->token.text);
    if (progmp_accept(parser, TOKEN_COMMA)) {
      wait_for_operand(expression, node);
      return;
    }
  }
  if (node->kind == SYNTAX_BINARY) {
    progmp_type_binary(parser, node);
  } else if (node->kind == SYNTAX_NOT) {
    progmp_require(parser, operand, TYPE_BOOLEAN, &node->token.text);
    node->type = TYPE_BOOLEAN;
  } else if (node->kind == SYNTAX_LAMBDA) {
    progmp_forget_innermost(parser);
    parser->lambda_depth--;
    parser->loop_depth--;
  } else {
    close_parenthesis(parser, node);
  }
  expression->operand = progmp_end_node(parser, node);
}

/* A dot before PUSH or SET_USER ends the expression: what follows is a statement. */
static bool member_follows(const struct progmp_parser* parser) {
  if (parser->token.kind != TOKEN_DOT || parser->ahead.kind == TOKEN_PUSH) return false;
  const struct progmp_word* word =
      parser->ahead.text.length >= sizeof("SET_USER") - 1 ? progmp_find_word(TYPE_SUBFLOW, parser->ahead.text) : NULL;
  return !word || word->meaning != WORD_SET_USER;
}

struct progmp_node* progmp_parse_expression(struct progmp_parser* parser) {
  struct expression expression = {NULL, NULL};
  while (!parser->lexer.failed) {
    int precedence = precedence_of(parser->token.kind);
    if (!expression.operand) {
      parse_operand(parser, &expression);
    } else if (parser->token.kind == TOKEN_ASSIGN) {
      progmp_fail(&parser->lexer, parser->token.text.start, "ProgMP has no assignment",
                  "compare with ==, or store a value with SET(R1, value);");
    } else if (member_follows(parser)) {
      parse_member(parser, &expression);
    } else if (expression.waiting && binds_first(expression.waiting, precedence)) {
      complete(parser, &expression);
    } else if (precedence) {
      wait_for_operand(&expression, extend(parser, expression.operand, SYNTAX_BINARY));
    } else {
      return expression.operand;
    }
  }
  return &parser->spare;
}
