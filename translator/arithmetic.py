"""Fixed-point arithmetic in ProgMP's unsigned integers. Each function's floating-point value is the exact one."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from neatmp.translator.expression import MAX_UNSIGNED, DoesNotFit, Expression, binary, in_both_dialects, literal

MAX_SIGNED = 2**31 - 1  # the original's eBPF back end may read a larger literal as negative
ONE = 10_000  # a fraction's fixed-point scale

# In the portable dialect, PIVOT % x % PIVOT is PIVOT - x for x in (PIVOT / 2, PIVOT], and 0 above.
# That gives max(0, ...) with one use of x, and so without a branch, a register or a second variable.
PIVOT = 1_000_000_000
MAX_EXCESS = PIVOT // 2 - 1


def total(terms: list[Expression]) -> Expression:
    return sum(terms[1:], terms[0]).meaning(lambda *values: sum(values), *terms) if terms else literal(0)


def monus(left: Expression, right: Expression) -> Expression:
    """left -| right, which needs the extended dialect."""
    return binary(left, "-|", right, max(0, left.low - right.high), max(0, left.high - right.low))


def minimum(*operands: Expression) -> Expression:
    """It needs the extended dialect."""
    return _extremum("MIN", min, -1, *operands)


def maximum(*operands: Expression) -> Expression:
    """It needs the extended dialect."""
    return _extremum("MAX", max, 1, *operands)


@in_both_dialects
def _extremum(word: str, choose: Callable[..., int], sign: int, *operands: Expression) -> Expression:
    def of_two(a: Any, b: Any) -> Any:  # for numbers and arrays alike
        return a + (b - a) * (sign * (b - a) > 0)

    form = f"{word}({', '.join(each.form for each in operands)})"
    reads = tuple(variable for each in operands for variable in each.reads)
    low, high = choose(each.low for each in operands), choose(each.high for each in operands)
    return Expression(form, reads, lambda *values: reduce(of_two, values), operands, low, high)


def excess(plus: Expression, minus: Expression) -> Expression:
    """max(0, plus - minus)."""
    if plus.high == 0 or minus.high == 0:
        return plus
    if plus.high > MAX_EXCESS:
        raise DoesNotFit(f"{plus.text[:80]} could pass {MAX_EXCESS}")
    start = literal(PIVOT - plus.low) if plus.low == plus.high else literal(PIVOT) - plus
    folded = binary(literal(PIVOT) % (start + minus), "%", literal(PIVOT), 0, max(0, plus.high - minus.low))
    plain = monus(plus, minus)
    return folded.meaning(plain.function, plus, minus).or_extended(plain)


def at_most(value: Expression, limit: int) -> Expression:
    if value.high <= limit:
        return value
    plain = minimum(value, literal(limit))
    if value.high + PIVOT - limit > MAX_UNSIGNED:  # too wide for `excess`, so its lowest bit goes around
        value = at_most(value // 2, limit // 2 + 1) * 2 + value % 2
    return (literal(limit) - excess(literal(limit), value)).or_extended(plain)


def smaller(first: Expression, second: Expression) -> Expression:
    portable = binary(first, "-", excess(first, second).enclosed(), min(first.low, second.low), first.high)
    return portable.or_extended(minimum(first, second))


def saturating(value: Expression, half: int) -> Expression:
    """value / (value + half), in units of 1 / ONE."""
    return (literal(ONE) - literal(ONE * half) // (value + half)).meaning(lambda x: ONE * x / (x + half), value)


def share(part: Expression, whole: Expression) -> Expression:
    """part / whole, in units of 1 / ONE. The caller vouches that part <= whole.

    Then part * (N / whole) <= N, which the two ranges alone cannot show.
    """
    numerator = 2 * PIVOT
    product = binary(part.enclosed(), "*", literal(numerator) // whole, 0, numerator)
    return (product // (numerator // ONE)).meaning(lambda a, b: ONE * a / b, part, whole)


def times(value: Expression, factor: float, tolerance: float) -> Expression:
    """value * factor, for a positive factor that may be off by the relative `tolerance`."""
    if value.form == "1":
        return literal(round(factor)).meaning(lambda _: factor)
    numerator, denominator = _simplest_fraction(factor, tolerance)
    fits = value.high * numerator <= MAX_SIGNED
    product = value * numerator // denominator if fits else value // denominator * numerator
    return product.meaning(lambda x: x * factor, value)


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
