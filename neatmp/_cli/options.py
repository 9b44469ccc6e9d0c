"""The flags that several commands share."""

from typing import Annotated

import typer

from neatmp._errors import InputError

MAX_SEED = 2**32 - 1
MAX_SEEDS = 100_000
MAX_JOBS = 1024

Engine = Annotated[str, typer.Option("--engine", metavar="fast|ns3|mininet", help="What runs the scenarios.")]
Seeds = Annotated[int, typer.Option("--seeds", metavar="N", help="How many consecutive seeds to run.")]
FirstSeed = Annotated[int, typer.Option("--seed", metavar="FIRST", help="The first seed.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", metavar="N", min=1, max=MAX_JOBS, help="Simulations at a time. Default: one for each core."),
]
Dask = Annotated[
    str | None,
    typer.Option("--dask", metavar="ADDRESS", help="Run the simulations on this Dask scheduler's workers."),
]
ObjectiveName = Annotated[
    str | None,
    typer.Option(
        "--objective",
        metavar="NAME",
        help="thesis, goodput, latency, cost or FILE.py:FUNCTION. Default: the scenario's own, or else thesis.",
    ),
]
Require = Annotated[
    list[str] | None,
    typer.Option("--require", metavar="EXPR...", help='A bound on a result field, such as "latency_p95_ms<=150".'),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]


def seed_range(first: int, count: int) -> range:
    """The seeds that `--seed` and `--seeds` stand for."""
    if not 1 <= count <= MAX_SEEDS:
        raise InputError(f"--seeds is {count}", f"give a number from 1 to {MAX_SEEDS:,}")
    if not 0 <= first <= MAX_SEED - count + 1:
        raise InputError(f"--seed is {first}", f"keep every seed between 0 and {MAX_SEED}")
    return range(first, first + count)
