"""neatmp evolve"""

import sys
from typing import Annotated, Any

import typer

from neatmp._cli.dispatch import command_line
from neatmp._cli.options import Dask, Jobs, ObjectiveName, Require
from neatmp._cli.progress import progress_bar, warn


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


Names = list[str] | None


def command(
    config: Annotated[
        str | None, _option("--config", "CONFIG", "A TOML file of these flags. Flags override it.")
    ] = None,
    scenarios: Annotated[
        Names, _option("--scenarios", "SCENARIO...", "What to train on. Default: ddumbbell_1 ddumbbell_2.")
    ] = None,
    mode: Annotated[
        str | None, _option("--mode", "meta|static", "Choose among a pool's schedulers (default), or among subflows.")
    ] = None,
    pool: Annotated[
        Names, _option("--pool", "SCHEDULER...", "A meta scheduler's members. Default: those that suit the objective.")
    ] = None,
    inputs: Annotated[
        Names, _option("--inputs", "NAME...", "What the network sees. Default: what suits the mode and the objective.")
    ] = None,
    copies: Annotated[
        bool, typer.Option("--copies", help="Let a static scheduler also learn when to repeat packets on other paths.")
    ] = False,
    objective: ObjectiveName = None,
    require: Require = None,
    floor: Annotated[
        float | None, _option("--floor", "SHARE", "The least goodput, as a share of the reference's. Default: 0.9.")
    ] = None,
    reference: Annotated[
        Names,
        _option("--reference", "SCHEDULER...", "Measure against the best of these. Default: the pool, or min_rtt."),
    ] = None,
    worst_share: Annotated[
        float | None,
        _option("--worst-share", "SHARE", "The share of fitness that the worst scenario gets. Default: 0."),
    ] = None,
    test: Annotated[Names, _option("--test", "SCENARIO...", "Score the winner on these too, in ns-3.")] = None,
    params: Annotated[str | None, _option("--params", "FILE.ne", "NEAT's parameters. Default: steady.")] = None,
    start: Annotated[str | None, _option("--start", "GENOME", "A genome or population file to start from.")] = None,
    search: Annotated[
        str | None, _option("--search", "neat|random", "random draws new weights in every generation, as a control.")
    ] = None,
    population: Annotated[
        int | None, _option("--population", "N", "Genomes in a generation. Default: the parameters' pop_size, 200.")
    ] = None,
    generations: Annotated[int | None, _option("--generations", "N", "Default: 100.")] = None,
    target_fitness: Annotated[
        float | None, _option("--target-fitness", "X", "Stop once the best so far reaches this. The reference has 1.")
    ] = None,
    batch: Annotated[int | None, _option("--batch", "N", "Scenarios in a generation. Default: all.")] = None,
    seeds: Annotated[int | None, _option("--seeds", "N", "Seeds per scenario in a generation. Default: 5.")] = None,
    final_seeds: Annotated[
        int | None,
        _option("--final-seeds", "N", "Seeds that pick the winner, and that report on it. Default: 20; 100 on fast."),
    ] = None,
    seed: Annotated[int | None, _option("--seed", "N", "The same seed gives the same winner. Default: 1.")] = None,
    engine: Annotated[
        str | None,
        _option("--engine", "hybrid|ns3|fast", "Default: hybrid, which screens on fast and decides in ns-3."),
    ] = None,
    jobs: Jobs = None,
    dask: Dask = None,
    validate: Annotated[
        str | None, _option("--validate", "mininet", "End by comparing the winner and its pool in the Linux kernel.")
    ] = None,
    extended: Annotated[bool, typer.Option("--extended", help="Allow ProgMP's extended dialect.")] = False,
    name: Annotated[str | None, _option("--name", "NAME", "The program's SCHEDULER name. Default: learned.")] = None,
    out: Annotated[str | None, _option("--out", "DIR", "Default: runs/CONFIG, or else runs/NAME.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue or extend the run in DIR.")] = False,
) -> None:
    """Learn a scheduler, and write it as a ProgMP program."""
    flags = {key: None if value is False else value for key, value in locals().items() if key != "config"}

    from neatmp._evolution import Console, evolve

    console = Console(
        show=lambda text: print(text, flush=True),
        note=lambda text: print(text, file=sys.stderr),
        warn=warn,
        bar=progress_bar,
    )
    evolve(config, flags, console, command_line())
