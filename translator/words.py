"""ProgMP's built-in words as expressions: the range of each, and its value in a line of a scheduler's log."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from neatmp.translator.expression import (
    MAX_UNSIGNED,
    NEGATION,
    Expression,
    Scope,
    Variable,
    binary,
    in_both_dialects,
    literal,
)

LogLine = Mapping[str, Any]  # one run of a scheduler
LoggedSubflow = Mapping[str, Any]

MAX_SUBFLOWS = 16
MAX_PACKETS = 2**26  # more than TCP's largest window holds at Linux's smallest segment size
SEGMENT_BYTES = 1400
MAX_AGE_MS = 1_000_000
_MAX_TAG = 32

_RANGES = {
    "CWND": (1, MAX_PACKETS),
    **dict.fromkeys(("SKBS_IN_FLIGHT", "PACKETS_IN_FLIGHT", "QUEUED", "LOST_SKBS"), (0, MAX_PACKETS)),
    **dict.fromkeys(("OLDEST_MS", "QUIET_MS", "IDLE_MS", "LAST_RTT_MS"), (0, MAX_AGE_MS)),
    "PACE_US": (1, 1_000_000),
    "SIGNAL": (1, 400),
    "SIGNAL_TREND": (1, 600),
}
MAY_BE_NULL = ("SIGNAL", "SIGNAL_TREND")  # where a log has 0, or lacks them
_SYNONYMS = {"DELAY_OUT_ESTIMATOR": "DELAY_OUT", "IS_THROTTLED": "THROTTLED", "IS_LOSSY": "LOSSY"}

_LINE = Variable("the log's line")
SUBFLOW = Variable("s")  # the one that a per-subflow input describes
ONCE = Variable("once")


def _logged(word: str, read: Callable[[LogLine], Any], low: int = 0, high: int = MAX_UNSIGNED) -> Expression:
    return Expression(word, (), read, (_LINE,), low, high)


SUBFLOWS = _logged("SUBFLOWS", lambda line: line["subflows"], 1, MAX_SUBFLOWS)  # no network runs without one
SEND_WINDOW = _logged("SEND_WINDOW", lambda line: line["send_window"])
CLOCK = _logged("CURRENT_TIME_MS", lambda line: int(line["time_ms"]))  # it has 64 bits until `low_bits`
TAG = _logged("Q.TOP.USER", lambda line: line["tag"] if line["queues"]["Q"] else None, 0, _MAX_TAG)
AGE_MS = _logged("Q.TOP.AGE_MS", lambda line: line["age_ms"] if line["queues"]["Q"] else None, 0, MAX_AGE_MS)


def scope_of(line: LogLine, subflow: LoggedSubflow | None = None) -> Scope:
    return {_LINE: line, SUBFLOW: subflow}


def queue(name: str) -> Expression:
    """A log holds only its length."""
    return _logged(name, lambda line: range(line["queues"][name]), 0, MAX_PACKETS)


def register(name: str) -> Expression:
    """A log leaves out the last registers while they are 0."""
    number = int(name[1:])
    return _logged(name, lambda line: sum(line["registers"][number - 1 : number]))


@in_both_dialects
def attribute(subflow: Expression, name: str) -> Expression:
    is_scaled = name.startswith("RTT_") and name.endswith("_MS")
    key, unit = (name.removesuffix("_MS"), 8000) if is_scaled else (_SYNONYMS.get(name, name), 1)
    low, high = _RANGES.get(name, (0, MAX_UNSIGNED // unit))

    def read(found: LoggedSubflow) -> Any:
        return (found.get(key) or None) if name in MAY_BE_NULL else found[key] // unit

    return Expression(f"{subflow.form}.{name}", subflow.reads, read, (subflow,), low, high)


@in_both_dialects
def count(items: Expression) -> Expression:
    return Expression(f"{items.form}.COUNT", items.reads, len, (items,), items.low, items.high)


@in_both_dialects
def is_empty(items: Expression) -> Expression:
    return Expression(f"{items.form}.EMPTY", items.reads, operator.not_, (items,))


@in_both_dialects
def element(items: Expression, index: Expression) -> Expression:
    form, reads = f"{items.form}.GET({index.form})", items.reads + index.reads
    return Expression(form, reads, lambda found, place: found[place] if place < len(found) else None, (items, index))


@in_both_dialects
def negated(test: Expression) -> Expression:
    return Expression(f"!{test.enclosed().form}", test.reads, operator.not_, (test,), precedence=NEGATION)


def all_of(tests: list[Expression]) -> Expression:
    return reduce(lambda left, right: binary(left, "AND", right), tests)


@in_both_dialects
def over(subflows: Expression, method: str, each: Variable, body: Expression) -> Expression:
    """FILTER, MIN, MAX or SUM. They skip a subflow for which the body is NULL."""

    def value(scope: Scope) -> Any:
        found = subflows.value(scope)
        pairs = [(s, key) for s in found if (key := body.value({**scope, each: s})) is not None]
        if method == "SUM":
            return sum(key for _, key in pairs)
        if method == "FILTER":
            return [s for s, key in pairs if key]
        ranked = [(s, -key if method == "MAX" else key) for s, key in pairs if method == "MAX" or key < MAX_UNSIGNED]
        return min(ranked, key=operator.itemgetter(1), default=(None,))[0]

    high = min(subflows.high * body.high, MAX_UNSIGNED) if method == "SUM" else subflows.high
    bound = body.form.format(*[each.name if variable is each else "{}" for variable in body.reads])
    free = tuple(variable for variable in body.reads if variable is not each)
    result = Expression(f"{subflows.form}.{method}({each.name} => {bound})", subflows.reads + free, value, (), 0, high)
    return low_bits(result) if method == "SUM" and subflows.high * body.high > MAX_UNSIGNED else result


def low_bits(wide: Expression) -> Expression:
    """Arithmetic keeps 32 of a value's 64 bits."""
    return (wide + 0).meaning(lambda value: value % 2**32, wide)


def when(tests: list[Expression], value: Expression) -> Expression:
    """The value if the tests hold and it is not NULL, and otherwise 0. Only a lambda can branch in an expression."""
    is_first = binary(attribute(ONCE, "ID"), "==", attribute(element(SUBFLOWS, literal(0)), "ID"))
    return over(over(SUBFLOWS, "FILTER", ONCE, all_of([is_first, *tests])).within(0, 1), "SUM", ONCE, value)
