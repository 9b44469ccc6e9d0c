"""A rule set as a ProgMP program, which is also the file that stores it."""

import re
from pathlib import Path

from neatmp._errors import InputError
from neatmp._program import Program
from neatmp.translator.definitions import Definitions
from neatmp.translator.emit import render
from neatmp.translator.header import HeaderFields
from neatmp.translator.model import Model
from neatmp.translator.rules.language import (
    ACTIONS,
    LACKING,
    MAX_RULES,
    MAX_TERMS,
    WAITING,
    Rule,
    RuleSet,
    parse_rule,
    vocabulary_of,
)

MODE = "rules"
VERSION = 1  # of the rules' language, in a program's header

_RULE = re.compile(r"\bIF \((?P<condition>[^{}]*)\) \{ // rule \d+: (?P<action>\w+)")
_COMMENT = re.compile(r"/\*.*?\*/|//(?! rule \d)[^\n]*", re.DOTALL)  # but for the marks of rules
_IF = re.compile(r"^[^/\n]*\bIF\b", re.MULTILINE)


def program_of_rules(model: Model, text: str) -> str:
    """From the rule set's own text. The model gives the inputs, the name and the header."""
    vocabulary = vocabulary_of(model)
    rules = RuleSet.from_text(text, vocabulary).rules
    read = {term.name for rule in rules for term in rule.terms}
    sensors = [sensor for name, sensor in vocabulary.items() if name in read]
    shared = [each for sensor in sensors for each in sensor.shared]
    variables = Definitions([*shared, *(sensor.variable for sensor in sensors)], extended=True)
    written: dict[tuple[str, str], list[dict[str, object]]] = {LACKING: [], WAITING: []}
    for number, rule in enumerate(rules, 1):
        subjects, guard, statements = ACTIONS[rule.action]
        condition = " AND ".join(filter(None, [guard, *rule.conditions])) or "TRUE"
        written[subjects].append({"number": number, "action": rule.action, "if": condition, "then": statements})
    return render(
        MODE,
        model,
        version=VERSION,
        count=len(rules),
        inputs=list(variables.declarations(variables.replacements()).values()),
        actions={rule.action for rule in rules},
        lacking=written[LACKING],
        waiting=written[WAITING],
    )


def holds_rules(source: str) -> bool:
    return bool(re.search(r"^[ \t*]*@rules\b", Program("", source).header, re.MULTILINE))


def inputs_in(source: str, path: Path) -> tuple[str, ...]:
    """Those that the program's rules were learned over."""
    fields = HeaderFields(Program("", source).header, path)
    if fields.get(MODE, int) > VERSION:
        cause = f"these rules are in a format after version {VERSION}"
        raise InputError(cause, "upgrade neatmp", path, fields.line(MODE))
    return fields.names("inputs")


def rules_in(source: str, model: Model, path: Path) -> RuleSet:
    """Each rule's condition, which a person may have edited, and the action that its comment names."""
    vocabulary, rules = vocabulary_of(model), []
    source = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), source)
    for found in _RULE.finditer(source):
        try:
            rules.append(parse_rule(found["action"], found["condition"], vocabulary))
        except InputError as error:
            raise InputError(error.cause, error.fix, path, source.count("\n", 0, found.start()) + 1) from None
    rule_set = RuleSet.of(rules, vocabulary)
    if not rule_set.fits:
        raise InputError(
            f"a search takes up to {MAX_RULES} rules, with {MAX_TERMS} inputs in each", "remove some", path
        )
    one_of_each = {rule.action: Rule(rule.action, ()) for rule in rules}
    frame = program_of_rules(model, RuleSet(tuple(one_of_each.values())).to_text())
    if len(_IF.findall(source)) - len(rules) > len(_IF.findall(frame)) - len(_RULE.findall(frame)):
        raise InputError("it has an IF that is not marked as a rule", "end its line with { // rule N: ACTION", path)
    return rule_set
