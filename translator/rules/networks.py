"""A network of the full mode, read as rules.

Each of its decisions compares two weighted sums. A rule keeps the terms that weigh most, with their weights rounded to
powers of two, so it is a start for a search and no faithful copy.
"""

import math
from collections import defaultdict
from collections.abc import Mapping

from neatmp._neat import Genome
from neatmp.translator.model import Model
from neatmp.translator.policies.full import ALWAYS_OPEN, OUTPUTS
from neatmp.translator.rules.language import (
    MAX_POWER,
    MAX_RULES,
    MAX_TERMS,
    Inequality,
    Rule,
    RuleSet,
    Term,
    Vocabulary,
    is_time,
    vocabulary_of,
)
from neatmp.translator.times import UNIT_MS

_BIAS = "bias"
_USUAL_BASE_MS = 40  # stands in for a lowest RTT that a rule has no room for
_SPREADS = {
    "jitter_ms": 0.15,
    "base_ms": 0.8,
    "silence_ms": 0.8,
    "lag_ms": 0.6,
    "bloat_ms": 0.6,
}  # how far a time varies; the rest, 1
_OUT_OF_REACH_MS = 600
_VETO = 0.5  # an input that is no time and weighs this much against an action becomes a test of its own
_SLACK = 0.1

Weights = dict[tuple[str, int | None], float]  # by input and subject, in the network's units


def rules_of_network(genome: Genome, model: Model, has_costly: bool) -> RuleSet:
    """Unless `has_costly`, what the network does about costly paths is left out."""
    vocabulary, outputs = vocabulary_of(model), _linear(genome, model)
    if not has_costly:
        outputs = {name: {key: w for key, w in each.items() if key != "costly"} for name, each in outputs.items()}

    def weights(*parts: tuple[int, str, int]) -> Weights:
        """The sum of outputs, each with its sign and the subject that it is computed for."""
        found: Weights = defaultdict(float)
        for sign, output, subject in parts:
            for name, weight in outputs[output].items():
                found[name, subject if name != _BIAS and vocabulary[name].per_subflow else None] += sign * weight
        return found

    def rule(action: str, *parts: tuple[int, str, int], given: tuple[Inequality, ...] = ()) -> Rule | None:
        return _rule(action, weights(*parts), given, vocabulary)

    def flag(name: str, subject: int, is_set: bool = True) -> tuple[Inequality, ...]:
        term = (Term(name, subject),)
        return (Inequality(term, (), 0) if is_set else Inequality((), term, -1),)

    earlier, at_risk = ((1, "arrival", 0), (-1, "arrival", 1)), ((1, "risk", 1), (-1, "patience", 0))
    is_spared = has_costly and bool(outputs["reserve"])
    to_free = flag("costly", 0) + flag("costly", 1, False)
    found = [
        rule("rescue", *at_risk, given=flag("costly", 0, False) * is_spared),
        rule("rescue", *at_risk, (-1, "reserve", 0)) if is_spared else None,
        rule("divert", *earlier, (-1, "reserve", 1)) if is_spared else rule("divert", *earlier),
        (rule("divert", (-1, "limit", 1), given=to_free) or Rule("divert", to_free)) if is_spared else None,
        rule("wait", *earlier, (-1, "wait", 1), (1, "reserve", 0), given=flag("costly", 0))
        if is_spared
        else rule("wait", *earlier, (-1, "wait", 1), given=flag("window_full", 1)),
        rule("wait", (1, "limit", 0), given=(Inequality((Term("held", 0),), (), ALWAYS_OPEN - 1),)),
        rule("copy", (1, "copy", 1)) if outputs["copy"].get("waiting", 0) > -_VETO else None,
        rule("repeat", (1, "copy", 0)),
    ]
    return RuleSet.of(list(filter(None, found))[:MAX_RULES], vocabulary)


def _linear(genome: Genome, model: Model) -> dict[str, dict[str, float]]:
    """Each output's weight on each input, as if every hidden node were always above 0."""
    sums = {node: {name: 1.0} for node, name in zip(genome.inputs, vocabulary_of(model), strict=True)}
    sums |= {node: {_BIAS: 1.0} for node in genome.biases}
    for neuron in genome.neurons():
        own: dict[str, float] = defaultdict(float)
        for link in neuron.links:
            for name, weight in sums.get(link.source, {}).items() if link.weight else ():
                own[name] += link.weight * weight
        sums[neuron.id] = own
    return {name: sums.get(node, {}) for name, node in zip(OUTPUTS, genome.outputs, strict=True)}


def _rule(action: str, weights: Weights, given: tuple[Inequality, ...], vocabulary: Vocabulary) -> Rule | None:
    """The action, where the weighted sum is above 0. None if that is out of reach."""
    bias = weights.pop((_BIAS, None), 0.0)
    times = {key: weight for key, weight in weights.items() if weight and is_time(vocabulary[key[0]])}
    others = {key: weight for key, weight in weights.items() if not is_time(vocabulary[key[0]])}
    vetoes = [
        Inequality((), (Term(*key),), -1 - int(vocabulary[key[0]].scale * (max(bias, 0) + _SLACK) / -weight))
        for key, weight in sorted(others.items(), key=lambda item: item[1])
        if weight <= -_VETO and key[0] != "surplus" and (key[0], 1 - (key[1] or 0)) not in others.keys() - {key}
    ]
    tests = [*given, *vetoes][: MAX_TERMS // 2]
    key, weight = max(others.items(), key=lambda item: item[1], default=(("", None), 0.0))
    if action in ("copy", "repeat") and weight > max([0, *times.values()]):
        tests.append(Inequality((Term(*key),), (), round(-bias / weight * vocabulary[key[0]].scale)))
    elif times:
        tests.append(_of_times(times, bias * UNIT_MS, MAX_TERMS - len(tests)))
        if tests[-1].margin > _OUT_OF_REACH_MS:
            return None
    elif bias <= 0:
        return None
    return Rule(action, tuple(tests))


def _of_times(weights: Mapping[tuple[str, int | None], float], bias_ms: float, room: int) -> Inequality:
    """An input is kept for both subflows or for neither, or the comparison would be lopsided."""
    influence: dict[str, float] = defaultdict(float)
    for (name, _), weight in weights.items():
        influence[name] = max(influence[name], abs(weight) * _SPREADS.get(name, 1))
    names = sorted(influence, key=lambda name: -influence[name])
    unit = max(abs(weight) for (name, _), weight in weights.items() if name == names[0])
    sides: tuple[list[Term], list[Term]] = ([], [])
    for name in names:
        powers = {key: round(math.log2(abs(weight) / unit)) for key, weight in weights.items() if key[0] == name}
        kept = {key: min(power, MAX_POWER) for key, power in powers.items() if power >= -MAX_POWER}
        kept = kept if len(kept) <= room else {}
        room -= len(kept)
        for key, power in kept.items():
            sides[weights[key] < 0].append(Term(*key, power))
        if name == "base_ms":
            bias_ms += _USUAL_BASE_MS * sum(weights[key] for key in powers if key not in kept)
    return Inequality(tuple(sides[0]), tuple(sides[1]), round(-bias_ms / unit))
