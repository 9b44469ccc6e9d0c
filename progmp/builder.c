/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "builder.h"

/* Bounds each search among the facts, and so keeps compile time linear. */
enum { MOST_FACTS = 256 };

struct slot_record {
  uint64_t value;
  bool constant;
};

struct label_record {
  const struct progmp_fact* facts; /* those common to all jumps so far */
  uint32_t position;
  uint32_t jumps;
};

/* Returns a new zeroed item, or NULL. */
static void* append(struct progmp_builder* builder, struct progmp_vector* vector, size_t item_bytes) {
  if (vector->count == vector->capacity) {
    uint32_t capacity = vector->capacity ? 2 * vector->capacity : 128;
    void* items = progmp_arena_take(builder->arena, capacity * item_bytes);
    if (!items) return NULL;
    if (vector->count) memcpy(items, vector->items, vector->count * item_bytes);
    vector->items = items;
    vector->capacity = capacity;
  }
  return (char*)vector->items + vector->count++ * item_bytes;
}

static struct slot_record* slot_at(const struct progmp_builder* builder, uint32_t slot) {
  return (struct slot_record*)builder->slots.items + slot;
}

static struct label_record* label_at(const struct progmp_builder* builder, progmp_label label) {
  return (struct label_record*)builder->labels.items + label;
}

static struct progmp_instruction* instruction_at(const struct progmp_builder* builder, uint32_t position) {
  return (struct progmp_instruction*)builder->code.items + position;
}

void progmp_builder_init(struct progmp_builder* builder, struct progmp_arena* arena, bool optimise) {
  builder->arena = arena;
  builder->optimise = optimise;
  builder->reachable = true;
  progmp_new_slot(builder);  /* PROGMP_ALL_SUBFLOWS_SLOT */
  progmp_new_label(builder); /* 0 stands for none */
}

progmp_slot progmp_new_slot(struct progmp_builder* builder) {
  if (builder->slots.count == PROGMP_MAX_SLOTS) builder->too_large = true;
  if (builder->too_large || !append(builder, &builder->slots, sizeof(struct slot_record))) return 0;
  return (progmp_slot)(builder->slots.count - 1);
}

progmp_slot progmp_constant(struct progmp_builder* builder, uint64_t value) {
  progmp_slot* recent = &builder->recent_constants[(uint32_t)value % RECENT_CONSTANTS];
  if (!*recent || slot_at(builder, *recent)->value != value) {
    *recent = progmp_new_slot(builder);
    if (*recent) *slot_at(builder, *recent) = (struct slot_record){value, true};
  }
  return *recent;
}

bool progmp_is_constant(const struct progmp_builder* builder, progmp_slot slot, uint64_t* value) {
  *value = slot_at(builder, slot)->value;
  return slot_at(builder, slot)->constant;
}

struct progmp_instruction* progmp_emit(struct progmp_builder* builder, enum progmp_operation operation, progmp_slot a,
                                       progmp_slot b, progmp_slot c) {
  struct progmp_instruction* added = builder->reachable ? append(builder, &builder->code, sizeof(*added)) : NULL;
  if (!added) added = &builder->discarded;
  *added = (struct progmp_instruction){.operation = (uint8_t)operation, .a = a, .b = b, .c = c};
  if (operation == DO_HALT) builder->reachable = false;
  return added;
}

progmp_slot progmp_copy(struct progmp_builder* builder, progmp_slot source) {
  progmp_slot slot = progmp_new_slot(builder);
  progmp_emit(builder, DO_MOVE, slot, source, 0);
  return slot;
}

struct progmp_instruction* progmp_previous(struct progmp_builder* builder) {
  if (!builder->reachable || builder->last_target == builder->code.count) return NULL;
  return instruction_at(builder, builder->code.count - 1);
}

progmp_label progmp_new_label(struct progmp_builder* builder) {
  return append(builder, &builder->labels, sizeof(struct label_record)) ? builder->labels.count - 1 : 0;
}

bool progmp_is_reached(const struct progmp_builder* builder, progmp_label label) {
  return label_at(builder, label)->jumps > 0;
}

static const struct progmp_fact* common_facts(const struct progmp_fact* left, const struct progmp_fact* right) {
  while (left && right && left != right) {
    if (left->depth > right->depth) {
      left = left->older;
    } else {
      right = right->older;
    }
  }
  return left == right ? left : NULL;
}

void progmp_aim(struct progmp_builder* builder, struct progmp_instruction* instruction, progmp_label label) {
  if (!builder->reachable) return;
  struct label_record* record = label_at(builder, label);
  record->facts = record->jumps++ ? common_facts(record->facts, builder->facts) : builder->facts;
  instruction->d = label;
}

void progmp_jump(struct progmp_builder* builder, progmp_label label) {
  progmp_aim(builder, progmp_emit(builder, DO_JUMP, 0, 0, 0), label);
  builder->reachable = false;
}

