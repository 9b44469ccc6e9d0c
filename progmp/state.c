/* SPDX-License-Identifier: GPL-2.0-or-later */
/* STATE and SUBFLOW_STATE. Their names get registers and USER slots at the end, when it is known which are free. */
#include "parser.h"

static void refuse_one_more(struct progmp_parser* parser, const struct progmp_node* name) {
  if (name->parent->value) {
    progmp_fail(&parser->lexer, name->start, "no USER slot is left for '%t'",
                "SUBFLOW_STATE shares %u slots with USER and USER1 to USER%u: use fewer", &name->token.text,
                PROGMP_USER_SLOTS, PROGMP_USER_SLOTS - 1);
  } else {
    progmp_fail(&parser->lexer, name->start, "no register is left for '%t'",
                "STATE takes those of R%u to R%u that the program doesn't name: use fewer", &name->token.text,
                PORTABLE_REGISTERS + 1, PROGMP_REGISTERS);
  }
}

struct progmp_node* progmp_find_subflow_state(const struct progmp_parser* parser, struct progmp_span name) {
  for (uint32_t i = parser->user_slots.count; i-- > 0;) {
    struct progmp_node* state = parser->user_slots.names[i];
    bool block_is_open = !state->parent->parent->end;
    if (block_is_open && progmp_spans_equal(state->token.text, name)) return state;
  }
  return NULL;
}

static void check_subflow_state(struct progmp_parser* parser, struct progmp_node* state) {
  const struct progmp_span* name = &state->token.text;
  const struct progmp_node* earlier = progmp_find_subflow_state(parser, *name);
  progmp_refuse_taken_name(parser, state);
  if (earlier && earlier->parent->parent == state->parent->parent) {
    progmp_fail(&parser->lexer, name->start, "'%t' is already declared in this block, on line %u",
                "choose another name", name, earlier->token.line);
  } else if (progmp_find_word(TYPE_SUBFLOW, *name)) {
    progmp_fail(&parser->lexer, name->start, "a subflow has '%t' already", "choose another name", name);
  }
}

void progmp_parse_state(struct progmp_parser* parser, struct progmp_node* statement) {
  statement->value = progmp_span_is(statement->token.text, "SUBFLOW_STATE");
  struct progmp_store* store = statement->value ? &parser->user_slots : &parser->registers;
  do {
    if (parser->token.kind != TOKEN_NAME) progmp_take_name(parser, &parser->spare);
    struct progmp_node* name = progmp_begin_node(parser, SYNTAX_NAME);
    name->type = TYPE_INTEGER;
    progmp_attach(statement, progmp_end_node(parser, name));
    if (parser->lexer.failed) return;
    parser->tree->state_name_bytes += name->token.text.length + 1;
    if (statement->value) {
      check_subflow_state(parser, name);
    } else {
      progmp_declare(parser, name);
    }
    if (store->count < PROGMP_COUNT_OF(store->names)) {
      store->names[store->count++] = name;
    } else { /* some name has no place, and placing them finds the first */
      progmp_place_state(parser);
    }
  } while (progmp_accept(parser, TOKEN_COMMA));
  if (parser->token.kind == TOKEN_ASSIGN) progmp_unexpected(parser, "';'", "state starts at 0: write it with SET");
}

/* Gives each name the highest of the places in `free`, counted from `first`. Returns those that it gave. */
static uint32_t place(struct progmp_parser* parser, const struct progmp_store* store, uint32_t free, uint32_t first) {
  uint32_t taken = 0;
  for (uint32_t i = 0; i < store->count; i++) {
    uint32_t left = free & ~store->numbered & ~taken;
    if (!left) {
      refuse_one_more(parser, store->names[i]);
      break;
    }
    uint32_t index = 31 - (uint32_t)__builtin_clz(left);
    taken |= 1U << index;
    store->names[i]->value = first + index;
  }
  return taken;
}

void progmp_place_state(struct progmp_parser* parser) {
  struct progmp_tree* tree = parser->tree;
  if (parser->lexer.failed) return;
  /* Applications write the portable registers, whether or not the program names them. */
  tree->state.registers = place(parser, &parser->registers, ~0U << PORTABLE_REGISTERS, 1);
  tree->state.user_slots = place(parser, &parser->user_slots, (1U << PROGMP_USER_SLOTS) - 1, 0);
  for (struct progmp_node* node = tree->earliest; node; node = node->following) {
    if (node->declaration && node->declaration->kind == SYNTAX_NAME) node->value = node->declaration->value;
  }
}
