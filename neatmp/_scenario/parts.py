"""A scenario's tables as Python writes them. Each keeps its keywords, and has them checked as a file's keys are."""

import pathlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from neatmp._arguments import FilePath, checked
from neatmp._scenario.files import NamedFiles
from neatmp._scenario.keywords import Keywords
from neatmp._scenario.logs.steps import TRACE_KEYS
from neatmp._scenario.named_series import delays_of_arrays, losses_of_arrays, signals_of_arrays
from neatmp._scenario.schema import CrossTable, EventTable, LinkTable, NamedLinkTable, PathTable
from neatmp._scenario.timeline import check_event
from neatmp._scenario.topology import check_cross, check_link, check_route
from neatmp._scenario.traces import trace_of_arrays
from neatmp._toml import BadValue

Quantity = str | float  # only 0 needs no unit
Varying = Quantity | Sequence[Quantity]


class _Part:
    def __init__(self, given: Mapping[str, Any]) -> None:
        call = f"{type(self).__name__}({repr(given['name']) if given.get('name') else ''})"
        keywords = {key: value for key, value in given.items() if key not in ("self", "__class__")}
        self._keywords = Keywords.of(call, keywords)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._keywords.data.items())})"

    def _read_arrays(self) -> None:
        data = self._keywords.data
        readers: dict[str, Callable[[list[Any]], object]] = {
            "trace": lambda arrays: trace_of_arrays(arrays, data.pop("trace_unit", None)),
            "delay_trace": lambda arrays: delays_of_arrays(arrays, data.pop("delay_unit", None)),
            "loss_trace": losses_of_arrays,
            "signal": signals_of_arrays,
        }
        for key, read in readers.items():
            try:
                if isinstance(data.get(key), list):
                    data[key] = read(data[key])
            except BadValue as problem:
                raise self._keywords.error((), f"'{key}': {problem.cause}", problem.fix) from None

    def _read_link(self, name: str, table: LinkTable) -> None:
        check_link(self._keywords, (), name, table)
        files, data = NamedFiles(self._keywords, pathlib.Path.cwd()), self._keywords.data
        column_of_trace = None if "signal" in data else table.signal_column
        for measure, key in TRACE_KEYS.items():
            if key in table.model_fields_set:
                data[key] = (
                    files.trace((), table, None) if measure == "rate" else files.series((), table, measure, None)
                )
        if column_of_trace:
            data["signal"] = replace(data["signal"], column_of_trace=column_of_trace)
        for key in [key for key in data if key.endswith(("_unit", "_column"))]:
            del data[key]


