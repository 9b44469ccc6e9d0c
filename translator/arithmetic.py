"""ProgMP integer expressions that carry their own range, so that building one proves that it cannot wrap."""

from dataclasses import dataclass

MAX_UNSIGNED = 2**32 - 1
MAX_SIGNED = 2**31 - 1  # the original's eBPF back end may read a larger literal as negative
ONE = 10_000  # a fraction's fixed-point scale

# PIVOT % x % PIVOT is PIVOT - x for x in (PIVOT / 2, PIVOT], and 0 above. That gives max(0, ...) with one use of x,
# and so without a branch, a register or a second variable.
PIVOT = 1_000_000_000
MAX_EXCESS = PIVOT // 2 - 1

_SUM, _PRODUCT, _ATOM = range(3)


class DoesNotFit(Exception):
    """The genome is valid, but its program would pass a limit of the dialect or of 32-bit arithmetic."""


@dataclass(slots=True)
class Integer:
    """An expression whose value lies in [low, high]."""

    text: str
    low: int
    high: int
    precedence: int = _ATOM

    def __post_init__(self) -> None:
        if self.low < 0 or self.high > MAX_UNSIGNED:
            raise DoesNotFit(f"{self.text[:80]} could leave 32 bits")

    def __add__(self, other: "Integer | int") -> "Integer":
        right = literal(other)
        return self._join("+", right, _SUM, self.low + right.low, self.high + right.high)

    def __sub__(self, other: "Integer | int") -> "Integer":
        right = literal(other)
        return self._join("-", right, _SUM, self.low - right.high, self.high - right.low)

    def __mul__(self, other: "Integer | int") -> "Integer":
        right = literal(other)
        return (
            self
            if right.text == "1"
            else self._join("*", right, _PRODUCT, self.low * right.low, self.high * right.high)
        )

    def __floordiv__(self, other: "Integer | int") -> "Integer":
        right = literal(other)
        low, high = self.low // right.high, self.high // right.low
        return self if right.text == "1" else self._join("/", right, _PRODUCT, low, high)

    def __mod__(self, other: "Integer | int") -> "Integer":
        right = literal(other)
        return self._join("%", right, _PRODUCT, 0, min(self.high, right.high - 1))

    def named(self, text: str) -> "Integer":
        """A variable, or any other term, that has this value."""
        return Integer(text, self.low, self.high)

    @property
    def operand(self) -> str:
        """The text, safe beside any operator."""
        return self.text if self.precedence == _ATOM else f"({self.text})"

    def _join(self, operator: str, right: "Integer", precedence: int, low: int, high: int) -> "Integer":
        left_text = self.text if self.precedence >= precedence else f"({self.text})"
        right_text = right.text if right.precedence > precedence else f"({right.text})"
        return Integer(f"{left_text} {operator} {right_text}", low, high, precedence)


def literal(value: Integer | int) -> Integer:
    return Integer(str(value), value, value) if isinstance(value, int) else value


def total(terms: list[Integer]) -> Integer:
    return sum(terms[1:], terms[0]) if terms else literal(0)


def excess(plus: Integer, minus: Integer) -> Integer:
    """max(0, plus - minus)."""
    if plus.high == 0 or minus.high == 0:
        return plus
    if plus.high > MAX_EXCESS:
        raise DoesNotFit(f"{plus.text[:80]} could pass {MAX_EXCESS}")
    start = literal(PIVOT - plus.low) if plus.low == plus.high else literal(PIVOT) - plus
    folded = literal(PIVOT) % (start + minus) % PIVOT
    return Integer(folded.text, 0, max(0, plus.high - minus.low), folded.precedence)


def at_most(value: Integer, limit: int) -> Integer:
    return value if value.high <= limit else literal(limit) - excess(literal(limit), value)


def saturating(value: Integer, half: int) -> Integer:
    """value / (value + half), in units of 1 / ONE."""
    return literal(ONE) - literal(ONE * half) // (value + half)


def share(part: Integer, whole: Integer) -> Integer:
    """part / whole, in units of 1 / ONE. The caller vouches that part <= whole.

    Then part * (N / whole) <= N, which the two ranges alone cannot show.
    """
    numerator = 2 * PIVOT
    reciprocal = literal(numerator) // whole
    return Integer(f"{part.operand} * {reciprocal.operand}", 0, numerator, _PRODUCT) // (numerator // ONE)


def times(value: Integer, factor: float, tolerance: float) -> Integer:
    """value * factor, for a positive factor that may be off by the relative `tolerance`."""
    numerator, denominator = _simplest_fraction(factor, tolerance)
    if value.high * numerator <= MAX_SIGNED:
        return value * numerator // denominator
    return value // denominator * numerator


def _simplest_fraction(value: float, tolerance: float) -> tuple[int, int]:
    """The first convergent of the continued fraction that is close enough. Small terms lose least to truncation."""
    if abs(round(value) - value) <= tolerance * value:
        return round(value), 1
    numerator, denominator, last_numerator, last_denominator = int(value), 1, 1, 0
    rest = value
    while abs(numerator / denominator - value) > tolerance * value:
        rest = 1 / (rest % 1)
        numerator, last_numerator = int(rest) * numerator + last_numerator, numerator
        denominator, last_denominator = int(rest) * denominator + last_denominator, denominator
    return numerator, denominator
