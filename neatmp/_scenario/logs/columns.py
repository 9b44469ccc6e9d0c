"""Which column of a log holds the times, and which the values. Where that is in doubt, the user has to say."""

import re
from dataclasses import dataclass

from neatmp._errors import InputError
from neatmp._files import suggest
from neatmp._scenario.cells import is_value, split_unit
from neatmp._scenario.clock import is_clock_time
from neatmp._scenario.logs.steps import Query
from neatmp._scenario.sheet import Sheet, SheetRow
from neatmp._scenario.units import time_unit_ns
from neatmp._toml import shorten

# A unit stands apart from the letters around it, or begins a word as in rateMbps.
RATE_UNIT = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z]{3})(?=[KMG]|B[iy]t))"
    r"(?i:(?:[kmgt]i?|kilo|mega|giga)?[ _-]?(?:(?:bits?|bytes?|b)"
    r"(?:ps|\s?/\s?s(?:ec|econd)?|[ _-]?per[ _-]?s(?:ec|econd)?|[ _]s(?:ec)?))"
    r"|[kmg]bits?(?![ _]*(?:/|per)))(?![A-Za-z])",
    re.ASCII,
)
_TIME_WORDS = re.compile(r"time|zeit|epoch|clock|elapsed|date|^\W*(?:t|ts|sec|secs|seconds?)(?![a-z])", re.IGNORECASE)
_PLAIN_TIME = re.compile(r"\W*(?:unix|epoch|utc|local|date)?[ _]?(?:time(?:[ _]?stamp)?|epoch|ts?)(?![a-z])", re.I)
_RATE_WORDS = re.compile(r"rate|throughput|goodput|bandwidth|speed|capacity|tput|bw", re.IGNORECASE)
_DIRECTION = re.compile(r"(?:down|up)(?:load|link|stream)|(?<![a-z])(?:down|up|dl|ul|rx|tx)(?![a-z])", re.IGNORECASE)
# A title that has nothing to set it apart, as `upload_mbps`, `link_speed_mbps` and `frame_rate` have.
_PLAIN_RATE = re.compile(
    r"(?:(?:bit|data)?[ _]?rate|throughput|goodput|bandwidth|capacity|tput|bw|download|in|[\W_])*+", re.IGNORECASE
)
_WORDS = {
    "delay": re.compile(r"rtt|round.?trip|delay|latency|one.?way|(?<![a-z])(?:ping(?!.?loss)|owd)", re.IGNORECASE),
    "loss": re.compile(r"loss(?!y|less)|lost", re.IGNORECASE),
    "signal": re.compile(r"signal|dbm|rssi|rsr[pq]|(?<![a-z])si?nr", re.IGNORECASE),
}
_OTHER_MEASURES = re.compile(r"jitter|km[/_p]?h|mph|knots|dbm|rssi|rsr[pq]|si?nr|error|retr|%", re.IGNORECASE)
_CIRCUMSTANCES = re.compile(r"signal|itude|cqi|(?<![a-z])(?:lat|lon|lng|id|seq|index)(?![a-z])", re.IGNORECASE)
_ROWS_SAMPLED = 1000
TWO_COLUMNS = "keep two columns, time and value; with decimal commas, separate them with ;"


@dataclass(frozen=True)
class Layout:
    time_column: int | None  # None if the rows are evenly spaced
    value_column: int
    unit_column: int | None
    width: int
    time_title: str
    value_title: str
    header_line: int


def cell_of(row: SheetRow, column: int | None) -> str:
    return row.cells[column] if column is not None and column < len(row.cells) else ""


