/* SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for secure_getenv */
#include "progmp/precompiled/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define VARIABLE "NEATMP_PRECOMPILED"
#define REBUILD "write it again with `neatmp translate --c`, and build that"

/* A program with privileges must not load code at its caller's word. */
#ifndef __linux__
#define secure_getenv getenv
#endif

static bool refuse(struct progmp_error* error, const char* path, const char* reason, const char* fix) {
  char cause[sizeof(error->cause)];
  struct progmp_text text = progmp_text_in(cause, sizeof(cause));
  progmp_write(&text, VARIABLE ": %s %s", strrchr(path, '/') + 1, reason);
  progmp_fail_whole(error, cause, fix);
  return false;
}

/* A library stays loaded, so that the next program finds it at once. */
static bool consider(struct progmp_program* program, const char* path, struct progmp_error* error) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) return refuse(error, path, "cannot be loaded", dlerror());
  const struct progmp_precompiled* precompiled = dlsym(library, "progmp_precompiled");
  if (!precompiled) return refuse(error, path, "holds no ProgMP program", REBUILD);
  if (strcmp(precompiled->interface, PROGMP_INTERFACE) != 0) {
    return refuse(error, path, "was built for another version of neatmp", REBUILD);
  }
  return strcmp(precompiled->name, program->name) != 0 || progmp_adopt(program, precompiled) ||
         refuse(error, path, "was built from another text of this program", REBUILD);
}

bool progmp_adopt_library(struct progmp_program* program, struct progmp_error* error) {
  for (const char* list = secure_getenv(VARIABLE); list && *list && !program->precompiled; list += *list == ':') {
    const size_t length = strcspn(list, ":");
    char path[PATH_MAX];
    /* Without a slash, dlopen would search the system's folders. */
    snprintf(path, sizeof(path), "%s%.*s", *list == '/' ? "" : "./", (int)length, list);
    if (length && !consider(program, path, error)) return false;
    list += length;
  }
  return true;
}