void progmp_jump_if(struct progmp_builder* builder, enum progmp_operation test, progmp_slot a, progmp_slot b,
                    progmp_label label) {
  uint64_t left;
  uint64_t right;
  if (!builder->optimise || !progmp_is_constant(builder, a, &left) || !progmp_is_constant(builder, b, &right)) {
    progmp_aim(builder, progmp_emit(builder, test, a, b, 0), label);
  } else if (left == right ? test == DO_IF_EQUAL || test == DO_IF_AT_MOST
                           : test == DO_IF_UNEQUAL || (test != DO_IF_EQUAL && left < right)) {
    progmp_jump(builder, label);
  }
}

static void negate(struct progmp_instruction* test) {
  static const uint8_t opposite[] = {[DO_IF_EQUAL] = DO_IF_UNEQUAL,
                                     [DO_IF_UNEQUAL] = DO_IF_EQUAL,
                                     [DO_IF_LESS] = DO_IF_AT_MOST,
                                     [DO_IF_AT_MOST] = DO_IF_LESS};
  if (test->operation >= DO_IF_LESS) {
    progmp_slot a = test->a;
    test->a = test->b;
    test->b = a;
  }
  test->operation = opposite[test->operation];
}

/* Before a label: removes a jump to it, or turns a test that skips one jump into the opposite test. */
static void fall_through(struct progmp_builder* builder, progmp_label label) {
  uint32_t count = builder->code.count;
  if (builder->last_target == count) return;
  struct progmp_instruction* last = instruction_at(builder, count - 1);
  if (last->operation != DO_JUMP) return;
  if (last->d != label) {
    if (builder->last_target == count - 1) return;
    struct progmp_instruction* test = last - 1;
    if (test->operation < DO_IF_EQUAL || test->operation > DO_IF_AT_MOST || test->d != label) return;
    negate(test);
    test->d = last->d;
  }
  builder->code.count--;
  label_at(builder, label)->jumps--;
}

void progmp_place(struct progmp_builder* builder, progmp_label label) {
  struct label_record* record = label_at(builder, label);
  if (!record->jumps) return;
  builder->facts = builder->reachable ? common_facts(record->facts, builder->facts) : record->facts;
  builder->reachable = true;
  if (builder->optimise) fall_through(builder, label);
  record->position = builder->code.count;
  if (record->jumps) builder->last_target = record->position;
}

progmp_label progmp_place_loop_start(struct progmp_builder* builder) {
  progmp_label label = progmp_new_label(builder);
  builder->last_target = label_at(builder, label)->position = builder->code.count;
  return label;
}

bool progmp_can_remember(const struct progmp_builder* builder) {
  return builder->optimise && builder->reachable && (!builder->facts || builder->facts->depth < MOST_FACTS);
}

void progmp_remember(struct progmp_builder* builder, struct progmp_node* node, enum progmp_fact_kind kind,
                     progmp_slot slot) {
  struct progmp_fact* fact = progmp_can_remember(builder) ? progmp_arena_take(builder->arena, sizeof(*fact)) : NULL;
  if (!fact) return;
  uint16_t depth = builder->facts ? builder->facts->depth + 1 : 1;
  *fact = (struct progmp_fact){builder->facts, node->same, kind, slot, depth};
  builder->facts = fact;
  node->same->remembered = true;
}

bool progmp_recall(const struct progmp_builder* builder, const struct progmp_node* node, enum progmp_fact_kind kind,
                   progmp_slot* slot) {
  if (!node->same->remembered) return false;
  for (const struct progmp_fact* fact = builder->facts; fact; fact = fact->older) {
    if (fact->expression != node->same || fact->kind != kind) continue;
    *slot = fact->slot;
    return true;
  }
  return false;
}

void progmp_link(const struct progmp_builder* builder, struct progmp_program* program) {
  for (uint32_t slot = 0; slot < builder->slots.count; slot++) {
    program->is_constant[slot] = progmp_is_constant(builder, (progmp_slot)slot, &program->constants[slot]);
  }
  /* Backwards, so that a jump to a jump finds that one already resolved. */
  for (uint32_t position = builder->code.count; position-- > 0;) {
    struct progmp_instruction* instruction = &program->code[position];
    *instruction = *instruction_at(builder, position);
    if (instruction->operation == DO_SAVE_PACKET) program->takes_snapshots = true;
    if (!progmp_jumps(instruction->operation)) continue;
    instruction->d = label_at(builder, instruction->d)->position;
    if (!builder->optimise || instruction->d <= position) continue;
    const struct progmp_instruction* target = &program->code[instruction->d];
    if (target->operation == DO_JUMP) instruction->d = target->d;
    if (target->operation == DO_HALT && instruction->operation == DO_JUMP) *instruction = *target;
  }
}
