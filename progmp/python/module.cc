// SPDX-License-Identifier: GPL-2.0-or-later
#include "progmp/python/module.h"

#include <nanobind/stl/string.h>

namespace nb = nanobind;
using namespace nb::literals;

namespace progmp::python {

std::string Encode(const nb::str& text) {
  const auto bytes = nb::cast<nb::bytes>(text.attr("encode")("utf-8", "surrogatepass"));
  return {bytes.c_str(), bytes.size()};
}

nb::str Decode(std::string_view bytes) {
  return nb::cast<nb::str>(nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace"));
}

void RaiseCompileError(const progmp_error& error) {
  const nb::object type = nb::module_::import_("neatmp._progmp").attr("CompileError");
  const nb::object raised = type(nb::str("{}:{}: {}").format(error.line, error.column, Decode(error.cause)));
  raised.attr("cause") = Decode(error.cause);
  raised.attr("fix") = Decode(error.fix);
  raised.attr("line") = error.line;
  raised.attr("column") = error.column;
  PyErr_SetObject(type.ptr(), raised.ptr());
  throw nb::python_error();
}

mock::Program Compile(const nb::str& source, bool portable, progmp_level level) {
  const std::string text = Encode(source);
  progmp_error error;
  mock::Program program(progmp_compile_at(text.data(), text.size(), Dialect(portable), level, &mock::kHeap, &error));
  if (!program) RaiseCompileError(error);
  return program;
}

}  // namespace progmp::python

NB_MODULE(_progmp, module) {
  using namespace progmp::python;
  module.attr("CompileError") = nb::steal(PyErr_NewException("neatmp._progmp.CompileError", PyExc_ValueError, nullptr));
  module.def(
      "check", [](const nb::str& source, bool portable) { Compile(source, portable, PROGMP_OPTIMISED); }, "source"_a,
      "portable"_a = false);
  module.def(
      "dump",
      [](const nb::str& source, bool portable, bool optimise) {
        return progmp::mock::Dump(*Compile(source, portable, optimise ? PROGMP_OPTIMISED : PROGMP_UNOPTIMISED));
      },
      "source"_a, "portable"_a = false, "optimise"_a = true);
  BindBytecode(module);
  BindTree(module);
  BindMachine(module);
}
