"""What the application writes. The built-in kinds are in workloads/, and a user's is a subclass like those."""

import hashlib
import math
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PydanticUserError, create_model

from neatmp._errors import InputError
from neatmp._scenario import schema
from neatmp._scenario.files import NamedFiles
from neatmp._scenario.keywords import Keywords
from neatmp._scenario.setup import WriteSchedule
from neatmp._toml import BadValue, Document, Key

Requests = Generator[WriteSchedule | None, int, None]

# The fields of every result that say how well a scheduler did. A workload may add its own.
MEASURES = (
    "goodput_mbps",
    "total_mbps",
    "delay_ms",
    "fairness",
    "value",
    "latency_p50_ms",
    "latency_p95_ms",
    "on_time_share",
    "cost",
    "extra_share",
)
_TAKEN_FIELDS = "scenario scheduler engine seed paths cross warnings packets cpu_seconds samples own score sweep"

# The latest schedule that was made without chance, and so holds for every seed.
_SEEDLESS: dict[tuple["Workload", int, int], WriteSchedule | None] = {}


@dataclass(frozen=True, eq=False)
class Deliveries:
    """What became of the writes of one run, as `Workload.measure` gets it. Times are nanoseconds from the start.

    Attributes:
        due_ns: When each write was due at the sender.
        sizes_bytes: Each write's size.
        delivered_ns: When each write had arrived in full and in order. It lacks the last ones if those did not.
        bytes_delivered: All that arrived in order, with the part of an unfinished write.
        end_ns: When the run ended.
    """

    due_ns: NDArray[np.int64]
    sizes_bytes: NDArray[np.int64]
    delivered_ns: NDArray[np.int64]
    bytes_delivered: int
    end_ns: int


