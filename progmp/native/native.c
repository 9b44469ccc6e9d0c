/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frame of a program's machine code, and the memory that holds it: first writable, then executable, never both. */
#include "progmp/native/native.h"

#include <sys/mman.h>

#include "progmp/native/emitter.h"

/* Upper bounds. The longest template, with its two wrap handlers, takes under 100 bytes. */
enum { SHARED_BYTES = 256, BYTES_PER_INSTRUCTION = 128 };

/* With the three locals they are an odd number, which leaves the stack aligned for calls. */
static const uint8_t preserved[] = {SLOTS, ENV, R12, R13, R14, R15};

void progmp_native_leave(struct x86* out) {
  x86_pop(out, RAX); /* OUTCOME */
  x86_immediate(out, X86_WIDE | X86_ADD, x86_in(RSP), ZERO);
  for (size_t i = PROGMP_COUNT_OF(preserved); i-- > 0;) x86_pop(out, preserved[i]);
  x86_return(out);
}

static void emit_entry(struct x86* out) {
  x86_branch_target(out);
  for (size_t i = 0; i < PROGMP_COUNT_OF(preserved); i++) x86_push(out, preserved[i]);
  x86_push_constant(out, 0);                /* ZERO */
  x86_push_constant(out, PROGMP_MAX_STEPS); /* STEPS_LEFT */
  x86_push_constant(out, 0);                /* OUTCOME */
  x86_registers(out, X86_WIDE | X86_LOAD, ENV, RDI);
  x86_registers(out, X86_WIDE | X86_LOAD, SLOTS, RSI);
}

/* A subroutine that records the line in EDX if this is the run's first wrap. It changes no register. */
static void emit_note_wrap(struct x86* out) {
  struct x86_place outcome = local(OUTCOME + sizeof(void*));
  x86_immediate(out, X86_CMP, outcome, PROGMP_WRAPPED);
  uint32_t noted = x86_jump(out, X86_NOT_BELOW, 0);
  x86_memory(out, X86_STORE, RDX, ENV, IN_ENV(wrapped_line));
  x86_immediate(out, X86_OR, outcome, PROGMP_WRAPPED);
  x86_land(out, noted);
  x86_return(out);
}

/* Resolves forward jumps, and puts the handling of wraps after the code, out of its way. */
static void emit_tail(struct native_emitter* emitter, uint32_t note_wrap) {
  struct x86* out = &emitter->out;
  for (uint32_t position = 0; position < emitter->program->length; position++) {
    const struct progmp_instruction* instruction = &emitter->program->code[position];
    const struct native_site* site = &emitter->sites[position];
    if (site->forward_jump) x86_aim(out, site->forward_jump, emitter->sites[instruction->d].start);
    for (size_t i = 0; i < PROGMP_COUNT_OF(site->wrap_jumps) && site->wrap_jumps[i]; i++) {
      x86_land(out, site->wrap_jumps[i]);
      x86_constant(out, RDX, instruction->line);
      x86_jump(out, X86_AS_CALL, note_wrap);
      x86_jump(out, X86_ALWAYS, site->wrap_jumps[i]);
    }
  }
}

/* Whether the instruction stores NULL, and the one before jumps over it. That is rare, so it goes out of line. */
static bool is_cold(const struct progmp_program* program, uint32_t position) {
  const struct progmp_instruction* at = &program->code[position];
  if (!position || position == program->length || at->operation != DO_MOVE) return false;
  return at[-1].operation == DO_JUMP && at[-1].d == position + 1 && program->constants[at->b] == PROGMP_NULL_NUMBER;
}

static void emit_instructions(struct native_emitter* emitter, bool cold) {
  for (uint32_t position = 0; position < emitter->program->length; position++) {
    struct native_site* site = &emitter->sites[position];
    if (is_cold(emitter->program, position) != cold) continue;
    emitter->position = position;
    site->start = emitter->out.size;
    if (!is_cold(emitter->program, position + 1)) progmp_native_translate(emitter);
    if (cold) x86_jump(&emitter->out, X86_ALWAYS, site[1].start);
  }
}

/* Returns the entry's position. */
static uint32_t emit_program(struct native_emitter* emitter) {
  struct x86* out = &emitter->out;
  uint32_t note_wrap = out->size;
  emit_note_wrap(out);
  emitter->out_of_steps = out->size;
  x86_immediate(out, X86_OR, local(OUTCOME), PROGMP_STEP_LIMIT);
  progmp_native_leave(out);

  uint32_t entry = out->size = (out->size + 63) & ~63U;
  emit_entry(out);
  emit_instructions(emitter, false);
  emit_instructions(emitter, true);
  emit_tail(emitter, note_wrap);
  return entry;
}

void progmp_native_compile(struct progmp_program* program) {
  size_t bytes = SHARED_BYTES + (size_t)program->length * BYTES_PER_INSTRUCTION;
  void* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  program->native_memory = memory;
  program->native_bytes = bytes;
  struct native_emitter emitter = {.out = {memory, 0}, .program = program};
  emitter.slots = program->allocator.allocate(program->slot_count * sizeof(struct native_slot) +
                                              program->length * sizeof(struct native_site));
  if (!emitter.slots) return;
  emitter.sites = (struct native_site*)(emitter.slots + program->slot_count);
  progmp_native_survey(emitter.slots, program);
  uint32_t entry = emit_program(&emitter);
  program->allocator.release(emitter.slots);
  if (mprotect(memory, bytes, PROT_READ | PROT_EXEC) == 0) {
    program->native = (uint32_t (*)(struct progmp_env*, uint64_t*))(emitter.out.code + entry);
  }
}

void progmp_native_free(struct progmp_program* program) {
  if (program->native_memory) munmap(program->native_memory, program->native_bytes);
}
