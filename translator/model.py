"""What a genome's inputs and outputs mean. Each policy, in policies/, is a subclass of `Model` with a template."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neatmp._errors import InputError
from neatmp._neat import Gene, Genome, NodeGene, Role
from neatmp._program import Program
from neatmp.translator import meter
from neatmp.translator.circuit import Wiring
from neatmp.translator.own_inputs import find_sensors
from neatmp.translator.pool import (
    EXTENDED_VARIABLES,
    PORTABLE_REGISTERS,
    PORTABLE_VARIABLES,
    USER_SLOTS,
    Pool,
    prepare_pool,
)
from neatmp.translator.sensor import Sensor
from neatmp.translator.words import LoggedSubflow, LogLine

Array = NDArray[np.float64]
Rows = Sequence[LoggedSubflow | None]

ABSENT, WAIT = -1, -2  # in place of a choice: one that is not open, and sending nothing

_SPARE_VARIABLES = 3  # a pool that leaves the network fewer than this is not worth keeping portable
_TAKEN_NAME = re.compile(
    "SCHEDULER|VAR|IF|ELSE|FOREACH|IN|RETURN|SET|SET_USER[1-8]?|PUSH|DROP|PRINT|VOID|AND|OR|NULL|TRUE|FALSE|"
    "info|schedulers|default|opt|measurements|trace"  # files of the kernel's own
)


class TrainedOn(NamedTuple):
    """One kind of network that evolution saw: each path's name and backup flag, and the congestion control."""

    paths: tuple[str, ...]
    backup: tuple[bool, ...]
    congestion_control: str


class Resources(NamedTuple):
    """What is the same for every genome of a model."""

    named: list[Sensor]  # one for each of the model's inputs
    pool: Pool
    user_slots: tuple[str, ...]  # those left for the network's memory
    registers: list[str]  # likewise
    is_metered: bool
    is_portable: bool

    @property
    def variables(self) -> int:
        return PORTABLE_VARIABLES if self.is_portable else EXTENDED_VARIABLES


