"""What feeds one input node of a network. All that is known about it follows from its expression."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from neatmp._progmp import CompileError, check
from neatmp.translator import meter
from neatmp.translator.arithmetic import ONE
from neatmp.translator.expression import Expression, Variable
from neatmp.translator.words import SUBFLOW, over


@dataclass(frozen=True, eq=False)
class Sensor:
    """The network sees `expression / scale`. An expression that reads `s` has a value for each subflow."""

    name: str
    description: str
    expression: Expression
    scale: int = ONE
    recipe: str = ""  # of a user's own input: what follows its name in the text form
    group: Variable | None = None

    @property
    def spec(self) -> str:
        """The text that identifies it."""
        return self.name + self.recipe

    @property
    def limit(self) -> float:
        """Values run from 0 to this."""
        return self.expression.high / self.scale

    @cached_property
    def variable(self) -> Variable:
        """The prefix keeps a user's name apart from the templates' own."""
        return Variable(f"own_{self.name}" if self.recipe else self.name, self.expression)

    @cached_property
    def per_subflow(self) -> bool:
        return SUBFLOW in self.expression.reads

    @cached_property
    def shared(self) -> list[Variable]:
        """The variables that must be declared before it."""
        declared = {each for each in self.expression.reads if each.definition}
        return sorted(declared, key=lambda each: (each is not self.group, each.name))

    @cached_property
    def registers(self) -> set[str]:
        return set(re.findall(r"\bR\d+\b", self.probe))

    @cached_property
    def is_metered(self) -> bool:
        return any(f".{name}" in self.expression.text for name in meter.STATE)

    @cached_property
    def is_portable(self) -> bool:
        return is_portable(self.probe)

    @property
    def probe(self) -> str:
        """A program that prints its value for the newest subflow."""
        declarations = "".join(f"VAR {each.name} = {each.definition.text};" for each in self.shared if each.definition)
        if self.is_metered:
            declarations += f"SUBFLOW_STATE {', '.join(meter.STATE)};"
            declarations += f"VAR {meter.NOW_MS.text} = CURRENT_TIME_MS % {meter.CLOCK_MS};"
        return f'SCHEDULER probe; {declarations} VAR s = SUBFLOWS.GET(0); PRINT("%u", {self.expression.text});'


@lru_cache(maxsize=1024)
def in_group(sensor: Sensor, group: Variable) -> Sensor:
    """A per-subflow sensor, read from a list of one subflow. If the list is empty, its value is 0."""
    expression = over(group, "SUM", SUBFLOW, sensor.expression)
    return replace(sensor, name=f"{group.name}_{sensor.name}", expression=expression, group=group)


def is_portable(source: str) -> bool:
    try:
        check(source, portable=True)
    except CompileError:
        return False
    return True
