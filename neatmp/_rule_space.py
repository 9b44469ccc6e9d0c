"""Making rule sets at random, and from others. Every result is well typed, and its tests can go either way."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from neatmp._search import Candidate, TextSpace, derived_seed
from neatmp.translator.rules.language import (
    ACTIONS,
    MAX_POWER,
    MAX_RULES,
    Inequality,
    Rule,
    RuleSet,
    Term,
    Vocabulary,
    is_time,
)

RULE_COST, TERM_COST = 0.001, 0.0001  # the shares of its fitness that a rule set pays for each rule, and for each input

_ONE_MORE = 0.3  # the chance of a further mutation, test or term, each time
_MARGIN_STEP = 0.6  # scales a large margin by about this, and shifts a small one
_ATTEMPTS = 100


def size_discount(rules: RuleSet) -> float:
    return 1 - RULE_COST * len(rules.rules) - TERM_COST * rules.terms


@dataclass(frozen=True)
class RuleSpace(TextSpace):
    """A candidate is a rule set's text."""

    first: RuleSet
    vocabulary: Vocabulary
    offered: Sequence[str]  # the inputs that new tests may read

    optimisers = ("genetic", "random")

    def sample(self, generation: int) -> Sequence[Candidate]:
        breeder = RuleBreeder(self, derived_seed(self.seed, generation))
        return [breeder.fresh().to_text() for _ in range(self.population)]


class RuleBreeder:
    def __init__(self, space: RuleSpace, seed: int) -> None:
        self._vocabulary, self._offered, self.random = space.vocabulary, space.offered, random.Random(seed)
        self._times = [name for name in space.offered if is_time(space.vocabulary[name])]
        self._changes: dict[Callable[[Inequality], Inequality], float] = {
            self._shifted: 8,
            self._reweighted: 3,
            self._with_term: 2,
            self._without_term: 3,
            self._with_other_input: 2,
        }

    def fresh(self) -> RuleSet:
        return self._fitting(lambda: [self._rule() for _ in range(self.random.randint(1, MAX_RULES))], RuleSet())

    def mutated(self, parent: RuleSet) -> RuleSet:
        def attempt() -> list[Rule]:
            rules = self._changed(list(parent.rules))
            while self.random.random() < _ONE_MORE:
                rules = self._changed(rules)
            return rules

        return self._fitting(attempt, parent)

    def crossed(self, one: RuleSet, other: RuleSet) -> RuleSet:
        """The rules that both have, and about half of the rest."""

        def attempt() -> list[Rule]:
            placed = sorted((place, rule) for each in (one, other) for place, rule in enumerate(each.rules))
            shared = set(one.rules) & set(other.rules)
            return [rule for _, rule in placed if rule in shared or self.random.random() < 0.5]

        return self._fitting(attempt, one)

    def _fitting(self, attempt: Callable[[], list[Rule]], otherwise: RuleSet) -> RuleSet:
        tried = (RuleSet.of(attempt(), self._vocabulary) for _ in range(_ATTEMPTS))
        return next((each for each in tried if each.fits), otherwise)

    def _changed(self, rules: list[Rule]) -> list[Rule]:
        """The fewer rules there are, the likelier a new one is."""
        chance = self.random
        if chance.random() < 1 / (1 + len(rules)) ** 1.3:
            rules.insert(chance.randint(0, len(rules)), self._rule())
            return rules
        place, kind = chance.randrange(len(rules)), chance.random()
        if kind < 0.08:
            del rules[place]
        elif kind < 0.12:
            rules.insert(chance.randrange(len(rules)), rules.pop(place))
        elif kind < 0.17:  # a variant beside the original, which lets a rule specialise
            rules.insert(place, self._changed_rule(rules[place]))
        else:
            rules[place] = self._changed_rule(rules[place])
        return rules

    def _changed_rule(self, rule: Rule) -> Rule:
        chance, tests, kind = self.random, list(rule.tests), self.random.random()
        if kind < 0.03:
            alike = [name for name, action in ACTIONS.items() if action.subjects == ACTIONS[rule.action].subjects]
            return Rule(chance.choice(alike), rule.tests)
        if kind < 0.13 or not tests:
            tests.append(self._test())
        elif kind < 0.2:
            del tests[chance.randrange(len(tests))]
        else:
            [place] = chance.choices(range(len(tests)), [len(test.more + test.less) for test in tests])
            [change] = chance.choices(list(self._changes), list(self._changes.values()))
            is_of_times = all(term.name in self._times for term in tests[place].more + tests[place].less)
            tests[place] = (change if is_of_times else self._shifted)(tests[place])
        return Rule(rule.action, tuple(test for test in tests if test.more or test.less))

    def _rule(self) -> Rule:
        tests = [self._test()]
        while self.random.random() < _ONE_MORE:
            tests.append(self._test())
        return Rule(self.random.choice(list(ACTIONS)), tuple(tests))

    def _test(self) -> Inequality:
        """An input against a constant, against itself on the other subflow, or a time against another."""
        chance, term = self.random, self._term(self.random.choice(self._offered))
        sensor, kind = self._vocabulary[term.name], chance.random()
        constant = min(_rounded(sensor.scale * 10 ** chance.uniform(-1.3, 0.3)), sensor.expression.high - 1)
        if kind < 0.3 and term.subject is not None:
            return Inequality((term,), (Term(term.name, 1 - term.subject),), constant * chance.randint(0, 1))
        if kind < 0.5 and is_time(sensor):
            return Inequality((term,), (self._term(chance.choice(self._times)),), constant * chance.randint(0, 1))
        return Inequality((term,), (), constant) if chance.random() < 0.7 else Inequality((), (term,), -1 - constant)

    def _term(self, name: str, power: int = 0) -> Term:
        return Term(name, self.random.randint(0, 1) if self._vocabulary[name].per_subflow else None, power)

    def _shifted(self, test: Inequality) -> Inequality:
        unit = self._vocabulary[(test.more + test.less)[0].name].scale / 5
        margin = unit * math.sinh(math.asinh(test.margin / unit) + self.random.gauss(0, _MARGIN_STEP))
        return test._replace(margin=_rounded(margin))

    def _reweighted(self, test: Inequality) -> Inequality:
        step = self.random.choice((-1, 1))
        return self._replaced(
            test, lambda term: [term._replace(power=min(max(term.power + step, -MAX_POWER), MAX_POWER))]
        )

    def _with_term(self, test: Inequality) -> Inequality:
        new = (self._term(self.random.choice(self._times), self.random.randint(-2, 0)),)
        return (
            test._replace(more=test.more + new) if self.random.random() < 0.5 else test._replace(less=test.less + new)
        )

    def _without_term(self, test: Inequality) -> Inequality:
        return self._replaced(test, lambda _: [])

    def _with_other_input(self, test: Inequality) -> Inequality:
        return self._replaced(test, lambda term: [self._term(self.random.choice(self._times), term.power)])

    def _replaced(self, test: Inequality, new: Callable[[Term], list[Term]]) -> Inequality:
        old = self.random.choice(test.more + test.less)
        more, less = (
            tuple(each for term in side for each in (new(term) if term == old else [term])) for side in test[:2]
        )
        return Inequality(more, less, test.margin)


def _rounded(number: float) -> int:
    """To two digits, which is all that noisy scores can tell apart."""
    return round(float(f"{number:.2g}"))
