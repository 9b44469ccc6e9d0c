/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Working memory for one compilation, released all at once. */
#ifndef PROGMP_ARENA_H
#define PROGMP_ARENA_H

#include "platform.h"

struct progmp_arena {
  struct progmp_allocator allocator;
  struct progmp_chunk* newest;
  char* unused;
  size_t unused_bytes;
  bool exhausted; /* some request has failed */
};

/* Zeroed and 8-byte aligned; NULL if memory runs out. */
void* progmp_arena_take(struct progmp_arena* arena, size_t bytes);
void progmp_arena_release(struct progmp_arena* arena);

#endif
