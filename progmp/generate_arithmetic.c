/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Code for + - -| * / %, MIN and MAX. No shortcut here hides a wrap or moves it to another line. */
#include "generator.h"

static bool is_power_of_two(uint64_t number) { return number && !(number & (number - 1)); }

/* Whether the value may have more than 32 bits. */
static bool is_wide(const struct progmp_node* node) {
  for (node = node->same; node->kind == SYNTAX_CALL;) node = node->last->same;
  return progmp_means(node, WORD_SUM) || progmp_means(node, WORD_CLOCK);
}

/* Whether the node is B % x % B for a number B > 0. With x = B - a + b, that is the portable dialect's a -| b. */
static bool is_rectifier(struct progmp_node* node) {
  const struct progmp_node* inner = progmp_ungroup(node->first);
  if (node->token.kind != TOKEN_REMAINDER || inner->token.kind != TOKEN_REMAINDER || is_wide(inner->last)) return false;
  const struct progmp_node* base = node->last->same;
  return base->kind == SYNTAX_NUMBER && base->value && inner->first->same == base;
}

/* False if the result is NULL or wraps: the run must see that happen. */
static bool fold(enum progmp_token_kind sign, uint32_t left, uint32_t right, uint64_t* result) {
  if (sign == TOKEN_PLUS) {
    *result = (uint64_t)left + right;
  } else if (sign == TOKEN_MINUS) {
    *result = (uint64_t)left - right;
  } else if (sign == TOKEN_MONUS) {
    *result = left > right ? left - right : 0;
  } else if (sign == TOKEN_TIMES) {
    *result = (uint64_t)left * right;
  } else if (right) {
    *result = sign == TOKEN_DIVIDE ? left / right : left % right;
  } else {
    return false;
  }
  return *result <= PROGMP_LARGEST_NUMBER;
}

/* Finds the result without an instruction, if it can. */
static bool simplify(struct progmp_builder* builder, const struct progmp_node* node, progmp_slot left,
                     progmp_slot right, progmp_slot* result) {
  enum progmp_token_kind sign = node->token.kind;
  uint64_t left_value;
  uint64_t right_value;
  uint64_t folded;
  bool left_known = progmp_is_constant(builder, left, &left_value);
  bool right_known = progmp_is_constant(builder, right, &right_value);
  uint64_t neutral = sign <= TOKEN_MINUS ? 0 : 1;
  if (left_known && right_known && fold(sign, (uint32_t)left_value, (uint32_t)right_value, &folded)) {
    *result = progmp_constant(builder, folded);
  } else if (right_known && right_value == neutral && sign != TOKEN_REMAINDER && !is_wide(node->first)) {
    *result = left;
  } else if (left_known && left_value == neutral && (sign == TOKEN_PLUS || sign == TOKEN_TIMES) &&
             !is_wide(node->last)) {
    *result = right;
  } else {
    return false;
  }
  return true;
}

static progmp_slot emit_division(struct progmp_builder* builder, const struct progmp_task* task, progmp_slot left,
                                 progmp_slot right) {
  bool quotient = task->node->token.kind == TOKEN_DIVIDE;
  progmp_slot result = progmp_new_slot(builder);
  uint64_t divisor;
  bool known = builder->optimise && progmp_is_constant(builder, right, &divisor);
  if (known && is_power_of_two(divisor) && quotient) {
    progmp_emit(builder, DO_SHIFT, result, left, 0)->detail = (uint8_t)__builtin_ctz((uint32_t)divisor);
  } else if (known && is_power_of_two(divisor)) {
    progmp_emit(builder, DO_MASK, result, left, progmp_constant(builder, divisor - 1));
  } else {
    if (is_wide(task->node->last)) {
      progmp_emit(builder, DO_MASK, result, right, progmp_constant(builder, PROGMP_LARGEST_NUMBER));
      right = result;
    }
    progmp_jump_if(builder, DO_IF_EQUAL, right, progmp_constant(builder, 0), task->on_null);
    progmp_emit(builder, quotient ? DO_DIVIDE : DO_REMAINDER, result, left, right);
  }
  return result;
}

