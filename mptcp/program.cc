#include "mptcp/program.h"

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace mptcp {
namespace {

constexpr progmp_allocator kAllocator = {
    .allocate = [](std::size_t bytes) { return std::calloc(1, bytes); },
    .release = [](void* memory) { std::free(memory); },
};

}  // namespace

Program::Program(std::string_view source) : program_(nullptr, progmp_free) {
  progmp_error error{};
  program_.reset(progmp_compile(source.data(), source.size(), PROGMP_EXTENDED, &kAllocator, &error));
  if (!program_) throw std::invalid_argument("line " + std::to_string(error.line) + ": " + error.cause);
}

}  // namespace mptcp
