// SPDX-License-Identifier: GPL-2.0-or-later
// Any bytes, as source: the compiler gives a program or a complete error, and survives a failed allocation.
#include <cstdlib>
#include <string>

#include "progmp/fuzz/require.h"
#include "progmp/python/mock.h"

namespace {

using progmp::mock::Program;

size_t allocations_left;

const progmp_allocator kFailingHeap = {
    [](size_t bytes) { return allocations_left-- ? std::calloc(1, bytes) : nullptr; },
    [](void* block) { std::free(block); }};

// The compiled form, or "" if the source is refused.
std::string Compile(std::string_view source, progmp_dialect dialect, progmp_level level,
                    const progmp_allocator& allocator) {
  progmp_error error{};
  const Program program(progmp_compile_at(source.data(), source.size(), dialect, level, &allocator, &error));
  if (program) return progmp::mock::Dump(*program);
  Require(error.line >= 1 && error.column >= 1, "an error has a place");
  Require(error.line + error.column <= source.size() + 2, "the place is in the source");
  Require(error.cause[0] && error.fix[0], "an error has a cause and a fix");
  return "";
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view source(reinterpret_cast<const char*>(data), size);
  const std::string extended = Compile(source, PROGMP_EXTENDED, PROGMP_NATIVE, progmp::mock::kHeap);
  const std::string portable = Compile(source, PROGMP_PORTABLE, PROGMP_OPTIMISED, progmp::mock::kHeap);
  Require(portable.empty() || portable == extended, "a portable program compiles the same in both dialects");
  allocations_left = size % 8;
  Compile(source, PROGMP_EXTENDED, size % 3 ? PROGMP_NATIVE : PROGMP_UNOPTIMISED, kFailingHeap);
  return 0;
}
