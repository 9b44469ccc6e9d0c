/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each name stands for. */
#include "parser.h"

static struct progmp_node** bucket_of(struct progmp_parser* parser, struct progmp_span name) {
  uint32_t hash = 0;
  for (uint32_t i = 0; i < name.length; i++) hash = hash * 31 + (uint8_t)name.start[i];
  return &parser->names[hash % NAME_BUCKETS];
}

static struct progmp_node* find_declaration(struct progmp_parser* parser, struct progmp_span name) {
  struct progmp_node* declaration = *bucket_of(parser, name);
  while (declaration && !progmp_spans_equal(declaration->token.text, name)) declaration = declaration->chained;
  return declaration;
}

static void count_slots(struct progmp_parser* parser, const struct progmp_node* declaration) {
  parser->variable_slots += declaration->kind == SYNTAX_FOREACH ? 2 : 1;
  if (parser->lexer.dialect == PROGMP_PORTABLE && parser->variable_slots > PORTABLE_VARIABLES) {
    progmp_fail(&parser->lexer, declaration->start,
                "more than %u variables need the extended dialect (each VAR counts 1, each FOREACH 2)",
                "write out the variables that are used once", PORTABLE_VARIABLES);
  } else if (parser->variable_slots > EXTENDED_VARIABLES) {
    progmp_fail(&parser->lexer, declaration->start, "more than %u variables (each VAR counts 1, each FOREACH 2)",
                "write out the variables that are used once", EXTENDED_VARIABLES);
  }
}

/* Whether the name is R and a number, which is stored in the node. */
static bool read_register_number(struct progmp_node* node) {
  struct progmp_span name = node->token.text;
  if (name.length < 2 || name.length > 4 || name.start[0] != 'R') return false;
  if (name.length > 2 && name.start[1] == '0') return false;
  uint32_t number = 0;
  for (uint32_t i = 1; i < name.length; i++) {
    if (!progmp_is_digit(name.start[i])) return false;
    number = number * 10 + (uint32_t)(name.start[i] - '0');
  }
  node->value = number;
  return true;
}

void progmp_refuse_taken_name(struct progmp_parser* parser, struct progmp_node* declaration) {
  static const char* const called[] = {"MIN", "MAX", "PENALIZE", "WAKE_AFTER"};
  const struct progmp_span* name = &declaration->token.text;
  bool taken = read_register_number(declaration) || progmp_find_word(TYPE_NONE, *name);
  for (size_t i = 0; i < PROGMP_COUNT_OF(called); i++) taken |= progmp_span_is(*name, called[i]);
  if (taken) progmp_fail(&parser->lexer, name->start, "'%t' has a meaning already", "choose another name", name);
}

void progmp_declare(struct progmp_parser* parser, struct progmp_node* declaration) {
  if (parser->lexer.failed) return;
  const struct progmp_span* name = &declaration->token.text;
  if (declaration->kind != SYNTAX_LAMBDA) {
    const struct progmp_node* earlier = find_declaration(parser, *name);
    if (earlier && earlier->block_depth == parser->block_depth) {
      progmp_fail(&parser->lexer, name->start, "'%t' is already declared in this block, on line %u",
                  "choose another name: a variable never changes", name, earlier->token.line);
    }
    /* A VAR may have any name, as in the original. */
    if (declaration->kind == SYNTAX_NAME || declaration->kind == SYNTAX_DEF)
      progmp_refuse_taken_name(parser, declaration);
    count_slots(parser, declaration);
  }
  struct progmp_node** bucket = bucket_of(parser, *name);
  declaration->block_depth = (uint8_t)parser->block_depth;
  declaration->chained = *bucket;
  *bucket = declaration;
  parser->visible[parser->visible_count++] = declaration;
}

void progmp_forget_innermost(struct progmp_parser* parser) {
  if (parser->lexer.failed) return;
  const struct progmp_node* declaration = parser->visible[--parser->visible_count];
  *bucket_of(parser, declaration->token.text) = declaration->chained;
}

