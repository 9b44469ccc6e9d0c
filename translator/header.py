"""The `@key JSON` lines in the leading comment of a learned genome or program."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeGuard, TypeVar

from neatmp import _library
from neatmp._errors import InputError
from neatmp._files import read_text, suggest
from neatmp._neat import Genome
from neatmp._program import Program, load_scheduler
from neatmp.translator.model import Model, TrainedOn
from neatmp.translator.policies import LAYOUTS, POLICIES, build_model, original_model

VERSION = 1

T = TypeVar("T")

_LINE = re.compile(r"^[ \t/*]*@(\w+)[ \t]+(.*?)(?:\*/.*)?$", re.MULTILINE)
_FIX = "restore the comment as neatmp wrote it"


@dataclass(frozen=True)
class Header:
    """What a learned program says about itself."""

    dialect: str
    trained_on: tuple[TrainedOn, ...]


def program_lines(model: Model) -> list[str]:
    notes = [" ".join(note.split()).replace("*/", "* /").replace("@", "(at)") for note in model.notes]
    declared = [f"@register {register}" for register in model.resources.pool.application_registers]
    fields = _lines(model, dialect=model.dialect, inputs=model.inputs)
    return notes + fields + declared + ["@respects_cwnd"] * model.respects_cwnd


def genome_comment(model: Model, pool_specs: Sequence[str] | None = None) -> str:
    """The comment that lets a genome translate without flags. Paths in the pool start at the genome's folder."""
    fields = {"name": model.name, "mode": model.mode, "inputs": model.inputs} | model.header_fields()
    if pool_specs:
        fields["pool"] = pool_specs
    if model.pool:
        fields["library"] = _library.VERSION
    return "\n".join(_lines(model, **fields, extended=model.extended, notes=model.notes))


def read_header(program: Program) -> Header | None:
    """None for a program that the translator did not write."""
    fields = HeaderFields(program.header, program.path)
    return Header(fields.get("dialect", str), fields.trained_on()) if fields.is_ours() else None


def read_model(genome: Genome, path: Path | None = None, pool: Sequence[Program] = ()) -> Model | None:
    """The model in the comment of the genome read from `path`, if it has one. `pool` replaces the comment's."""
    fields = HeaderFields(genome.comment, path)
    if not fields.is_ours():
        return None
    try:
        base = path.parent if path else Path()
        defaults = {key: value for policy in POLICIES for key, value in policy.header_defaults.items()}
        options = {key: fields.get(key, type(default), default) for key, default in defaults.items()}
        specs = fields.names("pool", [])
        if fields.get("library", int, 1) == 1:
            specs = tuple(_library.as_in_version_1(spec, base) for spec in specs)
        model = build_model(
            fields.get("mode", str),
            options,
            inputs=fields.names("inputs"),
            pool=tuple(pool or (load_scheduler(spec, base) for spec in specs)),
            extended=fields.get("extended", bool, False),
            name=fields.get("name", str, "learned"),
            trained_on=fields.trained_on(),
            notes=fields.names("notes", []),
        )
        own = defaults | model.header_fields()
        if stray := next((key for key in options if options[key] != own[key]), None):
            raise fields.error(stray, f"does not go with the outputs {' '.join(model.output_names)}")
        return model
    except InputError as error:
        if error.file:
            raise
        raise InputError(error.cause, error.fix, path, fields.line("neatmp")) from None


def load_model(
    genome: Genome,
    path: Path | None = None,
    layout: str | None = None,
    pool: Sequence[Program] = (),
    extended: bool = False,
    name: str = "learned",
) -> Model:
    """The genome's model: from its comment, or else one of the original's layouts, by name or by the genome's shape."""
    if layout is not None and layout not in LAYOUTS:
        raise InputError(f"there is no model '{layout}'", suggest(layout, LAYOUTS, f"use {', '.join(LAYOUTS)}"))
    model = read_model(genome, path, pool)
    if model and layout and layout != model.layout:
        raise InputError(
            f"the genome's comment makes it a {model.layout} model, not {layout}", "leave out `model=`", path
        )
    if model:
        model = replace(model, extended=model.extended or extended)
    else:
        model = original_model(layout or _layout_by_shape(genome, path), pool, extended, name)
    try:
        model.check(genome)
    except InputError as error:
        raise InputError(error.cause, error.fix, path) from None
    return model


def _layout_by_shape(genome: Genome, path: Path | None) -> str:
    inputs, outputs = len(genome.inputs), len(genome.outputs)
    layout = {(4, 1): "single", (8, 2): "double", (12, 3): "triple"}.get((inputs, outputs))
    if layout is None and inputs != 4:
        raise InputError(
            f"no layout has {inputs} inputs and {outputs} outputs, and the genome has no comment that names its inputs",
            "meta takes 4 inputs; single, double and triple take 4 inputs and 1 output for each subflow",
            path,
        )
    return layout or "meta"


def _lines(model: Model, **fields: object) -> list[str]:
    pairs = [("neatmp", VERSION), *fields.items(), *(("trained_on", network._asdict()) for network in model.trained_on)]
    # The escapes keep a user's names from ending the comment or declaring anything.
    return [f"@{key} " + json.dumps(value).replace("*", r"\u002a").replace("@", r"\u0040") for key, value in pairs]


class HeaderFields:
    def __init__(self, comment: str, path: Path | None) -> None:
        self._pairs: list[tuple[str, str]] = _LINE.findall(comment)
        self._path = path

    def is_ours(self) -> bool:
        version = self.get("neatmp", int, 0)
        if version > VERSION:
            cause = f"this file has format {version}, and this neatmp reads up to {VERSION}"
            raise InputError(cause, "upgrade neatmp", self._path, self.line("neatmp"))
        return version > 0

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        values = self._values(key) or [default]
        if len(values) > 1:
            raise self.error(key, "is given twice")
        value = values[0]
        if type(value) is not kind:
            raise self.error(key, "is missing" if value is None else "has the wrong kind of value")
        return value

    def names(self, key: str, default: list[str] | None = None) -> tuple[str, ...]:
        names = self.get(key, list, default)
        if not _is_list_of(names, str):
            raise self.error(key, "is not a list of names")
        return tuple(names)

    def trained_on(self) -> tuple[TrainedOn, ...]:
        networks = []
        for value in self._values("trained_on"):
            paths, backup, control = (value.get(key) if isinstance(value, dict) else None for key in TrainedOn._fields)
            has_paths = _is_list_of(paths, str) and _is_list_of(backup, bool) and len(paths) == len(backup)
            if not has_paths or not isinstance(control, str):
                raise self.error("trained_on", "needs paths, a backup flag for each, and congestion_control")
            networks.append(TrainedOn(tuple(paths or ()), tuple(backup or ()), control))
        return tuple(networks)

    def line(self, key: str) -> int | None:
        lines = read_text(self._path).split("\n") if self._path and self._path.is_file() else []
        return next((number for number, text in enumerate(lines, 1) if f"@{key}" in text), None)

    def _values(self, key: str) -> list[Any]:
        try:
            return [json.loads(text) for name, text in self._pairs if name == key]
        except (ValueError, RecursionError):
            raise self.error(key, "is not followed by a JSON value") from None

    def error(self, key: str, fault: str) -> InputError:
        return InputError(f"@{key} {fault}", _FIX, self._path, self.line(key) or self.line("neatmp"))


def _is_list_of(value: object, kind: type[T]) -> TypeGuard[list[T]]:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)
