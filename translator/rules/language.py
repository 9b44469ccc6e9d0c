"""What a rule can say. Rule sets are kept in a normal form, so that two which differ only in spelling are equal."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from neatmp._errors import InputError
from neatmp._files import suggest
from neatmp.translator.model import Model
from neatmp.translator.sensor import Sensor
from neatmp.translator.times import TIMES, UNIT_MS

MAX_RULES = 8
MAX_TERMS = 6  # in one rule
MAX_POWER = 3  # a time's weight is a power of two, from 1/8 to 8

Vocabulary = Mapping[str, Sensor]  # by the name that a program has for the input

_TERM = re.compile(r"(?P<name>[a-z]\w*)(?:\((?P<subject>\w+)\))?(?: (?P<sign>[*/]) (?P<factor>[248]))?")


class RuleAction(NamedTuple):
    subjects: tuple[str, str]  # the two subflows that its event is about
    guard: str  # without which it cannot be done
    statements: str


LACKING, WAITING = ("spare", "carrier"), ("best", "other")  # the events, in the order in which a program meets them
ACTIONS = {
    "rescue": RuleAction(LACKING, "", "spare.PUSH(oldest); RETURN;"),
    "repeat": RuleAction(LACKING, "Q.EMPTY", "spare.PUSH(newest); RETURN;"),
    "divert": RuleAction(WAITING, "can_send(other)", "other.PUSH(Q.POP()); RETURN;"),
    "copy": RuleAction(WAITING, "can_send(other)", "other.PUSH(Q.TOP); best.PUSH(Q.POP()); RETURN;"),
    "wait": RuleAction(WAITING, "!QU.EMPTY", "WAKE_AFTER(5); RETURN;"),
}


@lru_cache(maxsize=32)
def vocabulary_of(model: Model) -> Vocabulary:
    return {sensor.variable.name: sensor for sensor in model.sensors}


def is_time(sensor: Sensor) -> bool:
    """Only times are weighted, and added to other inputs."""
    return sensor in TIMES and sensor.scale == UNIT_MS and sensor.name.endswith("_ms")


class Term(NamedTuple):
    name: str
    subject: int | None  # an index into the action's subjects; None for an input of the connection
    power: int = 0

    def text(self, subjects: tuple[str, str]) -> str:
        read = self.name if self.subject is None else f"{self.name}({subjects[self.subject]})"
        return f"{read} {'*' if self.power > 0 else '/'} {2 ** abs(self.power)}" if self.power else read


class Inequality(NamedTuple):
    """The sum of `more` is above the sum of `less` by more than the margin."""

    more: tuple[Term, ...]
    less: tuple[Term, ...]
    margin: int

    def text(self, subjects: tuple[str, str]) -> str:
        more, less = ([term.text(subjects) for term in side] for side in (self.more, self.less))
        if not more:
            return f"{' + '.join(less)} {'== 0' if self.margin == -1 else f'< {-self.margin}'}"
        if self.margin or not less:
            (more if self.margin < 0 else less).append(str(abs(self.margin)))
        return f"{' + '.join(more)} > {' + '.join(less)}"

    def verdict(self, vocabulary: Vocabulary) -> bool | None:
        """What the inputs' ranges say of it; None if it can go either way."""
        most, least = (
            sum(int(vocabulary[term.name].expression.high * 2.0**term.power) for term in side)
            for side in (self.more, self.less)
        )
        return False if most <= self.margin else True if -least > self.margin else None

    def tidied(self) -> "Inequality":
        """An input is read once for each subflow, where it has the largest weight."""
        sides: tuple[list[Term], list[Term]] = ([], [])
        placed = [(term, side) for side, terms in enumerate((self.more, self.less)) for term in terms]
        for term, side in {pair[0][:2]: pair for pair in sorted(placed, key=lambda pair: pair[0].power)}.values():
            sides[side].append(term)
        return Inequality(tuple(sorted(sides[0])), tuple(sorted(sides[1])), self.margin)


class Rule(NamedTuple):
    action: str
    tests: tuple[Inequality, ...]  # all of which must hold

    @property
    def terms(self) -> list[Term]:
        return [term for test in self.tests for term in (*test.more, *test.less)]

    @property
    def conditions(self) -> list[str]:
        return [test.text(ACTIONS[self.action].subjects) for test in self.tests]


