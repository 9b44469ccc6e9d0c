/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "arena.h"

enum { CHUNK_BYTES = 16000 };

struct progmp_chunk {
  struct progmp_chunk* older;
  uint64_t payload[];
};

void* progmp_arena_take(struct progmp_arena* arena, size_t bytes) {
  bytes = (bytes + 7) & ~(size_t)7;
  if (bytes > arena->unused_bytes) {
    size_t payload_bytes = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    struct progmp_chunk* chunk = arena->allocator.allocate(sizeof(*chunk) + payload_bytes);
    if (!chunk) {
      arena->exhausted = true;
      return NULL;
    }
    chunk->older = arena->newest;
    arena->newest = chunk;
    arena->unused = (char*)chunk->payload;
    arena->unused_bytes = payload_bytes;
  }
  void* memory = arena->unused;
  arena->unused += bytes;
  arena->unused_bytes -= bytes;
  return memory;
}

void progmp_arena_release(struct progmp_arena* arena) {
  while (arena->newest) {
    struct progmp_chunk* older = arena->newest->older;
    arena->allocator.release(arena->newest);
    arena->newest = older;
  }
  arena->unused_bytes = 0;
}
