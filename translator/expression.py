"""The one tree from which a program's text, the range of each value and its floating-point value all come.

An expression knows its range, so building one proves that it cannot wrap. Where the extended dialect has a plainer
way to write it, it carries that too.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

MAX_UNSIGNED = 2**32 - 1

Scope = dict["Variable", Any]  # the values of variables, and the log's line
_Builder = TypeVar("_Builder", bound=Callable[..., "Expression"])

_OR, _AND, _COMPARISON, _SUM, _PRODUCT, NEGATION, ATOM = range(7)
_OPERATORS: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "OR": (_OR, lambda left, right: any(left + right)),
    "AND": (_AND, lambda left, right: all(left + right)),
    "==": (_COMPARISON, operator.eq),
    "!=": (_COMPARISON, operator.ne),
    "<": (_COMPARISON, operator.lt),
    "<=": (_COMPARISON, operator.le),
    ">": (_COMPARISON, operator.gt),
    ">=": (_COMPARISON, operator.ge),
    "+": (_SUM, operator.add),
    "-": (_SUM, operator.sub),
    "-|": (_SUM, lambda left, right: (left - right) * (left > right)),  # for numbers and arrays alike
    "*": (_PRODUCT, operator.mul),
    "/": (_PRODUCT, lambda left, right: left // right if right else None),
    "%": (_PRODUCT, lambda left, right: left % right if right else None),
}
_ACCEPT_NULL = ("OR", "AND", "==", "!=")


class DoesNotFit(Exception):
    """The genome is valid, but its program would pass a limit of the dialect or of 32-bit arithmetic."""


def in_both_dialects(build: _Builder) -> _Builder:
    """For a function that puts its operands' texts together: it does the same with their extended texts."""

    @wraps(build)
    def both(*arguments: Any) -> Expression:
        built = build(*arguments)
        plainer = [getattr(each, "extended", None) or each for each in arguments]
        return built if all(map(operator.is_, plainer, arguments)) else built.or_extended(build(*plainer))

    return cast(_Builder, both)


@dataclass(slots=True, eq=False)
class Expression:
    """A function of its operands, with its text. A number, or a list's length, lies in [low, high]."""

    form: str  # the text, with {} for each use of a variable
    reads: tuple[Variable, ...]  # one for each {}
    function: Callable[..., Any]  # of the operands' values; or, if it has none, of the scope
    operands: tuple[Expression, ...] = ()
    low: int = 0
    high: int = 1
    precedence: int = ATOM
    extended: Expression | None = None  # gives the same integers, with a plainer text

    def __post_init__(self) -> None:
        if self.low < 0 or self.high > MAX_UNSIGNED:
            raise DoesNotFit(f"{self.text[:80]} could leave 32 bits")

    def __add__(self, other: Expression | int) -> Expression:
        right = _operand(other)
        return binary(self, "+", right, self.low + right.low, self.high + right.high)

    def __sub__(self, other: Expression | int) -> Expression:
        right = _operand(other)
        return binary(self, "-", right, self.low - right.high, self.high - right.low)

    def __mul__(self, other: Expression | int) -> Expression:
        right = _operand(other)
        return self if other == 1 else binary(self, "*", right, self.low * right.low, self.high * right.high)

    def __floordiv__(self, other: Expression | int) -> Expression:
        right = _operand(other)
        return self if other == 1 else binary(self, "/", right, self.low // right.high, self.high // (right.low or 1))

    def __mod__(self, other: Expression | int) -> Expression:
        right = _operand(other)
        return binary(self, "%", right, 0, min(self.high, right.high - 1))

    def within(self, low: int, high: int) -> Expression:
        """The same, with a range that the caller vouches for."""
        extended = self.extended and self.extended.within(low, high)
        return Expression(self.form, self.reads, self.function, self.operands, low, high, self.precedence, extended)

    def or_extended(self, plainer: Expression) -> Expression:
        """The same, which an extended program writes as `plainer`."""
        extended = (plainer.extended or plainer).within(self.low, self.high)
        return Expression(
            self.form, self.reads, self.function, self.operands, self.low, self.high, self.precedence, extended
        )

    def meaning(self, function: Callable[..., Any], *operands: Expression) -> Expression:
        """The same text, as the integers' way to compute this function of the operands."""
        return Expression(
            self.form, self.reads, function, operands, self.low, self.high, self.precedence, self.extended
        )

    @in_both_dialects
    def enclosed(self) -> Expression:
        """The same, safe beside any operator."""
        return self if self.precedence == ATOM else replace(self, form=f"({self.form})", precedence=ATOM)

    def value(self, scope: Scope) -> Any:
        """A number, an array of them, or whatever else the type is. None stands for NULL, which spreads."""
        values = []
        for operand in self.operands:
            if (each := operand.value(scope)) is None:
                return None
            values.append(each)
        return self.function(*values) if values else self.function(scope)

    @property
    def text(self) -> str:
        return self.written({})

    def written(self, replacements: Mapping[Variable, str], extended: bool = False) -> str:
        """The text for a dialect, with some variables replaced."""
        spelling = self.extended if extended and self.extended else self
        return spelling.form.format(*[replacements.get(each, each.name) for each in spelling.reads])


class Variable(Expression):
    """The name of a definition; or, without one, of what the scope supplies, such as a lambda's parameter."""

    def __init__(self, name: str, definition: Expression | None = None) -> None:
        def value(scope: Scope) -> Any:
            if definition and self not in scope:
                scope[self] = definition.value(scope)
            return scope[self]

        low, high = (definition.low, definition.high) if definition else (0, MAX_UNSIGNED)
        super().__init__("{}", (self,), value, (), low, high)
        self.name, self.definition = name, definition


@lru_cache(maxsize=1024)
def literal(number: int) -> Expression:
    return Expression(str(number), (), lambda _: number, (), number, number)


@in_both_dialects
def binary(left: Expression, symbol: str, right: Expression, low: int = 0, high: int = 1) -> Expression:
    precedence, function = _OPERATORS[symbol]
    before = left.form if left.precedence >= precedence else f"({left.form})"
    after = right.form if right.precedence > precedence else f"({right.form})"
    operands = (_boxed(left), _boxed(right)) if symbol in _ACCEPT_NULL else (left, right)
    return Expression(f"{before} {symbol} {after}", left.reads + right.reads, function, operands, low, high, precedence)


def _boxed(operand: Expression) -> Expression:
    """Its value in a list, which keeps a NULL from spreading."""
    return operand.meaning(lambda scope: [operand.value(scope)])


def _operand(value: Expression | int) -> Expression:
    return literal(value) if isinstance(value, int) else value
