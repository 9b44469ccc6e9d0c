"""Recorded decisions as arrays, so that many can be made again at once with other inputs."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from neatmp._neat import Genome
from neatmp.translator import Model
from neatmp.translator.inputs import slot
from neatmp.translator.reference import Evaluator
from neatmp.translator.sensor import State

Array = NDArray[np.float64]
Integers = NDArray[np.int64]

ABSENT = -1


@dataclass(frozen=True, eq=False)
class Decisions:
    """The first axis is the decision. The second is one row, or one for each subflow if the network scores each.

    A choice is a pool member's index, or else a path's place in its scenario, with waiting after the last path.
    """

    times_s: Array
    inputs: Array
    memory: Array
    paths: Integers  # each row's, or ABSENT
    options: Integers  # the choice that each output, or each row and then waiting, stands for; ABSENT if not open
    choices: Integers

    def __len__(self) -> int:
        return len(self.times_s)

    def at(self, places: Integers) -> "Decisions":
        return Decisions(*(getattr(self, field.name)[places] for field in fields(self)))

    def spread(self, count: int) -> "Decisions":
        """At most so many, evenly spaced."""
        return self.at(np.linspace(0, len(self) - 1, min(count, len(self))).astype(np.int64))

    @staticmethod
    def joined(parts: Sequence["Decisions"]) -> "Decisions":
        return Decisions(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Decisions)))


class Chooser(Evaluator):
    """The reference, for scenarios with at most `paths` paths. Each log needs a chooser of its own."""

    def __init__(self, genome: Genome, model: Model, paths: int) -> None:
        super().__init__(genome, model)
        self._waiting, self._rows = paths, paths if model.scores_each_subflow else 1
        self.has_memory = any(link.delayed and link.weight for neuron in genome.neurons() for link in neuron.links)

    def choose(self, inputs: Array, memory: Array, options: Integers) -> Integers:
        """What `decide` would, for many decisions."""
        outputs = self._settle(inputs, memory)[..., self._outputs]
        scores, each = outputs[:, 0], np.arange(len(outputs))
        if self._model.scores_each_subflow:
            scores = np.where(options[:, : self._rows] == ABSENT, -1.0, outputs[:, :, 0])
            if self._model.wait:
                scores = np.column_stack([scores, outputs[each, scores.argmax(axis=1), -1]])
        return np.asarray(options[each, np.where(options == ABSENT, -1.0, scores).argmax(axis=1)])

    def record(self, lines: Iterable[bytes], path_names: Sequence[str], stride: int) -> Decisions | None:
        """The decisions among every `stride`th line of a log, or None if there are none."""
        found = []
        for number, line in enumerate(lines):
            wanted = number % stride == 0
            remembered = self.has_memory and b'"push"' in line
            if not (wanted or remembered) or not (state := json.loads(line))["subflows"]:
                continue
            pushed = any(action["action"] == "push" for action in state["actions"])
            if wanted and (pushed or _could_send(state)):
                found.append(self._decision(state, path_names))
            elif pushed:
                self.decide(state)
            if pushed:
                self.advance()
        return Decisions(*map(np.array, zip(*found, strict=True))) if found else None

    def _decision(self, state: State, path_names: Sequence[str]) -> tuple[object, ...]:
        model, decision = self._model, self.decide(state)
        place = {subflow["ID"]: path_names.index(subflow["path"]) for subflow in state["subflows"]}
        keys = list(place) if model.scores_each_subflow else [0]
        inputs, memory = np.zeros((self._rows, len(self._sensors))), np.zeros((self._rows, self._size))
        inputs[: len(keys)] = decision.inputs
        for row, key in enumerate(keys):
            memory[row] = self._memory.get(key, 0.0)
        paths = [*(place.values() if model.scores_each_subflow else [0]), *[ABSENT] * (self._rows - len(keys))]
        if model.mode == "meta":
            return state["time_ms"] / 1000, inputs, memory, paths, range(len(model.pool)), decision.choice
        slots = [next((place[s["ID"]] for s in slot(index).find(state)), ABSENT) for index in range(model.slots)]
        busy = any(subflow["SKBS_IN_FLIGHT"] + subflow["QUEUED"] for subflow in state["subflows"])
        options = (slots or paths) + [self._waiting if busy else ABSENT] * model.wait
        choice = self._waiting if decision.choice is None else place[decision.choice]
        return state["time_ms"] / 1000, inputs, memory, paths, options, choice


def _could_send(state: State) -> bool:
    """With no data, or with every window full, the network's choice makes no difference."""
    return bool(state["queues"]["Q"]) and any(s["CWND"] > s["SKBS_IN_FLIGHT"] + s["QUEUED"] for s in state["subflows"])
