"""What an engine runs: a scenario with one seed's draws made. `mptcp/setup.h` mirrors it.

Time 0 is when the workload, the traces, the events and all counters start. Every flow shakes hands before that, over
links without loss at their `rate_bps`. A digest leaves out a keyword-only field while it has its default, so that
adding one changes no scenario's digest.
"""

import hashlib
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neatmp._errors import InputError
from neatmp._scenario.limits import MAX_PACKETS, MAX_TAG, MAX_WRITE_BYTES

if TYPE_CHECKING:
    from neatmp._scenario.series import Series
    from neatmp._scenario.workload import Workload

MAX_PATHS = 8
TCP_HEADER_BYTES = 52  # IPv4, TCP and timestamps
DSS_OPTION_BYTES = 24  # on top of that, on each data packet of a subflow
UDP_HEADER_BYTES = 28
UNLIMITED_QUEUE_PACKETS = 10_000  # before a direction without a rate, where only ACKs of one instant wait
AQMS = ("none", "codel", "fq_codel")


@dataclass(frozen=True, eq=False)
class Trace:
    """A rate that changes in steps, and loops. Capacity that no packet uses is lost."""

    starts_ns: NDArray[np.int64]  # ascending from 0
    rates_bps: NDArray[np.float64]  # each holds until the next start
    period_ns: int
    origin: str = ""  # which column and unit of its file were taken


@dataclass(frozen=True)
class Bursts:
    """Gilbert and Elliott's two states, in time. A burst raises the link's loss to its own."""

    length_ns: int  # the mean, as is the next
    gap_ns: int
    loss: float


@dataclass(frozen=True)
class Starlink:
    """The ranges from which each reconfiguration draws."""

    rate_bps: tuple[float, float]
    delay_ns: tuple[float, float]


@dataclass(frozen=True)
class LinkSetup:
    """A queue, a transmitter, random loss and a delay, in that order."""

    name: str
    rate_bps: float  # of whole IP packets; with a trace, its mean, unless that is next to 0
    trace: Trace | None
    delay_ns: int
    return_delay_ns: int
    jitter_ns: int  # the delay varies uniformly by up to this much either way, and packets keep their order
    loss: float  # 0 to 1
    queue_packets: int  # those waiting, without the one being sent
    _: KW_ONLY
    queue_bytes: int = 0  # unless 0, this is the limit, and `queue_packets` is how many full packets fit
    queue_ns: int = 0  # unless 0, `queue_bytes` is what the link sends in this time
    aqm: int = 0  # an index into AQMS
    reorder: float = 0.0  # the share of packets that take `reorder_delay_ns` longer, and are overtaken
    reorder_delay_ns: int = 0
    return_rate_bps: float | None = None  # this and the next two are the ACKs'
    return_queue_packets: int = UNLIMITED_QUEUE_PACKETS
    return_loss: float = 0.0
    # Engines see the rest only as `Setup.variations`.
    delay_trace: "Series | None" = None  # `delay_ns` is its mean, and once drawn its first value
    loss_trace: "Series | None" = None
    bursts: Bursts | None = None
    starlink: Starlink | None = None
    return_delay_varies: bool = False  # as the delay does
    train_behind_m: float | None = None  # for a radio on a train, how far it is from the front
    signal: "Series | None" = None  # engines see it as `PathSetup.signal`

    @property
    def has_signal(self) -> bool:
        return self.signal is not None or self.train_behind_m is not None

    @property
    def traces(self) -> "dict[str, Trace | Series]":
        """The recordings that it plays, by the setting that follows each."""
        traces = {"rate_bps": self.trace, "delay_ns": self.delay_trace, "loss": self.loss_trace, "signal": self.signal}
        return {setting: trace for setting, trace in traces.items() if trace}


@dataclass(frozen=True, eq=False)
class Variation:
    """Steps of one setting of a link. They replace the link's own value, but never lower its loss."""

    link: int
    setting: str  # a field of LinkChange, or "signal"
    starts_ns: NDArray[np.int64]  # from 0, and never falling
    values: NDArray[np.float64]
    until_ns: int | None  # when an event takes over


@dataclass(frozen=True)
class LinkChange:
    """A link's new settings. None keeps a setting; a new rate ends the link's trace. A rate may be 0."""

    at_ns: int
    link: int
    rate_bps: float | None = None
    delay_ns: int | None = None
    return_delay_ns: int | None = None
    jitter_ns: int | None = None
    loss: float | None = None


@dataclass(frozen=True)
class RegisterChange:
    """The application sets a register. Those at time 0 precede its first write."""

    at_ns: int
    index: int  # 0 is R1
    value: int


