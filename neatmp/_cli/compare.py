"""`neatmp compare`."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

import neatmp
from neatmp._cli import options

_VALUE = re.compile(r"""(?:\[[^\]]*\]|"[^"]*"|[^,])+""")  # a comma inside a list or quotes doesn't end it


def command(
    scenarios: Annotated[list[str], typer.Option(metavar="SCENARIO...", help="Scenario files or shipped names.")],
    schedulers: Annotated[
        list[str], typer.Option(metavar="SCHEDULER...", help=".progmp files or shipped names, with any constants.")
    ],
    engine: options.Engine = "fast",
    seeds: options.Seeds = 10,
    seed: options.FirstSeed = 1,
    objective: options.ObjectiveName = None,
    require: options.Require = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="SCHEDULER", help="What gains are measured against. Default: the first.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=V1,V2...", help="Vary a scenario key. Several give every combination."),
    ] = None,
    test_share: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Run only what evolve and tune set aside with this share.")
    ] = None,
    tune: Annotated[
        bool, typer.Option("--tune", help="First tune the constants of each scheduler that has any.")
    ] = False,
    train: Annotated[
        list[str] | None,
        typer.Option(metavar="SCENARIO...", help="What to tune on. Default: what --test-share leaves, or --scenarios."),
    ] = None,
    alone: Annotated[bool, typer.Option("--alone/--no-alone", help="Run each path alone too.")] = True,
    details: Annotated[bool, typer.Option("--details", help="Print each scenario's tables too.")] = False,
    jobs: options.Jobs = None,
    dask: options.Dask = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the results and a report into this folder.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Compare schedulers with each other, and with each path used alone, on the same seeds."""
    result = None
    try:
        result = neatmp.compare(
            scenarios,
            schedulers,
            engine=engine,
            seeds=seeds,
            seed=seed,
            objective=objective,
            require=require or (),
            baseline=baseline,
            sweep=parse_sweeps(sweep or ()),
            test_share=test_share,
            tune=tune,
            train=train or None,
            alone=alone,
            out=out,
            jobs=jobs,
            dask=dask,
            progress=True,
        )
    except neatmp.Error as error:  # a full disk shouldn't cost the table too
        result = error.result
        raise
    finally:
        if result and as_json:
            print(json.dumps(result.to_json(), indent=2, allow_nan=False), flush=True)
        elif result:
            print(f"{result.details}\n\n{result}" if details else result, flush=True)


def parse_sweeps(specs: Iterable[str]) -> dict[str, list[str]]:
    """Each `KEY=V1,V2,...` as a key and its values."""
    sweeps: dict[str, list[str]] = {}
    for spec in specs:
        key, _, text = (part.strip() for part in spec.partition("="))
        values = [value.strip() for value in _VALUE.findall(text) if value.strip()]
        if not key or not values:
            fix = "write KEY=V1,V2 without spaces, as in --sweep wifi.delay=5ms,20ms"
            raise neatmp.InputError(f"cannot read the sweep '{spec}'", fix)
        if key in sweeps:
            raise neatmp.InputError(f"'{key}' is swept twice", "list all of its values in one --sweep")
        sweeps[key] = list(dict.fromkeys(values))
    return sweeps
