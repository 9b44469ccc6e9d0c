"""The networks of one model: what their genomes mean, and how one becomes a program or a pair of files."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from neatmp._errors import InputError, Warnings
from neatmp._evolution.copies import Copies
from neatmp._evolution.searchable import Entrant, Mapper
from neatmp._evolution.settings import Settings
from neatmp._files import locate
from neatmp._genome import ignored_params, load_genomes, load_params, with_weights
from neatmp._neat import FormatError, Genome, Params
from neatmp._program import Program, named_apart, shipped_scheduler
from neatmp._scheduler import program_of
from neatmp._search import MAX_POPULATION, Candidate, GenomeSpace, Search
from neatmp.eval import Case
from neatmp.translator import (
    DoesNotFit,
    Model,
    TrainedOn,
    genome_comment,
    load_model,
    make_model,
    read_model,
    start_genome,
    translate,
)
from neatmp.translator.emit import source_of


@dataclass(frozen=True)
class Blueprint:
    model: Model  # its pool is labelled as the run's folder has it
    pool: Sequence[Program]  # labelled as the user typed it
    space: GenomeSpace
    seeded: Sequence[str] = ()
    verb = "evolved"

    @property
    def mode(self) -> str:
        return self.model.mode

    @property
    def params(self) -> Params:
        return self.space.params

    @property
    def start_texts(self) -> Sequence[str]:
        return [genome.with_comment("").to_text() for genome in self.space.genomes]

    @property
    def onlookers(self) -> Sequence[Program]:
        return ()

    @property
    def references(self) -> Sequence[Program]:
        """A static network counts a window's room portably, and could not reach a floor that the full min_rtt sets."""
        return self.pool or [shipped_scheduler("min_rtt_portable")]

    @property
    def ancestry(self) -> str:
        """The comments that say what the start genomes and the pool's members were trained on."""
        return "\n".join([*(genome.comment for genome in self.space.genomes), *(each.source for each in self.pool)])

    def genome(self, candidate: Candidate) -> Genome:
        """Numbers from 0 to 1 stand for the weights of the first start genome, from the lowest to the highest."""
        if isinstance(candidate, Genome):
            return candidate
        assert not isinstance(candidate, str)
        start = self.space.genomes[0]
        reach = _reach(start)
        return with_weights(start, ((2 * share - 1) * reach for share in candidate))

    def variations(self, text: str) -> Sequence[str]:
        return ()

    def entrant(self, candidate: Candidate) -> Entrant:
        return self.entrants([candidate], lambda function, texts: list(map(function, texts)))[0]

    def entrants(self, candidates: Sequence[Candidate], mapper: Mapper) -> list[Entrant]:
        genomes = list(map(self.genome, candidates))
        texts = [genome.to_text() for genome in genomes]
        return [
            Entrant(text, Program(f"genome {each.id}", source) if source else None, len(each.nodes), len(each.genes))
            for each, text, source in zip(genomes, texts, mapper(partial(source_of, self.model), texts), strict=True)
        ]

    def program(self, text: str) -> Program | None:
        return self.entrant(Genome.from_text(text)).program

    def files(self, text: str, notes: Sequence[str]) -> dict[str, str]:
        genome, model = Genome.from_text(text), replace(self.model, notes=tuple(notes))
        return {".genome": genome.with_comment(genome_comment(model)).to_text(), ".progmp": translate(genome, model)}

    def population_file(self, search: Search) -> str | None:
        """None while a resumed search has nothing to show."""
        genomes = search.population(lambda candidate: self.genome(candidate).with_comment("").to_text())
        return f"/* {genome_comment(self.model)} */\n{genomes}" if genomes else None


def make_blueprint(settings: Settings, cases: Sequence[Case], copies: Copies, warnings: Warnings) -> Blueprint:
    config, pool = settings.config, make_pool(settings)
    if config.start is None:
        model = _new_model(settings, cases, pool)
        start = [start_genome(model)]
    else:
        with settings.blaming("start"):
            path = locate("genome", config.start, settings.base("start"))
        start = load_genomes(path)
        model = _model_of_start(settings, cases, pool, start[0], path)
        copies.add_file("start", "genome", path)
    with settings.blaming("name"):
        model = replace(model, name=config.name, trained_on=trained_on(cases), notes=())
    labels = copies.add_programs("pool", model.pool)
    members = tuple(replace(member, label=label) for member, label in zip(model.pool, labels, strict=True))
    params, reach = search_params(settings, copies, warnings), _reach(start[0])
    shares = [(gene.weight / reach + 1) / 2 for gene in start[0].genes]
    space = GenomeSpace(shares, int(params["pop_size"]), config.seed, start, params)
    blueprint = Blueprint(replace(model, pool=members), model.pool, space)
    _check_first_generation(blueprint, config.start)
    return blueprint


