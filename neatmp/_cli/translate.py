"""`neatmp translate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import neatmp


def command(
    genome: Annotated[str | None, typer.Argument(metavar="GENOME", help="A genome file, or a shipped one.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--out",
            "--out-f",
            "-out-f",
            "--outFile",
            metavar="FILE",
            help="Write the program here, not to stdout.",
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
    as_c: Annotated[
        str | None,
        typer.Option(
            "--c", metavar="SCHEDULER", help="In place of a genome: write this program as C, for native code."
        ),
    ] = None,
) -> None:
    """Turn a genome into a ProgMP program, or a program into C."""
    spec = genome or nn_file
    if as_c is not None:
        if spec or layout or pool or name or extended:
            raise neatmp.InputError("--c takes a finished program, and only -o beside it", "translate a genome first")
        text = neatmp.Scheduler(as_c).to_c(out)
        if not out:
            sys.stdout.write(text)
        return
    if not spec or (genome and nn_file):
        raise neatmp.InputError("translate takes one genome", "write `neatmp translate GENOME`, or `--nn-f GENOME`")
    scheduler = neatmp.translate(spec, model=layout, pool=pool or (), name=name, extended=extended, out=out)
    if not out:
        sys.stdout.write(scheduler.source)
