/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A scheduler that copies looks for the packets of QU that are !p.SENT_ON(subflow) or !p.ACKED, in every run. The host
 * finds those without a scan. The filters still test each packet that it gives.
 */
#include "analysis.h"
#include "generator.h"

struct seek {
  bool unacked;
  const struct progmp_node* not_sent_on; /* a variable's declaration */
};

/* Conditions come here from last to first. One that has an effect must see the packets that later ones reject. */
static void consider(struct seek* seek, struct progmp_node* condition, const struct progmp_node* lambda) {
  if (condition->traits & (TRAIT_RANDOM | TRAIT_MAY_WRAP)) *seek = (struct seek){0};
  if (condition->kind != SYNTAX_NOT) return;
  const struct progmp_node* member = progmp_ungroup(condition->first);
  if (member->kind != SYNTAX_MEMBER || progmp_ungroup(member->first)->declaration != lambda) return;
  const struct progmp_node* argument = progmp_ungroup(member->last);
  if (progmp_means(member, WORD_SENT_ON) && argument->kind == SYNTAX_VARIABLE) {
    seek->not_sent_on = argument->declaration;
  } else if (progmp_means(member, WORD_PACKET_PROPERTY) && member->value == PROGMP_ACKED) {
    seek->unacked = true;
  }
}

static void consider_filter(struct seek* seek, const struct progmp_node* lambda) {
  struct progmp_node* rest = progmp_ungroup(lambda->first);
  for (; rest->token.kind == TOKEN_AND; rest = progmp_ungroup(rest->first)) {
    consider(seek, progmp_ungroup(rest->last), lambda);
  }
  consider(seek, rest, lambda);
}

bool progmp_open_seek(struct progmp_builder* builder, struct progmp_loop* loop, struct progmp_node* list) {
  struct seek seek = {0};
  for (list = progmp_list_behind(list); progmp_means(list, WORD_FILTER); list = progmp_list_behind(list->first)) {
    consider_filter(&seek, list->last);
  }
  if (!progmp_means(list, WORD_QUEUE) || list->value != PROGMP_QU || !(seek.unacked || seek.not_sent_on)) return false;

  progmp_slot none = progmp_constant(builder, 0);
  progmp_prepare_loop(builder, loop, DO_SEEK_NEXT);
  loop->detail = seek.unacked;
  loop->cursor = seek.not_sent_on ? seek.not_sent_on->slot : none;
  if (seek.not_sent_on && seek.not_sent_on->may_be_null) {
    progmp_jump_if(builder, DO_IF_EQUAL, loop->cursor, none, loop->done);
  }
  progmp_emit(builder, DO_SEEK_FIRST, loop->element, loop->cursor, 0)->detail = loop->detail;
  progmp_jump_if(builder, DO_IF_EQUAL, loop->element, none, loop->done);
  loop->start = progmp_place_loop_start(builder);
  return true;
}