def make_pool(settings: Settings) -> list[Program]:
    with settings.blaming("pool"):
        pool = named_apart([program_of(member, settings.base("pool")) for member in settings.config.pool])
        labels = [member.label for member in pool]
        if repeated := next((label for label in labels if labels.count(label) > 1), None):
            raise InputError(f"the pool member '{repeated}' is named twice", "name it once")
    return pool


def _reach(start: Genome) -> float:
    """The largest weight that a list of numbers can give. Only the weights' ratios matter to a choice."""
    return max([1.0, *(2 * abs(gene.weight) for gene in start.genes)])


def search_params(settings: Settings, copies: Copies, warnings: Warnings) -> Params:
    with settings.blaming("params"):
        path = locate("parameter file", settings.config.params, settings.base("params"))
    params = load_params(path)
    copies.add_file("params", "parameter file", path)
    if ignored := ignored_params(params, path):
        warnings.add(ignored)
    if settings.config.population is not None:
        params = params.replace("pop_size", settings.config.population)
    if params["pop_size"] > MAX_POPULATION:
        raise InputError(f"pop_size is above the limit of {MAX_POPULATION:,}", "lower it, or give `population=`", path)
    return params


def _check_first_generation(blueprint: Blueprint, start: str | None) -> None:
    try:
        genomes = blueprint.space.spawn(0).genomes
    except FormatError as error:
        raise InputError(error.args[0], error.args[1], start) from None
    if not any(blueprint.entrant(genome).program for genome in genomes):
        try:
            translate(genomes[0], blueprint.model)
        except DoesNotFit as error:
            cause = f"no genome of the first generation fits a ProgMP program: {error}"
            raise InputError(cause, "use fewer inputs or pool members, or add `extended=True`") from None


def _new_model(settings: Settings, cases: Sequence[Case], pool: Sequence[Program]) -> Model:
    config = settings.config
    mode = config.mode or ("static" if config.copies else "meta")
    path_counts = {len(case.scenario.path_names) for case in cases}
    slots = path_counts.pop() if len(path_counts) == 1 else 0
    objective = Counter(case.objective.name for case in cases).most_common(1)[0][0]
    with settings.blaming("pool"):
        members = make_model(mode, None, pool, slots, objective, config.extended).pool
    with settings.blaming("copies" if config.copies and mode == "meta" else "inputs"):
        return make_model(mode, config.inputs, members, slots, objective, config.extended, copies=config.copies)


def _model_of_start(
    settings: Settings, cases: Sequence[Case], pool: Sequence[Program], start: Genome, path: Path
) -> Model:
    """A genome's weights mean something only with its own inputs, so those hold unless the user names others."""
    config = settings.config
    own = read_model(start, path, pool)
    if own is None:
        with suppress(InputError):  # it has none of the original's layouts
            own = load_model(start, path, pool=pool)
    if own and not config.inputs and config.mode in (None, own.mode):
        if config.copies and not own.copies:
            raise InputError("the start genome has no copy output", "leave out `copies=` or `start=`", path)
        model = replace(own, extended=own.extended or config.extended)
    elif own and own.mode == "static" and config.mode != "meta":
        inherited = config.model_copy(update={"mode": "static", "copies": config.copies or own.copies})
        model = _new_model(replace(settings, config=inherited), cases, pool)
    else:
        model = _new_model(settings, cases, pool or (own.pool if own and config.mode in (None, "meta") else ()))
    try:
        model.check(start)
    except InputError as error:
        raise InputError(error.cause, error.fix, path) from None
    return model


def trained_on(cases: Sequence[Case]) -> tuple[TrainedOn, ...]:
    setups = (case.scenario.template for case in cases)
    return tuple(
        dict.fromkeys(
            TrainedOn(
                tuple(path.name for path in setup.paths),
                tuple(path.backup for path in setup.paths),
                setup.congestion_control,
            )
            for setup in setups
        )
    )
