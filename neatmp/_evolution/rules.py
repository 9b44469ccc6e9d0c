"""The rule sets of the rules mode, which share the full mode's inputs and starts."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from neatmp._errors import InputError, Warnings
from neatmp._evolution.checkpoint import Settled
from neatmp._evolution.copies import Copies
from neatmp._evolution.full import has_costly_path, make_full_blueprint
from neatmp._evolution.pruning import Fitness, thinned
from neatmp._evolution.searchable import Entrant, Mapper
from neatmp._evolution.settings import Settings
from neatmp._evolution.starts import EMPTY, STARTS
from neatmp._files import expand_home, locate, read_text
from neatmp._genome import load_genomes
from neatmp._neat import Genome
from neatmp._program import Program
from neatmp._rule_space import RuleSpace, size_discount
from neatmp._search import Candidate, Search
from neatmp.eval import Case
from neatmp.translator import Model, load_model
from neatmp.translator.emit import source_of
from neatmp.translator.policies.full import FullPolicy
from neatmp.translator.rules import MODE, RuleSet, holds_rules, inputs_in, program_of_rules, rules_in, rules_of_network
from neatmp.translator.rules.language import MAX_RULES, Inequality, Rule, Term, is_time, vocabulary_of

POPULATION = 24

_OF_NETWORKS = ("pool", "copies", "params")
_DELAYS_MS = (-40, -20, -10, -5, 5, 10, 20, 40, 80)
_USUAL_TERMS = 25


@dataclass(frozen=True)
class RuleBlueprint:
    model: Model  # the full mode's, for its inputs and the header
    space: RuleSpace
    references: Sequence[Program]
    choices: Mapping[str, RuleSet]  # of a start, if the user has named none
    ancestry: str = ""
    onlookers: Sequence[Program] = ()  # the network that the search starts from
    pool: Sequence[Program] = ()
    mode, verb, params = MODE, "evolved", None
    shortening_programs = MAX_RULES * (MAX_RULES + 1) // 2 + 3 * MAX_RULES + _USUAL_TERMS

    @property
    def seeded(self) -> Sequence[str]:
        return [self.space.first.to_text()]

    @property
    def start_texts(self) -> Sequence[str]:
        return self.seeded

    def starts(self) -> dict[str, Program]:
        return {name: self.program(rules.to_text()) for name, rules in self.choices.items()}

    def entrant(self, candidate: Candidate) -> Entrant:
        return self.entrants([candidate], lambda function, texts: list(map(function, texts)))[0]

    def entrants(self, candidates: Sequence[Candidate], mapper: Mapper) -> list[Entrant]:
        texts = list(map(str, candidates))
        sources = mapper(partial(program_of_rules, self.model), texts)
        return [
            Entrant(text, Program("rule set", str(source)), len(rules.rules), rules.terms)
            for text, source, rules in zip(texts, sources, map(self._parsed, texts), strict=True)
        ]

    def program(self, text: str) -> Program:
        return Program("rule set", program_of_rules(self.model, text))

    def files(self, text: str, notes: Sequence[str]) -> dict[str, str]:
        return {".progmp": program_of_rules(replace(self.model, notes=tuple(notes)), text)}

    def population_file(self, search: Search) -> str | None:
        """The leader alone, which is all that a new search starts from."""
        leader = self.seeded[0] if search.favourite is None else str(search.favourite)
        return self.program(leader).source

    def variations(self, text: str) -> Sequence[str]:
        """The same rules, quicker and slower to copy a packet or to use a costly path."""

        def delayed(rule: Rule, delay_ms: int) -> Rule:
            is_costly = any(term.name == "costly" for term in rule.terms)
            shift = delay_ms * {"wait": -is_costly, "divert": is_costly}.get(rule.action, 1)
            tests = (each._replace(margin=each.margin + shift * self._is_of_times(each)) for each in rule.tests)
            return Rule(rule.action, tuple(tests))

        return [self._text([delayed(rule, each) for rule in self._parsed(text).rules]) for each in _DELAYS_MS]

    def discount(self, text: str) -> float:
        return size_discount(self._parsed(text))

    def ladder(self, text: str, fitness: Fitness) -> list[str]:
        """Each step leaves out the rule that is missed least."""
        texts = [text]
        while rules := self._parsed(texts[-1]).rules:
            fewer = [self._text(rules[:place] + rules[place + 1 :]) for place in range(len(rules))]
            texts.append(max(zip(fitness(fewer), fewer, strict=True), key=lambda pair: pair[0])[1])
        return texts[::-1]

    def shortened(self, text: str, fitness: Fitness) -> str:
        rules = self._parsed(text).rules

        def without(parts: Collection[tuple[Rule, Inequality, Term]]) -> str:
            def kept(rule: Rule, test: Inequality) -> Inequality:
                more, less = (tuple(each for each in side if (rule, test, each) not in parts) for side in test[:2])
                return Inequality(more, less, test.margin if more or less else -1)

            return self._text([Rule(rule.action, tuple(kept(rule, test) for test in rule.tests)) for rule in rules])

        parts = [(rule, test, term) for rule in rules for test in rule.tests for term in test.more + test.less]
        return thinned(parts, without, fitness)

    def _is_of_times(self, test: Inequality) -> bool:
        return is_time(self.space.vocabulary[(test.more + test.less)[0].name])

    def _parsed(self, text: str) -> RuleSet:
        return RuleSet.from_text(text, self.space.vocabulary)

    def _text(self, rules: Sequence[Rule]) -> str:
        return RuleSet.of(rules, self.space.vocabulary).to_text()


def make_rule_blueprint(
    settings: Settings, cases: Sequence[Case], copies: Copies, warnings: Warnings, decided: Settled
) -> RuleBlueprint:
    config, has_costly = settings.config, has_costly_path(cases)
    if stray := next((key for key in _OF_NETWORKS if getattr(config, key) and key in settings.choices), None):
        with settings.blaming(stray):
            raise InputError(f"`{stray}=` is for networks, and the rules mode has none", "leave it out")
    path = None if config.start in (None, EMPTY, *STARTS) else _start_file(settings)
    source, inputs, ancestry, onlookers = read_text(path) if path else "", config.inputs, "", []
    if path and holds_rules(source):
        inputs, ancestry = [*inputs_in(source, path), *inputs], Program("", source).header
    elif path:
        network, own = _network(path)
        inputs, ancestry = [*own.inputs, *inputs], network.comment
        onlookers = [Program("network", source)] if (source := source_of(own, network.to_text()) or "") else []
    like_networks = config.model_copy(update={"start": None, "inputs": inputs})
    full = make_full_blueprint(
        replace(settings, config=like_networks), cases, copies, warnings, Settled(rival=decided.rival)
    )
    model, vocabulary = full.model, vocabulary_of(full.model)
    choices = {name: rules_of_network(genome, model, has_costly) for name, genome in full.choices} | {EMPTY: RuleSet()}
    if path is None:
        first = choices[config.start or decided.start or next(iter(choices))]
    else:
        first = rules_in(source, model, path) if holds_rules(source) else rules_of_network(network, own, has_costly)
        copies.add_file("start", "genome", path)
    offered = [name for name in vocabulary if has_costly or name != "costly"]
    space = RuleSpace([], config.population or POPULATION, config.seed, first, vocabulary, offered)
    return RuleBlueprint(model, space, full.references, {} if config.start else choices, ancestry, onlookers)


def is_start_of_rules(settings: Settings) -> bool:
    """Whether `start` names a program of rules, or the folder of a run that learned one."""
    path = settings.base("start") / expand_home(str(settings.config.start))
    files = filter(os.path.isfile, (path, path / "winner.progmp"))
    return any(holds_rules(read_text(file)) for file in files)


def _start_file(settings: Settings) -> Path:
    """A run's folder stands for its winner, and a network's program for the genome beside it."""
    name, base = str(settings.config.start), settings.base("start")
    if os.path.isfile(winner := base / expand_home(name) / "winner.progmp"):  # noqa: PTH113 (as in `locate`)
        name = str(winner.resolve())
    with settings.blaming("start"):
        path = locate("genome", name, base)
    if path.suffix != ".progmp" or holds_rules(read_text(path)):
        return path
    if not path.with_suffix(".genome").is_file():
        raise InputError("this program holds no learned rules, and has no genome beside it", "name a genome", path)
    return path.with_suffix(".genome")


def _network(path: Path) -> tuple[Genome, Model]:
    genome = load_genomes(path)[0]
    model = load_model(genome, path)
    if model.mode != FullPolicy.mode:
        fix = "start from a network of the full mode, or leave out `start=`"
        raise InputError(f"a {model.mode} network has other actions than rules have", fix, path)
    return genome, model
