"""A genome's network in fixed point: pruned, given a scale per node, and built as one expression per node."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from neatmp._neat import Genome
from neatmp.translator.arithmetic import MAX_EXCESS, at_most, excess, times, total
from neatmp.translator.expression import DoesNotFit, Expression, Variable
from neatmp.translator.inputs import INPUTS
from neatmp.translator.sensor import Sensor
from neatmp.translator.words import SUBFLOW, attribute

MEMORY_PREFIX = "previous_"

_HEADROOM = 1.01  # for the rounding of weights
_INPUT_TOLERANCE = 5e-4  # a weight's relative error; smaller between nodes, where errors compound
_NODE_TOLERANCE = 1e-4
_MAX_SCALE = 1e8
_MAX_GAIN = 1e6  # of a node's range over the largest input's; beyond it too few bits are left for ordinary values
_BIAS = INPUTS["bias"]

Incoming = list[tuple[int, float, bool]]  # the source, the weight, and whether the link is delayed


class Circuit(NamedTuple):
    """The part of a genome that can affect its outputs: no node that is always 0, and no link that rounds to 0."""

    sensors: list[Sensor]  # those in use
    formulas: dict[Variable, str]  # the nodes in order, each with its weights in words
    outputs: list[Variable | None]  # None where it is always 0
    scale: float  # the outputs' integer per unit
    stores: list[Expression]  # what a push leaves in each home
    homes: Sequence[Expression] = ()  # those in use
    state: Sequence[str] = ()  # in the extended dialect, their names

    @property
    def variables(self) -> list[Variable]:
        shared = [each for sensor in self.sensors for each in sensor.shared]
        return [*shared, *(sensor.variable for sensor in self.sensors), *self.formulas]


class Wiring:
    """A genome's links that can carry a value."""

    def __init__(
        self, genome: Genome, sensors: Sequence[Sensor], memory_limit: float, output_names: Sequence[str] = ()
    ) -> None:
        """`output_names` are for the extended dialect, in which the memory has names too."""
        self._output_names = dict(zip(genome.outputs, output_names, strict=False))
        self._inputs = dict(zip(genome.inputs, sensors, strict=True)) | dict.fromkeys(genome.biases, _BIAS)
        self._memory_limit = memory_limit
        links = {
            neuron.id: [(link.source, link.weight, link.delayed) for link in neuron.links if link.weight]
            for neuron in genome.neurons()
        }
        alive = _can_be_positive(links, self._inputs)
        self._outputs = genome.outputs
        self._links = {node: [link for link in links[node] if link[0] in alive] for node in links if node in alive}
        self.live_outputs = [node in self._links for node in self._outputs]

    def circuit(self, homes: Sequence[Expression]) -> Circuit:
        """`homes` are the places that can keep a value from one push to the next."""
        needed = _feeding([node for node in self._outputs if node in self._links], self._links)
        links = {node: incoming for node, incoming in self._links.items() if node in needed}
        remembered = sorted({source for incoming in links.values() for source, _, delayed in incoming if delayed})
        if len(remembered) > len(homes):
            raise DoesNotFit(
                f"its recurrent links remember {len(remembered)} values, and there is room for {len(homes)}"
            )
        inputs = {node: item for node, item in self._inputs.items() if node in needed}
        scales, memory_limits = self._choose_scales(links, inputs, remembered)
        caps = {node: round(memory_limits[node] * scales[node]) for node in remembered}
        names = {node: item.name for node, item in inputs.items()}
        names |= {node: self._output_names.get(node, f"n{node}") for node in links}
        places = dict(zip(remembered, homes, strict=False))
        past = {node: _recalled(home, f"{MEMORY_PREFIX}{names[node]}", caps[node]) for node, home in places.items()}

        now = {node: item.expression if item is _BIAS else item.variable for node, item in inputs.items()}
        nodes = {}
        felt: dict[int, Incoming] = {}  # the links that are strong enough to change an integer
        for node, incoming in links.items():
            plus: list[Expression] = []
            minus: list[Expression] = []
            felt[node] = []
            for source, weight, delayed in incoming:
                value = (past if delayed else now)[source]
                factor = abs(weight) * scales[node] / scales[source]
                if factor * value.high >= 1:
                    tolerance = _INPUT_TOLERANCE if source in inputs else _NODE_TOLERANCE
                    (plus if weight > 0 else minus).append(times(value, factor, tolerance))
                    felt[node].append((source, weight, delayed))
            now[node] = nodes[node] = Variable(names[node], excess(total(plus), total(minus)))

        live = [node for node in self._outputs if node in nodes and nodes[node].high]
        kept = _feeding(live, felt)
        recalled = sorted({source for node in kept for source, _, delayed in felt.get(node, ()) if delayed})
        return Circuit(
            [item for node, item in inputs.items() if node in kept and item is not _BIAS],
            {each: _formula(felt[node], names, scales[node]) for node, each in nodes.items() if node in kept},
            [nodes[node] if node in live else None for node in self._outputs],
            scales[live[0]] if live else 1,
            [at_most(now[node], caps[node]) for node in recalled],
            [places[node] for node in recalled],
            [f"{MEMORY_PREFIX}{names[node]}" for node in recalled if self._output_names],
        )

    def _choose_scales(
        self, links: Mapping[int, Incoming], inputs: Mapping[int, Sensor], remembered: list[int]
    ) -> tuple[dict[int, float], dict[int, float]]:
        """Each node's integer per unit, as large as its range allows, and the most that each memory can hold."""
        limits = {node: item.limit for node, item in inputs.items()}
        widest = max(limits.values(), default=1.0) * _MAX_GAIN
        memory_limits = dict.fromkeys(remembered, self._memory_limit)
        spans = {}
        for _ in range(2 if remembered else 1):  # the first pass tightens the memories' limits for the second
            for node, incoming in links.items():
                sums = [weight * (memory_limits if delayed else limits)[source] for source, weight, delayed in incoming]
                limits[node] = sum(term for term in sums if term > 0)
                spans[node] = max(limits[node], -sum(term for term in sums if term < 0) / 2)
                if not spans[node] <= widest:
                    raise DoesNotFit(f"node {node} can reach {spans[node]:.3g}, too wide a range for 32-bit integers")
            memory_limits = {node: min(limit, limits[node]) for node, limit in memory_limits.items()}
        outputs = [node for node in self._outputs if node in spans]
        spans |= dict.fromkeys(outputs, max((spans[node] for node in outputs), default=0.0))  # they are compared
        scales = {node: _round_scale(span) for node, span in spans.items()}
        return scales | {node: item.scale for node, item in inputs.items()}, memory_limits


