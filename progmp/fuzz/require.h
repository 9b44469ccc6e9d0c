// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef PROGMP_FUZZ_REQUIRE_H
#define PROGMP_FUZZ_REQUIRE_H

#include <cstdio>
#include <cstdlib>

inline void Require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "broken rule: %s\n", rule);
  std::abort();
}

#endif
