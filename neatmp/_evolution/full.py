"""The networks of the full mode, which are searched around a start that works already."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from neatmp._errors import InputError, Warnings
from neatmp._evolution.blueprint import Blueprint, make_blueprint, make_pool, search_params, trained_on
from neatmp._evolution.checkpoint import Settled
from neatmp._evolution.copies import Copies
from neatmp._evolution.pruning import Fitness, pruned
from neatmp._evolution.rivals import has_signal, tuned
from neatmp._evolution.settings import Settings
from neatmp._evolution.starts import STARTS, Weights
from neatmp._genome import with_weights
from neatmp._neat import Gene, Genome
from neatmp._program import Program, plain_min_rtt
from neatmp._search import Candidate, NearSpace
from neatmp.eval import Case
from neatmp.translator import Model, make_model, start_genome
from neatmp.translator.inputs import SIGNALS
from neatmp.translator.policies.full import OUTPUTS, FullPolicy

POPULATION = 14

_OF_COSTLY_PATHS = ("reserve", "costly")
_ACTS_ON_OWN_INPUTS = ("arrival", "limit", "copy", "patience")
_THRIFTS = (0, 0.1, 0.25, 0.5, 0.7, 1.5, 2, 4, 10)


@dataclass(frozen=True)
class FullBlueprint(Blueprint):
    space: NearSpace
    rival: str | None = None
    choices: Sequence[tuple[str, Genome]] = ()  # of a start, if the user has named none

    @property
    def references(self) -> Sequence[Program]:
        return [tuned(self.rival) if self.rival else plain_min_rtt()]

    def starts(self) -> dict[str, Program]:
        return {name: program for name, genome in self.choices if (program := self.entrant(genome).program)}

    def genome(self, candidate: Candidate) -> Genome:
        assert not isinstance(candidate, str)
        return candidate if isinstance(candidate, Genome) else self.space.genome(candidate)

    @property
    def shortening_programs(self) -> int:
        return len(self.space.start) + 3

    def shortened(self, text: str, fitness: Fitness) -> str:
        return pruned(Genome.from_text(text), lambda genomes: fitness([each.to_text() for each in genomes])).to_text()

    def ladder(self, text: str, fitness: Fitness) -> list[str]:
        return []

    def discount(self, text: str) -> float:
        return 1

    def variations(self, text: str) -> Sequence[str]:
        """The same network, more and less sparing: slower to use a costly path, to rescue and to copy."""
        genome = Genome.from_text(text)
        names = dict(zip(genome.outputs, OUTPUTS, strict=True))

        def holds_back(gene: Gene) -> bool:
            name = names.get(gene.target)
            return (name in ("reserve", "patience") and gene.weight > 0) or (name == "copy" and gene.weight < 0)

        return [
            with_weights(
                genome, (round(g.weight * thrift, 2) if holds_back(g) else g.weight for g in genome.genes)
            ).to_text()
            for thrift in _THRIFTS
        ]


def make_full_blueprint(
    settings: Settings, cases: Sequence[Case], copies: Copies, warnings: Warnings, decided: Settled
) -> FullBlueprint:
    """The user's inputs join the mode's own, which the starts need."""
    config = settings.config
    choices: dict[str, Genome] = {}
    signal_inputs = [sensor.name for sensor in SIGNALS] if has_signal(cases) else []
    inputs = list(dict.fromkeys([*FullPolicy.inputs_for(""), *(config.inputs or signal_inputs)]))
    if config.copies:
        with settings.blaming("copies"):
            raise InputError("the full mode always learns when to copy", 'leave out `copies=`, or use `mode="static"`')
    if config.start is None or config.start in STARTS:
        with settings.blaming("inputs"):
            model = make_model(FullPolicy.mode, inputs, make_pool(settings), trained_on=trained_on(cases))
        with settings.blaming("name"):
            model = replace(model, name=config.name)
        has_costly = has_costly_path(cases)
        choices = {name: _genome_of(model, weights, has_costly) for name, weights in STARTS.items()}
        start = choices[config.start or decided.start or next(iter(STARTS))]
        params = search_params(settings, copies, warnings)
    else:
        joined = config.model_copy(update={"inputs": inputs if config.inputs else []})
        given = make_blueprint(replace(settings, config=joined), cases, copies, warnings)
        model, start, params = given.model, given.space.genomes[0], given.space.params
    population = config.population or (int(params["pop_size"]) if "params" in settings.choices else POPULATION)
    space = NearSpace([], population, config.seed, [], params.replace("pop_size", population)).around(start)
    seeded = [start.with_comment("").to_text()]
    return FullBlueprint(model, (), space, seeded, decided.rival, [] if config.start else list(choices.items()))


def has_costly_path(cases: Sequence[Case]) -> bool:
    paths = (path for case in cases for path in case.scenario.template.paths)
    return any(path.backup or path.cost or path.backup_flips_ns for path in paths)


def _genome_of(model: Model, weights: Weights, has_costly: bool) -> Genome:
    """Weights for costly paths are left out where no scenario could train them."""
    dense, names = start_genome(model), ["bias", *(sensor.name for sensor in model.sensors)]
    sources = dict(zip(names, dense.biases + dense.inputs, strict=True))
    targets = dict(zip(OUTPUTS, dense.outputs, strict=True))
    links = [
        (output, name) for start in (next(iter(STARTS.values())), weights) for output in start for name in start[output]
    ]
    links += product(_ACTS_ON_OWN_INPUTS, names[1 + len(FullPolicy.inputs_for("")) :])
    genes = [
        Gene(sources[name], targets[output], weights.get(output, {}).get(name, 0))
        for output, name in dict.fromkeys(links)
        if has_costly or (output not in _OF_COSTLY_PATHS and name not in _OF_COSTLY_PATHS)
    ]
    return Genome(dense.nodes, genes)
