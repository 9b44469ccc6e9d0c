"""`neatmp translate`."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from neatmp._errors import InputError
from neatmp._files import locate, write_atomically
from neatmp._genome import load_genome
from neatmp._neat import Genome
from neatmp._program import load_scheduler
from neatmp.translator import DoesNotFit, Model, load_model, translate
from neatmp.translator.model import is_scheduler_name

_OTHER_SUFFIXES = (".genome", ".toml", ".ne", ".csv", ".json", ".py")


def command(
    genome: Annotated[str | None, typer.Argument(metavar="GENOME", help="A genome file, or a shipped one.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "-o", "--out-f", "-out-f", "--outFile", metavar="FILE", help="Write the program here, not to stdout."
        ),
    ] = None,
    layout: Annotated[
        str | None,
        typer.Option(
            "--model",
            "-model",
            metavar="NAME",
            help="The original translator's layout: meta, single, double or triple. "
            "By default the genome's leading comment decides, or else its shape.",
        ),
    ] = None,
    pool: Annotated[
        list[str] | None, typer.Option(metavar="SCHEDULER...", help="A meta genome's schedulers, one per output.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="The program's SCHEDULER name.")] = None,
    extended: Annotated[
        bool, typer.Option("--extended", help="Use the extended dialect, with more variables and registers.")
    ] = False,
    nn_file: Annotated[
        str | None,
        typer.Option("--nn-f", "-nn-f", "--nnFile", metavar="GENOME", help="GENOME, as the original takes it."),
    ] = None,
) -> None:
    """Turn a genome into a ProgMP program."""
    spec = genome or nn_file
    if not spec or (genome and nn_file):
        raise InputError("translate takes one genome", "write `neatmp translate GENOME`, or `--nn-f GENOME`")
    path = locate("genome", spec)
    network = load_genome(spec)
    members = [load_scheduler(member) for member in pool or []]
    model = load_model(network, path, layout, members, extended, _name_after(out))
    if name is not None:
        model = replace(model, name=name)
    if out:
        _check_destination(out, [path, *(member.path for member in model.pool if member.path)])
    text = _translate(network, model, path)
    if out:
        write_atomically(out, text)
        print(f"wrote {out}: scheduler {model.name}, {model.dialect} dialect", file=sys.stderr)
    else:
        sys.stdout.write(text)


def _name_after(out: Path | None) -> str:
    """The original names a scheduler after its file."""
    name = re.sub(r"[^A-Za-z0-9_]", "_", out.stem) if out else ""
    return name if is_scheduler_name(name) else "learned"


def _check_destination(out: Path, sources: list[Path]) -> None:
    try:
        if out.is_dir() or not out.parent.is_dir():
            raise InputError("this is not a place for a file", "name a file in a folder that exists", out)
        if out.exists() and any(out.samefile(source) for source in sources):
            raise InputError("the program would overwrite a file that it is made from", "give -o another name", out)
        if out.is_file() and out.suffix.lower() in _OTHER_SUFFIXES:
            raise InputError("this file exists, and is not a program", "give -o a name that ends in .progmp", out)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", "give -o another name", out) from None


def _translate(genome: Genome, model: Model, path: Path) -> str:
    try:
        return translate(genome, model)
    except DoesNotFit as error:
        try:
            translate(genome, replace(model, extended=True))
            fix = "pass --extended"
        except DoesNotFit:
            fix = "use a smaller network, or smaller weights"
        raise InputError(f"the genome does not fit the {model.dialect} dialect: {error}", fix, path) from None
