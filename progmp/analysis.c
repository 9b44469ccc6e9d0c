/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis.h"

/* A lazy list's filters are compiled again at each use. */
enum { MOST_LAZY_USES = 4 };

struct analysis {
  struct progmp_node** buckets;
  uint32_t bucket_mask;
  uint32_t clock; /* the source of new stamps */
  struct progmp_stamps stamps;
};

static uint8_t own_traits(const struct progmp_node* node) {
  enum progmp_token_kind sign = node->token.kind;
  if (node->kind == SYNTAX_REGISTER || progmp_means(node, WORD_USER)) return TRAIT_READS_ASSIGNED;
  if (progmp_means(node, WORD_QUEUE)) return TRAIT_READS_QUEUE;
  if (progmp_means(node, WORD_RANDOM)) return TRAIT_RANDOM;
  return sign == TOKEN_PLUS || sign == TOKEN_MINUS || sign == TOKEN_TIMES ? TRAIT_MAY_WRAP : 0;
}

/* A lambda's parameter is known by its nesting level, so that equal lambdas match whatever they call it. */
static uint32_t value_of(const struct progmp_node* node) {
  return node->kind == SYNTAX_VARIABLE ? node->declaration->value : node->value;
}

/* The stamp of the state that the node itself reads. */
static uint64_t state_of(const struct progmp_node* node) {
  uint8_t traits = own_traits(node);
  if (traits & TRAIT_READS_ASSIGNED) return node->stamps.assigned;
  return traits & TRAIT_READS_QUEUE ? node->stamps.popped : 0;
}

static bool equivalent(const struct progmp_node* left, const struct progmp_node* right) {
  const struct progmp_node* one = left->first;
  const struct progmp_node* other = right->first;
  for (; one && other && one->same == other->same; other = other->sibling) one = one->sibling;
  return !one && !other && left->kind == right->kind && left->type == right->type &&
         left->token.kind == right->token.kind && left->word == right->word && value_of(left) == value_of(right) &&
         state_of(left) == state_of(right);
}

static uint32_t hash_of(const struct progmp_node* node) {
  const uint64_t odd = 0x9E3779B97F4A7C15ULL;
  uint64_t hash = (state_of(node) * odd + value_of(node)) * odd + node->token.kind;
  if (node->word) hash = hash * odd + node->word->meaning;
  for (const struct progmp_node* child = node->first; child; child = child->sibling) {
    hash = hash * odd + child->same->index;
  }
  return (uint32_t)((hash * odd) >> 40);
}

static void find_same(struct analysis* analysis, struct progmp_node* node) {
  struct progmp_node** bucket = &analysis->buckets[hash_of(node) & analysis->bucket_mask];
  for (node->same = *bucket; node->same; node->same = node->same->chained) {
    if (!equivalent(node->same, node)) continue;
    /* Each repeat of a loop counts, even inside a larger repeat, as only the loop may be computed ahead. */
    if (node->word && progmp_is_list(node->word->owner)) node->same->uses++;
    return;
  }
  node->same = node;
  node->chained = *bucket;
  *bucket = node;
  for (struct progmp_node* child = node->first; child; child = child->sibling) child->same->uses++;
}

/* Whether a list that was defined at `then` would come out the same if it were evaluated now. */
static bool still_holds(const struct analysis* analysis, const struct progmp_node* then) {
  if (then->traits & TRAIT_RANDOM || then->stamps.popped != analysis->stamps.popped) return false;
  return !(then->traits & TRAIT_READS_ASSIGNED) || then->stamps.assigned == analysis->stamps.assigned;
}

static void analyse_variable(struct analysis* analysis, struct progmp_node* node) {
  struct progmp_node* declaration = node->declaration;
  if (declaration->kind == SYNTAX_LAMBDA) {
    node->free_parameters = (uint16_t)(1U << declaration->value);
    find_same(analysis, node);
  } else if (declaration->kind == SYNTAX_FOREACH || node->type == TYPE_NULL) {
    node->same = declaration;
  } else {
    node->same = declaration->first->same;
    if (declaration->kind == SYNTAX_CALL) node->free_parameters = CALL_PARAMETER;
  }
  if (node->type != TYPE_PACKETS) return;
  node->traits = declaration->first->traits;
  /* In a loop, a lazy list would be filtered again on each turn. */
  if (node->loop_depth > declaration->loop_depth || ++declaration->uses > MOST_LAZY_USES ||
      !still_holds(analysis, declaration->first)) {
    declaration->lazy = false;
  }
}

