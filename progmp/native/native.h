/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code for compiled programs, in user space on x86-64. */
#ifndef PROGMP_NATIVE_NATIVE_H
#define PROGMP_NATIVE_NATIVE_H

#include "progmp/bytecode.h"

/* Sets program->native, unless memory, or leave to execute it, is refused. The interpreter then runs the program. */
void progmp_native_compile(struct progmp_program* program);
void progmp_native_free(struct progmp_program* program);

#endif
