"""What the genomes of a run mean, and how one becomes a program or a pair of files."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from neatmp._errors import InputError
from neatmp._evolution.settings import Settings
from neatmp._files import locate, read_text, shipped
from neatmp._genome import load_genomes
from neatmp._neat import Genome
from neatmp._program import Program, load_scheduler, split_constants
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


@dataclass(frozen=True)
class Blueprint:
    model: Model  # its pool is labelled as the run's folder has it
    pool: Sequence[Program]  # labelled as the user typed it
    copies: dict[str, str]  # the members that aren't shipped, by their path in the run's folder
    start: Sequence[Genome]

    @property
    def ancestry(self) -> str:
        """The comments that say what the start genomes and the pool's members were trained on."""
        return "\n".join([*(genome.comment for genome in self.start), *(member.header for member in self.pool)])

    def program(self, genome: Genome) -> Program | None:
        """None if the genome doesn't fit its dialect's limits."""
        try:
            return Program(f"genome {genome.id}", translate(genome, self.model))
        except DoesNotFit:
            return None

    def files(self, genome: Genome, stem: str, notes: Sequence[str]) -> dict[str, str]:
        model = replace(self.model, notes=tuple(notes))
        return {
            f"{stem}.genome": genome.with_comment(genome_comment(model)).to_text(),
            f"{stem}.progmp": translate(genome, model),
        }


def make_blueprint(settings: Settings, cases: Sequence[Case], out: Path) -> Blueprint:
    config = settings.config
    with settings.blaming("pool"):
        if repeated := next((spec for spec in config.pool if config.pool.count(spec) > 1), None):
            raise InputError(f"the pool member '{repeated}' is named twice", "name it once")
        pool = [load_scheduler(spec, settings.base("pool")) for spec in config.pool]
    if config.start is None:
        model = _new_model(settings, cases, pool)
        start = [start_genome(model)]
    else:
        with settings.blaming("start"):
            path = locate("genome", config.start, settings.base("start"))
        start = load_genomes(path)
        model = _model_of_start(settings, cases, pool, start[0], path)
    with settings.blaming("name"):
        model = replace(model, name=config.name, trained_on=_trained_on(cases), notes=())
    labels, copies = _relocate(model.pool, out)
    members = tuple(replace(member, label=label) for member, label in zip(model.pool, labels, strict=True))
    return Blueprint(replace(model, pool=members), model.pool, copies, start)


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
            raise InputError("the start genome has no copy output", "leave out --copies or --start", path)
        model = replace(own, extended=own.extended or config.extended)
    elif own and own.mode == "static" and config.mode != "meta":
        inherited = config.model_copy(update={"mode": "static", "copies": config.copies or own.copies})
        model = _new_model(replace(settings, config=inherited), cases, pool)
    else:
        model = _new_model(settings, cases, pool or (own.pool if own and config.mode != "static" else ()))
    try:
        model.check(start)
    except InputError as error:
        raise InputError(error.cause, error.fix, path) from None
    return model


def _trained_on(cases: Sequence[Case]) -> tuple[TrainedOn, ...]:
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


def _relocate(pool: Sequence[Program], out: Path) -> tuple[list[str], dict[str, str]]:
    """Each member's name as seen from the run's folder, and the copies that this takes."""
    library = shipped("scheduler")
    labels: list[str] = []
    copies: dict[str, str] = {}
    for member in pool:
        name, constants = split_constants(member.label)
        suffix = ",".join(f"{register}={value}" for register, value in constants.items())
        assert member.path  # a pool holds no stock scheduler
        if library.get(name) != member.path:
            text = read_text(member.path)
            name = _free_name(re.sub(r"[^\w-]", "_", member.path.stem, flags=re.ASCII)[:64], text, copies, out)
            copies[name] = text
        labels.append(f"{name}:{suffix}" if suffix else name)
    return labels, copies


def _free_name(stem: str, text: str, copies: dict[str, str], out: Path) -> str:
    """A name that no other program has, among the copies or in the folder. File systems may ignore case."""
    for number in count(1):
        name = f"pool/{stem.lower()}{f'_{number}' if number > 1 else ''}.progmp"
        if copies.get(name, text) == text and (not (out / name).is_file() or read_text(out / name) == text):
            break
    return name
