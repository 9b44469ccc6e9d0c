/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Statements. Each function returns the block that the next statement belongs to. */
#include "parser.h"

/* TYPE_NONE allows any type. Only PUSH and DROP may be given a POP. */
static struct progmp_node* parse_argument(struct progmp_parser* parser, struct progmp_node* statement,
                                          enum progmp_type type, const char* user) {
  struct progmp_node* value = progmp_parse_expression(parser);
  struct progmp_span user_name = progmp_span_of(user);
  if (statement->kind != SYNTAX_PUSH && statement->kind != SYNTAX_DROP) progmp_refuse_pop(parser, value);
  if (type != TYPE_NONE) progmp_require(parser, value, type, &user_name);
  progmp_attach(statement, value);
  return value;
}

static struct progmp_node* end_statement(struct progmp_parser* parser, struct progmp_node* statement) {
  return progmp_end_node(parser, statement)->parent;
}

static struct progmp_node* end_call(struct progmp_parser* parser, struct progmp_node* statement) {
  progmp_expect(parser, TOKEN_CLOSE);
  progmp_expect(parser, TOKEN_SEMICOLON);
  return end_statement(parser, statement);
}

static struct progmp_node* begin_statement(struct progmp_parser* parser, struct progmp_node* block,
                                           enum progmp_node_kind kind) {
  struct progmp_node* statement = progmp_begin_node(parser, kind);
  progmp_attach(block, statement);
  return statement;
}

static struct progmp_node* begin_call(struct progmp_parser* parser, struct progmp_node* block,
                                      enum progmp_node_kind kind) {
  struct progmp_node* statement = begin_statement(parser, block, kind);
  progmp_expect(parser, TOKEN_OPEN);
  return statement;
}

static struct progmp_node* open_block(struct progmp_parser* parser, struct progmp_node* statement) {
  if (parser->token.kind != TOKEN_OPEN_BRACE) progmp_expect(parser, TOKEN_OPEN_BRACE);
  struct progmp_node* block = begin_statement(parser, statement, SYNTAX_BLOCK);
  if (++parser->block_depth > DEEPEST_NESTING) {
    progmp_fail(&parser->lexer, block->start, "blocks nest more than %u deep", "use ELSE IF, or RETURN early",
                DEEPEST_NESTING);
  } else if (parser->token.kind == TOKEN_CLOSE_BRACE) {
    progmp_fail(&parser->lexer, block->start, "a block may not be empty",
                "remove it, and negate the condition if an ELSE follows");
  }
  return block;
}

/* From the parenthesis after IF. */
static struct progmp_node* open_branch(struct progmp_parser* parser, struct progmp_node* statement) {
  progmp_expect(parser, TOKEN_OPEN);
  parse_argument(parser, statement, TYPE_BOOLEAN, "IF");
  progmp_expect(parser, TOKEN_CLOSE);
  return open_block(parser, statement);
}

static struct progmp_node* open_foreach(struct progmp_parser* parser, struct progmp_node* block) {
  struct progmp_node* loop = begin_call(parser, block, SYNTAX_FOREACH);
  progmp_expect(parser, TOKEN_VAR);
  progmp_take_name(parser, loop);
  progmp_expect(parser, TOKEN_IN);
  const struct progmp_node* list = parse_argument(parser, loop, TYPE_NONE, "FOREACH");
  if (!progmp_is_list(list->type)) {
    progmp_fail(&parser->lexer, list->start, "'FOREACH' needs a list, but this is %s",
                "use SUBFLOWS, Q, QU, RQ or a FILTER of one", progmp_type_name(list->type));
  }
  progmp_expect(parser, TOKEN_CLOSE);
  loop->type = progmp_element_of(list->type);
  parser->loop_depth++;
  struct progmp_node* body = open_block(parser, loop);
  progmp_declare(parser, loop);
  return body;
}

static bool all_branches_return(const struct progmp_node* statement) {
  for (const struct progmp_node* child = statement->first; child; child = child->sibling) {
    if (child->kind == SYNTAX_BLOCK && !child->returns) return false;
  }
  return true;
}

static struct progmp_node* close_block(struct progmp_parser* parser, struct progmp_node* block) {
  progmp_advance(parser);
  while (!parser->lexer.failed && parser->visible_count &&
         parser->visible[parser->visible_count - 1]->block_depth == parser->block_depth) {
    progmp_forget_innermost(parser);
  }
  parser->block_depth--;
  block->returns = block->last->returns;
  struct progmp_node* statement = end_statement(parser, block);
  if (statement->kind == SYNTAX_FOREACH) {
    parser->loop_depth--;
    statement->returns = block->returns;
  } else if (block->value) { /* ELSE's block */
    statement->returns = all_branches_return(statement);
  } else if (progmp_accept(parser, TOKEN_ELSE)) {
    if (progmp_accept(parser, TOKEN_IF)) return open_branch(parser, statement);
    struct progmp_node* otherwise = open_block(parser, statement);
    otherwise->value = 1;
    return otherwise;
  }
  return end_statement(parser, statement);
}

