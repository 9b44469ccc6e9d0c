"""Recorded decisions as arrays, so that many can be made again at once with other inputs."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neatmp._neat import Genome
from neatmp.eval.explain.carriers import Carriers
from neatmp.translator import Model
from neatmp.translator.inputs import slot
from neatmp.translator.reference import Decision, Evaluator, with_room
from neatmp.translator.sensor import State

Array = NDArray[np.float64]
Integers = NDArray[np.int64]

ABSENT = -1


@dataclass(frozen=True, eq=False)
class Decisions:
    """The first axis is the decision. The second is one row, or one for each subflow if the network scores each.

    A choice is a pool member's index, or else a path's place in its scenario, with sending nothing after the last.
    """

    times_s: Array
    inputs: Array
    memory: Array
    paths: Integers  # each row's, or ABSENT
    options: Integers  # the choice that each output, or each row and then nothing, stands for; ABSENT if not open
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


class Recording(NamedTuple):
    """One log's decisions of each kind, or None where there are none."""

    sends: Decisions | None
    copies: Decisions | None
    repeated_share: float  # of all pushes, if the network sends copies


class Chooser(Evaluator):
    """The reference, for scenarios with at most `paths` paths. Each log needs a chooser of its own."""

    def __init__(self, genome: Genome, model: Model, paths: int) -> None:
        super().__init__(genome, model)
        self._nothing, self._rows = paths, paths if model.scores_each_subflow else 1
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

    def choose_copier(self, inputs: Array, memory: Array, options: Integers) -> Integers:
        """The first subflow that can copy and wants to."""
        wants = self._settle(inputs, memory)[..., self._outputs[-1]] > 0
        open_ = (options != ABSENT) & np.column_stack([wants, np.ones(len(wants), dtype=bool)])
        return np.asarray(options[np.arange(len(options)), open_.argmax(axis=1)])

    def record(self, lines: Iterable[bytes], path_names: Sequence[str], stride: int) -> Recording:
        """The decisions among every `stride`th line of a log."""
        model, carriers = self._model, Carriers()
        sends, copies = [], []
        follows_pushes = self.has_memory or model.copies
        for number, line in enumerate(lines):
            wanted = number % stride == 0
            if not (wanted or model.is_metered or (follows_pushes and b'"push"' in line)):
                continue
            if not (state := json.loads(line))["subflows"]:
                continue
            pushed = any(action["action"] == "push" for action in state["actions"])
            if wanted and _has_choice(model, state, pushed):
                sends.append(self._decision(state, path_names))
            elif wanted and model.copies and (able := carriers.able_to_copy(state, with_room(model, state))):
                copies.append(self._copy_decision(state, path_names, able))
            elif pushed and self.has_memory:
                self.decide(state)
            else:
                self.observe(state)
            if pushed and follows_pushes:
                self.advance()
                carriers.note(state)
        return Recording(_stacked(sends), _stacked(copies), carriers.repeated_share)

    def _decision(self, state: State, path_names: Sequence[str]) -> tuple[object, ...]:
        model, decision, place = self._model, self.decide(state), _places(state, path_names)
        time_s, inputs, memory, paths = self._circumstances(state, decision, place)
        if model.mode == "meta":
            return time_s, inputs, memory, paths, range(len(model.pool)), decision.choice
        slots = [next((place[s["ID"]] for s in slot(index).find(state)), ABSENT) for index in range(model.slots)]
        busy = any(subflow["SKBS_IN_FLIGHT"] + subflow["QUEUED"] for subflow in state["subflows"])
        options = (slots or paths) + [self._nothing if busy else ABSENT] * model.wait
        choice = self._nothing if decision.choice is None else place[decision.choice]
        return time_s, inputs, memory, paths, options, choice

    def _copy_decision(self, state: State, path_names: Sequence[str], able: Sequence[int]) -> tuple[object, ...]:
        decision, place = self.decide(state), _places(state, path_names)
        time_s, inputs, memory, paths = self._circumstances(state, decision, place)
        able_paths = [place[key] for key in able]
        options = [*(path if path in able_paths else ABSENT for path in paths), self._nothing]
        choice = next((place[key] for key in decision.copiers if key in able), self._nothing)
        return time_s, inputs, memory, paths, options, choice

    def _circumstances(
        self, state: State, decision: Decision, place: Mapping[int, int]
    ) -> tuple[float, Array, Array, list[int]]:
        """The time, and each row's inputs, memory and path. The rows are in the order that breaks ties."""
        model = self._model
        rows = list(enumerate(place.items() if model.scores_each_subflow else [(0, 0)]))
        if model.copies:
            has_room = with_room(model, state)
            rows.sort(key=lambda row: row[1][0] not in has_room)
        inputs, memory = np.zeros((self._rows, len(self._sensors))), np.zeros((self._rows, self._size))
        paths = [ABSENT] * self._rows
        for row, (index, (key, path)) in enumerate(rows):
            inputs[row], memory[row], paths[row] = decision.inputs[index], self._memory.get(key, 0.0), path
        return state["time_ms"] / 1000, inputs, memory, paths


def _has_choice(model: Model, state: State, pushed: bool) -> bool:
    """With no data, or with every window full, the network's choice makes no difference; but a member may push then."""
    return bool(state["queues"]["Q"] and with_room(model, state)) or (pushed and model.mode == "meta")


def _places(state: State, path_names: Sequence[str]) -> dict[int, int]:
    return {subflow["ID"]: path_names.index(subflow["path"]) for subflow in state["subflows"]}


def _stacked(found: Sequence[tuple[object, ...]]) -> Decisions | None:
    return Decisions(*map(np.array, zip(*found, strict=True))) if found else None
