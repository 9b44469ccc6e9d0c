"""The network scores each subflow, and says which of them repeat other subflows' packets while no new data waits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from neatmp.translator import meter
from neatmp.translator.arithmetic import at_most, excess
from neatmp.translator.circuit import Wiring
from neatmp.translator.model import Rows
from neatmp.translator.policies.scoring import ScoringPolicy
from neatmp.translator.words import SUBFLOW, LogLine, attribute

_HAS_ROOM = at_most(excess(attribute(SUBFLOW, "CWND"), meter.HELD), 1)


@dataclass(frozen=True)
class CopyingPolicy(ScoringPolicy):
    """Two outputs: the score, and whether to copy."""

    wait: bool = field(default=False, init=False)

    template = "copies"
    rule = (
        "The network scores each subflow in turn, and the highest score wins: of equals, one with room; a full "
        "subflow waits. While no new data waits, a subflow whose copy output is above 0 repeats others' packets."
    )
    copies = needs_extended = True

    @classmethod
    def suits(cls, options: Mapping[str, Any]) -> bool:
        return bool(options.get("copies"))

    @classmethod
    def inputs_for(cls, objective: str) -> list[str]:
        delays = ["base_delay", "queue_delay", "window_delay", "window_full", "silence", "queueing"]
        return delays + ["is_backup"] * (objective == "cost")

    @property
    def output_names(self) -> list[str]:
        return ["score", "copy"]

    def header_fields(self) -> dict[str, object]:
        return super().header_fields() | {"copies": True}

    def parts(self, wiring: Wiring) -> dict[str, object]:
        return super().parts(wiring) | {"has_room": _HAS_ROOM.written({}, True)}

    def rows(self, line: LogLine) -> Rows:
        has_room = self.with_room(line)
        return sorted(line["subflows"], key=lambda subflow: subflow["ID"] not in has_room)


POLICY = CopyingPolicy
