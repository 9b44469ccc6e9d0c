"""A link's `delay_trace`, `loss_trace` and `signal`, once they are read from a file or from arrays."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neatmp._scenario.limits import MAX_SIGNAL, MAX_TRACE_NS
from neatmp._scenario.series import Series
from neatmp._scenario.units import SECOND, time_unit_ns
from neatmp._toml import BadValue

Values = NDArray[np.float64]

_MAX_DELAY_NS = 10 * SECOND


@dataclass(frozen=True)
class NamedSeries:
    name: str
    series: Series
    column_of_trace: str | None = None  # for a signal that came from the log of the link's rates

    def __repr__(self) -> str:
        return f"<trace {self.name}>"


def delays_of_arrays(arrays: Sequence[Any], unit: str | None) -> NamedSeries:
    if not (scale := time_unit_ns(unit or "")):
        raise BadValue("the delays have no unit of time", 'give `delay_unit="ms"` or the like')
    return _of_arrays(arrays, scale, (0, _MAX_DELAY_NS), "one-way delays from 0 to 10 s")


def losses_of_arrays(arrays: Sequence[Any]) -> NamedSeries:
    return _of_arrays(arrays, 1, (0, 1), "shares from 0 to 1")


def signals_of_arrays(arrays: Sequence[Any]) -> NamedSeries:
    return _of_arrays(arrays, 1, (-MAX_SIGNAL, MAX_SIGNAL), f"readings from -{MAX_SIGNAL} to {MAX_SIGNAL}", _filled)


def _filled(readings: Values) -> Values:
    """As in a log, the reading before a NaN holds, and the first one holds from the start."""
    has_one = ~np.isnan(readings)
    return readings[np.maximum.accumulate(np.where(has_one, np.arange(len(readings)), has_one.argmax()))].round()


def _of_arrays(
    arrays: Sequence[Any], scale: int, ends: tuple[int, int], what: str, tidy: Callable[[Values], Values] = np.asarray
) -> NamedSeries:
    """As in a log, the first time is 0, and the last value holds as long as the one before it."""
    fix = f"give (times in seconds, {what})"
    try:
        times_s, values = columns = np.array(arrays, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise BadValue("this is not two equally long arrays of numbers", fix) from None
    if columns.ndim != 2 or len(times_s) < 2:
        raise BadValue("the arrays have fewer than two numbers, or several dimensions", fix)
    with np.errstate(all="ignore"):
        starts_ns, values = np.round((times_s - times_s[0]) * SECOND), tidy(values * scale)
        checks = {
            "the time does not rise, or is over 24 h from the first": (np.diff(starts_ns, prepend=-1) > 0)
            & (starts_ns <= MAX_TRACE_NS),
            "the value is missing or outside the limits": (values >= ends[0]) & (values <= ends[1]),
        }
    for cause, passes in checks.items():
        if not passes.all():
            raise BadValue(f"at index {passes.argmin()}, {cause}", fix)
    series = without_repeats(
        Series(starts_ns.astype(np.int64), values, int(2 * starts_ns[-1] - starts_ns[-2]), "arrays")
    )
    return NamedSeries(f"arrays {series_digest(series)[:8]}", series)


def without_repeats(series: Series) -> Series:
    changes = np.diff(series.values, prepend=np.nan) != 0
    return replace(series, starts_ns=series.starts_ns[changes], values=series.values[changes])


def series_digest(series: Series) -> str:
    content = hashlib.sha256(f"{series.period_ns}/".encode())
    content.update(series.starts_ns.astype("<i8").tobytes())
    content.update(series.values.astype("<f8").tobytes())
    return content.hexdigest()
