"""A scenario's links, and the paths and cross flows over them."""

from dataclasses import replace
from typing import NamedTuple

from neatmp._files import suggest
from neatmp._scenario import train
from neatmp._scenario.draw import LinkRange, with_sized_queue
from neatmp._scenario.files import NamedFiles
from neatmp._scenario.schema import CrossTable, LinkTable, PathTable, QueueLimit, Range, ScenarioTable
from neatmp._scenario.series import Series
from neatmp._scenario.setup import (
    AQMS,
    UNLIMITED_QUEUE_PACKETS,
    Bursts,
    CrossSetup,
    LinkSetup,
    PathSetup,
    Starlink,
    Trace,
)
from neatmp._scenario.traces import nominal_rate_bps
from neatmp._toml import Document, Key

_DEFAULT_QUEUE_PACKETS = {"none": 50, "codel": 1_000, "fq_codel": 10_240}  # the last two are Linux's
_EXCLUDES = [("model", "trace"), ("model", "delay_trace"), ("delay", "delay_trace"), ("loss", "loss_trace")]
_NEEDS = {
    "trace_column": "trace",
    "trace_unit": "trace",
    "delay_column": "delay_trace",
    "delay_unit": "delay_trace",
    "loss_column": "loss_trace",
    "loss_unit": "loss_trace",
    "signal_column": "signal",
    "burst_length": "burst_gap",
    "burst_gap": "burst_length",
    "burst_loss": "burst_length",
    "reorder": "reorder_delay",
    "reorder_delay": "reorder",
    "return_queue": "return_rate",
}


class PlayedTrace(NamedTuple):
    link: int
    setting: str  # the field of LinkChange that ends it
    name: str
    trace: Trace | Series


def path_name(table: PathTable, index: int) -> str:
    return table.name or f"path{index + 1}"


def link_tables(document: Document, table: ScenarioTable) -> dict[str, tuple[Key, LinkTable]]:
    """Every link by name, with its place in the file: those of short-form paths first."""
    if not table.path:
        raise document.error(("path",), "there is no path", "add a [[path]] table with name, rate and delay")
    found: dict[str, tuple[Key, LinkTable]] = {}
    names = [path_name(path, index) for index, path in enumerate(table.path)]
    for index, (name, path) in enumerate(zip(names, table.path, strict=True)):
        if name in names[:index]:
            raise document.error(("path", index, "name"), f"two paths are named '{name}'", "rename one")
        check_route(document, ("path", index), path)
        if not path.links and name in table.link:
            cause = f"'{name}' names both this path's own link and [link.{name}]"
            raise document.error(("path", index), cause, f'rename one, or give the path only links = ["{name}"]')
        if not path.links:
            found[name] = ("path", index), path
    return found | {name: (("link", name), link) for name, link in table.link.items()}


def check_route(document: Document, key: Key, path: PathTable) -> None:
    settings = [each for each in LinkTable.known_keys() if each in path.model_fields_set]
    if path.links and settings:
        cause = f"a path with 'links' has no '{settings[0]}' of its own"
        raise document.error((*key, settings[0]), cause, f"move it to [link.{path.links[0]}]")


def check_link(document: Document, key: Key, name: str, link: LinkTable) -> None:
    error = document.error
    for one, other in _EXCLUDES:
        if {one, other} <= link.model_fields_set:
            raise error((*key, other), f"'{name}' has both a {one} and a {other}", "remove one")
    for one, other in _NEEDS.items():
        if one in link.model_fields_set and other not in link.model_fields_set:
            raise error((*key, one), f"'{name}' has a {one} but no {other}", f"remove it, or add a {other}")
    if link.model == "train" and link.signal:
        raise error((*key, "signal"), f"'{name}' is a train's radio, which has a signal already", "remove one")
    if link.rate and link.trace:
        raise error((*key, "trace"), f"'{name}' has both a rate and a trace", "remove one")
    if link.trace_interval and not (link.trace or link.delay_trace or link.loss_trace or link.signal):
        raise error(
            (*key, "trace_interval"), f"'{name}' has a trace_interval but no trace", "remove it, or add a trace"
        )
    if not link.rate and not link.trace:
        raise error(key, f"'{name}' has no rate", 'add rate = "10Mbit", or a trace')
    if link.rate and link.rate.high == 0:
        raise error((*key, "rate"), "a link cannot begin with a rate of 0", 'for an outage, write loss = "100%"')
    if not link.delay and not link.delay_trace:
        raise error(key, f"'{name}' has no delay", 'add delay = "10ms", one way')


def check_cross(document: Document, key: Key, flow: CrossTable) -> None:
    error = document.error
    if flow.type == "udp" and flow.rate is None:
        raise error(key, "a UDP flow needs a rate", 'add rate = "5Mbit"')
    if flow.type == "tcp" and flow.rate is not None:
        raise error((*key, "rate"), "a TCP flow finds its own rate", 'remove it, or add type = "udp"')
    if flow.type == "udp" and flow.congestion_control:
        raise error((*key, "congestion_control"), "a UDP flow has no congestion control", "remove it")
    if flow.stop is not None and flow.stop <= flow.start:
        raise error((*key, "stop"), "the flow stops before it has started", "give a stop after its start")


