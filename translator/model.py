"""What a genome's inputs and outputs mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from neatmp._errors import InputError
from neatmp._neat import Gene, Genome, Node, Role
from neatmp._program import Program, load_scheduler, split_constants
from neatmp.translator import meter
from neatmp.translator.inputs import INPUTS, find_input, slot
from neatmp.translator.pool import PORTABLE_VARIABLES, USER_SLOTS, Pool, prepare_pool
from neatmp.translator.sensor import Input

MAX_POOL = 16
MAX_SLOTS = 8
LAYOUTS = ("meta", "single", "double", "triple")

_SPARE_VARIABLES = 3  # a pool that leaves the network fewer than this is not worth keeping portable
_TAKEN_NAME = re.compile(
    "SCHEDULER|VAR|IF|ELSE|FOREACH|IN|RETURN|SET|SET_USER[1-8]?|PUSH|DROP|PRINT|VOID|AND|OR|NULL|TRUE|FALSE|"
    "info|schedulers|default|opt|measurements|trace"  # files of the kernel's own
)

_DEFAULT_POOLS = {
    "thesis": "min_rtt_50 round_robin",
    "latency": "min_rtt redundant redundant_if_q_empty selective_compensating",
    # Four degrees of using a backup: never, for what the others have no room for, when it is faster, and always.
    "cost": "min_rtt tap:R1=1000000 rtt_preference:R1=1 redundant",
}
_DEFAULT_INPUTS = {
    ("meta", "thesis"): "rtt_ratio cwnd_ratio fastest_rtt slowest_rtt",
    ("meta", "latency"): "rtt_ratio queue backlog fastest_window_free fastest_lost fastest_rtt slowest_rtt",
    ("meta", "cost"): "queue unacked primary_rtt primary_in_flight primary_window_free backup_rtt",
    ("static", "thesis"): "lost rtt cwnd in_flight window_open",
    ("static", "latency"): "queue lost rtt rtt_relative in_flight window_open queue_windows",
    ("static", "cost"): "queue backlog is_backup lost rtt in_flight window_open",
}
_COPYING_INPUTS = "base_delay queue_delay window_delay window_full silence queueing"


class TrainedOn(NamedTuple):
    """One kind of network that evolution saw: each path's name and backup flag, and the congestion control."""

    paths: tuple[str, ...]
    backup: tuple[bool, ...]
    congestion_control: str


@dataclass(frozen=True)
class Model:
    """All that a genome needs to become a program.

    A meta network has one output per pool member. A static one has one per slot, or with `slots = 0` a single output
    that scores each subflow in turn; with `wait`, a last output holds the packet back. With `copies`, a second output
    says whether the subflow repeats other subflows' packets while no new data waits.
    """

    mode: str
    inputs: tuple[str, ...]
    pool: tuple[Program, ...] = ()
    slots: int = 0
    wait: bool = False
    extended: bool = False
    name: str = "learned"
    trained_on: tuple[TrainedOn, ...] = ()
    notes: tuple[str, ...] = ()  # lines of prose for the program's header
    copies: bool = False

    def __post_init__(self) -> None:
        if self.mode not in ("meta", "static"):
            raise InputError(f"there is no mode '{self.mode}'", "use meta or static")
        if not is_scheduler_name(self.name):
            raise InputError(
                f"'{self.name}' cannot name a scheduler",
                "use up to 63 letters, digits and underscores, starting with a letter, and no reserved word",
            )
        if not 0 <= self.slots <= MAX_SLOTS:
            raise InputError(f"a network cannot have {self.slots} slots", f"use at most {MAX_SLOTS}")
        object.__setattr__(self, "inputs", tuple(find_input(name).name for name in self.inputs))
        for name in self.inputs:
            if self.inputs.count(name) > 1:
                raise InputError(f"the input '{name}' is named twice", "name it once")
            if self.mode == "meta" and INPUTS[name].per_subflow:
                raise InputError(
                    f"'{name}' belongs to one subflow, and a meta scheduler sees the whole connection",
                    f"use fastest_{name}, slowest_{name}, primary_{name} or backup_{name}, or --mode static",
                )
        self._check_pool()

    def _check_pool(self) -> None:
        if self.mode == "static" and self.pool:
            raise InputError("a static scheduler has no pool", "leave out --pool, or use meta mode")
        if self.mode == "meta" and (self.slots or self.wait):
            raise InputError("a meta scheduler has neither slots nor a wait output", "use static mode")
        if self.copies and self.mode == "meta":
            raise InputError("a meta scheduler leaves copies to its pool", "use static mode, or leave out --copies")
        if self.copies and (self.slots or self.wait):
            raise InputError("a network that sends copies has neither slots nor a wait output", "remove those")
        if self.mode == "meta" and not 2 <= len(self.pool) <= MAX_POOL:
            raise InputError(f"a pool needs 2 to {MAX_POOL} schedulers, not {len(self.pool)}", "change --pool")
        for member in self.pool:
            if member.is_stock:
                raise InputError(f"{member.label} is not a ProgMP program, so no pool can hold it", "use min_rtt")
        self.prepared_pool()

    def prepared_pool(self) -> Pool:
        registers = frozenset(filter(None, (INPUTS[name].register for name in self.inputs)))
        return prepare_pool(self.pool, registers, self.user_slots)

    @property
    def is_metered(self) -> bool:
        return any(INPUTS[name].metered for name in self.inputs)

    @property
    def user_slots(self) -> tuple[str, ...]:
        """Those left for the pool, or for the network's memory."""
        return tuple(name for name in USER_SLOTS if not (self.is_metered and name in meter.SLOTS))

    @property
    def in_flight(self) -> str:
        """The property that fills a window. Linux's own count, which is right during recovery too, is not portable."""
        return "PACKETS_IN_FLIGHT" if self.copies else "SKBS_IN_FLIGHT"

    @property
    def is_portable(self) -> bool:
        pool = self.prepared_pool()
        if self.extended or self.copies or pool.extended or any(INPUTS[name].extended for name in self.inputs):
            return False
        return pool.fewest_variables + _SPARE_VARIABLES <= PORTABLE_VARIABLES

    @property
    def dialect(self) -> str:
        return "portable" if self.is_portable else "extended"

    @property
    def layout(self) -> str:
        return "meta" if self.mode == "meta" else {0: "single", 2: "double", 3: "triple"}.get(self.slots, "positional")

    @property
    def scores_each_subflow(self) -> bool:
        return self.mode == "static" and not self.slots

    @property
    def sensors(self) -> list[Input]:
        """One per input node, in order, bias aside. With slots: the connection's, then each slot's."""
        inputs = [INPUTS[name] for name in self.inputs if name != "bias"]
        if not self.slots:
            return inputs
        groups = [slot(index) for index in range(self.slots)]
        slotted = [
            item.of(group, f"{group.name}_{item.name}") for group in groups for item in inputs if item.per_subflow
        ]
        return [item for item in inputs if not item.per_subflow] + slotted

    @property
    def output_names(self) -> list[str]:
        if self.mode == "meta":
            return [_member_name(member) for member in self.pool]
        return (
            ([f"slot{index + 1}" for index in range(self.slots)] or ["score"])
            + ["wait"] * self.wait
            + ["copy"] * self.copies
        )

    @property
    def memory_limit(self) -> float:
        """A recurrent link reads at most this, so that a loop which gains cannot run away."""
        return max(100.0, 4 * max(INPUTS[name].limit for name in ("bias", *self.inputs)))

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


