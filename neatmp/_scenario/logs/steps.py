"""What is asked of a log, and the steps that every format's reader answers with."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neatmp._errors import InputError
from neatmp._scenario.clock import ELAPSED
from neatmp._scenario.limits import MAX_RATE_BPS, MAX_SIGNAL, MAX_TRACE_NS
from neatmp._scenario.units import SECOND
from neatmp._toml import BadValue, shorten

Measure = Literal["rate", "delay", "loss", "signal"]  # in bit/s, in nanoseconds one way, as a share, and in dBm

TRACE_KEYS: dict[Measure, str] = {"rate": "trace", "delay": "delay_trace", "loss": "loss_trace", "signal": "signal"}
_HIGHEST = {
    "rate": (MAX_RATE_BPS, "100 Gbit/s"),
    "delay": (10 * SECOND, "10 s one way"),
    "loss": (1, "100%"),
    "signal": (MAX_SIGNAL, f"{MAX_SIGNAL}"),
}
_IF_NEGATIVE = {"rate": "write 0 for an outage, or delete the row", "delay": "if the clocks differ, use round trips"}


@dataclass(frozen=True, eq=False)
class Series:
    """A value that changes in steps, and loops."""

    starts_ns: NDArray[np.int64]  # ascending from 0
    values: NDArray[np.float64]  # each holds until the next start
    period_ns: int
    origin: str = ""  # which column and unit were taken
    clock: str = ELAPSED  # what the log's own times count
    first_ns: int = 0  # the first of those

    @property
    def mean(self) -> float:
        """Summed exactly, because numpy's order of additions depends on the processor."""
        return math.fsum(self.values * np.diff(self.starts_ns, append=self.period_ns)) / self.period_ns


@dataclass(frozen=True)
class Query:
    file: Path
    measure: Measure
    column: str | None = None
    unit: str | None = None
    interval_ns: int | None = None  # between the rows of a log without times
    longest_ns: int = MAX_TRACE_NS

    def key(self, setting: str) -> str:
        """The link's key for the column, the unit or the interval."""
        return f"trace_{setting}" if self.measure == "rate" or setting == "interval" else f"{self.measure}_{setting}"

    def error(self, line: int, cause: str, fix: str) -> InputError:
        return InputError(cause, fix, self.file, line)

    @contextmanager
    def blaming(self, line: int) -> Iterator[None]:
        try:
            yield
        except BadValue as problem:
            raise self.error(line, problem.cause, problem.fix) from None

    def expect(self, tool: str, measures: Sequence[Measure], columns: Sequence[str]) -> str | None:
        """The column in lower case, if the tool's output has both it and the measure."""
        if self.measure not in measures:
            cause = f"this is the output of {tool}, which measures {' and '.join(measures)}, but no {self.measure}"
            raise self.error(1, cause, f"give it as the link's {' or '.join(TRACE_KEYS[each] for each in measures)}")
        if self.column and self.column.lower() not in columns:
            fix = f"remove {self.key('column')}" + f", or name one of {', '.join(columns)}" * bool(columns)
            raise self.error(1, f"the output of {tool} has no column '{shorten(self.column)}'", fix)
        return self.column and self.column.lower()


class Step(NamedTuple):
    line: int
    start_ns: int
    value: float


class ToolRun(NamedTuple):
    """One start of the measuring tool."""

    steps: list[Step]  # at least one
    end_ns: int
    clock: str


def series_of(query: Query, runs: Sequence[ToolRun], origin: str) -> Series:
    """Checks the steps. Between two runs, the last value holds. All but losses are rounded to whole units."""
    first_ns, (highest, limit) = runs[0].steps[0].start_ns, _HIGHEST[query.measure]
    starts_ns: list[int] = []
    end_ns = first_ns
    for run in runs:
        if starts_ns and (run.clock == ELAPSED or run.clock != runs[0].clock):
            cause = "another run begins here, and no clock times say when"
            raise query.error(run.steps[0].line, cause, "keep one run in each file, or record with timestamps")
        overlap_ns = end_ns - run.steps[0].start_ns
        shift_ns = (overlap_ns if 0 < overlap_ns <= SECOND else 0) - first_ns  # a clock may have whole seconds only
        for line, start_ns, value in run.steps:
            if starts_ns and start_ns + shift_ns <= starts_ns[-1]:
                raise query.error(line, "this time is not after the one above", "sort by time, one row for each")
            if start_ns + shift_ns > query.longest_ns:
                fix = "cut it into windows; if the times are not seconds, name their unit in a header, such as time_ms"
                raise query.error(
                    line, f"the log is longer than the limit of {query.longest_ns // 3600 // SECOND:,} h", fix
                )
            if query.measure == "signal" and not abs(value) <= MAX_SIGNAL:
                cause = f"the signal {value:.10g} is not from -{MAX_SIGNAL} to {MAX_SIGNAL}"
                raise query.error(line, cause, "write - where there is no reading, or check the column")
            if value < 0 and query.measure != "signal":
                raise query.error(
                    line, f"the {query.measure} is negative", _IF_NEGATIVE.get(query.measure, "correct it")
                )
            if not value <= highest:
                raise query.error(
                    line, f"the {query.measure} is above the limit of {limit}", "check the unit and the column"
                )
            starts_ns.append(start_ns + shift_ns)
        end_ns = run.end_ns + shift_ns + first_ns
    values = np.array([step.value for run in runs for step in run.steps], np.float64)
    values = values if query.measure == "loss" else values.round()
    period_ns = min(max(end_ns - first_ns, starts_ns[-1] + 1), 2 * query.longest_ns)
    return Series(np.array(starts_ns, np.int64), values, period_ns, origin, runs[0].clock, first_ns)
