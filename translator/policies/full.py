"""The network rates each subflow for all actions at once: to choose, wait, limit, copy, rescue and spare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from neatmp._errors import InputError
from neatmp._neat import Genome
from neatmp.translator.circuit import Incoming, Wiring
from neatmp.translator.definitions import Definitions
from neatmp.translator.inputs import INPUTS
from neatmp.translator.model import ABSENT, WAIT, Array, Model, Rows
from neatmp.translator.sensor import Sensor
from neatmp.translator.times import TIMES, UNIT_MS
from neatmp.translator.words import LogLine

OUTPUTS = ("arrival", "wait", "limit", "copy", "risk", "patience", "reserve")
ALWAYS_OPEN = 2  # no limit closes a subflow that holds fewer packets, or it could never show that it has recovered
WAKE_MS = 5  # between looks at the packets in flight, while no acknowledgement comes

_SCALE = 100 * UNIT_MS
_NEEDED = ("held", "costly", "window_full")  # by the choice itself


class _InHundredths(Wiring):
    """Every node counts hundredths of a millisecond, so a weight of 0.35 on a time reads as `* 35`."""

    def _choose_scales(
        self, links: Mapping[int, Incoming], inputs: Mapping[int, Sensor], remembered: list[int]
    ) -> tuple[dict[int, float], dict[int, float]]:
        scales: dict[int, float] = dict.fromkeys(links, _SCALE)
        return scales | {node: sensor.scale for node, sensor in inputs.items()}, {}


@dataclass(frozen=True)
class FullPolicy(Model):
    """It has no memory of its own: the subflows' properties hold the history that matters."""

    mode = "full"
    template = "full"
    rule = (
        "The network rates each subflow in turn. A packet takes the open subflow with the earliest arrival, to which a "
        "costly one adds its reserve, unless another's arrival plus wait is earlier still. A limit above 0 closes a "
        "subflow, a copy above 0 sends it copies, and it repeats packets whose carriers' risk passes its patience."
    )
    default_inputs: ClassVar[Mapping[str, str]] = {"thesis": " ".join([*(each.name for each in TIMES), "window_full"])}
    scores_each_subflow = needs_extended = True
    wait = True

    def validate(self, named: Sequence[Sensor]) -> None:
        if self.pool:
            raise InputError("a scheduler of the full mode has no pool", 'leave out `pool=`, or use `mode="meta"`')
        if lacking := [name for name in _NEEDED if name not in self.inputs]:
            raise InputError(f"the full mode needs the input '{lacking[0]}'", "add it")
        if metered := next((sensor for sensor in named if sensor.is_metered), None):
            raise InputError(f"the full mode has no meter, which '{metered.name}' reads", "use queue_ms or silence_ms")

    @property
    def output_names(self) -> list[str]:
        return list(OUTPUTS)

    @property
    def in_flight(self) -> str:
        return "PACKETS_IN_FLIGHT"

    def header_fields(self) -> dict[str, object]:
        return {}

    def wiring(self, genome: Genome) -> Wiring:
        self.check(genome)
        return _InHundredths(genome, self.sensors, 0, OUTPUTS)

    def parts(self, wiring: Wiring) -> dict[str, object]:
        circuit = wiring.circuit([])
        live = {name: each for name, each in zip(OUTPUTS, circuit.outputs, strict=True) if each}
        costly = [INPUTS["costly"].variable] * ("reserve" in live)
        variables = Definitions([*costly, *circuit.variables], extended=True)
        variables.of_subflow |= set(live.values())
        declarations = variables.declarations(variables.replacements())
        return {
            "inputs": [text for each, text in declarations.items() if each not in circuit.formulas],
            "nodes": [text for each, text in declarations.items() if each in circuit.formulas],
            "live": live,
            "always_open": ALWAYS_OPEN,
            "wake_ms": WAKE_MS,
        }

    def rows(self, line: LogLine) -> Rows:
        return list(line["subflows"])

    def options(self, line: LogLine, rows: Rows) -> list[int]:
        return [*(subflow["ID"] if subflow else ABSENT for subflow in rows), WAIT]

    def judged(self, inputs: Array, outputs: Array) -> Array:
        """For each row, when a packet would arrive by it, and whether that takes waiting for it."""
        names = [sensor.name for sensor in self.sensors]
        held, costly, full = (inputs[..., names.index(name)] for name in _NEEDED)
        arrival, wait, limit, *_, reserve = np.moveaxis(outputs, -1, 0)
        closed = (full > 0) | ((limit > 0) & (held * INPUTS["held"].scale > ALWAYS_OPEN - 0.5))
        return np.stack([arrival + costly * reserve + closed * wait, closed], axis=-1)

    def scores(self, outputs: Array, is_open: NDArray[np.bool_]) -> Array:
        merit, closed = np.where(is_open[:, :-1], 1 / (1 + outputs[..., 0]), 0), outputs[..., 1] > 0
        return np.column_stack([merit * ~closed, (merit * closed).max(axis=1)])


POLICY = FullPolicy