static void analyse_expression(struct analysis* analysis, struct progmp_node* node) {
  node->traits = own_traits(node);
  for (const struct progmp_node* child = node->first; child; child = child->sibling) {
    node->traits |= child->traits;
    node->free_parameters |= child->free_parameters;
  }
  if (node->kind == SYNTAX_LAMBDA) node->free_parameters &= (uint16_t)~(1U << node->value);
  if (node->kind == SYNTAX_CALL) {
    node->free_parameters = (node->free_parameters & ~CALL_PARAMETER) | node->first->free_parameters;
  }

  if (node->kind == SYNTAX_GROUP) {
    node->same = node->first->same;
  } else if (node->kind == SYNTAX_VARIABLE) {
    analyse_variable(analysis, node);
  } else if (node->kind == SYNTAX_STRING || progmp_means(node, WORD_RANDOM) || progmp_means(node, WORD_POP)) {
    node->same = node;
  } else {
    find_same(analysis, node);
  }
  if (node->parent->kind < SYNTAX_NUMBER) node->same->uses++;
  if (progmp_means(node, WORD_POP)) analysis->stamps.popped = ++analysis->clock;
  if (node->parent->kind == SYNTAX_FOREACH) { /* the body may see what its previous turn changed */
    if (node->sibling->pops) analysis->stamps.popped = ++analysis->clock;
    if (node->sibling->assigns) analysis->stamps.assigned = ++analysis->clock;
  }
}

/* What a block that ends in RETURN has changed, nothing after it can see. */
static void leave_block(struct analysis* analysis, const struct progmp_node* block) {
  if (block->last->kind == SYNTAX_RETURN) analysis->stamps = block->stamps;
}

static void analyse_statement(struct analysis* analysis, struct progmp_node* node) {
  if (node->kind == SYNTAX_SET || node->kind == SYNTAX_SET_USER) {
    analysis->stamps.assigned = ++analysis->clock;
  } else if (node->kind == SYNTAX_VAR && node->type == TYPE_PACKETS) {
    node->lazy = progmp_first_leaf(node->first)->kind == SYNTAX_BUILTIN && still_holds(analysis, node->first);
  } else if (node->kind == SYNTAX_FOREACH) {
    node->lazy = still_holds(analysis, node->first);
  } else if (node->kind == SYNTAX_BLOCK) {
    leave_block(analysis, node);
  }
}

static void mark_changes(const struct progmp_tree* tree) {
  for (struct progmp_node* node = tree->earliest; node->parent; node = node->following) {
    if (node->kind == SYNTAX_BLOCK && node->last->kind == SYNTAX_RETURN) node->pops = node->assigns = false;
    node->parent->pops |= node->pops || progmp_means(node, WORD_POP);
    node->parent->assigns |= node->assigns || node->kind == SYNTAX_SET || node->kind == SYNTAX_SET_USER;
  }
}

bool progmp_analyse(struct progmp_tree* tree, struct progmp_arena* arena) {
  uint32_t bucket_count = 16;
  while (bucket_count < tree->node_count) bucket_count *= 2;
  struct analysis analysis = {.bucket_mask = bucket_count - 1};
  analysis.buckets = (struct progmp_node**)progmp_arena_take(arena, bucket_count * sizeof(void*));
  if (!analysis.buckets) return false;

  mark_changes(tree);
  for (struct progmp_node* node = tree->earliest; node; node = node->following) {
    if (node->kind < SYNTAX_NUMBER) {
      analyse_statement(&analysis, node);
    } else {
      node->stamps = analysis.stamps;
      analyse_expression(&analysis, node);
    }
    /* A block's stamps are those at its start. */
    if (node->sibling && node->sibling->kind == SYNTAX_BLOCK) node->sibling->stamps = analysis.stamps;
  }
  return true;
}
