// A compiled ProgMP program, owned.
#pragma once

#include <memory>
#include <string_view>

#include "progmp/progmp.h"

namespace mptcp {

class Program {
 public:
  // Compiles in the extended dialect. Throws std::invalid_argument with the line and the cause.
  explicit Program(std::string_view source);

  [[nodiscard]] const progmp_program* get() const { return program_.get(); }

 private:
  std::unique_ptr<progmp_program, decltype(&progmp_free)> program_;
};

}  // namespace mptcp
