/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The compiled form as text. */
#include "bytecode.h"

#define OPERATION_ROW(name, operands) {#name, operands},
static const struct {
  const char* name;
  const char* operands;
} operations[] = {PROGMP_OPERATIONS(OPERATION_ROW)};

const char* progmp_operands(enum progmp_operation operation) { return operations[operation].operands; }

const char* progmp_operation_name(enum progmp_operation operation) { return operations[operation].name; }

bool progmp_jumps(enum progmp_operation operation) {
  for (const char* operand = operations[operation].operands; *operand; operand++) {
    if (*operand == 'j') return true;
  }
  return false;
}

static void write_slot(struct progmp_text* text, const struct progmp_program* program, uint32_t slot) {
  if (slot == PROGMP_ALL_SUBFLOWS_SLOT) {
    progmp_write(text, "SUBFLOWS");
  } else if (!program->is_constant[slot]) {
    progmp_write(text, "v%u", slot);
  } else if (program->constants[slot] == PROGMP_NULL_NUMBER) {
    progmp_write(text, "NULL");
  } else {
    progmp_put_number(text, (uint32_t)program->constants[slot], 10);
  }
}

static void write_field(struct progmp_text* text, uint32_t offset) {
  if (offset < progmp_user_offset(0)) {
    progmp_write(text, "%s", progmp_property_name((offset - progmp_property_offset(0)) / 4));
  } else {
    uint32_t slot = (offset - progmp_user_offset(0)) / 4;
    progmp_write(text, slot ? "USER%u" : "USER", slot);
  }
}

static void write_operand(struct progmp_text* text, const struct progmp_program* program,
                          const struct progmp_instruction* instruction, char letter) {
  static const char* const queues[] = {[PROGMP_Q] = "Q", [PROGMP_QU] = "QU", [PROGMP_RQ] = "RQ"};
  const uint32_t slots[] = {instruction->a, instruction->b, instruction->c, instruction->d};
  if (letter <= 'd') write_slot(text, program, slots[letter - 'a']);
  if (letter == 'j') progmp_write(text, "-> %u", instruction->d);
  if (letter == 'p') write_field(text, instruction->d);
  if (letter == 'r') progmp_write(text, "R%u", instruction->d + 1);
  if (letter == 'q') progmp_write(text, "%s", queues[instruction->detail]);
  if (letter == 'n') progmp_put_number(text, instruction->detail, 10);
}

size_t progmp_dump(const struct progmp_program* program, char* buffer, size_t size) {
  struct progmp_text text = progmp_text_in(buffer, size);
  progmp_write(&text, "SCHEDULER %s: %u instructions, %u slots\n", program->name, program->length, program->slot_count);
  for (uint32_t position = 0; position < program->length; position++) {
    const struct progmp_instruction* instruction = &program->code[position];
    progmp_write(&text, "%u: %s", position, operations[instruction->operation].name);
    for (const char* letter = operations[instruction->operation].operands; *letter; letter++) {
      progmp_put(&text, ' ');
      write_operand(&text, program, instruction, *letter);
    }
    progmp_put(&text, '\n');
  }
  return text.length;
}
