"""What several policies share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from neatmp._errors import InputError
from neatmp.translator.circuit import Circuit
from neatmp.translator.expression import Expression, binary, literal
from neatmp.translator.model import ABSENT, WAIT, Model
from neatmp.translator.sensor import Sensor
from neatmp.translator.words import LogLine


@dataclass(frozen=True)
class StaticPolicy(Model):
    """The network chooses the subflow itself. With `wait`, a last output holds the packet back."""

    mode = "static"
    header_defaults: ClassVar[Mapping[str, object]] = {"slots": 0, "wait": False, "copies": False}
    default_inputs: ClassVar[Mapping[str, str]] = {
        "thesis": "lost rtt cwnd in_flight window_open",
        "latency": "queue lost rtt rtt_relative in_flight window_open queue_windows",
        "cost": "queue backlog is_backup lost rtt in_flight window_open",
    }

    def validate(self, named: Sequence[Sensor]) -> None:
        if self.pool:
            raise InputError("a static scheduler has no pool", 'leave out `pool=`, or use `mode="meta"`')

    def header_fields(self) -> dict[str, object]:
        return {"slots": self.slots, "wait": self.wait}

    def wait_option(self, line: LogLine) -> list[int]:
        """It waits only while an acknowledgement is due."""
        is_busy = any(s["SKBS_IN_FLIGHT"] + s["QUEUED"] for s in line["subflows"])
        return [WAIT if is_busy else ABSENT] * self.wait


def beats(output: Expression, earlier: Sequence[Expression | None]) -> list[Expression]:
    """Outputs are tried from the last to the first, so the first of equals wins."""
    return [binary(output, ">", rival) for rival in [each for each in earlier if each] or [literal(0)]]


def register_stores(circuit: Circuit) -> list[str]:
    names = circuit.state or [home.text for home in circuit.homes]
    return [
        f"SET({name}, {value.written({}, bool(circuit.state))});"
        for name, value in zip(names, circuit.stores, strict=True)
    ]