@dataclass(frozen=True)
class Model(ABC):
    """All that a genome needs to become a program. The subclass is its policy: how the outputs become a choice."""

    inputs: tuple[str, ...]  # names, or the text form of a user's own
    pool: tuple[Program, ...] = ()
    extended: bool = False
    name: str = "learned"
    trained_on: tuple[TrainedOn, ...] = ()
    notes: tuple[str, ...] = ()  # lines of prose for the program's header

    mode: ClassVar[str]
    template: ClassVar[str]
    rule: ClassVar[str]  # how it chooses, for the reader of an explanation
    header_defaults: ClassVar[Mapping[str, object]] = {}  # its own keys in a genome's comment
    default_inputs: ClassVar[Mapping[str, str]]  # by objective; those of "thesis" serve the others
    default_pools: ClassVar[Mapping[str, str]] = {"thesis": ""}
    chooses_paths: ClassVar[bool] = True  # or else outputs
    scores_each_subflow: ClassVar[bool] = False  # the network runs once for each
    copies: ClassVar[bool] = False  # the last output repeats other subflows' packets
    needs_extended: ClassVar[bool] = False
    slots = 0
    wait = False

    def __post_init__(self) -> None:
        if not is_scheduler_name(self.name):
            raise InputError(
                f"'{self.name}' cannot name a scheduler",
                "use up to 63 letters, digits and underscores, starting with a letter, and no reserved word",
            )
        named = find_sensors(self.inputs)
        object.__setattr__(self, "inputs", tuple(sensor.spec for sensor in named))
        names = [sensor.name for sensor in named]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"the input '{repeated}' is named twice", "name it once")
        self.validate(named)
        _resources(self)

    @classmethod
    def suits(cls, options: Mapping[str, Any]) -> bool:
        """Whether this, among the policies of its mode, is the one that a comment's keys or a user's options mean."""
        return True

    @classmethod
    def inputs_for(cls, objective: str) -> list[str]:
        return cls.default_inputs.get(objective, cls.default_inputs["thesis"]).split()

    @abstractmethod
    def validate(self, named: Sequence[Sensor]) -> None:
        """Raise InputError if the policy cannot have these inputs, this pool or its own fields' values."""

    @property
    @abstractmethod
    def output_names(self) -> list[str]: ...

    @abstractmethod
    def header_fields(self) -> dict[str, object]:
        """Its own lines in a genome's comment."""

    @abstractmethod
    def parts(self, wiring: Wiring) -> dict[str, object]:
        """What its template needs: the `circuit`, its `variables` with their text, and whatever the choice takes."""

    @abstractmethod
    def options(self, line: LogLine, rows: Rows) -> list[int]:
        """What each of `scores` stands for in a run: a subflow's ID or an output's index, or WAIT, or ABSENT."""

    def judged(self, inputs: Array, outputs: Array) -> Array:
        """What `scores` gets, if the choice rests on more than the outputs."""
        return outputs

    def scores(self, outputs: Array, is_open: NDArray[np.bool_]) -> Array:
        """By decision and option, from the outputs by decision, row and output. The first of the highest wins."""
        return outputs[:, 0]

    def rows(self, line: LogLine) -> Rows:
        """The subflow that is `s` each time that the network runs, in the order that breaks ties."""
        return [None]

    def with_room(self, line: LogLine) -> list[int]:
        """The IDs of the subflows whose window has room, as the program counts."""
        return [s["ID"] for s in line["subflows"] if s["CWND"] > s[self.in_flight] + s["QUEUED"]]

    def has_choice(self, line: LogLine, pushed: bool) -> bool:
        """With no data, or with every window full, the network's choice makes no difference."""
        return bool(line["queues"]["Q"] and self.with_room(line))

    @property
    def layout(self) -> str:
        """Its name among the original translator's models."""
        return self.mode

    @property
    def in_flight(self) -> str:
        """The property that fills a window. Linux's own count is right during recovery too, but is not portable."""
        as_linux = self.copies or any(member.counts_packets for member in self.pool)
        return "PACKETS_IN_FLIGHT" if as_linux else "SKBS_IN_FLIGHT"

    @property
    def waits_for_room(self) -> bool:
        """Whether the program may skip the network while every window is full."""
        return all(member.respects_cwnd for member in self.pool)

    @property
    def respects_cwnd(self) -> bool:
        """Whether that holds by the count that other programs use too."""
        return self.waits_for_room and self.in_flight == "SKBS_IN_FLIGHT"

    @property
    def resources(self) -> Resources:
        return _resources(self)

    @property
    def is_extended(self) -> bool:
        return not self.resources.is_portable

    @property
    def output_variables(self) -> list[str]:
        """What an extended program calls the outputs."""
        return self.output_names

    @property
    def dialect(self) -> str:
        return "portable" if self.resources.is_portable else "extended"

    @property
    def sensors(self) -> list[Sensor]:
        """One per input node, in order, bias aside."""
        return [sensor for sensor in self.resources.named if sensor.name != "bias"]

    def wiring(self, genome: Genome) -> Wiring:
        """A recurrent link reads a bounded value, so that a loop which gains cannot run away."""
        self.check(genome)
        memory_limit = max([100.0, *(4 * sensor.limit for sensor in self.resources.named)])
        return Wiring(genome, self.sensors, memory_limit, self.output_variables if self.is_extended else ())

    def check(self, genome: Genome) -> None:
        """Raise InputError unless the genome has this model's shape."""
        sensors, outputs = [item.name for item in self.sensors], self.output_names
        if len(genome.inputs) != len(sensors):
            raise InputError(
                f"the genome has {len(genome.inputs)} inputs, but the model has {len(sensors)}: {' '.join(sensors)}",
                "use the model and inputs that it was evolved with",
            )
        if len(genome.outputs) != len(outputs):
            raise InputError(
                f"the genome has {len(genome.outputs)} outputs, but the model has {len(outputs)}: {' '.join(outputs)}",
                "give one pool member per output" if self.pool else "use the model that it was evolved with",
            )


@lru_cache(maxsize=32)
def _resources(model: Model) -> Resources:
    named = find_sensors(model.inputs)
    is_metered = any(sensor.is_metered for sensor in named)
    slots = USER_SLOTS[: -len(meter.STATE)] if is_metered else USER_SLOTS
    read = frozenset(register for sensor in named for register in sensor.registers)
    own_names = frozenset(sensor.variable.name for sensor in named if sensor.recipe).union(model.output_variables)
    pool = prepare_pool(model.pool, read, slots, own_names)
    is_portable = (
        not (model.extended or model.needs_extended or pool.extended)
        and all(sensor.is_portable for sensor in named)
        and pool.fewest_variables + _SPARE_VARIABLES <= PORTABLE_VARIABLES
    )
    registers = [register for register in pool.free_registers if (register in PORTABLE_REGISTERS) == is_portable]
    return Resources(named, pool, slots[:1] if is_portable else slots, registers, is_metered, is_portable)


def is_scheduler_name(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,62}", name)) and not _TAKEN_NAME.fullmatch(name)


def start_genome(model: Model) -> Genome:
    """Every input linked to every output, with weight 0."""
    roles = [Role.BIAS] * ("bias" in model.inputs) + [Role.INPUT] * len(model.sensors)
    sensors = [NodeGene(number, role) for number, role in enumerate(roles, 1)]
    outputs = [NodeGene(len(sensors) + number, Role.OUTPUT) for number in range(1, len(model.output_names) + 1)]
    return Genome(sensors + outputs, [Gene(sensor.id, output.id, 0.0) for output in outputs for sensor in sensors])
