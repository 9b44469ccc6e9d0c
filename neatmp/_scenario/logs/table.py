"""Logs in columns: one of times, and one of rates, delays, losses or signals."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import groupby
from statistics import mean

from neatmp._scenario.cells import decimal_mark, is_value, parse_number, split_unit
from neatmp._scenario.clock import ELAPSED, UTC, Clock, is_clock_time
from neatmp._scenario.logs.columns import RATE_UNIT, TWO_COLUMNS, Layout, cell_of, find_layout
from neatmp._scenario.logs.steps import Query, Series, Step, ToolRun, series_of
from neatmp._scenario.sheet import Sheet
from neatmp._scenario.units import MILLISECOND, SECOND, bits_or_bytes, rate_unit_bps, time_unit_ns
from neatmp._toml import BadValue, shorten

_EPOCH_SECONDS = range(10**9, 10**11)  # from the year 2001 to 5138, but 1973 in milliseconds
_NOT_MEASURED = re.compile(r"-*|nan|#?n/?a|null|none", re.IGNORECASE)
_SHARE_UNITS = dict.fromkeys(["%", "percent", "pct"], Decimal("0.01")) | dict.fromkeys(
    ["share", "fraction"], Decimal(1)
)
_ROUND_TRIP = re.compile(r"rtt|round.?trip|ping", re.IGNORECASE)
_ONE_WAY = re.compile(r"delay|one.?way|owd", re.IGNORECASE)

_Scale = Callable[[str], int | Decimal | None]
_UNITS: dict[str, tuple[_Scale, str]] = {
    "rate": (rate_unit_bps, '"Mbit/s" (or "B/s", ...) to the link, or a header such as `time_s,rate_mbps`'),
    "delay": (time_unit_ns, '"ms" to the link, or a header such as `time_s,rtt_ms`'),
    "loss": (
        lambda unit: _SHARE_UNITS.get(unit.lower()),
        '"%" or "share" to the link, or a title such as `loss_percent`',
    ),
    "signal": (lambda unit: 1 if unit.lower() in ("dbm", "db", "%") else None, ""),
}


def read_table(sheet: Sheet, query: Query) -> Series:
    """The last row holds as long as the one before it. Every column spans all rows, so columns stay in step."""
    layout = find_layout(sheet, query)
    with query.blaming(layout.header_line):
        unit = "dB" if query.measure == "signal" else _column_unit(layout.value_title, query)
        if (
            not unit
            and not layout.unit_column
            and not any(split_unit(cell_of(row, layout.value_column))[1] for row in sheet.rows)
        ):
            cause = f"the unit of the {query.measure} is not given"
            raise BadValue(cause, f"add {query.key('unit')} = {_UNITS[query.measure][1]}")
        halved = query.measure == "delay" and _is_round_trip(layout.value_title)
    steps, times_ns, clock = _read_rows(sheet, layout, query, unit)
    if not steps:
        raise query.error(layout.header_line, f"the column '{layout.value_title}' has no values", "name another")
    is_sparse = len(steps) < len(sheet.rows)
    steps = _one_for_each_time(steps, query, is_by_clock=clock != ELAPSED)
    steps[0] = steps[0]._replace(start_ns=times_ns[0])
    span_ns = times_ns[-1] - times_ns[0]
    unit_is_named = (
        _title_unit(layout.time_title, time_unit_ns) or split_unit(cell_of(sheet.rows[-1], layout.time_column))[1]
    )
    if 0 < span_ns < (len(times_ns) - 1) * MILLISECOND // 2 and not unit_is_named and layout.time_column is not None:
        fix = "if the times count days, convert them to seconds; if not, name their unit in a header, such as time_s"
        raise query.error(sheet.rows[1].line, "read as seconds, the rows are only microseconds apart", fix)

    last_ns = times_ns[-1] - times_ns[-2] if len(times_ns) > 1 else query.interval_ns or SECOND
    column = f"'{layout.value_title}'" if layout.value_title else layout.value_column + 1
    in_unit = f" in {unit or 'the units of its rows'}" * (query.measure != "signal")
    origin = f"{'half of ' * halved}column {column}{in_unit}" + ", where filled" * is_sparse
    if halved:
        steps = [step._replace(value=step.value / 2) for step in steps]
    return series_of(query, [ToolRun(steps, times_ns[-1] + last_ns, clock)], origin)


def _is_round_trip(title: str) -> bool:
    if not _ROUND_TRIP.search(title) and not _ONE_WAY.search(title):
        cause = "the header does not say whether the delays are one way or round trips"
        raise BadValue(cause, "give the column a title such as `one_way_ms` or `rtt_ms`")
    return bool(_ROUND_TRIP.search(title))


def _column_unit(title: str, query: Query) -> str | None:
    """That of the title or the one that the user states, which must agree."""
    scale_of, stated, key = _UNITS[query.measure][0], query.unit, query.key("unit")
    if stated and not scale_of(stated):
        raise BadValue(f"'{shorten(stated)}' is not a unit of {query.measure}", f"correct {key}")
    found = RATE_UNIT.search(title) if query.measure == "rate" else None
    named = found[0].strip(" _-") if found else None if query.measure == "rate" else _title_unit(title, scale_of)
    if not named:
        return stated
    try:
        scale_of(named)
        if title.islower() and named in ("b/s", "kb/s"):  # perhaps B/s, before all was put in lower case
            raise bits_or_bytes(named, named.removesuffix("b/s"), "/s")
    except BadValue as problem:
        if stated:
            return stated
        raise BadValue(problem.cause, f"{problem.fix}, in the header or as the link's {key}") from None
    if stated and scale_of(stated) != scale_of(named) and stated.lower() != named.lower():
        raise BadValue(f"the header says {named}, but {key} says {stated}", "remove the one that is wrong")
    return stated or named


def _title_unit(title: str, scale_of: _Scale) -> str | None:
    words: list[str] = re.findall(r"[A-Z]?[a-z\u00b5\u03bc]+|[A-Z]+|%", title)
    if _ROUND_TRIP.search(title) or _ONE_WAY.search(title):
        words = [word for word in words if word.lower() != "min"]  # the minimum
    return next(filter(scale_of, reversed(words)), None)


def _decimal_mark(
    sheet: Sheet, cells: Sequence[str], other_cells: Sequence[str], thousands_are_likely: bool
) -> str | None:
    """None if the column holds only numbers like 1,234 and nothing tells how to read them."""
    if shown := decimal_mark(cells):
        return shown
    customary, unusual = (",", ".") if sheet.separator == ";" else (".", ",")
    beside = decimal_mark(other_cells)
    if not any(unusual in cell for cell in cells):
        return beside or customary
    if beside == customary or (beside and not thousands_are_likely):
        return beside
    has_three_decimals = all(unusual in cell or cell == "0" for cell in cells)
    return unusual if has_three_decimals and not thousands_are_likely else None


def _scale(cell: str, unit: str, scale_of: _Scale, kind: str) -> int | Decimal:
    """The size of a cell's own unit."""
    if scale := scale_of(unit):
        return scale
    raise BadValue(f"'{cell}' is not a {kind}", "correct its unit, or delete the row")


