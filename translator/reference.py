"""A genome in floating point: what its program is meant to choose, given the lines of `simulate --log`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neatmp._neat import Genome
from neatmp.translator.inputs import slot
from neatmp.translator.meter import Meter
from neatmp.translator.model import Model
from neatmp.translator.sensor import State

Array = NDArray[np.float64]


class Decision(NamedTuple):
    """`choice` is a pool member's index, or a subflow's ID, or None to wait. A chosen subflow may be full.
    `copiers` are the IDs of the subflows that would send a copy, had they room and a packet to copy while Q is empty.

    `inputs` and `outputs` have one row, or one per subflow if the network scores each. `margin` is the lead over the
    runner-up, as a share of the winning output.
    """

    choice: int | None
    inputs: Array
    outputs: Array
    margin: float
    copiers: tuple[int, ...] = ()


def with_room(model: Model, state: State) -> list[int]:
    """The IDs of the subflows whose window has room, as this model's program counts."""
    return [s["ID"] for s in state["subflows"] if s["CWND"] > s[model.in_flight] + s["QUEUED"]]


class Evaluator:
    """One connection's network. Call `advance` after each decision that led to a push.

    If the model is metered, every run has to be given to `decide` or `observe`.
    """

    def __init__(self, genome: Genome, model: Model) -> None:
        model.check(genome)
        self._model, self._sensors = model, model.sensors
        column = {node.id: index for index, node in enumerate(genome.nodes)}
        self._size = len(column)
        self._inputs, self._biases, self._outputs = (
            [column[node] for node in nodes] for nodes in (genome.inputs, genome.biases, genome.outputs)
        )
        self._neurons = []
        for neuron in genome.neurons():
            weights = np.zeros((2, self._size))  # of present values, and of those at the previous push
            for link in neuron.links:
                weights[int(link.delayed), column[link.source]] += link.weight
            self._neurons.append((column[neuron.id], weights))
        self._meter = Meter() if model.is_metered else None
        self._memory: dict[int, Array] = {}
        self._latest: dict[int, Array] = {}

    def outputs(self, inputs: Array) -> Array:
        """The outputs for each row of inputs, with the connection's present memory."""
        return self._settle(inputs, self._memory.get(0, np.zeros(self._size)))[..., self._outputs]

    def observe(self, state: State) -> State:
        """The state as the inputs read it."""
        return self._meter.observe(state) if self._meter else state

    def decide(self, state: State) -> Decision:
        """The state must have a subflow."""
        state = self.observe(state)
        subflows = state["subflows"] if self._model.scores_each_subflow else [{"ID": 0}]
        inputs = np.array([[sensor.measure(s, state) for sensor in self._sensors] for s in subflows], dtype=np.float64)
        values = self._settle(inputs, np.array([self._memory.get(s["ID"], np.zeros(self._size)) for s in subflows]))
        self._latest = {s["ID"]: row for s, row in zip(subflows, values, strict=True)}
        outputs = values[:, self._outputs]
        scores = self._scores(state, outputs)
        best, runner_up = sorted([*scores.values(), 0.0], reverse=True)[:2]
        choice = max(scores, key=scores.__getitem__)
        copiers = [s["ID"] for s, row in zip(subflows, outputs, strict=True) if self._model.copies and row[-1] > 0]
        return Decision(choice, inputs, outputs, (best - runner_up) / best if best else 1.0, tuple(copiers))

    def advance(self) -> None:
        self._memory |= {key: np.minimum(row, self._model.memory_limit) for key, row in self._latest.items()}

    def replay(self, log: Iterable[State]) -> Iterator[tuple[State, Decision]]:
        """The decision in each logged run of one connection that had a subflow."""
        for state in log:
            if state["subflows"]:
                yield state, self.decide(state)
                if any(action["action"] == "push" for action in state["actions"]):
                    self.advance()

    def _settle(self, inputs: Array, memory: Array) -> Array:
        values = np.zeros((*inputs.shape[:-1], self._size))
        values[..., self._inputs] = inputs
        values[..., self._biases] = 1
        for column, weights in self._neurons:
            values[..., column] = np.maximum(0, values @ weights[0] + memory @ weights[1])
        return values

    def _scores(self, state: State, outputs: Array) -> dict[int | None, float]:
        """Each possible choice's output, in the order that breaks ties."""
        model, row = self._model, 0
        scores: dict[int | None, float]
        if model.mode == "meta":
            return dict(enumerate(outputs[0].tolist()))
        if model.slots:
            scores = {
                s["ID"]: float(outputs[0, index]) for index in range(model.slots) for s in slot(index).find(state)
            }
        else:
            scores = {s["ID"]: float(score) for s, score in zip(state["subflows"], outputs[:, 0], strict=True)}
            row = int(outputs[:, 0].argmax())
        if model.copies:
            has_room = with_room(model, state)
            scores = dict(sorted(scores.items(), key=lambda item: item[0] not in has_room))
        if model.wait and any(s["SKBS_IN_FLIGHT"] + s["QUEUED"] for s in state["subflows"]):
            scores[None] = float(outputs[row, -1])
        return scores