static void check_register(struct progmp_parser* parser, const struct progmp_node* node, bool numbered) {
  const struct progmp_span* name = &node->token.text;
  uint32_t highest = parser->lexer.dialect == PROGMP_PORTABLE ? PORTABLE_REGISTERS : PROGMP_REGISTERS;
  if (!numbered || !node->value || node->value > PROGMP_REGISTERS) {
    progmp_fail(&parser->lexer, name->start, "'%t' is not a register", "use R1 to R%u", name, highest);
  } else if (node->value > highest) {
    progmp_fail(&parser->lexer, name->start, "%t needs the extended dialect", "use R1 to R%u", name, highest);
  } else {
    parser->registers.numbered |= 1U << (node->value - 1);
  }
}

void progmp_resolve_register(struct progmp_parser* parser, struct progmp_node* set) {
  const struct progmp_span* name = &set->token.text;
  bool numbered = read_register_number(set);
  struct progmp_node* declaration = numbered && name->length == 2 ? NULL : find_declaration(parser, *name);
  if (declaration && declaration->kind == SYNTAX_NAME) {
    set->declaration = declaration;
    return;
  }
  if (progmp_find_subflow_state(parser, *name)) {
    progmp_fail(&parser->lexer, name->start, "'%t' belongs to a subflow", "write SET(subflow.%t, value);", name, name);
  } else if (declaration) {
    progmp_fail(&parser->lexer, name->start, "'%t' is a variable, and a variable never changes",
                "SET a register, such as R1", name);
  }
  check_register(parser, set, numbered);
}

static void use_word(struct progmp_parser* parser, struct progmp_node* node, const struct progmp_word* word) {
  if (word->portable_fix && parser->lexer.dialect == PROGMP_PORTABLE) {
    progmp_fail(&parser->lexer, node->token.text.start, "%s needs the extended dialect", "%s", word->name,
                word->portable_fix);
  }
  node->word = word;
  node->type = word->type;
  node->value = word->index;
}

static void refuse_name(struct progmp_parser* parser, const struct progmp_span* name, const char* fix) {
  struct progmp_guess guess = {.typed = *name};
  for (uint32_t i = parser->visible_count; i-- > 0;) progmp_consider(&guess, parser->visible[i]->token.text);
  progmp_consider_words(&guess, TYPE_NONE, parser->lexer.dialect);
  for (enum progmp_token_kind word = TOKEN_VAR; word <= TOKEN_NULL; word++) {
    progmp_consider(&guess, progmp_span_of(progmp_spelling(word)));
  }
  if (guess.best.length) fix = "did you mean %t?";
  if (name->length == 2 && name->start[0] == 'r' && progmp_is_digit(name->start[1])) fix = "a register has a capital R";
  if (progmp_find_word(TYPE_SUBFLOW, *name) || progmp_find_subflow_state(parser, *name)) {
    fix = "it belongs to a subflow: write the subflow and a dot before it";
  }
  progmp_fail(&parser->lexer, name->start, "unknown name '%t'", fix, name, &guess.best);
}

/*
 * The portable dialect's registers and built-in values hide variables. Those that the extended dialect adds are hidden
 * by variables, so that a portable program keeps its meaning.
 */
void progmp_resolve(struct progmp_parser* parser, struct progmp_node* name) {
  bool numbered = read_register_number(name);
  const struct progmp_word* word = progmp_find_word(TYPE_NONE, name->token.text);
  bool hides = (numbered && name->token.text.length == 2) || (word && !word->portable_fix);
  name->declaration = hides ? NULL : find_declaration(parser, name->token.text);
  if (name->declaration && name->declaration->kind == SYNTAX_DEF) {
    progmp_fail(&parser->lexer, name->start, "'%t' is a DEF, and needs a subflow", "write %t(subflow)",
                &name->token.text, &name->token.text);
  } else if (name->declaration) {
    if (name->declaration->kind == SYNTAX_NAME) name->kind = SYNTAX_REGISTER;
    name->type = name->declaration->type;
    name->value = name->type == TYPE_PACKETS ? name->declaration->value : 0;
  } else if (numbered) {
    name->kind = SYNTAX_REGISTER;
    name->type = TYPE_INTEGER;
    check_register(parser, name, true);
  } else if (word) {
    name->kind = word->meaning == WORD_BOOLEAN ? SYNTAX_BOOLEAN : SYNTAX_BUILTIN;
    use_word(parser, name, word);
  } else {
    refuse_name(parser, &name->token.text, "declare it with VAR, earlier in this block or one around it");
  }
}

