"""An input of a network is given twice: as a ProgMP expression, and in floating point for reference."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from neatmp.translator.arithmetic import MAX_UNSIGNED, ONE, Integer

State = Mapping[str, Any]  # one line of `simulate --log`
Subflow = Mapping[str, Any]  # one of its subflows
Measure = Callable[[Subflow, State], float]

MAX_PACKETS = 2**26  # more than TCP's largest window holds at Linux's smallest segment size
SEGMENT_BYTES = 1400


@dataclass(frozen=True)
class Group:
    """A list of one subflow, or of none. An input of a missing subflow is 0."""

    name: str
    expression: str
    find: Callable[[State], list[Subflow]]
    description: str = ""


@dataclass(frozen=True)
class Input:
    """The network sees `expression / scale`. An input that is `per_subflow` calls its subflow `s`."""

    name: str
    description: str
    expression: Integer
    measure: Measure
    scale: int = ONE
    per_subflow: bool = False
    extended: bool = False
    register: str | None = None
    group: Group | None = None
    shared: tuple[tuple[str, str], ...] = ()  # the variables that it reads, with their values
    metered: bool = False

    @property
    def limit(self) -> float:
        """Values run from 0 to this."""
        return self.expression.high / self.scale

    def of(self, group: Group, name: str) -> "Input":
        """This per-subflow input, read from the subflow in `group`."""
        return replace(
            self,
            name=name,
            expression=Integer(f"{group.name}.SUM(s => {self.expression.text})", 0, self.expression.high),
            measure=lambda _, state: sum(self.measure(subflow, state) for subflow in group.find(state)),
            per_subflow=False,
            group=group,
        )


def word(text: str) -> Integer:
    return Integer(text, 0, MAX_UNSIGNED)


def packet_count(text: str, least: int = 0) -> Integer:
    return Integer(text, least, MAX_PACKETS)
