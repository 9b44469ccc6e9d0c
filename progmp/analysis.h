/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the optimiser needs to know: which expressions have the same value, and which packet lists need no snapshot. */
#ifndef PROGMP_ANALYSIS_H
#define PROGMP_ANALYSIS_H

#include "syntax.h"

/* What evaluating an expression may involve. */
enum progmp_trait {
  TRAIT_RANDOM = 1,
  TRAIT_MAY_WRAP = 2,
  TRAIT_READS_ASSIGNED = 4, /* a register or a subflow's USER */
  TRAIT_READS_QUEUE = 8,
};

/* The bit of `free_parameters` for the parameter of the DEF that a node was copied from. */
enum { CALL_PARAMETER = 1 << 15 };

/* Returns false if memory runs out. */
bool progmp_analyse(struct progmp_tree* tree, struct progmp_arena* arena);

#endif
