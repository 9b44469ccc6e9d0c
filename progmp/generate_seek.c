/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A scheduler that copies looks for the packets of QU that are !p.SENT_ON(subflow) or !p.ACKED, in every run. The host
 * finds those without a scan. The filters then take those conditions as met.
 */
#include "analysis.h"
#include "generator.h"

/* The members that the host finds to be false, or NULL. */
struct seek {
  struct progmp_node* acked;
  struct progmp_node* sent_on; /* its argument is a variable */
  uint32_t conditions;         /* these two and all others */
};

/* Conditions come here from last to first. One that has an effect must see the packets that later ones reject. */
static void consider(struct seek* seek, struct progmp_node* condition, const struct progmp_node* lambda) {
  if (condition->traits & (TRAIT_RANDOM | TRAIT_MAY_WRAP)) seek->acked = seek->sent_on = NULL;
  ++seek->conditions;
  if (condition->kind != SYNTAX_NOT) return;
  struct progmp_node* member = progmp_ungroup(condition->first);
  if (member->kind != SYNTAX_MEMBER || progmp_ungroup(member->first)->declaration != lambda) return;
  const struct progmp_node* argument = progmp_ungroup(member->last);
  if (progmp_means(member, WORD_SENT_ON) && argument->kind == SYNTAX_VARIABLE) {
    seek->sent_on = member;
  } else if (progmp_means(member, WORD_PACKET_PROPERTY) && member->value == PROGMP_ACKED) {
    seek->acked = member;
  }
}

static void consider_filter(struct seek* seek, const struct progmp_node* lambda) {
  struct progmp_node* rest = progmp_ungroup(lambda->first);
  for (; rest->token.kind == TOKEN_AND; rest = progmp_ungroup(rest->first)) {
    consider(seek, progmp_ungroup(rest->last), lambda);
  }
  consider(seek, rest, lambda);
}

/* False unless the list comes from QU. */
static bool consider_list(struct seek* seek, struct progmp_node* list) {
  for (list = progmp_list_behind(list); progmp_means(list, WORD_FILTER); list = progmp_list_behind(list->first)) {
    consider_filter(seek, list->last);
  }
  return progmp_means(list, WORD_QUEUE) && list->value == PROGMP_QU;
}

/* The slot of the subflow that must not have carried the packet. If that is NULL, no packet passes. */
static progmp_slot subflow_of(struct progmp_builder* builder, const struct seek* seek, progmp_label if_null) {
  progmp_slot none = progmp_constant(builder, 0);
  if (!seek->sent_on) return none;
  const struct progmp_node* subflow = progmp_ungroup(seek->sent_on->last)->declaration;
  if (subflow->may_be_null) progmp_jump_if(builder, DO_IF_EQUAL, subflow->slot, none, if_null);
  return subflow->slot;
}

bool progmp_seek_last(struct progmp_builder* builder, progmp_slot result, struct progmp_node* list) {
  struct seek seek = {0};
  if (!consider_list(&seek, list) || seek.conditions != (seek.acked ? 1U : 0U) + (seek.sent_on ? 1U : 0U)) return false;

  progmp_label done = progmp_new_label(builder);
  progmp_slot subflow = subflow_of(builder, &seek, done);
  progmp_emit(builder, DO_SEEK_LAST, result, subflow, 0)->detail = seek.acked != NULL;
  progmp_place(builder, done);
  return true;
}

bool progmp_open_seek(struct progmp_builder* builder, struct progmp_loop* loop, struct progmp_node* list) {
  struct seek seek = {0};
  if (!consider_list(&seek, list) || !(seek.acked || seek.sent_on)) return false;

  progmp_slot none = progmp_constant(builder, 0);
  progmp_prepare_loop(builder, loop, DO_SEEK_NEXT);
  loop->detail = seek.acked != NULL;
  loop->cursor = subflow_of(builder, &seek, loop->done);
  progmp_emit(builder, DO_SEEK_FIRST, loop->element, loop->cursor, 0)->detail = loop->detail;
  progmp_jump_if(builder, DO_IF_EQUAL, loop->element, none, loop->done);
  loop->start = progmp_place_loop_start(builder);
  if (seek.acked) progmp_remember(builder, seek.acked, FACT_VALUE, none);
  if (seek.sent_on) progmp_remember(builder, seek.sent_on, FACT_VALUE, none);
  return true;
}