def find_layout(sheet: Sheet, query: Query) -> Layout:
    first = sheet.rows[0]
    filled = [column for column, cell in enumerate(first.cells) if cell]
    header = _find_header(sheet, filled, query.column)
    samples = _samples(sheet, header)
    titles = {column: cell_of(header, column) for column in samples}
    numeric = [column for column, cell in samples.items() if is_value(cell)]
    units = {column - 1: column for column, cell in samples.items() if RATE_UNIT.fullmatch(cell)}
    labels = {
        each: f"{titles[each]} {samples.get(units.get(each, -1)) or split_unit(samples[each])[1]}" for each in titles
    }
    if len(samples) < 2 <= len(first.cells) and not query.interval_ns:
        raise query.error(first.line, "a value is missing", "correct or delete the row")
    if len(samples) > 2:
        _check_alignment(sheet, header, filled)

    rates = [column for column in titles if RATE_UNIT.search(labels[column])]
    rates = rates or [column for column in titles if _RATE_WORDS.search(titles[column])]
    times = [column for column in numeric if column not in rates and _TIME_WORDS.search(titles[column])]
    times = times or [column for column in numeric if is_clock_time(samples[column])]
    times = times or [column for column in titles if column not in rates and _PLAIN_TIME.match(titles[column])]
    time: int | None
    if query.column:
        value = _named_column(query, header)
        others = [column for column in numeric if column != value]
        time = _time_column(query, header, [each for each in times if each != value] or others * (len(samples) == 2))
    elif len(samples) == 2 and not units and (times or not query.interval_ns or not any(titles.values())):
        left, right = samples
        time, value = (right, left) if rates == [left] or times == [right] else (left, right)
        _check_title(query, header.line, labels[value])
    elif len(numeric) == 2 and units and not any(titles.values()):
        time, value = numeric if numeric[1] in units else numeric[::-1]
    elif len(numeric) > 1 and not any(titles.values()):
        raise query.error(first.line, f"there are {len(samples)} columns, and no header names them", TWO_COLUMNS)
    else:
        time = _time_column(query, header, [each for each in times if not _is_other_measure(titles[each])])
        value = _value_column(query, header, {each: labels[each] for each in numeric if each not in (time, *times[1:])})
    width = max(column + 1 for row in (first, header) for column, cell in enumerate(row.cells) if cell)
    return Layout(time, value, units.get(value), width, cell_of(header, time), cell_of(header, value), header.line)


def _samples(sheet: Sheet, header: SheetRow) -> dict[int, str]:
    """A cell of each column that is in use. A titled column may begin without values."""
    samples = {}
    for column in range(max(len(header.cells), len(sheet.rows[0].cells))):
        cells = (cell_of(row, column) for row in sheet.rows[: _ROWS_SAMPLED if cell_of(header, column) else 1])
        if cell := next(filter(is_value, cells), cell_of(sheet.rows[0], column)):
            samples[column] = cell
    return samples


def _named_column(query: Query, header: SheetRow) -> int:
    name, titles = str(query.column), list(filter(None, header.cells))
    matches = [column for column, title in enumerate(header.cells) if title == name]
    matches = matches or [column for column, title in enumerate(header.cells) if name.lower() in _spellings(title)]
    if len(matches) > 1:
        raise query.error(header.line, f"{len(matches)} columns have the title '{shorten(name)}'", "rename one")
    if not matches:
        fix = suggest(name, titles, f"name one of {_listed(titles)}" if titles else "give the log a header")
        raise query.error(header.line, f"there is no column '{shorten(name)}'", fix)
    return matches[0]


def _spellings(title: str) -> tuple[str, str]:
    """In lower case, with and without a unit in brackets."""
    return title.lower(), re.split(r" ?[(\[]", title.lower())[0]


def _time_column(query: Query, header: SheetRow, times: list[int]) -> int | None:
    plain = [column for column in times if _PLAIN_TIME.match(cell_of(header, column))]
    if len(times) > 1 and not plain:
        cause = f"the time could be in {_listed([cell_of(header, column) for column in times])}"
        raise query.error(header.line, cause, "give the right one the title `time`")
    if not times and not query.interval_ns:
        fix = f'give one the title `time`; or, for evenly spaced rows, add {query.key("interval")} = "1s" to the link'
        raise query.error(header.line, "no column is known to hold the time", fix)
    return next(iter(plain or times), None)


def _is_other_measure(label: str) -> bool:
    """Whether a column is known to hold something else than a rate."""
    return not RATE_UNIT.search(label) and any(
        words.search(label) for words in (_WORDS["delay"], _WORDS["loss"], _OTHER_MEASURES)
    )


def _check_title(query: Query, line: int, label: str) -> None:
    is_other = _is_other_measure(label)
    if query.measure != "rate":
        is_other = bool(is_other or RATE_UNIT.search(label)) and not _WORDS[query.measure].search(label)
    if is_other:
        fix = f"use another log or key; or, if it does, name the column with {query.key('column')}"
        raise query.error(line, f"the column '{shorten(label.strip())}' does not hold a {query.measure}", fix)


