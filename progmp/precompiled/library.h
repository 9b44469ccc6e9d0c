/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Programs as shared libraries, in user space. */
#ifndef PROGMP_PRECOMPILED_LIBRARY_H
#define PROGMP_PRECOMPILED_LIBRARY_H

#include "progmp/bytecode.h"

/*
 * Adopts the library of the program's name, if NEATMP_PRECOMPILED lists one. Returns false and fills `error` if that
 * one does not fit, or one of the list is no such library.
 */
bool progmp_adopt_library(struct progmp_program* program, struct progmp_error* error);

#endif
