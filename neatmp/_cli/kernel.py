"""`neatmp kernel`: build the ProgMP kernel, run a command inside it, or write its patch."""

import math
from pathlib import Path
from typing import Annotated

import typer

from neatmp._errors import InputError
from neatmp._files import write_atomically
from neatmp._kernel import build, guest, sources

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    help="Build the ProgMP kernel, run a command inside it, or write its patch.",
    no_args_is_help=True,
)


Full = Annotated[bool, typer.Option("--full", help="The larger guest, with IPv6, netfilter and modules.")]


@app.command("build")
def build_command(full: Full = False) -> None:
    """Build Linux 6.12 with ProgMP as User Mode Linux, and print where it is."""
    print(build.build(build.FULL if full else build.UML))


@app.command("module")
def module_command(source: Annotated[Path, typer.Argument(metavar="FILE.c", show_default=False)]) -> None:
    """Build what `neatmp translate --c` wrote as a module for `run --full`, beside it, and print where it is."""
    print(build.module(source))


@app.command("run", context_settings={"allow_interspersed_args": False})
def run_command(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", show_default=False)],
    real_time: Annotated[bool, typer.Option("--real-time", help="Follow the host's clock, not a virtual one.")] = False,
    seed: Annotated[int | None, typer.Option(min=0, max=2**63 - 1, help="Fix the guest's random numbers.")] = None,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="Stop the guest after this much of the host's time.")
    ] = guest.DEFAULT_LIMIT_S,
    full: Full = False,
) -> None:
    """Run a command as root in the guest kernel, passing on its output and exit status."""
    if math.isnan(time_limit) or time_limit <= 0:
        raise InputError(f"--time-limit is {time_limit:g}", "give a positive number of seconds")
    flavour = build.FULL if full else build.UML
    finished = guest.run(command, real_time=real_time, seed=seed, limit_s=time_limit, passthrough=True, flavour=flavour)
    raise typer.Exit(finished.status)


@app.command("patch")
def patch_command(
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help="Default: stdout.")] = None,
) -> None:
    """Write one patch that adds ProgMP to a Linux 6.12 tree."""
    if output is None:
        print(sources.user_patch(), end="")
    else:
        write_atomically(output, sources.user_patch())