def _value_column(query: Query, header: SheetRow, labels: dict[int, str]) -> int:
    """The one column that can hold the measure, among those with numbers."""
    if len(labels) == 1:
        [(column, label)] = labels.items()
        _check_title(query, header.line, label)
        return column
    if query.measure == "rate":
        candidates, is_sure = _rate_columns(labels)
    else:
        candidates = [column for column, label in labels.items() if _WORDS[query.measure].search(label)]
        is_sure = len(candidates) == 1
    if is_sure:
        return candidates[0]
    titles = [cell_of(header, column) for column in candidates or labels]
    cause = f"the {query.measure} could be in {_listed(titles)}"
    if not candidates:
        cause = f"no column is titled as a {query.measure}; those with numbers are {_listed(titles) or 'the times'}"
    raise query.error(header.line, cause, f'add {query.key("column")} = "..." to the link, with the right title')


def _rate_columns(labels: dict[int, str]) -> tuple[list[int], bool]:
    """Those that could hold the rate, and whether there is just one that surely does."""
    with_unit = [column for column, label in labels.items() if RATE_UNIT.search(label)]
    possible = [
        column
        for column, label in labels.items()
        if column in with_unit or not (_is_other_measure(label) or _CIRCUMSTANCES.search(label))
    ]
    if with_unit:  # beside those, a speed without a unit is the vehicle's
        possible = [column for column in possible if labels[column].strip().lower() != "speed"]
    named = [
        each for each in possible if each in with_unit or any(w.search(labels[each]) for w in (_RATE_WORDS, _DIRECTION))
    ]
    if len(named) != 1:
        return named, False
    is_plain = _PLAIN_RATE.fullmatch(RATE_UNIT.sub("", labels[named[0]]))
    return (named, True) if is_plain or possible == with_unit else (possible, False)


def _listed(titles: list[str]) -> str:
    return ", ".join(f"'{shorten(title)}'" for title in titles[:40])


def _check_alignment(sheet: Sheet, header: SheetRow, filled: list[int]) -> None:
    """Among several columns, titles can be trusted only if none is missing and none has been cut in two."""
    first = sheet.rows[0]
    titles = max((column + 1 for column, title in enumerate(header.cells) if title), default=0)
    untitled = any(column >= titles and is_value(first.cells[column]) for column in filled)
    if untitled or (sheet.separator == " " and titles > len(first.cells)):
        cause = f"this row has {filled[-1] + 1} columns, but the header has {titles}"
        raise InputError(cause, TWO_COLUMNS, sheet.file, first.line)


def _find_header(sheet: Sheet, filled: list[int], name: str | None) -> SheetRow:
    """The nearest row above the data that has a title over its columns. Without one, a row without cells."""
    candidates = [
        row for row in sheet.above if sum(bool(cell_of(row, column)) for column in filled) >= min(2, len(filled))
    ]
    with_name = [row for row in candidates if name in row.cells]
    with_unit = [row for row in candidates if RATE_UNIT.search(" ".join(row.cells))]
    header = (with_name or with_unit or candidates or [SheetRow(sheet.rows[0].line, [])])[-1]
    if sheet.separator == " " and len(filled) == 2 and len(header.cells) > 2:
        # Titles of several words, such as "time in ms  rate in Mbit/s".
        text = " ".join(header.cells)
        if rate_title := _RATE_WORDS.search(text) or RATE_UNIT.search(text):
            before, after = text[: rate_title.start()], text[rate_title.start() :]
            return SheetRow(header.line, [before, after] if _TIME_WORDS.search(before) else ["", after])
    last, first = sheet.above[-1] if sheet.above else header, sheet.rows[0]
    is_damaged_row = is_value(last.cells[-1]) or last.cells[-1] == first.cells[-1] != "" if last.cells else False
    if is_damaged_row and len(last.cells) == len(first.cells) and not last.is_comment:
        cause = f"'{shorten(last.cells[0])}' is not a {'time' if is_value(last.cells[-1]) else 'number'}"
        raise InputError(cause, "correct or delete the row", sheet.file, last.line)
    if len(candidates) > 1 and len((above := candidates[-2]).cells) == len(last.cells):
        pairs = [(title, unit.strip("()[]")) for title, unit in zip(above.cells, last.cells, strict=True)]
        if any(_TIME_WORDS.search(title) and time_unit_ns(unit) for title, unit in pairs):  # a row of units
            return SheetRow(above.line, [f"{title} ({unit})" if unit else title for title, unit in pairs])
    return header
