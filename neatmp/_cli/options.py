"""The flags that several commands share."""

from typing import Annotated, Any

import typer

MAX_JOBS = 1024

Engine = Annotated[str, typer.Option("--engine", metavar="fast|ns3|mininet|tunnel", help="What runs the scenarios.")]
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
        help="A name from `neatmp list`, or FILE.py:FUNCTION. Default: the scenario's own, or else its workload's.",
    ),
]
Require = Annotated[
    list[str] | None,
    typer.Option("--require", metavar="EXPR...", help='A bound on a result field, such as "latency_p95_ms<=150".'),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]
TestShare = Annotated[
    float | None,
    typer.Option("--test-share", metavar="SHARE", help="Set this share of the scenarios aside for the test, by file."),
]


def option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


Names = list[str] | None
Test = Annotated[Names, option("--test", "SCENARIO...", "Score the winner on these too, in ns-3.")]
Floor = Annotated[
    float | None, option("--floor", "SHARE", "The least goodput, as a share of the reference's. Default: 0.9.")
]
WorstShare = Annotated[
    float | None, option("--worst-share", "SHARE", "The share of fitness that the worst scenario gets. Default: 0.")
]
Batch = Annotated[int | None, option("--batch", "N", "Scenarios in a generation. Default: all.")]
FinalSeeds = Annotated[
    int | None,
    option("--final-seeds", "N", "Seeds that pick the winner, and that report on it. Default: 10 to 100."),
]
Validate = Annotated[
    str | None, option("--validate", "mininet|tunnel", "End by comparing the winner and its rivals on Linux's TCP.")
]