static struct progmp_node* parse_var(struct progmp_parser* parser, struct progmp_node* block) {
  struct progmp_node* var = begin_statement(parser, block, SYNTAX_VAR);
  progmp_take_name(parser, var);
  var->type = TYPE_NULL; /* as its own initialiser sees it */
  progmp_declare(parser, var);
  progmp_expect(parser, TOKEN_ASSIGN);
  const struct progmp_node* value = parse_argument(parser, var, TYPE_NONE, "VAR");
  var->type = value->type;
  var->value = value->value;
  progmp_expect(parser, TOKEN_SEMICOLON);
  return end_statement(parser, var);
}

/* SET(subflow.name, value); becomes the subflow's SET_USER. */
static void parse_subflow_target(struct progmp_parser* parser, struct progmp_node* set) {
  const struct progmp_node* member = progmp_parse_expression(parser);
  if (parser->lexer.failed) return;
  if (!progmp_means(member, WORD_USER)) {
    progmp_fail(&parser->lexer, member->start, "SET cannot write this",
                "write a register, a STATE, or a subflow's SUBFLOW_STATE");
    return;
  }
  set->kind = SYNTAX_SET_USER;
  set->token = member->token;
  set->word = member->word;
  set->value = member->value;
  set->declaration = member->declaration;
  progmp_attach(set, member->first);
  progmp_rewind(parser, member->first);
}

static struct progmp_node* parse_set(struct progmp_parser* parser, struct progmp_node* block) {
  struct progmp_node* set = begin_call(parser, block, SYNTAX_SET);
  bool of_subflow = parser->ahead.kind == TOKEN_DOT || parser->token.kind == TOKEN_OPEN;
  if (of_subflow && parser->lexer.dialect == PROGMP_EXTENDED) {
    parse_subflow_target(parser, set);
  } else {
    set->token = parser->token;
    if (!progmp_accept(parser, TOKEN_NAME)) progmp_unexpected(parser, "a register", "write SET(R1, value);");
    progmp_resolve_register(parser, set);
  }
  if (!progmp_accept(parser, TOKEN_COMMA)) progmp_unexpected(parser, "','", "write SET(R1, value);");
  parse_argument(parser, set, TYPE_INTEGER, "SET");
  return end_call(parser, set);
}

static struct progmp_node* parse_print(struct progmp_parser* parser, struct progmp_node* block) {
  struct progmp_node* print = begin_call(parser, block, SYNTAX_PRINT);
  parse_argument(parser, print, TYPE_STRING, "PRINT");
  if (progmp_accept(parser, TOKEN_COMMA) && parse_argument(parser, print, TYPE_NONE, "PRINT")->type == TYPE_SUBFLOW) {
    parser->tree->properties_read |= 1U << PROGMP_ID;
  }
  if (parser->token.kind == TOKEN_COMMA) progmp_unexpected(parser, "')'", "PRINT takes one value: use several PRINTs");
  return end_call(parser, print);
}

/* subflow.PUSH(packet); or subflow.SET_USER(value); */
static struct progmp_node* parse_action(struct progmp_parser* parser, struct progmp_node* block) {
  uint32_t line = parser->token.line;
  struct progmp_node* subflow = progmp_parse_expression(parser);
  if (parser->token.kind != TOKEN_DOT) {
    progmp_fail(&parser->lexer, subflow->start, "this value is not a statement", "%s",
                progmp_means(subflow, WORD_POP) ? "write DROP(queue.POP());" : "use it in VAR, SET, IF or PUSH");
  }
  progmp_advance(parser);
  progmp_require(parser, subflow, TYPE_SUBFLOW, &parser->token.text);
  struct progmp_node* action =
      begin_call(parser, block, parser->token.kind == TOKEN_PUSH ? SYNTAX_PUSH : SYNTAX_SET_USER);
  action->start = subflow->start;
  action->token.line = line;
  progmp_attach(action, subflow);
  if (action->kind == SYNTAX_PUSH) {
    parse_argument(parser, action, TYPE_PACKET, "PUSH");
  } else {
    progmp_resolve_member(parser, action);
    parse_argument(parser, action, TYPE_INTEGER, "SET_USER");
  }
  return end_call(parser, action);
}

static struct progmp_node* parse_extended_call(struct progmp_parser* parser, struct progmp_node* block,
                                               enum progmp_node_kind kind, enum progmp_type type, const char* name) {
  progmp_need_extended(parser, "remove it");
  struct progmp_node* statement = begin_call(parser, block, kind);
  parse_argument(parser, statement, type, name);
  return end_call(parser, statement);
}