@dataclass(frozen=True)
class PathSetup:
    name: str
    links: tuple[int, ...]  # indices into Setup.links, from sender to receiver
    backup: bool
    cost: float
    # When the scheduler first sees the subflow: 0 for the first path, and for all where there is a trace. Otherwise
    # one empty round trip of the first path and two of this one, which is how long Linux takes to join.
    join_ns: int
    _: KW_ONLY
    backup_flips_ns: tuple[int, ...] = ()  # when `backup` turns into its opposite
    signal: Variation | None = None  # drawn; in whole dBm

    @property
    def cost_thousandths(self) -> int:
        """ProgMP's COST. Only a free path has 0."""
        return min(max(round(self.cost * 1000), int(self.cost > 0)), 2**31 - 1)


@dataclass(frozen=True)
class CrossSetup:
    links: tuple[int, ...]
    udp_rate_bps: float | None  # of whole IP packets, each with `mss` bytes of payload; None for bulk TCP
    congestion_control: str  # a coupled one runs in its one-path form
    start_ns: int  # jittered by the seed
    stop_ns: int  # no new data after this


class WriteSchedule:
    """The writes of one run, as `Workload.writes` returns them. Fractions are rounded.

    Args:
        due_ns: When each write is due, in nanoseconds from the start and in order.
        sizes_bytes: Each write's size, from 1 byte to 1 GiB, or one size for all.
        tags: The tag of each write's packets, from 0 to 31, or one tag for all.
    """

    def __init__(self, due_ns: ArrayLike, sizes_bytes: ArrayLike, tags: ArrayLike = 0) -> None:
        self.due_ns = _column("due_ns", due_ns, None, 0, 2**62)
        self.sizes_bytes = _column("sizes_bytes", sizes_bytes, len(self.due_ns), 1, MAX_WRITE_BYTES)
        self.tags = _column("tags", tags, len(self.due_ns), 0, MAX_TAG)
        if (early := self.due_ns[1:] < self.due_ns[:-1]).any():
            raise InputError(f"`due_ns=` goes back at index {early.argmax() + 1}", "sort the writes by time")

    @staticmethod
    def every(interval_ns: int, duration_ns: int) -> NDArray[np.int64]:
        """The times, in nanoseconds, of writes at a fixed interval from 0 until the run ends."""
        if interval_ns < 1:
            raise InputError(f"`interval_ns=` cannot be {interval_ns}", "give 1 or more")
        _check_count(-(-duration_ns // interval_ns))
        return np.arange(0, duration_ns, interval_ns).astype(np.int64, copy=False)

    def _before(self, end_ns: int) -> "WriteSchedule":
        if self.due_ns[0] >= end_ns:
            raise InputError("the workload's first write is due after the run has ended", "write earlier")
        count = int(self.due_ns.searchsorted(end_ns))
        if count == len(self.due_ns):
            return self
        return WriteSchedule(self.due_ns[:count], self.sizes_bytes[:count], self.tags[:count])

    def _digest(self) -> str:
        return hashlib.sha256(np.array([self.due_ns, self.sizes_bytes, self.tags], dtype="<i8").tobytes()).hexdigest()


def _check_count(count: int) -> None:
    if count > MAX_PACKETS:
        raise InputError(f"{count:,} writes in one simulation, and the limit is {MAX_PACKETS:,}", "write less often")


def _column(name: str, values: ArrayLike, count: int | None, least: int, most: int) -> NDArray[np.int64]:
    """With a `count`, one number may stand for that many."""
    array = np.asarray(values)
    fits = array.shape in ((), (count,)) if count else array.ndim == 1 and array.size > 0
    if array.dtype.kind not in "biuf" or not fits:
        fix = f"give one number, or {count:,}: one for each write" if count else "give a list of at least one number"
        raise InputError(f"`{name}=` cannot be {array.dtype} values of the shape {array.shape}", fix)
    _check_count(array.size)
    array = array.round() if array.dtype.kind == "f" else array
    if not least <= array.min().item() <= array.max().item() <= most:
        index = int(((array >= least) & (array <= most)).argmin())
        raise InputError(f"`{name}=` is {array.flat[index]} at index {index}", f"give {least} to {most:,}")
    return np.full(count or array.size, array, dtype=np.int64)


@dataclass(frozen=True)
class Setup:
    seed: int
    duration_ns: int
    congestion_control: str
    mss: int  # payload bytes of a full packet
    receive_buffer_bytes: int
    send_buffer_bytes: int
    trace_start_ns: int  # where in each trace time 0 falls
    links: tuple[LinkSetup, ...]
    paths: tuple[PathSetup, ...]
    cross: tuple[CrossSetup, ...]
    # Engines read only its type, deadline_ns, end_register, _coded_bytes, and `writes` or its client.
    workload: "Workload"
    link_changes: tuple[LinkChange, ...]  # by time
    register_changes: tuple[RegisterChange, ...]  # by time
    _: KW_ONLY
    variations: tuple[Variation, ...] = ()  # drawn

    @cached_property
    def writes(self) -> WriteSchedule | None:
        """None for a bulk flow, which keeps the send buffer full, and for a workload that has a client."""
        return self.workload._schedule(self.duration_ns, self.mss, self.seed)