class Link(_Part):
    """A link that paths and cross flows name, and may share: a queue, a transmitter, loss and a delay.

    `rate`, `delay`, `return_delay`, `jitter`, `loss`, `return_rate` and `return_loss` may be ranges, such as
    `("10ms", "60ms")`, from which each seed draws.

    Args:
        name: What paths, cross flows and events call it.
        rate: The rate of whole IP packets, such as "20Mbit".
        trace: In place of `rate`: a throughput log, a Mahimahi trace or a shipped trace's name, which is read at once.
            Or a pair of arrays: times in seconds, and the rate that holds from each.
        trace_unit: The unit of the trace's rates, such as "B/s". A log's header may give it instead.
        trace_column: The title of the log's column of rates, where several could be meant.
        trace_interval: The time from one row to the next, such as "1s", for a log that has no times.
        delay: The one-way delay, such as "10ms".
        return_delay: The delay of the ACKs. The default is `delay`.
        jitter: How much the delay varies either way, such as "2ms". The default is 0.
        loss: The share of data packets lost at random, such as "0.5%". The default is 0.
        queue: How many packets can wait, or a size such as "64kB", or a time such as "100ms". The default is 50.
        aqm: "codel" or "fq_codel", which also lengthen the default queue. The default is "none", for drop-tail.
        delay_trace: In place of `delay`: a log, or a pair of arrays (times in seconds, one-way delays).
        delay_column: The column of that log to read.
        delay_unit: The unit of the trace's delays, such as "ms". A log may give it instead.
        loss_trace: In place of `loss`: a log, or a pair of arrays (times in seconds, shares from 0 to 1).
        loss_column: The column of that log to read.
        loss_unit: The unit of that log's losses, "%" or "share". The log may give it instead.
        burst_length: The mean length of a burst of loss, such as "50ms".
        burst_gap: The mean time from the end of one burst to the next, such as "2s".
        burst_loss: The loss during a burst. The default is "100%".
        reorder: The share of packets that are held back and overtaken, such as "1%".
        reorder_delay: How much longer those take, such as "5ms".
        return_rate: The rate of the ACKs' direction. The default is no limit.
        return_queue: How many ACKs can wait for that rate. The default is 50.
        return_loss: The share of ACKs lost at random. The default is 0.
        model: "starlink" pauses every 15 s and draws a new `rate` and `delay`. "train" is a Wi-Fi radio on a train,
            with handovers and a signal. Both have defaults for `rate`, `delay` and `queue`.
        signal: What schedulers see as `SIGNAL`, such as RSSI: a log, or a pair of arrays (times in seconds, dBm).
        signal_column: The column of that log to read. Without `signal`, it is a column of `trace`.
    """

    @checked
    def __init__(
        self,
        name: str,
        *,
        rate: Varying | None = None,
        trace: FilePath | Sequence[Any] | None = None,
        trace_unit: str | None = None,
        trace_column: str | None = None,
        trace_interval: Quantity | None = None,
        delay: Varying | None = None,
        return_delay: Varying | None = None,
        jitter: Varying | None = None,
        loss: Varying | None = None,
        queue: int | str | None = None,
        aqm: str | None = None,
        delay_trace: FilePath | Sequence[Any] | None = None,
        delay_column: str | None = None,
        delay_unit: str | None = None,
        loss_trace: FilePath | Sequence[Any] | None = None,
        loss_column: str | None = None,
        loss_unit: str | None = None,
        burst_length: Quantity | None = None,
        burst_gap: Quantity | None = None,
        burst_loss: Quantity | None = None,
        reorder: Quantity | None = None,
        reorder_delay: Quantity | None = None,
        return_rate: Varying | None = None,
        return_queue: int | str | None = None,
        return_loss: Varying | None = None,
        model: str | None = None,
        signal: FilePath | Sequence[Any] | None = None,
        signal_column: str | None = None,
    ) -> None:
        super().__init__(locals())
        self._read_arrays()
        self._read_link(name, self._keywords.validate(NamedLinkTable))


