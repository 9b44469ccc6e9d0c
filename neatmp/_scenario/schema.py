"""The tables and keys of a scenario file, each value checked by itself. The builders check how they fit together."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PlainValidator, model_validator

from neatmp._files import suggest
from neatmp._scenario import limits
from neatmp._scenario.named_series import NamedSeries
from neatmp._scenario.setup import AQMS, MAX_PATHS
from neatmp._scenario.traces import NamedTrace
from neatmp._scenario.units import (
    is_unit,
    parse_rate_bps,
    parse_share,
    parse_size_bytes,
    parse_time_ns,
    rate_unit_bps,
    time_unit_ns,
)
from neatmp._toml import BadValue, Table, shorten

CONGESTION_CONTROLS = ("reno", "cubic", "bbr", "lia", "olia", "balia", "wvegas", "cmpbbr")
DEFAULT_BUFFER_BYTES = 4 << 20
_MODELS: dict[str, dict[str, Any]] = {
    # The advertised rates, and delays whose round trips have the measured quartiles of 40 and 60 ms.
    "starlink": {"rate": ["100Mbit", "200Mbit"], "delay": ["15ms", "35ms"], "queue": "100ms"},
    "train": {"rate": "30Mbit", "delay": "5ms", "queue": "100ms"},
}

Parser = Callable[[object], float]


class Range(NamedTuple):
    """The ends are equal for a fixed value."""

    low: float
    high: float


class QueueLimit(NamedTuple):
    """One of these is not 0."""

    packets: int = 0
    bytes: int = 0
    ns: int = 0


def _between(parse: Parser, least: str, most: str, or_zero: bool = False) -> Parser:
    low, high = parse(least), parse(most)

    def parse_bounded(value: object) -> float:
        if isinstance(value, list):
            raise BadValue("this cannot be a range", "give one value")
        number = parse(value)
        if not (low <= number <= high or (or_zero and number == 0)):
            raise BadValue(f"'{value}' is outside the limits", f"give a value from {least} to {most}")
        return number

    return parse_bounded


def _or_range(parse: Parser) -> Callable[[object], Range]:
    def parse_range(value: object) -> Range:
        if not isinstance(value, list):
            return Range(parse(value), parse(value))
        if len(value) != 2:
            raise BadValue(f"a range has two ends, not {len(value)}", "write [lowest, highest]")
        ends = Range(parse(value[0]), parse(value[1]))
        if ends.low > ends.high:
            raise BadValue("the range runs backwards", f'write ["{value[1]}", "{value[0]}"]')
        return ends

    return parse_range


def choose(value: object, choices: Collection[str]) -> str:
    word = re.sub(r"[-_\s]", "", str(value).lower())
    word = next((choice for choice in choices if choice.replace("_", "") == word), word)
    if word not in choices:
        cause = f"'{shorten(str(value))}' is not one of {', '.join(choices)}"
        raise BadValue(cause, suggest(shorten(word), choices, "choose one"))
    return word


def _one_of(*choices: str) -> PlainValidator:
    return PlainValidator(lambda value: choose(value, choices))


def _count_of(unit: str) -> BeforeValidator:
    """Lets a count carry the one unit that it can have."""

    def strip_unit(value: object) -> object:
        match = re.fullmatch(rf"\s*([0-9]{{1,9}})\s*(?:{unit})?\s*", value) if isinstance(value, str) else None
        return int(match[1]) if match else value

    return BeforeValidator(strip_unit)


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w .+-]{0,63}", value.strip(), re.ASCII):
        raise BadValue(f"'{shorten(value)}' is not a usable name", "use up to 64 of A-Z, a-z, 0-9, space and _ . + -")
    return value.strip()


def _file_name(value: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 1000:
        raise BadValue(f"{shorten(repr(value))} is not a file name", "write / in place of \\")
    return value.strip()


def _trace(value: object) -> str | NamedTrace:
    if not isinstance(value, str | NamedTrace):
        raise BadValue(f"{shorten(repr(value))} is not a file name", "put it in double quotes")
    return _file_name(value) if isinstance(value, str) else value


def _series(value: object) -> str | NamedSeries:
    if not isinstance(value, str | NamedSeries):
        raise BadValue(f"{shorten(repr(value))} is not a file name", "put it in double quotes")
    return _file_name(value) if isinstance(value, str) else value


def _time_unit(value: str) -> str:
    if time_unit_ns(value.strip()) is None:
        raise BadValue(f"'{shorten(value)}' is not a unit of time", 'write it like "ms"')
    return value.strip()


def _queue(value: object) -> QueueLimit:
    text = str(value).strip() if type(value) in (str, int) else ""
    unit = text.lstrip("0123456789.").strip()
    if time_unit_ns(unit):
        return QueueLimit(ns=int(_between(parse_time_ns, "1us", "10s")(text)))
    if is_unit(unit):
        return QueueLimit(bytes=int(_between(parse_size_bytes, "1B", "1GiB")(text)))
    count = re.fullmatch(r"([0-9]{1,9})\s*(?:p|pkts?|packets?)?", text)
    if not count or not 1 <= int(count[1]) <= limits.MAX_QUEUE_PACKETS:
        cause = f"'{shorten(str(value))}' is not a whole number of packets from 1 to {limits.MAX_QUEUE_PACKETS:,}"
        raise BadValue(cause, 'write it like 50, "64kB" or "100ms"')
    return QueueLimit(packets=int(count[1]))


def _register_index(value: object) -> int:
    match = re.fullmatch(r"[Rr]([1-9][0-9]?)", str(value).strip())
    if not match or int(match[1]) > limits.REGISTERS:
        raise BadValue(f"'{shorten(str(value))}' is not a register", f"write R1 to R{limits.REGISTERS}")
    return int(match[1]) - 1


def _rate_unit(value: str) -> str:
    if rate_unit_bps(value) is None:
        raise BadValue(f"'{shorten(value)}' is not a unit of rate", 'write it like "Mbit/s" or "B/s"')
    return value.strip()


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


_rate = _between(parse_rate_bps, "1kbit/s", "100Gbit/s")
_link_rate = _between(parse_rate_bps, "1kbit/s", "100Gbit/s", or_zero=True)
_delay = _between(parse_time_ns, "0s", "10s")
_loss = _between(parse_share, "0%", "100%")
_moment = _between(parse_time_ns, "0s", "24h")

Name = Annotated[str, AfterValidator(_name)]
Names = Annotated[list[Name], BeforeValidator(_listed)]
Route = Annotated[list[Name], Field(min_length=1, max_length=limits.MAX_LINKS_PER_FLOW), BeforeValidator(_listed)]
FileName = Annotated[str, AfterValidator(_file_name)]
Title = Annotated[str, AfterValidator(lambda text: text.strip()), Field(min_length=1)]
Rate = Annotated[float, PlainValidator(_rate)]
Delay = Annotated[int, PlainValidator(_delay)]
DelayRange = Annotated[Range, PlainValidator(_or_range(_delay))]
Moment = Annotated[int, PlainValidator(_moment)]
Period = Annotated[int, PlainValidator(_between(parse_time_ns, "1us", "1h"))]
ObjectSize = Annotated[int, PlainValidator(_between(parse_size_bytes, "1B", "1GiB"))]
Buffer = Annotated[int, PlainValidator(_between(parse_size_bytes, "1KiB", "256MiB"))]
CongestionControl = Annotated[str, _one_of(*CONGESTION_CONTROLS)]
Register = Annotated[int, PlainValidator(_register_index)]
Registers = dict[Register, Annotated[int, Field(ge=0, le=2**32 - 1)]]


class Section(Table):
    @classmethod
    def fix_for_unknown(cls, key: str) -> str:
        if cls is not ScenarioTable and key in ScenarioTable.known_keys() and key != "link":
            return "move it to the top of the file, above the first [table]"
        return super().fix_for_unknown(key)


class LinkTable(Section):
    model: Annotated[str, _one_of(*_MODELS)] | None = None
    rate: Annotated[Range, PlainValidator(_or_range(_link_rate))] | None = None
    trace: Annotated[str | NamedTrace, PlainValidator(_trace)] | None = None
    trace_unit: Annotated[str, AfterValidator(_rate_unit)] | None = None
    trace_column: Title | None = None
    trace_interval: Period | None = None
    delay: DelayRange | None = None
    return_delay: DelayRange | None = None
    jitter: DelayRange = Range(0, 0)
    loss: Annotated[Range, PlainValidator(_or_range(_loss))] = Range(0.0, 0.0)
    queue: Annotated[QueueLimit, PlainValidator(_queue)] | None = None
    aqm: Annotated[str, _one_of(*AQMS)] = "none"
    delay_trace: Annotated[str | NamedSeries, PlainValidator(_series)] | None = None
    delay_column: Title | None = None
    delay_unit: Annotated[str, AfterValidator(_time_unit)] | None = None
    loss_trace: Annotated[str | NamedSeries, PlainValidator(_series)] | None = None
    loss_column: Title | None = None
    loss_unit: Title | None = None
    signal: Annotated[str | NamedSeries, PlainValidator(_series)] | None = None
    signal_column: Title | None = None
    burst_length: Period | None = None
    burst_gap: Period | None = None
    burst_loss: Annotated[float, PlainValidator(_loss)] = 1.0
    reorder: Annotated[float, PlainValidator(_loss)] | None = None
    reorder_delay: Delay | None = None
    return_rate: Annotated[Range, PlainValidator(_or_range(_rate))] | None = None
    return_queue: Annotated[int, Field(ge=1, le=limits.MAX_QUEUE_PACKETS), _count_of("p|pkts?|packets?")] = 50
    return_loss: Annotated[Range, PlainValidator(_or_range(_loss))] = Range(0.0, 0.0)

    @model_validator(mode="before")
    @classmethod
    def _add_defaults(cls, data: Any) -> Any:
        """Those of the model. A column of signals is in the log of the rates, unless another is named."""
        if not isinstance(data, dict):
            return data
        if "signal_column" in data and isinstance(data.get("trace"), str):
            data = {"signal": data["trace"]} | data
        with suppress(KeyError, BadValue):  # the field says what is wrong with it
            return _MODELS[choose(data["model"], _MODELS)] | data
        return data


class NamedLinkTable(LinkTable):
    name: Name | None = None


class PathTable(NamedLinkTable):
    links: Route | None = None
    backup: bool = False
    cost: Annotated[float, Field(ge=0, le=limits.MAX_COST)] = 0.0


class CrossTable(Section):
    links: Route
    type: Annotated[Literal["tcp", "udp"], _one_of("tcp", "udp")] = "tcp"
    rate: Rate | None = None
    congestion_control: CongestionControl | None = None
    start: Moment = 0
    stop: Moment | None = None


class WorkloadTable(BaseModel, extra="allow", defer_build=True):
    """The class that `type` names checks the other keys. From Python, it is that class."""

    type: Any = "bulk"


class EventTable(Section):
    at: Moment
    links: Names = Field(default_factory=list)
    rate: Annotated[float, PlainValidator(_link_rate)] | None = None
    delay: Delay | None = None
    return_delay: Delay | None = None
    jitter: Delay | None = None
    loss: Annotated[float, PlainValidator(_loss)] | None = None
    backup: bool | None = None
    registers: Registers = Field(default_factory=dict)


class ScenarioTable(Section):
    duration: Annotated[int, PlainValidator(_between(parse_time_ns, "1ms", "1h"))]
    congestion_control: CongestionControl = "reno"
    mss: Annotated[int, Field(ge=limits.MIN_MSS, le=limits.MAX_MSS), _count_of("B|[Bb]ytes")] = 1400
    receive_buffer: Buffer = DEFAULT_BUFFER_BYTES
    send_buffer: Buffer = DEFAULT_BUFFER_BYTES
    objective: FileName | None = None
    trace_start: Annotated[Range, PlainValidator(_or_range(_moment))] = Range(0, 0)
    foreach: FileName | None = None
    path: list[PathTable] = Field(default=[], max_length=MAX_PATHS)
    link: dict[Name, LinkTable] = Field(default={}, max_length=limits.MAX_LINKS)
    cross: list[CrossTable] = Field(default=[], max_length=limits.MAX_CROSS_FLOWS)
    workload: WorkloadTable = Field(default_factory=WorkloadTable)
    event: list[EventTable] = Field(default=[], max_length=limits.MAX_EVENTS)
