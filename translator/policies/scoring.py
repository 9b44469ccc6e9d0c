"""The network scores each subflow in turn, so it suits any number of paths."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neatmp.translator.circuit import Wiring
from neatmp.translator.definitions import Definitions
from neatmp.translator.expression import binary, literal
from neatmp.translator.model import ABSENT, Array, Rows
from neatmp.translator.policies.common import StaticPolicy
from neatmp.translator.words import SUBFLOW, LogLine, attribute


@dataclass(frozen=True)
class ScoringPolicy(StaticPolicy):
    """One output, the score. Each subflow has a memory of its own."""

    wait: bool = False

    template = "single"
    rule = "The network scores each subflow in turn, and the highest score wins; a full subflow waits."
    scores_each_subflow = True

    @classmethod
    def suits(cls, options: Mapping[str, Any]) -> bool:
        return not options.get("slots") and not options.get("copies")

    @property
    def layout(self) -> str:
        return "single"

    @property
    def output_names(self) -> list[str]:
        return ["score"] + ["wait"] * self.wait

    def parts(self, wiring: Wiring) -> dict[str, object]:
        """In the portable dialect, which has no DEF, all that depends on the subflow is written out in the lambda."""
        circuit = wiring.circuit([attribute(SUBFLOW, name) for name in self.resources.user_slots])
        variables = Definitions(circuit.variables, self.is_extended)
        if not self.is_extended:
            variables.inlined = {*variables.of_subflow, *circuit.formulas}
        texts, score, waits = variables.replacements(), circuit.outputs[0] or literal(0), ""
        if self.wait and (urge := circuit.outputs[-1]):
            waits = binary(urge, ">", score).written(variables.replacements({SUBFLOW: "best"}))
        slots = circuit.state or [home.text.removeprefix("s.") for home in circuit.homes]
        return {
            "circuit": circuit,
            "variables": variables.declarations(texts),
            "names": [each.name if each else "0" for each in circuit.outputs],
            "outputs": [each.written(texts) if each else "" for each in circuit.outputs],
            "waits": waits,
            "stores": {
                slot: value.written(texts, self.is_extended) for slot, value in zip(slots, circuit.stores, strict=True)
            },
            "resends": self.copies and bool(circuit.outputs[-1]),
        }

    def rows(self, line: LogLine) -> Rows:
        return list(line["subflows"])

    def options(self, line: LogLine, rows: Rows) -> list[int]:
        return [subflow["ID"] if subflow else ABSENT for subflow in rows] + self.wait_option(line)

    def scores(self, outputs: Array, is_open: NDArray[np.bool_]) -> Array:
        """The urge to wait is that of the best subflow."""
        scores = np.where(is_open[:, : outputs.shape[1]], outputs[:, :, 0], -1.0)
        urge = outputs[np.arange(len(outputs)), scores.argmax(axis=1), -1]
        return np.column_stack([scores, urge]) if self.wait else scores


POLICY = ScoringPolicy