static struct progmp_node* parse_declaration(struct progmp_parser* parser, struct progmp_node* block,
                                             enum progmp_node_kind kind) {
  progmp_need_extended(parser, kind == SYNTAX_DEF ? "write the expression out" : "use R1 to R6, and USER");
  struct progmp_node* statement = begin_statement(parser, block, kind);
  (kind == SYNTAX_DEF ? progmp_parse_definition : progmp_parse_state)(parser, statement);
  progmp_expect(parser, TOKEN_SEMICOLON);
  return end_statement(parser, statement);
}

/*
 * The extended dialect reserves no word, since a portable program may have a variable of that name. A statement that
 * starts with a variable goes on with a dot.
 */
static struct progmp_node* parse_named(struct progmp_parser* parser, struct progmp_node* block) {
  struct progmp_span word = parser->token.text;
  if (parser->ahead.kind == TOKEN_DOT) return parse_action(parser, block);
  if (progmp_span_is(word, "PENALIZE")) {
    return parse_extended_call(parser, block, SYNTAX_PENALIZE, TYPE_SUBFLOW, "PENALIZE");
  }
  if (progmp_span_is(word, "WAKE_AFTER")) {
    return parse_extended_call(parser, block, SYNTAX_WAKE, TYPE_INTEGER, "WAKE_AFTER");
  }
  if (progmp_span_is(word, "DEF")) return parse_declaration(parser, block, SYNTAX_DEF);
  if (progmp_span_is(word, "STATE") || progmp_span_is(word, "SUBFLOW_STATE")) {
    return parse_declaration(parser, block, SYNTAX_STATE);
  }
  return parse_action(parser, block);
}

static void refuse_statement(struct progmp_parser* parser) {
  enum progmp_token_kind found = parser->token.kind;
  const char* fix = "a statement is VAR, IF, FOREACH, SET, DROP, PRINT, RETURN, or a subflow's PUSH or SET_USER";
  if (found == TOKEN_PUSH || found == TOKEN_SET_USER) fix = "write the subflow and a dot before it";
  if (found == TOKEN_SEMICOLON || found == TOKEN_CLOSE_BRACE) fix = "remove it";
  if (found == TOKEN_ELSE) fix = "ELSE must directly follow the block of an IF";
  if (found == TOKEN_SCHEDULER) fix = "put each scheduler in its own file";
  if (found == TOKEN_VOID) fix = "remove it: VOID exists only in the original kernel's measurement builds";
  progmp_unexpected(parser, "a statement", fix);
}

static struct progmp_node* parse_statement(struct progmp_parser* parser, struct progmp_node* block) {
  struct progmp_node* statement;
  switch (parser->token.kind) {
    case TOKEN_VAR:
      return parse_var(parser, block);
    case TOKEN_SET:
      return parse_set(parser, block);
    case TOKEN_PRINT:
      return parse_print(parser, block);
    case TOKEN_IF:
      return open_branch(parser, begin_statement(parser, block, SYNTAX_IF));
    case TOKEN_FOREACH:
      return open_foreach(parser, block);
    case TOKEN_NAME:
      return parse_named(parser, block);
    case TOKEN_OPEN:
      return parse_action(parser, block);
    case TOKEN_DROP:
      statement = begin_call(parser, block, SYNTAX_DROP);
      parse_argument(parser, statement, TYPE_PACKET, "DROP");
      return end_call(parser, statement);
    case TOKEN_RETURN:
      statement = begin_statement(parser, block, SYNTAX_RETURN);
      statement->returns = true;
      progmp_expect(parser, TOKEN_SEMICOLON);
      return end_statement(parser, statement);
    default:
      refuse_statement(parser);
      return block;
  }
}

void progmp_parse_statements(struct progmp_parser* parser, struct progmp_node* program) {
  struct progmp_node* block = program;
  while (!parser->lexer.failed) {
    if (parser->token.kind == TOKEN_END) {
      if (block != program) progmp_fail(&parser->lexer, block->start, "this block never ends", "close it with }");
      return;
    }
    if (parser->token.kind == TOKEN_CLOSE_BRACE && block != program) {
      block = close_block(parser, block);
    } else if (parser->token.kind != TOKEN_CLOSE_BRACE && block->last && block->last->returns) {
      bool loop = block->last->kind == SYNTAX_FOREACH;
      progmp_fail(&parser->lexer, parser->token.text.start, "no statement may follow %s", "%s",
                  loop ? "a FOREACH whose body ends by returning" : "a RETURN, or an IF whose branches all return",
                  loop ? "put that RETURN in an IF, or use the list's GET(0)" : "remove what follows, or the RETURN");
    } else {
      block = parse_statement(parser, block);
    }
  }
}
