"""Checks a file of any kind, without running a simulation."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from neatmp import _progmp
from neatmp._arguments import FilePath, checked
from neatmp._errors import InputError
from neatmp._evolution import check_config
from neatmp._evolution.settings import Config
from neatmp._files import Kind, expand_home, locate, read_text, shipped, suggest
from neatmp._genome import ignored_params, load_genomes, load_params
from neatmp._library import earlier_names, library_files, plain_name
from neatmp._program import load_scheduler, split_constants
from neatmp._scenario import Scenario, load_scenarios
from neatmp._scenario.load import generated_documents, split_labels
from neatmp._scenario.traces import mean_rate_bps
from neatmp._toml import read_toml
from neatmp.eval import objectives_for
from neatmp.eval.comparison import scenario_warnings
from neatmp.translator import DoesNotFit, read_header, read_model, translate

_KIND_OF_SUFFIX: dict[str, Kind] = {
    ".progmp": "scheduler",
    ".toml": "scenario",
    ".genome": "genome",
    ".ne": "parameter file",
}
# The original NEAT's files often have no suffix.
_KIND_OF_LINE: dict[str, Kind] = {
    r"genomestart\b": "genome",
    r"SCHEDULER\b": "scheduler",
    r"\[\[[ \t]*path\b": "scenario",
    r"(?:pop_size|compat_thresh\w*|\w+_prob)[ \t]": "parameter file",
}


@dataclass(frozen=True)
class Finding:
    """What `check` found a valid file to be.

    Attributes:
        kind: "scheduler", "scenario", "config", "genome" or "parameter file".
        summary: One line about it, such as "1 scenario with 2 paths, 10 s, bulk workload".
        warnings: What is allowed, but probably not as its author meant it.
        traces: For each trace of a scenario, a line with the column and unit that were taken, and the mean.
    """

    kind: Kind
    summary: str
    warnings: tuple[str, ...] = ()
    traces: tuple[str, ...] = ()


@checked
def check(file: FilePath, *, portable: bool = False) -> list[Finding]:
    """Check a program, scenario, config, genome or parameter file, and raise InputError at its first fault.

    Args:
        file: The file, or a shipped name.
        portable: Accept only programs that the original ProgMP kernel loads.

    Returns:
        One finding for a file. A shipped name has one for each thing that it stands for.
    """
    return [_CHECKS[kind](str(file), portable) for kind in _kinds(str(file))]


def _kinds(spec: str) -> list[Kind]:
    """What a file is, or what a shipped name stands for, which may be several things."""
    path = expand_home(spec)
    if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return [_kind_of_file(path)]
    if split_labels(spec)[1] or generated_documents(spec):
        return ["scenario"]
    if split_constants(spec)[1] or plain_name(spec):
        return ["scheduler"]
    names = {kind: shipped(kind) for kind in _CHECKS}
    if kinds := [kind for kind in names if spec in names[kind]]:
        return kinds
    fix = suggest(
        spec, [name for of_kind in names.values() for name in of_kind], "check the path, or see `neatmp list`"
    )
    raise InputError(f"'{spec}' is neither a file nor a shipped name", fix)


def _kind_of_file(path: Path) -> Kind:
    kind = _KIND_OF_SUFFIX.get(path.suffix.lower())
    if kind == "scenario" and _is_config(path):
        return "config"
    if kind is not None:
        return kind
    text = read_text(path)
    for pattern, kind in _KIND_OF_LINE.items():
        if re.search(rf"^[ \t]*{pattern}", text, re.MULTILINE):
            return kind
    fix = f"name it {', '.join(f'*{suffix}' for suffix in _KIND_OF_SUFFIX)}; for a trace, check a scenario that uses it"
    raise InputError("cannot tell what kind of file this is", fix, path)


def _is_config(path: Path) -> bool:
    keys = {key.replace("-", "_") for key in read_toml(path).data}
    return "path" not in keys and not keys.isdisjoint(set(Config.known_keys()) - {"objective"})


def _dialect(source: str, must_be_portable: bool, path: Path | None) -> str:
    try:
        _progmp.check(source, portable=True)
    except _progmp.CompileError as error:
        if must_be_portable:
            raise InputError(error.cause, error.fix, path, error.line, error.column) from None
        return "extended"
    return "portable"


def _check_scheduler(spec: str, portable: bool) -> Finding:
    program = load_scheduler(spec)
    read_header(program)
    earlier = earlier_names().get(split_constants(spec)[0], "")
    if portable and earlier.endswith("_portable") and program.path in library_files().values():
        raise InputError(f"at full strength, {program.name} needs the extended dialect", f"use {earlier}")
    if program.path and not split_constants(spec)[1]:
        _dialect(program.written, portable, program.path)  # so that a column is the file's own
    dialect = _dialect(program.source, portable, program.path)
    return Finding("scheduler", f"scheduler {program.name} in the {dialect} dialect")


def _check_scenario(spec: str, _portable: bool) -> Finding:
    scenarios = load_scenarios(spec)
    objectives_for(scenarios)
    setup = scenarios[0].template
    shape = f"{_count(len(setup.paths), 'path')}, {setup.duration_ns / 1e9:g} s, {setup.workload.type} workload"
    warnings = tuple(scenario_warnings(scenarios, every=True))
    return Finding("scenario", f"{_count(len(scenarios), 'scenario')} with {shape}", warnings, _traces(scenarios))


def _traces(scenarios: list[Scenario]) -> tuple[str, ...]:
    """The members of a `foreach` share a line, as far as their files were read alike."""
    means: dict[tuple[str, str], list[float]] = {}
    for link in (link for scenario in scenarios for link in scenario.template.links):
        if link.trace:
            taken = f"{link.name}: rate from {link.trace.origin}"
            means.setdefault((taken, " Mbit/s"), []).append(mean_rate_bps(link.trace) / 1e6)
        for measure, series, unit, scale in (
            ("delay", link.delay_trace, " ms", 1e-6),
            ("loss", link.loss_trace, "%", 100),
            ("signal", link.signal, "", 1),
        ):
            if series:
                means.setdefault((f"{link.name}: {measure} from {series.origin}", unit), []).append(series.mean * scale)
    return tuple(
        f"{taken}, mean {' to '.join(dict.fromkeys(f'{end(found):.4g}' for end in (min, max)))}{unit}"
        for (taken, unit), found in means.items()
    )


def _check_genome(spec: str, portable: bool) -> Finding:
    path = locate("genome", spec)
    genome, *others = load_genomes(spec)
    if others:
        return Finding("genome", f"population of {len(others) + 1} genomes")
    shape = f"genome with {_count(len(genome.inputs), 'input')} and {_count(len(genome.outputs), 'output')}"
    model = read_model(genome, path)
    if model is None:
        return Finding("genome", shape)
    try:
        model.check(genome)
        source = translate(genome, model)
    except DoesNotFit as error:
        raise InputError(f"its program does not fit: {error}", "evolve it with `extended=True`", path) from None
    except InputError as error:
        raise InputError(error.cause, error.fix, error.file or path, error.line, error.column) from None
    dialect = _dialect(source, False, None)
    if portable and dialect != "portable":
        raise InputError("its program needs the extended dialect", "evolve with a portable pool and inputs", path)
    return Finding("genome", f"{shape}, for the {dialect} dialect")


def _check_parameters(spec: str, _portable: bool) -> Finding:
    ignored = ignored_params(load_params(spec), spec)
    return Finding("parameter file", "NEAT parameters", (ignored,) if ignored else ())


def _check_config(spec: str, _portable: bool) -> Finding:
    return Finding("config", "config for `neatmp evolve`", tuple(f"{spec}: {each}" for each in check_config(spec)))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


_CHECKS: dict[Kind, Callable[[str, bool], Finding]] = {
    "scheduler": _check_scheduler,
    "scenario": _check_scenario,
    "config": _check_config,
    "genome": _check_genome,
    "parameter file": _check_parameters,
}