class Path(_Part):
    """The route of one subflow: either a link of its own, which takes the path's name, or a list of named links.

    Args:
        name: What results and events call it. The default is "path1", "path2" and so on.
        rate: The rate of whole IP packets, such as "20Mbit". This and the others above `links` are those of `Link`.
        trace: In place of `rate`: a file, a shipped trace's name, or a pair of arrays (times in seconds, rates).
        trace_unit: The unit of the trace's rates, such as "B/s".
        trace_column: The title of the log's column of rates.
        trace_interval: The time from one row to the next, for a log that has no times.
        delay: The one-way delay, such as "10ms", or a range, such as `("10ms", "60ms")`.
        return_delay: The delay of the ACKs. The default is `delay`.
        jitter: How much the delay varies either way. The default is 0.
        loss: The share of data packets lost at random, such as "0.5%". The default is 0.
        queue: How many packets can wait, or a size such as "64kB", or a time such as "100ms". The default is 50.
        aqm: "codel" or "fq_codel", which also lengthen the default queue. The default is "none", for drop-tail.
        delay_trace: In place of `delay`: a log, or a pair of arrays (times in seconds, one-way delays).
        delay_column: The column of that log to read.
        delay_unit: The unit of the trace's delays, such as "ms". A log may give it instead.
        loss_trace: In place of `loss`: a log, or a pair of arrays (times in seconds, shares from 0 to 1).
        loss_column: The column of that log to read.
        loss_unit: The unit of that log's losses, "%" or "share". The log may give it instead.
        burst_length: The mean length of a burst of loss, such as "50ms".
        burst_gap: The mean time from the end of one burst to the next, such as "2s".
        burst_loss: The loss during a burst. The default is "100%".
        reorder: The share of packets that are held back and overtaken, such as "1%".
        reorder_delay: How much longer those take, such as "5ms".
        return_rate: The rate of the ACKs' direction. The default is no limit.
        return_queue: How many ACKs can wait for that rate. The default is 50.
        return_loss: The share of ACKs lost at random. The default is 0.
        model: "starlink" pauses every 15 s and draws a new `rate` and `delay`. "train" is a Wi-Fi radio on a train,
            with handovers and a signal. Both have defaults for `rate`, `delay` and `queue`.
        signal: What schedulers see as `SIGNAL`, such as RSSI: a log, or a pair of arrays (times in seconds, dBm).
        signal_column: The column of that log to read. Without `signal`, it is a column of `trace`.
        links: In place of all those: the names of the scenario's links, from sender to receiver.
        backup: The flag that schedulers see.
        cost: The relative cost of each byte sent. Schedulers see it as `COST`, in thousandths.
    """

    @checked
    def __init__(
        self,
        name: str | None = None,
        *,
        rate: Varying | None = None,
        trace: FilePath | Sequence[Any] | None = None,
        trace_unit: str | None = None,
        trace_column: str | None = None,
        trace_interval: Quantity | None = None,
        delay: Varying | None = None,
        return_delay: Varying | None = None,
        jitter: Varying | None = None,
        loss: Varying | None = None,
        queue: int | str | None = None,
        aqm: str | None = None,
        delay_trace: FilePath | Sequence[Any] | None = None,
        delay_column: str | None = None,
        delay_unit: str | None = None,
        loss_trace: FilePath | Sequence[Any] | None = None,
        loss_column: str | None = None,
        loss_unit: str | None = None,
        burst_length: Quantity | None = None,
        burst_gap: Quantity | None = None,
        burst_loss: Quantity | None = None,
        reorder: Quantity | None = None,
        reorder_delay: Quantity | None = None,
        return_rate: Varying | None = None,
        return_queue: int | str | None = None,
        return_loss: Varying | None = None,
        model: str | None = None,
        signal: FilePath | Sequence[Any] | None = None,
        signal_column: str | None = None,
        links: str | Sequence[str] | None = None,
        backup: bool = False,
        cost: float = 0,
    ) -> None:
        super().__init__(locals())
        self._read_arrays()
        table = self._keywords.validate(PathTable)
        check_route(self._keywords, (), table)
        if not table.links:
            self._read_link(name or "path", table)


class CrossFlow(_Part):
    """Traffic that competes with the connection.

    Args:
        links: The names of the links that it crosses, from sender to receiver.
        type: "tcp" for a bulk flow, or "udp" for one of a constant rate.
        rate: A UDP flow's rate of whole IP packets, such as "5Mbit".
        congestion_control: A TCP flow's. The default is the scenario's.
        start: When it starts, such as "2s". Each seed adds 0 to 50 ms.
        stop: When it stops. The default is the end of the run.
    """

    @checked
    def __init__(
        self,
        links: str | Sequence[str],
        *,
        type: str = "tcp",
        rate: Quantity | None = None,
        congestion_control: str | None = None,
        start: Quantity = 0,
        stop: Quantity | None = None,
    ) -> None:
        super().__init__(locals())
        check_cross(self._keywords, (), self._keywords.validate(CrossTable))


class Event(_Part):
    """A change during the run. It changes only what it names.

    Args:
        at: When it happens, such as "5s".
        links: The names of the links that change.
        rate: Their new rate, which ends a trace. 0 is an outage that holds packets in the queue.
        delay: Their new one-way delay, which ends a trace of delay.
        return_delay: The new delay of their ACKs.
        jitter: Their new jitter.
        loss: Their new loss, which ends a trace of loss. "100%" is an outage that drops packets.
        backup: The new flag of every path that crosses one of them.
        registers: What the application sets, such as `{"R1": 500}`.
    """

    @checked
    def __init__(
        self,
        at: Quantity,
        *,
        links: str | Sequence[str] | None = None,
        rate: Quantity | None = None,
        delay: Quantity | None = None,
        return_delay: Quantity | None = None,
        jitter: Quantity | None = None,
        loss: Quantity | None = None,
        backup: bool | None = None,
        registers: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(locals())
        check_event(self._keywords, (), self._keywords.validate(EventTable), "NAME")
