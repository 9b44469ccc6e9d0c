"""Numbers and clock times in the cells of a log."""

import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from neatmp._scenario.units import SECOND, is_unit
from neatmp._toml import BadValue, shorten

DAY_NS = 24 * 3600 * SECOND

_SPACES = " '\u00a0\u2009\u202f\u2019"
_NUMBER = {
    mark: re.compile(
        rf"[-+\u2212]?(?:(?:[0-9]{{1,30}}|[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}][0-9]{{3}}){{1,6}})"
        rf"(?:[{mark}][0-9]{{0,60}})?|[{mark}][0-9]{{1,60}})(?:[eE][-+]?[0-9]{{1,3}})?"
    )
    for mark, group in (".,", ",.")
}
_TO_PLAIN = {
    mark: str.maketrans({mark: ".", "\u2212": "-"} | dict.fromkeys(group + _SPACES, "")) for mark, group in (".,", ",.")
}
_WITH_UNIT = re.compile(r"(.*[0-9])\s*([^\W\d][^\d]{0,30})")
_CLOCK = re.compile(
    r"(?:(?P<date>\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][A-Z]{3,9}[- ]\d{2,4}|[A-Z]{3,9} \d\d?,? \d{4})(?:T|_|,? +))?"
    r"(?:(?P<hours>\d\d?):)?(?P<minutes>[0-5]?\d):(?P<seconds>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?"
    r"(?:[ \u202f]?(?P<half>[AP])M)?(?: ?(?:Z|UTC|GMT|(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?))?",
    re.ASCII | re.IGNORECASE,
)


def is_clock_time(cell: str) -> bool:
    return ":" in cell and _CLOCK.fullmatch(cell) is not None


def split_unit(cell: str) -> tuple[str, str]:
    """A cell such as "14.5 Mbit/s" as its number and its unit, which is empty if it has none."""
    match = _WITH_UNIT.fullmatch(cell) if cell[-1:].isalpha() else None
    return (match[1], match[2]) if match and is_unit(match[2]) else (cell, "")


def is_value(cell: str) -> bool:
    number, _ = split_unit(cell)
    return bool(_NUMBER["."].fullmatch(number) or _NUMBER[","].fullmatch(number)) or is_clock_time(cell)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark shown by the first cell that can be read in one way only: "1,5" and "1.234.567" can, "1,234" cannot."""
    for cell in cells:
        if "," in cell or "." in cell:
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
    return None


def parse_number(cell: str, mark: str | None) -> Decimal:
    """Without a known decimal `mark`, only whole numbers can be read."""
    if not _NUMBER[mark or "."].fullmatch(cell):
        if mark and is_value(cell) and not is_clock_time(cell):
            raise BadValue(f"'{cell}' does not use the other rows' decimal mark '{mark}'", "use one mark throughout")
        raise BadValue(
            f"'{shorten(cell)}' is not a number" if cell else "a value is missing", "correct or delete the row"
        )
    if mark is None and ("," in cell or "." in cell):
        cause = f"the mark in '{cell}' could separate decimals or thousands"
        raise BadValue(cause, "save the log with commas between columns, decimal points and no thousands separator")
    return Decimal(cell.translate(_TO_PLAIN[mark or "."]))


class Clock:
    """Reads a column of clock times, from top to bottom."""

    def __init__(self) -> None:
        self._days = 0
        self._last_ns: int | None = None
        self._last_date: str | None = None

    def read_ns(self, cell: str) -> int:
        match = _CLOCK.fullmatch(cell)
        if not match:
            raise BadValue(f"'{shorten(cell)}' is not a clock time, as the first row's is", "correct or delete the row")
        if not match["hours"] and not match["fraction"]:
            raise BadValue(f"'{cell}' could be hours:minutes or minutes:seconds", "write hours:minutes:seconds")
        hours = int(match["hours"] or 0)
        if match["half"]:
            hours = hours % 12 + (12 if match["half"].upper() == "P" else 0)
        minutes = 60 * hours + int(match["minutes"])
        if zone := match["zone"]:
            minutes -= 60 * int(zone) + int(zone[0] + (match["zone_minutes"] or "0"))
        ns = (60 * minutes + int(match["seconds"])) * SECOND + int((match["fraction"] or "").ljust(9, "0"))

        if match["date"] and re.match(r"\d{4}", match["date"]):
            self._days = _day_number(match["date"])
        elif self._last_ns is not None and ns < self._last_ns - DAY_NS // 2:
            self._days += 1  # past midnight
        elif self._last_ns is not None and match["date"] != self._last_date:
            # 01/02 and 02/01 are read by the time of day alone, which serves only while the log runs on.
            raise BadValue(f"the date jumps to '{match['date']}'", "write dates as year-month-day, or split the log")
        self._last_ns, self._last_date = ns, match["date"]
        return self._days * DAY_NS + ns


def _day_number(text: str) -> int:
    try:
        return date(*map(int, re.split("[-/.]", text))).toordinal()
    except ValueError:
        raise BadValue(f"'{text}' is not a date", "write it as year-month-day") from None
