"""Quantities with units. Arithmetic is decimal, so that every spelling of a quantity gives the same number."""

import re
from collections.abc import Callable
from decimal import Decimal

from neatmp._toml import BadValue, shorten

MICROSECOND = 10**3
MILLISECOND = 10**6
SECOND = 10**9

_QUANTITY = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?)\s*([^\d.,].*|)")
_DATA_UNIT = re.compile(
    r"(?P<prefix>[kmgt]i?|kilo|mega|giga|)[ _-]?(?P<base>bits?|bytes?|b)"
    r"(?P<per>ps|\s?/\s?s(?:ec|econd)?|[ _-]?per[ _-]?s(?:ec|econd)?|[ _]s(?:ec)?|)",
    re.IGNORECASE | re.ASCII,
)
_NS_PER_UNIT = {
    spelling: ns
    for ns, spellings in {
        1: "ns nsec nsecs nanos nanosec nanosecs nanosecond nanoseconds",
        MICROSECOND: "us \u00b5s \u03bcs usec usecs micros microsec microsecs microsecond microseconds",
        MILLISECOND: "ms msec msecs millis millisec millisecs millisecond milliseconds",
        SECOND: "s sec secs second seconds",
        60 * SECOND: "min mins minute minutes",
        3600 * SECOND: "h hr hrs hour hours",
    }.items()
    for spelling in spellings.split()
}


def is_unit(word: str) -> bool:
    """Whether this is a unit of time or of data."""
    return word.lower() in _NS_PER_UNIT or _DATA_UNIT.fullmatch(word) is not None


def time_unit_ns(unit: str) -> int | None:
    return _NS_PER_UNIT.get(unit.lower())


def rate_unit_bps(unit: str) -> int | None:
    """Bits per second in one `unit`; None if it is no unit of rate. Raises if it could be bits or bytes."""
    match = _DATA_UNIT.fullmatch(unit.strip())
    if not match:
        return None
    prefix, base, per = match.groups()
    if len(base) > 1:
        is_bytes = base.lower().startswith("byte")
    elif per.lower() == "ps":
        is_bytes = base + per == "Bps"  # mbps and MBPS are how people type Mbps
    elif (base == "b" and prefix in ("m", "g")) or (base == "B" and per.isupper()):
        raise bits_or_bytes(unit, prefix, "/s")  # its letter case is lost, and nothing else tells
    else:
        is_bytes = base == "B"
    if is_bytes and not per:
        return None
    return _multiplier(prefix) * (8 if is_bytes else 1)


def parse_time_ns(value: object) -> int:
    return round(_quantity(value, time_unit_ns, "time", ("ms", "s")))


def parse_rate_bps(value: object) -> float:
    return float(_quantity(value, rate_unit_bps, "rate", ("Mbit/s", "kB/s")))


def parse_size_bytes(value: object) -> int:
    return round(_quantity(value, _size_unit_bits, "size", ("B", "KiB")) / 8)


def parse_share(value: object) -> float:
    if type(value) is float and 0 < value <= 1:
        raise BadValue(f"{value} has no unit", f'write "{value:g}%", or "{value * 100:g}%" if it is a fraction')
    return float(_quantity(value, {"%": 1, "percent": 1}.get, "share", ("%",)) / 100)


def format_time(ns: float) -> str:
    return f"{ns / SECOND:g} s" if ns >= SECOND or ns == 0 else f"{ns / MILLISECOND:g} ms"


def _multiplier(prefix: str) -> int:
    power = "kmgt".index(prefix[0].lower()) + 1 if prefix else 0
    return int((1024 if prefix.lower().endswith("i") else 1000) ** power)


def bits_or_bytes(unit: str, prefix: str, per: str) -> BadValue:
    prefix = prefix.capitalize()
    return BadValue(f"'{unit}' could mean bits or bytes", f"write {prefix}bit{per} or {prefix}B{per}")


def _size_unit_bits(unit: str) -> int | None:
    match = _DATA_UNIT.fullmatch(unit)
    if not match or match["per"]:
        return None
    if match["base"] == "b":
        raise bits_or_bytes(unit, match["prefix"], "")
    return _multiplier(match["prefix"]) * (1 if match["base"].lower().startswith("bit") else 8)


def _quantity(value: object, scale_of: Callable[[str], int | None], kind: str, usual: tuple[str, ...]) -> Decimal:
    def examples(number: str) -> str:
        return "write it like " + " or ".join(f'"{number}{unit}"' for unit in usual)

    text = shorten(str(value).strip())
    match = _QUANTITY.fullmatch(text) if type(value) in (str, int, float) else None
    if not match:
        fix = "use a decimal point, and no thousands separator" if re.match(r"\d+,\d", text) else examples("10")
        raise BadValue(f"'{text}' is not a {kind}", fix)
    number, unit = Decimal(match[1]), match[2]
    if number < 0:
        raise BadValue(f"'{text}' is negative", f"give a {kind} of 0 or more")
    if not unit:
        if number == 0:
            return Decimal(0)
        raise BadValue(f"{text} has no unit", examples(match[1]))
    scale = scale_of(unit)
    if scale is None:
        raise BadValue(f"'{unit}' is not a unit of {kind}", examples(match[1]))
    return abs(number) * scale