class Topology:
    def __init__(self, document: Document, table: ScenarioTable, files: NamedFiles, match: str | None) -> None:
        self._document, self._table, self._files, self._match = document, table, files, match
        self.tables = link_tables(document, table)
        self._indices = {name: index for index, name in enumerate(self.tables)}
        self.played: list[PlayedTrace] = []
        self.ranges: list[LinkRange] = []
        self.links = tuple(self._link(name, key, link) for name, (key, link) in self.tables.items())
        self.paths = tuple(self._path(index, path) for index, path in enumerate(table.path))
        self.cross = tuple(self._cross(("cross", index), flow) for index, flow in enumerate(table.cross))

    def indices(self, key: Key, names: list[str]) -> tuple[int, ...]:
        for position, name in enumerate(names):
            if name not in self._indices:
                route = next((path.links for path in self._table.path if path.name == name), None)
                fix = suggest(name, self._indices, f"add [link.{name}], or name one of {', '.join(self._indices)}")
                if route and name not in route:
                    fix = f"name the links of that path: {', '.join(route)}"
                raise self._document.error((*key, position), f"there is no link '{name}'", fix)
            if name in names[:position]:
                raise self._document.error((*key, position), f"the link '{name}' is named twice", "remove one")
        return tuple(self._indices[name] for name in names)

    def _link(self, name: str, key: Key, table: LinkTable) -> LinkSetup:
        check_link(self._document, key, name, table)
        index = self._indices[name]
        if table.rate:
            trace, rate_bps = None, table.rate.high
        else:
            named = self._files.trace(key, table, self._match)
            trace, rate_bps = named.trace, nominal_rate_bps(named.trace)
            self.played.append(PlayedTrace(index, "rate_bps", named.name, trace))
        delays, losses, signals = (
            self._files.series(key, table, measure, self._match) for measure in ("delay", "loss", "signal")
        )
        for setting, each in (("delay_ns", delays), ("loss", losses), ("signal", signals)):
            self.played += [PlayedTrace(index, setting, each.name, each.series)] if each else []
        delay = Range(delays.series.mean, delays.series.mean) if delays else table.delay
        assert delay
        starlink = Starlink(table.rate, delay) if table.model == "starlink" and table.rate else None
        queue = table.queue or QueueLimit(_DEFAULT_QUEUE_PACKETS[table.aqm])
        drawn = {
            ("rate_bps",): None if starlink else table.rate,
            ("delay_ns",) if table.return_delay else ("delay_ns", "return_delay_ns"): None if starlink else delay,
            ("return_delay_ns",): table.return_delay,
            ("jitter_ns",): table.jitter,
            ("loss",): table.loss,
            ("return_rate_bps",): table.return_rate,
            ("return_loss",): table.return_loss,
        }
        self.ranges += [LinkRange(index, names, ends) for names, ends in drawn.items() if ends and ends.low < ends.high]
        link = LinkSetup(
            name=name,
            rate_bps=rate_bps,
            trace=trace,
            delay_ns=int(delay.high),
            return_delay_ns=int((table.return_delay or delay).high),
            jitter_ns=int(table.jitter.high),
            loss=table.loss.high,
            queue_packets=queue.packets,
            queue_bytes=queue.bytes,
            queue_ns=queue.ns,
            aqm=AQMS.index(table.aqm),
            reorder=table.reorder or 0.0,
            reorder_delay_ns=table.reorder_delay or 0,
            return_rate_bps=table.return_rate.high if table.return_rate else None,
            return_queue_packets=table.return_queue if table.return_rate else UNLIMITED_QUEUE_PACKETS,
            return_loss=table.return_loss.high,
            delay_trace=delays.series if delays else None,
            loss_trace=losses.series if losses else None,
            starlink=starlink,
            return_delay_varies=bool(starlink or table.delay_trace) and not table.return_delay,
            train_behind_m=self._behind_m(name),
            signal=signals.series if signals else None,
        )
        if table.burst_length and table.burst_gap:
            link = replace(link, bursts=Bursts(table.burst_length, table.burst_gap, table.burst_loss))
        return with_sized_queue(link, self._table.mss)

    def _behind_m(self, name: str) -> float | None:
        """A train's radios are spread evenly from its front to its rear."""
        radios = [each for each, (_, link) in self.tables.items() if link.model == "train"]
        return train.LENGTH_M * radios.index(name) / max(len(radios) - 1, 1) if name in radios else None

    def _path(self, index: int, table: PathTable) -> PathSetup:
        name = path_name(table, index)
        links = self.indices(("path", index, "links"), table.links or [name])
        if len(radios := [self.links[each].name for each in links if self.links[each].has_signal]) > 1:
            cause = f"a path has one signal, but '{name}' crosses '{radios[0]}' and '{radios[1]}', which both have one"
            raise self._document.error(("path", index, "links"), cause, "keep the signal of one link")
        return PathSetup(name, links, table.backup, float(table.cost), join_ns=0)

    def _cross(self, key: Key, table: CrossTable) -> CrossSetup:
        check_cross(self._document, key, table)
        duration_ns = self._table.duration
        return CrossSetup(
            links=self.indices((*key, "links"), table.links),
            udp_rate_bps=table.rate,
            congestion_control=table.congestion_control or self._table.congestion_control,
            start_ns=min(table.start, duration_ns),
            stop_ns=min(table.stop or duration_ns, duration_ns),
        )
