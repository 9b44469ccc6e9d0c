/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules of types. */
#include "parser.h"

static const char* conversion_advice(const struct progmp_node* value, enum progmp_type wanted) {
  enum progmp_type found = value->type;
  if (value->kind == SYNTAX_VARIABLE && found == TYPE_NULL && !value->declaration->end) {
    return "a variable is NULL in its own initialiser: give the new one another name";
  }
  if (wanted == TYPE_BOOLEAN && found == TYPE_INTEGER) return "compare it, as in x != 0";
  if (wanted == TYPE_BOOLEAN && progmp_is_list(found)) return "test it, as in !list.EMPTY";
  if (wanted == TYPE_BOOLEAN) return "test it, as in x != NULL";
  if (wanted == TYPE_INTEGER && found == TYPE_BOOLEAN) return "a boolean never converts: use IF, or FILTER and COUNT";
  if (wanted == TYPE_INTEGER && found == TYPE_SUBFLOW) return "use one of its properties, such as ID or RTT";
  if (wanted == TYPE_INTEGER && found == TYPE_PACKET) return "use one of its properties, such as SEQ or LENGTH";
  if (wanted == TYPE_INTEGER && progmp_is_list(found)) return "use its COUNT";
  if (wanted == TYPE_PACKET) return "pick one from a queue, as in Q.TOP or Q.POP()";
  if (wanted == TYPE_SUBFLOW) return "pick one from a list, as in SUBFLOWS.GET(0)";
  if (wanted == TYPE_STRING) return "write PRINT(\"text %u\", value);";
  return "types never convert: write a value of that type";
}

void progmp_require(struct progmp_parser* parser, const struct progmp_node* value, enum progmp_type type,
                    const struct progmp_span* user) {
  if (parser->lexer.failed || value->type == type) return;
  progmp_fail(&parser->lexer, value->start, "'%t' needs %s, but this is %s", "%s", user, progmp_type_name(type),
              progmp_type_name(value->type), conversion_advice(value, type));
}

void progmp_refuse_pop(struct progmp_parser* parser, const struct progmp_node* value) {
  if (!progmp_means(value, WORD_POP)) return;
  progmp_fail(&parser->lexer, value->token.text.start,
              "POP() may only be the whole argument of PUSH or DROP, without parentheses around it",
              "look at the packet with TOP");
}

/* Whether an equality is one that compares something other than integers. */
static bool compares_others(struct progmp_parser* parser, const struct progmp_node* binary) {
  enum progmp_type left = binary->first->type;
  enum progmp_type right = binary->last->type;
  if (right == TYPE_NULL) return true;
  if (left == TYPE_NULL && binary->first->kind == SYNTAX_NULL) {
    progmp_fail(&parser->lexer, binary->start, "NULL must be on the right of '%t'", "swap the two sides",
                &binary->token.text);
  }
  if (left != right || (left != TYPE_BOOLEAN && left != TYPE_SUBFLOW && left != TYPE_PACKET)) return false;
  if (parser->lexer.dialect == PROGMP_PORTABLE) {
    const char* fix = left == TYPE_SUBFLOW ? "compare their ID" : "compare their SEQ";
    progmp_fail(&parser->lexer, binary->token.text.start, "comparing %s with another needs the extended dialect", "%s",
                progmp_type_name(left), left == TYPE_BOOLEAN ? "write it with AND, OR and !" : fix);
  }
  return true;
}

void progmp_type_binary(struct progmp_parser* parser, struct progmp_node* binary) {
  enum progmp_token_kind sign = binary->token.kind;
  binary->type = sign >= TOKEN_PLUS && sign <= TOKEN_REMAINDER ? TYPE_INTEGER : TYPE_BOOLEAN;
  if ((sign == TOKEN_EQUAL || sign == TOKEN_UNEQUAL) && compares_others(parser, binary)) return;
  enum progmp_type operands = sign == TOKEN_AND || sign == TOKEN_OR ? TYPE_BOOLEAN : TYPE_INTEGER;
  progmp_require(parser, binary->first, operands, &binary->token.text);
  progmp_require(parser, binary->last, operands, &binary->token.text);
}
