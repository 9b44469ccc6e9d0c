// SPDX-License-Identifier: GPL-2.0-or-later
// The compiled form in Python, which writes it as C.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "progmp/python/module.h"

extern "C" {
#include "progmp/bytecode.h"
}

namespace nb = nanobind;
using namespace nb::literals;

namespace progmp::python {
namespace {

struct Bytecode {
  explicit Bytecode(const nb::str& source) {
    const mock::Program program = Compile(source, false, PROGMP_OPTIMISED);
    name = progmp_name(program.get());
    fingerprint = progmp_fingerprint(program.get());
    slot_count = program->slot_count;
    code.assign(program->code, program->code + program->length);
    for (uint32_t slot = 0; slot < slot_count; slot++) {
      if (program->is_constant[slot]) constants[slot] = program->constants[slot];
    }
  }

  std::string name;
  uint64_t fingerprint;
  uint32_t slot_count;
  std::vector<progmp_instruction> code;
  std::map<uint32_t, uint64_t> constants;
};

}  // namespace

void BindBytecode(nb::module_& module) {
  nb::class_<progmp_instruction>(module, "Instruction")
      .def_prop_ro("operation",
                   [](const progmp_instruction& self) {
                     return progmp_operation_name(static_cast<progmp_operation>(self.operation));
                   })
      .def_ro("detail", &progmp_instruction::detail)
      .def_ro("a", &progmp_instruction::a)
      .def_ro("b", &progmp_instruction::b)
      .def_ro("c", &progmp_instruction::c)
      .def_ro("d", &progmp_instruction::d)
      .def_ro("line", &progmp_instruction::line);

  nb::class_<Bytecode>(module, "Bytecode")
      .def(nb::init<const nb::str&>(), "source"_a)
      .def_ro("name", &Bytecode::name)
      .def_ro("fingerprint", &Bytecode::fingerprint)
      .def_ro("slot_count", &Bytecode::slot_count)
      .def_ro("code", &Bytecode::code, nb::rv_policy::copy)
      .def_ro("constants", &Bytecode::constants);
}

}  // namespace progmp::python