def _read_rows(
    sheet: Sheet, layout: Layout, query: Query, column_unit: str | None
) -> tuple[list[Step], list[int], str]:
    """The steps, the rows' distinct times, and what those count. A cell's own unit goes before its column's."""
    time_cells = [cell_of(row, layout.time_column) for row in sheet.rows]
    value_cells = [
        f"{cell_of(row, layout.value_column)} {cell_of(row, layout.unit_column)}".strip() for row in sheet.rows
    ]
    time_numbers, time_units = zip(*map(split_unit, time_cells), strict=True)
    value_numbers, value_units = zip(*map(split_unit, value_cells), strict=True)
    scale_of = _UNITS[query.measure][0]
    column_scale = scale_of(column_unit) if column_unit else None
    in_millions = all(unit[0] in "MmGg" if unit else (column_scale or 10**6) >= 10**6 for unit in set(value_units))
    time_mark = _decimal_mark(sheet, time_numbers, value_numbers, thousands_are_likely=False)
    value_mark = _decimal_mark(
        sheet, value_numbers, time_numbers, query.measure in ("rate", "delay") and not in_millions
    )
    clock = Clock() if is_clock_time(time_cells[0]) else None
    ns_per_unit = time_unit_ns(_title_unit(layout.time_title, time_unit_ns) or "")
    times_have_units = any(time_units)

    def read_time_ns(cell: str) -> int:
        if clock:
            return clock.read_ns(cell)
        if cell and not cell.isdigit() and not is_value(cell):
            raise BadValue(f"'{shorten(cell)}' is not a time", "write seconds, or a time such as 2024-03-05 09:00:00")
        text, unit = split_unit(cell)
        number = parse_number(text, time_mark)
        if unit:
            return round(number * _scale(cell, unit, time_unit_ns, "time"))
        if ns_per_unit is None and number and times_have_units:
            raise BadValue(f"the time {cell} has no unit, though other rows have one", "add its unit")
        if ns_per_unit is None and number > _EPOCH_SECONDS.stop:
            raise BadValue(f"the time {cell} is too large for seconds", "name its unit in a header, such as time_ms")
        return round(number * (ns_per_unit or SECOND))

    def read_value(cell: str) -> float:
        text, unit = split_unit(cell)
        number = parse_number(text, value_mark)
        if number and not unit and column_scale is None:
            raise BadValue(f"the {query.measure} {cell} has no unit, though other rows have one", "add its unit")
        return float(number * (_scale(cell, unit, scale_of, query.measure) if unit else column_scale or 0))

    steps: list[Step] = []
    times_ns: list[int] = []
    may_be_sparse = query.column or query.measure != "rate"
    for index, (row, time_cell, value_cell) in enumerate(zip(sheet.rows, time_cells, value_cells, strict=True)):
        try:
            if any(row.cells[layout.width :]):
                raise BadValue("this row has more columns than the first", TWO_COLUMNS)
            time_ns = index * (query.interval_ns or 0) if layout.time_column is None else read_time_ns(time_cell)
            if times_ns and time_ns < times_ns[-1]:
                raise BadValue(f"the time {time_cell} is not after the row above", "sort by time, one row for each")
            times_ns.append(time_ns)
            if not (may_be_sparse and _NOT_MEASURED.fullmatch(cell_of(row, layout.value_column))):
                steps.append(Step(row.line, time_ns, read_value(value_cell)))
        except BadValue as problem:
            raise query.error(row.line, problem.cause, problem.fix) from None
    is_since_1970 = times_ns[0] // SECOND in _EPOCH_SECONDS
    return steps, list(dict.fromkeys(times_ns)), clock.counts if clock else UTC if is_since_1970 else ELAPSED


def _one_for_each_time(steps: list[Step], query: Query, is_by_clock: bool) -> list[Step]:
    """A logger that writes about once in each tick of its clock sometimes writes twice, and those rows are averaged.

    If most times have several values, the rows may as well be of different links.
    """
    groups = [list(group) for _, group in groupby(steps, lambda step: step.start_ns)]
    clashes = [step for first, *rest in groups for step in rest if step.value != first.value]
    if clashes and (not is_by_clock or 2 * len({step.start_ns for step in clashes}) >= len(groups)):
        fix = "sort by time, with one row for each; keep the rows of one link only"
        raise query.error(clashes[0].line, "the row above has the same time and another value", fix)
    return [each[0]._replace(value=mean(step.value for step in each)) if each[1:] else each[0] for each in groups]
