"""`neatmp evolve`."""

from typing import Annotated, Any

import typer

import neatmp
from neatmp._cli import options
from neatmp._cli.options import Names, option


def command(
    config: Annotated[
        str | None, option("--config", "CONFIG", "A TOML file of these flags. Flags override it.")
    ] = None,
    scenarios: Annotated[
        Names, option("--scenarios", "SCENARIO...", "What to train on. Default: ddumbbell_1 ddumbbell_2.")
    ] = None,
    mode: Annotated[
        str | None,
        option(
            "--mode",
            "full|rules|meta|static",
            "Default: full; meta on the thesis's scenarios.",
        ),
    ] = None,
    pool: Annotated[
        Names, option("--pool", "SCHEDULER...", "A meta scheduler's members. Default: those that suit the objective.")
    ] = None,
    inputs: Annotated[
        Names, option("--inputs", "NAME...", "What the network sees. Default: what suits the mode and the objective.")
    ] = None,
    copies: Annotated[
        bool, typer.Option("--copies", help="Let a static scheduler also learn when to repeat packets on other paths.")
    ] = False,
    objective: options.ObjectiveName = None,
    require: options.Require = None,
    floor: options.Floor = None,
    reference: Annotated[
        Names,
        option("--reference", "SCHEDULER...", "Measure against the best of these. Default: the library's best, tuned."),
    ] = None,
    worst_share: options.WorstShare = None,
    test: options.Test = None,
    test_share: options.TestShare = None,
    params: Annotated[str | None, option("--params", "FILE.ne", "NEAT's parameters. Default: steady.")] = None,
    start: Annotated[
        str | None, option("--start", "GENOME", "A genome or population file to start from, a start's name, or rules.")
    ] = None,
    search: Annotated[
        str | None,
        option(
            "--search",
            "NAME",
            "refine (full mode), genetic (rules), neat, cma, random or FILE.py:CLASS.",
        ),
    ] = None,
    population: Annotated[
        int | None, option("--population", "N", "Genomes in a generation. Default: 14 in the full mode, else 200.")
    ] = None,
    generations: Annotated[int | None, option("--generations", "N", "Default: 100.")] = None,
    budget: Annotated[
        str | None, option("--budget", "TIME", "For the whole command. Default: 10min in the full mode.")
    ] = None,
    target_fitness: Annotated[
        float | None, option("--target-fitness", "X", "Stop once the best so far reaches this. The reference has 1.")
    ] = None,
    batch: options.Batch = None,
    seeds: Annotated[
        int | None, option("--seeds", "N", "Seeds per scenario in a generation. Default: 5, or to suit the budget.")
    ] = None,
    racing: Annotated[
        bool | None,
        typer.Option(
            "--racing/--no-racing", help="Stop simulating candidates that are behind. Default: on.", show_default=False
        ),
    ] = None,
    final_seeds: options.FinalSeeds = None,
    seed: Annotated[int | None, option("--seed", "N", "The same seed gives the same winner. Default: 1.")] = None,
    engine: Annotated[
        str | None,
        option(
            "--engine",
            "hybrid|ns3|fast",
            "hybrid screens on fast and decides in ns-3. Default: fast in the full mode, else hybrid.",
        ),
    ] = None,
    jobs: options.Jobs = None,
    dask: options.Dask = None,
    validate: options.Validate = None,
    extended: Annotated[bool, typer.Option("--extended", help="Allow ProgMP's extended dialect.")] = False,
    name: Annotated[str | None, option("--name", "NAME", "The program's SCHEDULER name. Default: learned.")] = None,
    out: Annotated[str | None, option("--out", "DIR", "Default: runs/CONFIG, or else runs/NAME.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue or extend the run in DIR.")] = False,
) -> None:
    """Learn a scheduler, and write it as a ProgMP program."""
    flags: dict[str, Any] = {key: None if value is False else value for key, value in locals().items()}
    flags["racing"] = racing
    flags["out"] = True if out is None else out
    try:
        run = neatmp.evolve(**flags, listeners=[print_trial], progress=True)
    except neatmp.RunError as error:
        if error.result and error.result.trials:
            _print_trade_offs(error.result)
        raise
    _print_trade_offs(run)
    genome = " and winner.genome" * bool(run.folder and (run.folder / "winner.genome").exists())
    print(f"Wrote {run.folder}/winner.progmp{genome}, after {len(run.history)} generations.")
    print(f"The report is {run.folder}/report.html.")


def _print_trade_offs(run: neatmp.SearchResult) -> None:
    for table, what in (("sizes", "Score against size"), ("front", "The trade-off")):
        if len(rows := run.to_frame(table)) > 1:
            print(f"{what} on a few seeds of the training scenarios. Each of these programs is in the run's folder.\n")
            print(rows.to_string(index=False, float_format="{:.4g}".format), end="\n\n")


def print_trial(event: object) -> None:
    if isinstance(event, neatmp.Trial):
        print(f"{event}\n", flush=True)
