// SPDX-License-Identifier: GPL-2.0-or-later
// What the parts of neatmp._progmp share.
#ifndef PROGMP_PYTHON_MODULE_H
#define PROGMP_PYTHON_MODULE_H

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "progmp/python/mock.h"

namespace progmp::python {

// UTF-8. A lone surrogate is encoded like any other character, for the compiler to judge.
std::string Encode(const nanobind::str& text);
nanobind::str Decode(std::string_view bytes);

inline progmp_dialect Dialect(bool portable) { return portable ? PROGMP_PORTABLE : PROGMP_EXTENDED; }

[[noreturn]] void RaiseCompileError(const progmp_error& error);
mock::Program Compile(const nanobind::str& source, bool portable, progmp_level level);

void BindBytecode(nanobind::module_& module);
void BindTree(nanobind::module_& module);
void BindMachine(nanobind::module_& module);

}  // namespace progmp::python

#endif