class Workload:
    """What the application writes, and when. Subclass it for traffic that the built-in ones cannot make.

    A subclass states its keys as annotated attributes, perhaps with defaults, and defines `writes` or `requests`. A key
    of the type `Workload.Size`, `Workload.Time` or `Workload.Rate` is given with its unit, such as "25kB", and its
    attribute then holds bytes, nanoseconds or bit/s. What the send buffer has no room for waits in the application, and
    its latency counts from when it was due.

    Args:
        deadline: The bound on a write's latency for `on_time_share`, such as "150ms".
        end_register: A register, such as "R2", that is 0 while a write is partly in the send buffer and 1 afterwards.
        registers: What the application sets before its first write, such as `{"R1": 1000}`.

    Attributes:
        fields: The result fields that matter for it, the foremost first. `measure` gives those that are its own.
        objective: The built-in objective that holds where neither the scenario nor the call names one.
    """

    Size = Annotated[schema.ObjectSize, Field(examples=["50kB"])]
    Time = Annotated[schema.Period, Field(examples=["100ms"])]
    Rate = Annotated[schema.Rate, Field(examples=["5Mbit"])]

    deadline: schema.Period | None = None
    end_register: schema.Register | None = None
    registers: schema.Registers = {}  # noqa: RUF012 (each instance gets a copy)

    fields: ClassVar[tuple[str, ...]] = ("latency_p95_ms", "on_time_share")
    objective: ClassVar[str] = "thesis"

    _given: dict[str, Any]  # the keys as they were written
    _without: ClassVar[tuple[str, ...]] = ()  # inherited keys that make no sense for this kind

    def __new__(cls, *_unnamed: object, **_keys: object) -> Self:
        if cls.__init__ is not Workload.__init__:
            raise InputError(f"{cls.__name__} has an __init__ of its own", "state its keys as annotated attributes")
        return super().__new__(cls)

    def __init__(self, *unnamed: object, **keys: object) -> None:
        name = type(self).__name__
        if unnamed:
            raise InputError(f"{name}() takes keywords only", f"use {', '.join(keys_of(type(self)))}")
        document = Keywords.of(f"{name}()", keys)
        self._read(document, (), document.data, NamedFiles(document, Path.cwd()), None)

    def writes(self, duration_ns: int, mss: int, rng: np.random.Generator) -> WriteSchedule | None:
        """Make the writes of one run. Those that are due from its end on are left out.

        Args:
            duration_ns: How long the run lasts.
            mss: The payload bytes of a full packet.
            rng: The only source of chance that may be used. The run's seed determines it.

        Returns:
            The schedule. Only `Bulk` has none.
        """
        raise NotImplementedError("define writes(self, duration_ns, mss, rng) in a subclass")

    def requests(self, duration_ns: int, mss: int, rng: np.random.Generator) -> Requests:
        """In place of `writes`, for a receiver that asks for data as other data arrives. It is a generator.

        It yields a `WriteSchedule` of the requests that the receiver sends next, or None. Each `yield` returns when the
        next answer had arrived in full, in nanoseconds. A request leaves at its `due_ns`, or at once if that has
        passed, and the sender writes its answer one return delay later. Requests and answers keep their order.

        Args:
            duration_ns: How long the run lasts.
            mss: The payload bytes of a full packet.
            rng: The only source of chance that may be used. The run's seed determines it.
        """
        raise NotImplementedError

    def measure(self, run: Deliveries) -> Mapping[str, float]:
        """Compute those of `fields` that not every result has.

        Args:
            run: When each write was due, and when it arrived.

        Returns:
            A finite number for each, also where nothing has arrived.
        """
        return {}

    @property
    def type(self) -> str:
        """The class's name in lower case, by which a scenario file chooses a built-in one."""
        return type(self).__name__.lower()

    @property
    def deadline_ns(self) -> int | None:
        return self.deadline

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._given.items())})"

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a workload cannot be changed, so '{name}' cannot be set; make a new one")

    @property
    def _reacts(self) -> bool:
        return type(self).requests is not Workload.requests

    @property
    def _coded_bytes(self) -> int:
        """The size of each write if they are coded, and otherwise 0."""
        return 0

    def _read(self, document: Document, at: Key, keys: dict[str, Any], files: NamedFiles, match: str | None) -> None:
        """Take the keys that lie at `at` in the document."""
        table = _table_of(type(self))  # type: ignore[arg-type]
        if keys.keys() <= table.model_fields.keys():
            for key, field in table.model_fields.items():
                if field.is_required() and key not in keys:
                    fix = f'add {key} = "{field.examples[0]}"' if field.examples else "add it"
                    raise document.error((*at, "type"), f"the workload '{self.type}' needs '{key}'", fix)
        vars(self).update(document.validate(table, at, keys), _given=keys)
        try:
            self._prepare(lambda name: files.find((*at, "file"), name, match))
        except BadValue as problem:
            raise document.error(at + problem.below, problem.cause, problem.fix) from None

    def _prepare(self, find: Callable[[str], Path]) -> None:
        """Raise BadValue if the keys do not fit together, and read what the key `file` names."""

    @contextmanager
    def _blamed(self, method: str, seed: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"the workload '{self.type}': {error.cause}", error.fix) from error
        except Exception as error:
            cause = f"{type(self).__name__}.{method}() raised {error!r} with seed {seed}"
            raise InputError(cause, "correct that method") from error

    @staticmethod
    def _rng(seed: int) -> np.random.Generator:
        return np.random.default_rng(int.from_bytes(hashlib.sha256(f"{seed}/workload".encode()).digest()[:16]))

    def _measure(self, run: Deliveries, seed: int) -> dict[str, float]:
        with self._blamed("measure", seed):
            found, wanted = self.measure(run), own_fields(type(self))
            if set(found) != set(wanted) or not all(map(math.isfinite, found.values())):
                raise InputError(
                    f"measure() returned {found}", f"return a finite number for each of {', '.join(wanted)}"
                )
            return {name: float(found[name]) for name in wanted}

    def _schedule(self, duration_ns: int, mss: int, seed: int) -> WriteSchedule | None:
        if self._reacts:
            return None
        if (self, duration_ns, mss) in _SEEDLESS:
            return _SEEDLESS[self, duration_ns, mss]
        rng = self._rng(seed)
        unused = rng.bit_generator.state
        with self._blamed("writes", seed):
            schedule = self.writes(duration_ns, mss, rng)
        if self.type == "bulk" and schedule is not None:
            raise InputError("only the built-in workload may be named Bulk", "rename the class")
        if self.type != "bulk" and not isinstance(schedule, WriteSchedule):
            cause = f"{type(self).__name__}.writes() returned {type(schedule).__name__}"
            raise InputError(cause, "return a neatmp.WriteSchedule")
        schedule = schedule and schedule._before(duration_ns)
        is_ours = type(self).__module__.startswith("neatmp.")  # a user's may have other sources of chance
        if is_ours and rng.bit_generator.state == unused and not rng.bit_generator.seed_seq.n_children_spawned:  # type: ignore[attr-defined]
            _SEEDLESS.clear()
            _SEEDLESS[self, duration_ns, mss] = schedule
        return schedule


def own_fields(kind: type[Workload]) -> list[str]:
    return [name for name in kind.fields if name not in MEASURES]


def keys_of(kind: type[Workload]) -> list[str]:
    return _table_of(kind).known_keys()  # type: ignore[arg-type]  # mypy doubts that a class can be hashed


@cache
def _table_of(kind: type[Workload]) -> type[schema.Section]:
    try:
        fields: dict[str, Any] = {
            key: (hint, Field(getattr(kind, key, ...), validate_default=isinstance(getattr(kind, key, None), str)))
            for key, hint in get_type_hints(kind, include_extras=True).items()
            if get_origin(hint) is not ClassVar and not key.startswith("_") and key not in kind._without
        }
        if taken := fields.keys() & {"type", "writes", "requests", "measure", "fields", "objective", "deadline_ns"}:
            raise InputError(f"{kind.__name__} cannot have a key '{min(taken)}'", "rename it")
        if isinstance(kind.fields, str) or not set(kind.fields).isdisjoint(_TAKEN_FIELDS.split()):
            raise InputError(f"{kind.__name__}.fields cannot be {kind.fields!r}", "give a tuple of measures' names")
        table = create_model(kind.__name__, __base__=schema.Section, **fields)
        table.model_rebuild()
    except (PydanticUserError, NameError) as error:
        fix = "use Workload.Size, .Time or .Rate, or int, float, bool, str, or lists of those"
        raise InputError(f"a key of {kind.__name__} has a type that cannot be checked", fix) from error
    return table
