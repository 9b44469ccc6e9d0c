/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A compiled program's life, from source to release. */
#include "analysis.h"
#include "generator.h"

#ifdef PROGMP_HAS_NATIVE_CODE
#include "native/native.h"
#endif
#ifdef PROGMP_LOADS_LIBRARIES
#include "precompiled/library.h"
#endif

static void keep_state_names(struct progmp_program* program, const struct progmp_tree* tree, char* room) {
  for (const struct progmp_node* node = tree->earliest; node; node = node->following) {
    if (node->kind != SYNTAX_NAME) continue;
    *(node->parent->value ? &program->user_slot_names[node->value] : &program->register_names[node->value - 1]) = room;
    memcpy(room, node->token.text.start, node->token.text.length);
    room += node->token.text.length + 1;
  }
}

/* The program and its arrays are one allocation, in order of falling alignment. */
static struct progmp_program* assemble(const struct progmp_generator* generator, const struct progmp_tree* tree) {
  const struct progmp_builder* builder = &generator->builder;
  size_t header_bytes = (sizeof(struct progmp_program) + 7) & ~(size_t)7;
  size_t slot_count = builder->slots.count;
  size_t bytes = header_bytes + slot_count * (sizeof(uint64_t) + sizeof(bool)) +
                 builder->code.count * sizeof(struct progmp_instruction) + generator->string_bytes +
                 tree->state_name_bytes;
  struct progmp_program* program = builder->arena->allocator.allocate(bytes);
  if (!program) return NULL;
  program->allocator = builder->arena->allocator;
  memcpy(program->name, tree->root->token.text.start, tree->root->token.text.length);
  program->properties_read = tree->properties_read;
  program->packet_properties_read = tree->packet_properties_read;
  program->state = tree->state;
  program->length = builder->code.count;
  program->slot_count = builder->slots.count;
  program->constants = (uint64_t*)((char*)program + header_bytes);
  program->code = (struct progmp_instruction*)(program->constants + slot_count);
  program->is_constant = (bool*)(program->code + program->length);
  program->strings = (char*)(program->is_constant + slot_count);
  memcpy(program->strings, generator->strings, generator->string_bytes);
  keep_state_names(program, tree, program->strings + generator->string_bytes);
  progmp_link(builder, program);
  return program;
}

static struct progmp_program* translate(struct progmp_tree* tree, bool optimise, struct progmp_arena* arena,
                                        struct progmp_error* error) {
  struct progmp_program* program = NULL;
  struct progmp_generator* generator = progmp_arena_take(arena, sizeof(*generator));
  if (generator && progmp_analyse(tree, arena)) {
    if (!optimise) {
      for (struct progmp_node* node = tree->earliest; node; node = node->following) node->lazy = false;
    }
    progmp_builder_init(&generator->builder, arena, optimise);
    progmp_generate(generator, tree);
    if (generator->builder.too_large) {
      progmp_fail_whole(error, "the program computes more than 65535 values", "shorten it");
      return NULL;
    }
    if (!arena->exhausted) program = assemble(generator, tree);
  }
  if (!program) progmp_fail_memory(error);
  return program;
}

struct progmp_program* progmp_compile_at(const char* source, size_t length, enum progmp_dialect dialect,
                                         enum progmp_level level, const struct progmp_allocator* allocator,
                                         struct progmp_error* error) {
  struct progmp_arena arena = {.allocator = *allocator};
  struct progmp_tree tree;
  struct progmp_program* program = NULL;
  if (progmp_parse(source, length, dialect, &arena, &tree, error)) {
    program = translate(&tree, level != PROGMP_UNOPTIMISED, &arena, error);
  }
  progmp_arena_release(&arena);
#ifdef PROGMP_LOADS_LIBRARIES
  if (program && level == PROGMP_NATIVE && !progmp_adopt_library(program, error)) {
    progmp_free(program);
    return NULL;
  }
#endif
#ifdef PROGMP_HAS_NATIVE_CODE
  if (program && level == PROGMP_NATIVE && !program->precompiled) progmp_native_compile(program);
#endif
  return program;
}

struct progmp_program* progmp_compile(const char* source, size_t length, enum progmp_dialect dialect,
                                      const struct progmp_allocator* allocator, struct progmp_error* error) {
  return progmp_compile_at(source, length, dialect, PROGMP_NATIVE, allocator, error);
}

void progmp_free(struct progmp_program* program) {
  if (!program) return;
#ifdef PROGMP_HAS_NATIVE_CODE
  progmp_native_free(program);
#endif
  program->allocator.release(program);
}

const char* progmp_name(const struct progmp_program* program) { return program->name; }

uint32_t progmp_properties_read(const struct progmp_program* program) { return program->properties_read; }

uint32_t progmp_packet_properties_read(const struct progmp_program* program) { return program->packet_properties_read; }

struct progmp_places progmp_named_state(const struct progmp_program* program) { return program->state; }

const char* progmp_register_name(const struct progmp_program* program, uint32_t index) {
  return program->register_names[index];
}

const char* progmp_user_slot_name(const struct progmp_program* program, uint32_t index) {
  return program->user_slot_names[index];
}

bool progmp_is_native(const struct progmp_program* program) { return program->native || program->precompiled; }

size_t progmp_frame_bytes(const struct progmp_program* program) {
  return ((size_t)program->slot_count + (program->takes_snapshots ? PROGMP_SNAPSHOT_PACKETS : 0)) * sizeof(uint64_t);
}

void progmp_frame_init(const struct progmp_program* program, void* frame) {
  memcpy(frame, program->constants, program->slot_count * sizeof(uint64_t));
}
