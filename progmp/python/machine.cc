// SPDX-License-Identifier: GPL-2.0-or-later
// The mock connection in Python.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "progmp/python/module.h"

extern "C" {
#include "progmp/words.h"
}

namespace nb = nanobind;
using namespace nb::literals;

namespace progmp::python {
namespace {

using mock::Action;
using mock::Machine;
using mock::Packet;
using mock::Run;
using mock::Subflow;

uint32_t& Field(Subflow& subflow, std::string_view name) {
  const progmp_word* word = progmp_find_word(TYPE_SUBFLOW, {name.data(), static_cast<uint32_t>(name.size())});
  if (word && progmp_is_property(word) && word->meaning != WORD_PROPERTY_MS) return subflow.property[word->index];
  if (word && word->meaning == WORD_USER) return subflow.user[word->index];
  throw nb::key_error(std::string(name).c_str());
}

template <typename Item>
void Assign(std::vector<std::shared_ptr<Item>>& list, std::vector<std::shared_ptr<Item>> items) {
  if (std::ranges::count(items, std::shared_ptr<Item>())) throw nb::type_error("the list holds None");
  list = std::move(items);
}

void BindParts(nb::module_& module) {
  nb::class_<Subflow>(module, "Subflow")
      .def("__init__",
           [](Subflow* self, const nb::kwargs& properties) {
             new (self) Subflow();
             for (const auto [name, value] : properties) {
               Field(*self, nb::cast<std::string_view>(name)) = nb::cast<uint32_t>(nb::int_(value));
             }
           })
      .def_rw("has_window", &Subflow::has_window)
      .def("__getitem__", [](Subflow& self, std::string_view name) { return Field(self, name); })
      .def("__setitem__", [](Subflow& self, std::string_view name, uint32_t value) { Field(self, name) = value; });

  nb::class_<Packet>(module, "Packet")
      .def(nb::init<uint32_t, uint32_t, bool, uint32_t, uint32_t, std::vector<uint32_t>, uint32_t,
                    std::vector<uint32_t>>(),
           "seq"_a = 0, "length"_a = 1400, "psh"_a = false, "user"_a = 0, "sent_time"_a = 0, "sent_on"_a = nb::tuple(),
           "age_ms"_a = 0, "acked_on"_a = nb::tuple())
      .def_rw("seq", &Packet::seq)
      .def_rw("length", &Packet::length)
      .def_rw("psh", &Packet::psh)
      .def_rw("user", &Packet::user)
      .def_rw("sent_time", &Packet::sent_time)
      .def_rw("sent_on", &Packet::sent_on)
      .def_rw("age_ms", &Packet::age_ms)
      .def_rw("acked_on", &Packet::acked_on);
}

void BindResults(nb::module_& module) {
  nb::class_<Action>(module, "Action")
      .def_prop_ro("kind", [](const Action& self) { return self.subflow ? "push" : "drop"; })
      .def_ro("subflow", &Action::subflow)
      .def_ro("seq", &Action::seq)
      .def_ro("line", &Action::line)
      .def("__repr__", [](const Action& self) {
        return nb::str("<Action subflow={} seq={} line={}>").format(self.subflow, self.seq, self.line);
      });

  nb::class_<Run>(module, "Run")
      .def_ro("actions", &Run::actions, nb::rv_policy::copy)
      .def_prop_ro("prints",
                   [](const Run& self) {
                     nb::list prints;
                     for (const std::string& text : self.prints) prints.append(Decode(text));
                     return prints;
                   })
      .def_ro("penalized", &Run::penalized)
      .def_prop_ro("changed_state", [](const Run& self) { return (self.outcome & PROGMP_CHANGED_STATE) != 0; })
      .def_ro("wrapped_line", &Run::wrapped_line)
      .def_ro("wake_after_ms", &Run::wake_after_ms)
      .def_prop_ro("step_limit", [](const Run& self) { return (self.outcome & PROGMP_STEP_LIMIT) != 0; });
}

std::vector<std::string> PropertiesRead(const Machine& machine) {
  std::vector<std::string> names;
  for (uint32_t property = 0; property < PROGMP_SUBFLOW_PROPERTIES; property++) {
    if (progmp_properties_read(&machine.program()) >> property & 1) {
      names.emplace_back(progmp_property_name(static_cast<progmp_subflow_property>(property)));
    }
  }
  return names;
}

void SetRegisters(Machine& machine, std::vector<uint32_t> values) {
  if (values.size() > PROGMP_REGISTERS) throw nb::value_error("there are only 32 registers");
  values.resize(PROGMP_REGISTERS);
  std::ranges::copy(values, machine.env.registers);
}

void SetSubflows(Machine& machine, std::vector<std::shared_ptr<Subflow>> subflows) {
  if (subflows.size() > PROGMP_MAX_SUBFLOWS) throw nb::value_error("a connection has at most 16 subflows");
  Assign(machine.subflows, std::move(subflows));
}

}  // namespace

void BindMachine(nb::module_& module) {
  BindParts(module);
  BindResults(module);
  nb::class_<Machine> machine(module, "Machine");
  machine
      .def(
          "__init__",
          [](Machine* self, const nb::str& source, bool portable, bool optimise, uint32_t seed, bool native) {
            const progmp_level optimised = native ? PROGMP_NATIVE : PROGMP_OPTIMISED;
            new (self) Machine(Compile(source, portable, optimise ? optimised : PROGMP_UNOPTIMISED), seed);
          },
          "source"_a, "portable"_a = false, "optimise"_a = true, "seed"_a = 0, "native"_a = true)
      .def_prop_ro("name", [](const Machine& self) { return progmp_name(&self.program()); })
      .def_prop_ro("is_native", [](const Machine& self) { return progmp_is_native(&self.program()); })
      .def_prop_ro("properties_read", &PropertiesRead)
      .def_prop_rw(
          "subflows", [](const Machine& self) { return self.subflows; }, &SetSubflows)
      .def_prop_rw(
          "registers",
          [](const Machine& self) { return std::vector(std::begin(self.env.registers), std::end(self.env.registers)); },
          &SetRegisters)
      .def_prop_rw(
          "now_ms", [](const Machine& self) { return self.env.now_ms; },
          [](Machine& self, uint64_t now_ms) { self.env.now_ms = now_ms; })
      .def_prop_rw(
          "send_window", [](const Machine& self) { return self.env.send_window; },
          [](Machine& self, uint32_t bytes) { self.env.send_window = bytes; })
      .def("run", &Machine::RunOnce)
      .def("repeat", &Machine::Repeat, "runs"_a);
  for (const auto& [name, queue] : {std::pair{"q", PROGMP_Q}, {"qu", PROGMP_QU}, {"rq", PROGMP_RQ}}) {
    machine.def_prop_rw(
        name, [index = queue](const Machine& self) { return self.queues[index]; },
        [index = queue](Machine& self, Machine::Queue packets) { Assign(self.queues[index], std::move(packets)); });
  }
}

}  // namespace progmp::python
