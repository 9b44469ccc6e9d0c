"""The network sees a fixed number of subflows side by side, and chooses one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from neatmp._errors import InputError
from neatmp.translator.circuit import Wiring
from neatmp.translator.definitions import Definitions
from neatmp.translator.expression import Variable, binary
from neatmp.translator.inputs import slot
from neatmp.translator.model import ABSENT, Rows
from neatmp.translator.policies.common import StaticPolicy, beats, register_stores
from neatmp.translator.sensor import Sensor, in_group
from neatmp.translator.words import LogLine, all_of, is_empty, negated, register, scope_of

MAX_SLOTS = 8


@dataclass(frozen=True)
class SlotsPolicy(StaticPolicy):
    """One output for each slot."""

    slots: int = 2
    wait: bool = False

    template = "slots"
    rule = "The largest output wins. Slots are the subflows, oldest first and backups last; a full one waits."

    @classmethod
    def suits(cls, options: Mapping[str, Any]) -> bool:
        return bool(options.get("slots")) and not options.get("copies")

    def validate(self, named: Sequence[Sensor]) -> None:
        super().validate(named)
        if not 1 <= self.slots <= MAX_SLOTS:
            raise InputError(f"a network cannot have {self.slots} slots", f"use at most {MAX_SLOTS}")

    @property
    def layout(self) -> str:
        return {2: "double", 3: "triple"}.get(self.slots, "positional")

    @property
    def sensors(self) -> list[Sensor]:
        """The connection's, and then each slot's."""
        sensors = super().sensors
        slotted = [in_group(sensor, group) for group in self._groups for sensor in sensors if sensor.per_subflow]
        return [sensor for sensor in sensors if not sensor.per_subflow] + slotted

    @property
    def output_names(self) -> list[str]:
        return [group.name for group in self._groups] + ["wait"] * self.wait

    @property
    def output_variables(self) -> list[str]:
        return [f"{group.name}_score" for group in self._groups] + ["wait"] * self.wait

    def parts(self, wiring: Wiring) -> dict[str, object]:
        resources, groups = self.resources, self._groups
        circuit = wiring.circuit([register(name) for name in resources.registers])
        outputs, variables = circuit.outputs, Definitions([*groups, *circuit.variables], self.is_extended)
        rivals = [(index, groups[index], each) for index, each in enumerate(outputs[: self.slots]) if each and index]
        tests = {
            group.name: all_of([negated(is_empty(group)), *beats(each, outputs[:index])])
            for index, group, each in reversed(rivals)
        }
        if self.wait and (urge := outputs[-1]):
            others = [binary(binary(urge, ">", each), "OR", is_empty(group)) for _, group, each in rivals]
            tests["wait"] = all_of([*beats(urge, outputs[:1]), *others])
        variables.fit(resources.variables - 1, list(tests.values()), [*circuit.stores, *groups])  # one is for RQ
        texts = variables.replacements()
        written = {name: test.written(texts, self.is_extended) for name, test in tests.items()} | {"slot1": ""}
        return {
            "circuit": circuit,
            "variables": variables.declarations(texts),
            "waits": written.pop("wait", ""),
            "branches": [{"slot": name, "test": test} for name, test in written.items()],
            "on_push": register_stores(circuit),
        }

    def options(self, line: LogLine, rows: Rows) -> list[int]:
        held = [group.value(scope_of(line)) for group in self._groups]
        return [subflows[0]["ID"] if subflows else ABSENT for subflows in held] + self.wait_option(line)

    @property
    def _groups(self) -> list[Variable]:
        return [slot(index) for index in range(self.slots)]


POLICY = SlotsPolicy
