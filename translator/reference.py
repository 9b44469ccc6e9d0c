"""A genome in floating point: what its program is meant to choose, given the lines of a scheduler's log."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neatmp._neat import Genome
from neatmp.translator.expression import Variable
from neatmp.translator.meter import Meter
from neatmp.translator.model import ABSENT, Array, Model
from neatmp.translator.words import LogLine, scope_of

Integers = NDArray[np.int64]


class Decision(NamedTuple):
    """`choice` is one of the model's `options`, and a chosen subflow may be full. The arrays have a row for each of
    its `rows`. `margin` is the lead over the runner-up, as a share of the winning output.
    """

    choice: int
    inputs: Array
    memory: Array
    outputs: Array
    margin: float


class Evaluator:
    """One connection's network, from the expressions of its program. Call `advance` after each run that pushed.

    If the model is metered, every run has to be given to `decide` or `observe`.
    """

    def __init__(self, genome: Genome, model: Model) -> None:
        self.model, self._sensors = model, model.sensors
        homes = [Variable("home") for _ in genome.nodes]
        self._circuit = model.wiring(genome).circuit(homes)
        self._homes = [home for home in homes if home in self._circuit.homes]
        self.has_memory = bool(self._homes)
        self._meter = Meter() if model.resources.is_metered else None
        self._memory: dict[int, list[float]] = {}
        self._latest: dict[int, list[float]] = {}

    def observe(self, line: LogLine) -> LogLine:
        """The line as the inputs read it."""
        return self._meter.observe(line) if self._meter else line

    def decide(self, line: LogLine) -> Decision:
        """The line must have a subflow."""
        line = self.observe(line)
        rows, found, self._latest = self.model.rows(line), [], {}
        for subflow in rows:
            key, scope = subflow["ID"] if subflow else 0, scope_of(line, subflow)
            inputs = [sensor.expression.value(scope) / sensor.scale for sensor in self._sensors]
            memory = self._memory.get(key, [0.0] * len(self._homes))
            outputs, self._latest[key] = self._settle(inputs, memory)
            found.append((inputs, memory, outputs))
        all_inputs, memories, all_outputs = (np.array(each, dtype=np.float64) for each in zip(*found, strict=True))
        options = self.model.options(line, rows)
        [scores] = self._scores(all_inputs[None], all_outputs[None], np.array([options]))
        best, runner_up = sorted([*scores.tolist(), 0.0], reverse=True)[:2]
        margin = (best - runner_up) / best if best else 1.0
        return Decision(options[scores.argmax()], all_inputs, memories, all_outputs, margin)

    def advance(self) -> None:
        self._memory |= self._latest

    def outputs(self, inputs: Array, memory: Array) -> Array:
        """For many decisions at once. The axes are the decision, the row, and the input, memory or output."""
        outputs, _ = self._settle(list(np.moveaxis(inputs, -1, 0)), list(np.moveaxis(memory, -1, 0)))
        return np.stack([np.broadcast_to(each, inputs.shape[:-1]) for each in outputs], axis=-1)

    def choose(self, inputs: Array, memory: Array, options: Integers) -> Integers:
        """What `decide` would, for many decisions."""
        best = self._scores(inputs, self.outputs(inputs, memory), options).argmax(axis=1)
        return np.asarray(options[np.arange(len(options)), best])

    def _scores(self, inputs: Array, outputs: Array, options: Integers) -> Array:
        outputs = self.model.judged(inputs, outputs)
        return np.where(options != ABSENT, self.model.scores(outputs, options != ABSENT), -1.0)

    def _settle(self, inputs: Sequence[Any], memory: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The outputs and the next memory, from numbers or from arrays."""
        circuit = self._circuit
        scope = {sensor.variable: value * sensor.scale for sensor, value in zip(self._sensors, inputs, strict=True)}
        scope.update(zip(self._homes, memory, strict=True))
        values = {node: node.value(scope) for node in circuit.formulas}  # in order, so that a deep network is no burden
        outputs = [values[node] / circuit.scale if node else 0.0 for node in circuit.outputs]
        return outputs, [store.value(scope) for store in circuit.stores]
