/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A queue that grows, whose elements keep their number for life. Zeroed, it is empty. */
#ifndef MPTCP_RBS_RING_H
#define MPTCP_RBS_RING_H

#include <linux/mm.h>
#include <linux/slab.h>

enum { RBS_RING_SMALLEST = 16, RBS_RING_KEPT_IDLE = 1024 };

struct rbs_ring {
  u8* elements;
  size_t capacity; /* 0 or a power of two */
  u64 first, end;
};

static inline size_t rbs_ring_length(const struct rbs_ring* ring) { return ring->end - ring->first; }

static inline void* rbs_ring_at(const struct rbs_ring* ring, u64 number, size_t element_bytes) {
  return ring->elements + (number & (ring->capacity - 1)) * element_bytes;
}

/* Returns the new last element, or NULL if memory ran out. May sleep, and moves the other elements. */
static inline void* rbs_ring_append(struct rbs_ring* ring, size_t element_bytes) {
  if (rbs_ring_length(ring) == ring->capacity) {
    struct rbs_ring grown = *ring;

    grown.capacity = max_t(size_t, 2 * ring->capacity, RBS_RING_SMALLEST);
    grown.elements = kvmalloc_array(grown.capacity, element_bytes, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
    if (!grown.elements) return NULL;
    for (u64 number = ring->first; number != ring->end; ++number) {
      memcpy(rbs_ring_at(&grown, number, element_bytes), rbs_ring_at(ring, number, element_bytes), element_bytes);
    }
    kvfree(ring->elements);
    *ring = grown;
  }
  return rbs_ring_at(ring, ring->end++, element_bytes);
}

static inline void rbs_ring_clear(struct rbs_ring* ring) {
  kvfree(ring->elements);
  *ring = (struct rbs_ring){.first = ring->end, .end = ring->end};
}

/* Gives back what a burst took. */
static inline void rbs_ring_trim(struct rbs_ring* ring) {
  if (ring->first == ring->end && ring->capacity > RBS_RING_KEPT_IDLE) rbs_ring_clear(ring);
}

#endif
