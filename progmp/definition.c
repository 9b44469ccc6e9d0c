/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * DEF. Its expression is checked once and kept out of the `following` chain. Each call gets a copy, so that the
 * optimiser and the generator see the state of the place where it is used.
 */
#include "parser.h"

static void parse_body(struct progmp_parser* parser, struct progmp_node* parameter) {
  struct progmp_node* before = parser->latest;
  progmp_declare(parser, parameter);
  struct progmp_node* body = progmp_parse_expression(parser);
  progmp_forget_innermost(parser);
  if (parser->lexer.failed) return;
  if (body->type != TYPE_INTEGER && body->type != TYPE_BOOLEAN) {
    progmp_fail(&parser->lexer, body->start, "'DEF' needs an integer or a boolean, but this is %s",
                "name other values with VAR", progmp_type_name(body->type));
  }
  progmp_attach(parameter, body);
  parameter->end = body->end;
  progmp_rewind(parser, before);
}

void progmp_parse_definition(struct progmp_parser* parser, struct progmp_node* definition) {
  const char* form = "write DEF name(s) = expression; where s stands for one subflow";
  progmp_take_name(parser, definition);
  progmp_declare(parser, definition);
  if (!progmp_accept(parser, TOKEN_OPEN)) progmp_unexpected(parser, "'('", form);
  if (parser->token.kind != TOKEN_NAME) progmp_unexpected(parser, "a name", form);
  struct progmp_node* parameter = progmp_begin_node(parser, SYNTAX_LAMBDA);
  parameter->type = TYPE_SUBFLOW;
  progmp_attach(definition, parameter);
  if (!progmp_accept(parser, TOKEN_CLOSE)) progmp_unexpected(parser, "')'", form);
  if (!progmp_accept(parser, TOKEN_ASSIGN)) progmp_unexpected(parser, "'='", form);
  parse_body(parser, parameter);
  if (!parser->lexer.failed) definition->type = parameter->first->type;
}

/* Links that leave the body, such as those to variables, stay as they are. */
static struct progmp_node* copy_of(struct progmp_node* node) { return node && node->copy ? node->copy : node; }

static void copy_node(struct progmp_parser* parser, const struct progmp_node* call, struct progmp_node* original) {
  if (++parser->copied_nodes > MOST_COPIED_NODES) {
    progmp_fail(&parser->lexer, call->start, "written out, the uses of DEF have more than %u terms",
                "keep a result in a VAR in place of using the DEF again", MOST_COPIED_NODES);
  } else if (original->kind == SYNTAX_LAMBDA && original->value + parser->lambda_depth >= DEEPEST_LAMBDA) {
    progmp_fail(&parser->lexer, call->start, "with those of '%t', lambdas nest more than %u deep",
                "move an inner one into a variable", &call->token.text, DEEPEST_LAMBDA);
  }
  struct progmp_node* copy = progmp_new_node(parser);
  if (parser->lexer.failed) return;
  uint32_t index = copy->index;
  *copy = *original;
  copy->index = index;
  copy->copy = copy->following = NULL;
  copy->loop_depth += parser->loop_depth - call->declaration->loop_depth;
  if (copy->kind == SYNTAX_LAMBDA) copy->value += parser->lambda_depth;
  if (copy->kind == SYNTAX_STRING) parser->tree->string_bytes += copy->token.text.length;
  original->copy = copy;
}

void progmp_expand_call(struct progmp_parser* parser, struct progmp_node* call) {
  if (parser->lexer.failed) return;
  struct progmp_node* parameter = call->declaration->first;
  struct progmp_node* body = parameter->first;
  struct progmp_node* earliest = progmp_first_leaf(body);
  for (struct progmp_node* node = earliest; node && !parser->lexer.failed; node = node->following) {
    copy_node(parser, call, node);
  }
  if (parser->lexer.failed) return;
  parameter->copy = call;
  for (const struct progmp_node* node = earliest; node; node = node->following) {
    struct progmp_node* copy = node->copy;
    copy->parent = copy_of(node->parent);
    copy->first = copy_of(node->first);
    copy->last = copy_of(node->last);
    copy->sibling = copy_of(node->sibling);
    copy->declaration = copy_of(node->declaration);
    progmp_chain(parser, copy);
  }
  progmp_attach(call, body->copy);
}