@dataclass(frozen=True)
class RuleSet:
    """For each event, the first rule whose tests hold is the one that acts."""

    rules: tuple[Rule, ...] = ()

    @classmethod
    def of(cls, rules: Iterable[Rule], vocabulary: Vocabulary) -> "RuleSet":
        """Without tests that always hold, and without rules that never act or that an earlier one hides."""
        kept: list[Rule] = []
        for rule in sorted(rules, key=lambda rule: ACTIONS[rule.action].subjects != LACKING):
            verdicts = {test: test.verdict(vocabulary) for test in map(Inequality.tidied, rule.tests)}
            tests = [test for test, verdict in verdicts.items() if verdict is None]
            is_hidden = any(each.action == rule.action and set(each.tests) <= set(tests) for each in kept)
            if False not in verdicts.values() and not is_hidden:
                kept.append(
                    Rule(rule.action, tuple(sorted(tests, key=lambda test: (len(test.more + test.less), test))))
                )
        return cls(tuple(kept))

    @classmethod
    def from_text(cls, text: str, vocabulary: Vocabulary) -> "RuleSet":
        lines = (line.partition(":") for line in text.splitlines())
        return cls.of([parse_rule(action, condition, vocabulary) for action, _, condition in lines], vocabulary)

    def to_text(self) -> str:
        return "\n".join(f"{rule.action}: {' AND '.join(rule.conditions)}" for rule in self.rules)

    @property
    def terms(self) -> int:
        return sum(len(rule.terms) for rule in self.rules)

    @property
    def fits(self) -> bool:
        return len(self.rules) <= MAX_RULES and all(len(rule.terms) <= MAX_TERMS for rule in self.rules)


def parse_rule(action: str, condition: str, vocabulary: Vocabulary) -> Rule:
    if action not in ACTIONS:
        raise InputError(f"there is no action '{action}'", suggest(action, ACTIONS, f"use {', '.join(ACTIONS)}"))
    spaced = " ".join(re.sub(r"[<>=]+|[+*/]", r" \g<0> ", condition).split())
    implied = {"", "TRUE", *(each.guard for each in ACTIONS.values())}  # a person may have changed the action alone
    tests = [each for each in spaced.split(" AND ") if each not in implied]
    return Rule(action, tuple(_inequality(test, ACTIONS[action].subjects, vocabulary) for test in tests))


def _inequality(text: str, subjects: tuple[str, str], vocabulary: Vocabulary) -> Inequality:
    parts = re.split(r" ([<>]) ", re.sub(r" == 0$", " < 1", text))
    if len(parts) != 3:
        fix = "compare two sums with > or <, or one with == 0; join tests with AND alone, without brackets"
        raise InputError(f"a rule cannot test '{text[:80]}'", fix)
    sides, margin = [], 0
    for sign, side in zip((-1, 1), parts[::2] if parts[1] == ">" else parts[::-2], strict=True):
        numbers = [each for each in side.split(" + ") if re.fullmatch(r"[0-9]{1,9}", each)]
        sides.append(tuple(_term(each, subjects, vocabulary) for each in side.split(" + ") if each not in numbers))
        margin += sign * sum(map(int, numbers))
    terms = sides[0] + sides[1]
    if len({term[:2] for term in terms}) < len(terms):
        raise InputError(f"'{text[:80]}' reads an input twice", "give it one weight")
    if any(term.power or term.name != terms[0].name for term in terms) and not all(
        is_time(vocabulary[term.name]) for term in terms
    ):
        raise InputError(f"'{text[:80]}' weighs or mixes inputs that are not times", "test each on its own")
    return Inequality(sides[0], sides[1], margin)


def _term(text: str, subjects: tuple[str, str], vocabulary: Vocabulary) -> Term:
    if not (match := _TERM.fullmatch(text)):
        raise InputError(f"a rule cannot read '{text[:80]}'", "write an input, perhaps times or divided by 2, 4 or 8")
    name, subject = match["name"], match["subject"]
    if name not in vocabulary:
        raise InputError(f"there is no input '{name[:80]}'", suggest(name, vocabulary, "add it with `inputs=`"))
    if subject not in (subjects if vocabulary[name].per_subflow else (None,)):
        fix = (
            f"write {name}({subjects[0]}) or {name}({subjects[1]})" if vocabulary[name].per_subflow else f"write {name}"
        )
        raise InputError(f"this rule cannot read '{text[:80]}'", fix)
    power = int(match["factor"] or 1).bit_length() - 1
    return Term(name, subjects.index(subject) if subject else None, -power if match["sign"] == "/" else power)