def _recalled(home: Expression, name: str, cap: int) -> Expression:
    """The cap bounds even a value that an application or an earlier scheduler left there."""
    named = attribute(SUBFLOW, name) if SUBFLOW in home.reads else Variable(name)
    return (home % (cap + 1)).or_extended(at_most(named, cap))


def _can_be_positive(links: Mapping[int, Incoming], inputs: Iterable[int]) -> set[int]:
    excites: dict[int, list[int]] = {}
    for node, incoming in links.items():
        for source, weight, _ in incoming:
            if weight > 0:
                excites.setdefault(source, []).append(node)
    return _reachable(inputs, excites)


def _feeding(outputs: Iterable[int], links: Mapping[int, Incoming]) -> set[int]:
    return _reachable(outputs, {node: [source for source, *_ in incoming] for node, incoming in links.items()})


def _reachable(start: Iterable[int], neighbours: Mapping[int, list[int]]) -> set[int]:
    pending = list(start)
    found = set(pending)
    while pending:
        new = set(neighbours.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def _round_scale(span: float) -> float:
    """The largest of ..., 1, 2, 5, 10, ... that keeps the span within `excess`'s range."""
    most = MAX_EXCESS / max(span * _HEADROOM, MAX_EXCESS / _MAX_SCALE)
    power = 10.0 ** math.floor(math.log10(most))
    return next((step * power for step in (5, 2) if step * power <= most), power)


def _formula(incoming: Incoming, names: Mapping[int, str], scale: float) -> str:
    terms = " ".join(
        f"{'+' if weight > 0 else '-'} {abs(weight):.4g} {'previous ' * delayed}{names[source]}"
        for source, weight, delayed in incoming
    )
    return f"{scale:.10g} x max(0, {terms.removeprefix('+ ')})"