void progmp_resolve_call(struct progmp_parser* parser, struct progmp_node* call) {
  const struct progmp_span* name = &call->token.text;
  struct progmp_node* definition = find_declaration(parser, *name);
  if (definition && definition->kind == SYNTAX_DEF) {
    if (!definition->end) progmp_fail(&parser->lexer, name->start, "'%t' uses itself", "use only earlier DEFs", name);
    call->declaration = definition;
    call->type = definition->type;
    return;
  }
  if (definition || read_register_number(call) || progmp_find_word(TYPE_NONE, *name)) {
    progmp_fail(&parser->lexer, name->start, "'%t' is not a DEF", "put an operator before the parenthesis", name);
  }
  refuse_name(parser, name, "define it earlier, with DEF");
}

static void refuse_member(struct progmp_parser* parser, enum progmp_type owner, const struct progmp_span* name) {
  const char* cause = "%s has no '%t'";
  const char* owner_name = progmp_type_name(owner);
  for (enum progmp_type other = TYPE_SUBFLOW; other <= TYPE_PACKETS; other++) {
    if (!progmp_find_word(other, *name)) continue;
    const char* fix = "it belongs to %s";
    if (owner == TYPE_SUBFLOWS) fix = "it belongs to %s; pick a subflow with GET(0), MIN or MAX";
    if (owner == TYPE_PACKETS) fix = "it belongs to %s; pick a packet with TOP or GET";
    progmp_fail(&parser->lexer, name->start, cause, fix, owner_name, name, progmp_type_name(other));
  }
  struct progmp_guess guess = {.typed = *name};
  progmp_consider_words(&guess, owner, parser->lexer.dialect);
  if (owner == TYPE_SUBFLOW) progmp_consider(&guess, progmp_span_of("PUSH"));
  for (uint32_t i = 0; owner == TYPE_SUBFLOW && i < parser->user_slots.count; i++) {
    struct progmp_span state = parser->user_slots.names[i]->token.text;
    if (progmp_find_subflow_state(parser, state)) progmp_consider(&guess, state);
  }
  const char* fix = guess.best.length ? "did you mean %t?" : "docs/progmp.md lists the properties of each type";
  progmp_fail(&parser->lexer, name->start, cause, fix, owner_name, name, &guess.best);
}

void progmp_resolve_member(struct progmp_parser* parser, struct progmp_node* member) {
  if (parser->lexer.failed) return;
  const struct progmp_word* word = progmp_find_word(member->first->type, member->token.text);
  if (member->first->type == TYPE_SUBFLOW) member->declaration = progmp_find_subflow_state(parser, member->token.text);
  if (member->declaration) {
    use_word(parser, member, progmp_find_word(TYPE_SUBFLOW, progmp_span_of("USER")));
    return;
  }
  if (!word) {
    refuse_member(parser, member->first->type, &member->token.text);
    return;
  }
  use_word(parser, member, word);
  if (word->owner == TYPE_PACKETS) member->value = member->first->value;
  if (progmp_is_property(word)) {
    parser->tree->properties_read |= 1U << word->index;
  } else if (word->meaning == WORD_PACKET_PROPERTY || word->meaning == WORD_ACKED_ON) {
    parser->tree->packet_properties_read |= 1U << word->index;
  } else if (word->meaning == WORD_USER || word->meaning == WORD_SET_USER) {
    parser->user_slots.numbered |= 1U << word->index;
  }
}