def is_scheduler_name(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,62}", name)) and not _TAKEN_NAME.fullmatch(name)


def default_pool(objective: str = "thesis") -> list[str]:
    return _DEFAULT_POOLS.get(objective, _DEFAULT_POOLS["thesis"]).split()


def default_inputs(mode: str, objective: str = "thesis") -> list[str]:
    return _DEFAULT_INPUTS.get((mode, objective), _DEFAULT_INPUTS.get((mode, "thesis"), "")).split()


def make_model(
    mode: str = "meta",
    inputs: Sequence[str] | None = None,
    pool: Sequence[Program] | None = None,
    slots: int = 0,
    objective: str = "thesis",
    extended: bool = False,
    name: str = "learned",
    trained_on: Sequence[TrainedOn] = (),
    notes: Sequence[str] = (),
    copies: bool = False,
) -> Model:
    """A model to evolve. It has a bias, and if static a wait or a copy output. What is left out suits the objective."""
    static = mode == "static"
    defaults = default_inputs(mode, objective)
    if copies and static:
        defaults = _COPYING_INPUTS.split() + ["is_backup"] * (objective == "cost")
    names = [item for item in inputs or defaults if item.lower() != "bias"]
    members = pool or ([] if static else [load_scheduler(member) for member in default_pool(objective)])
    networks = tuple(dict.fromkeys(trained_on))
    waits = static and not copies
    slots = slots if waits else 0
    return Model(mode, ("bias", *names), tuple(members), slots, waits, extended, name, networks, tuple(notes), copies)


def original_model(layout: str, pool: Sequence[Program] = (), extended: bool = False, name: str = "learned") -> Model:
    """One of the original translator's layouts. Only the extended dialect has the RTT's true deviation."""
    if layout == "meta":
        inputs = ("rtt_ratio", "rtt_dev_ratio" if extended else "rtt_var_ratio", "cwnd_ratio", "subflows")
        members = tuple(pool or map(load_scheduler, default_pool()))
        return Model("meta", inputs, members, extended=extended, name=name)
    inputs = ("lost_packets", "rtt_ms", "rtt_dev_ms" if extended else "rtt_var_ms", "cwnd_packets")
    slots = {"single": 0, "double": 2, "triple": 3}[layout]
    return Model("static", inputs, tuple(pool), slots, extended=extended, name=name)


def start_genome(model: Model) -> Genome:
    """Every input linked to every output, with weight 0."""
    roles = [Role.BIAS] * ("bias" in model.inputs) + [Role.INPUT] * len(model.sensors)
    sensors = [Node(number, role) for number, role in enumerate(roles, 1)]
    outputs = [Node(len(sensors) + number, Role.OUTPUT) for number in range(1, len(model.output_names) + 1)]
    return Genome(sensors + outputs, [Gene(sensor.id, output.id, 0.0) for output in outputs for sensor in sensors])


def _member_name(member: Program) -> str:
    """The same wherever the member's file lies."""
    constants = ",".join(f"{register}={value}" for register, value in split_constants(member.label)[1].items())
    return f"{member.name}:{constants}" if constants else member.name
