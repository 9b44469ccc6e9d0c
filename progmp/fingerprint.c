/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Matching a program with the C that was written from it. */
#include "bytecode.h"

/* FNV-1a, on values and not on memory, so that byte order plays no part. */
static uint64_t mix(uint64_t hash, uint64_t value) {
  for (int shift = 0; shift < 64; shift += 8) hash = (hash ^ (value >> shift & 0xFF)) * 0x100000001B3ULL;
  return hash;
}

uint64_t progmp_fingerprint(const struct progmp_program* program) {
  uint64_t hash = mix(mix(0xCBF29CE484222325ULL, program->length), program->slot_count);
  for (uint32_t slot = 0; slot < program->slot_count; slot++) {
    if (program->is_constant[slot]) hash = mix(mix(hash, slot), program->constants[slot]);
  }
  for (const struct progmp_instruction* at = program->code; at != program->code + program->length; at++) {
    const uint32_t fields[] = {at->operation, at->detail, at->a, at->b, at->c, at->d, at->line};
    for (size_t i = 0; i < PROGMP_COUNT_OF(fields); i++) hash = mix(hash, fields[i]);
  }
  return hash;
}

bool progmp_adopt(struct progmp_program* program, const struct progmp_precompiled* precompiled) {
  if (precompiled->fingerprint != progmp_fingerprint(program)) return false;
  __atomic_store_n(&program->precompiled, precompiled, __ATOMIC_RELEASE);
  return true;
}