/* Joins an addition or subtraction to the multiplication just before it, if nothing else needs the product. */
static bool fuse_product(struct progmp_builder* builder, const struct progmp_task* task, progmp_slot left,
                         progmp_slot right) {
  const struct progmp_node* node = task->node;
  struct progmp_instruction* product = progmp_previous(builder);
  if (node->token.kind != TOKEN_PLUS && node->token.kind != TOKEN_MINUS) return false;
  if (!product || product->operation != DO_MULTIPLY) return false;
  if (product->a != right || right < task->count || product->line != node->token.line) return false;
  if (builder->facts && builder->facts->slot == right) return false;
  product->operation = node->token.kind == TOKEN_PLUS ? DO_ADD_PRODUCT : DO_SUBTRACT_PRODUCT;
  product->d = left;
  return true;
}

static progmp_slot emit_operation(struct progmp_builder* builder, const struct progmp_task* task, progmp_slot left,
                                  progmp_slot right) {
  enum progmp_token_kind sign = task->node->token.kind;
  progmp_slot result;
  if (builder->optimise && simplify(builder, task->node, left, right, &result)) return result;
  if (sign == TOKEN_DIVIDE || sign == TOKEN_REMAINDER) return emit_division(builder, task, left, right);
  if (builder->optimise && fuse_product(builder, task, left, right)) return right;
  static const uint8_t operations[] = {
      [TOKEN_PLUS] = DO_ADD, [TOKEN_MONUS] = DO_MONUS, [TOKEN_MINUS] = DO_SUBTRACT, [TOKEN_TIMES] = DO_MULTIPLY};
  result = progmp_new_slot(builder);
  progmp_emit(builder, operations[sign], result, left, right)->line = task->node->token.line;
  return result;
}

void progmp_generate_arithmetic(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  struct progmp_builder* builder = &generator->builder;
  struct progmp_node* node = task->node;
  bool rectifier = stage < 2 && builder->optimise && is_rectifier(node);
  if (stage == 0) {
    progmp_start_value(generator, rectifier ? progmp_ungroup(node->first)->last : node->first, task->on_null);
  } else if (rectifier) {
    progmp_slot result = progmp_new_slot(builder);
    progmp_jump_if(builder, DO_IF_EQUAL, generator->result, progmp_constant(builder, 0), task->on_null);
    progmp_emit(builder, DO_RECTIFY, result, progmp_constant(builder, node->last->same->value), generator->result);
    progmp_finish(generator, result);
  } else if (stage == 1) {
    task->held = generator->result;
    task->count = (progmp_slot)builder->slots.count; /* the first slot of the right operand's own */
    progmp_start_value(generator, node->last, task->on_null);
  } else {
    progmp_finish(generator, emit_operation(builder, task, task->held, generator->result));
  }
}

progmp_slot progmp_emit_extremum(struct progmp_builder* builder, bool highest, progmp_slot left, progmp_slot right) {
  uint64_t left_value;
  uint64_t right_value;
  if (builder->optimise && progmp_is_constant(builder, left, &left_value) &&
      progmp_is_constant(builder, right, &right_value)) {
    return (left_value > right_value) == highest ? left : right;
  }
  progmp_slot result = progmp_new_slot(builder);
  progmp_emit(builder, highest ? DO_MAXIMUM : DO_MINIMUM, result, left, right);
  return result;
}

void progmp_generate_extremum(struct progmp_generator* generator, struct progmp_task* task, uint32_t stage) {
  task->held = stage < 2 ? generator->result
                         : progmp_emit_extremum(&generator->builder, task->node->value, task->held, generator->result);
  task->child = stage ? task->child->sibling : task->node->first;
  if (task->child) {
    progmp_start_value(generator, task->child, task->on_null);
  } else {
    progmp_finish(generator, task->held);
  }
}
