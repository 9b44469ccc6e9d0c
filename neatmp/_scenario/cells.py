"""Numbers and their units in the cells of a log."""

import re
from collections.abc import Iterable
from decimal import Decimal

from neatmp._scenario.clock import is_clock_time
from neatmp._scenario.units import is_unit
from neatmp._toml import BadValue, shorten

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


def split_unit(cell: str) -> tuple[str, str]:
    """A cell such as "14.5 Mbit/s" as its number and its unit, which is empty if it has none."""
    if cell.endswith("%"):
        return cell[:-1].rstrip(), "%"
    match = _WITH_UNIT.fullmatch(cell) if cell[-1:].isalpha() else None
    return (
        (match[1], match[2]) if match and (is_unit(match[2]) or match[2] in ("dBm", "dbm", "DBM", "dB")) else (cell, "")
    )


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
