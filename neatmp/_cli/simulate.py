"""`neatmp simulate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from neatmp._cli import options
from neatmp._cli.outputs import check_output_file
from neatmp._cli.progress import progress_bar, warn
from neatmp._engines import Job, Result, check_jobs, open_runner
from neatmp._errors import InputError
from neatmp._files import write_atomically
from neatmp._program import load_scheduler
from neatmp._scenario import load_scenarios
from neatmp.eval import Training
from neatmp.eval.comparison import run_warnings, scenario_warnings
from neatmp.eval.export import FORMAT_VERSION, SAMPLES_HEADER, dump_json, samples_csv
from neatmp.eval.table import format_runs


def command(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="A scenario file, or a shipped one's name.")],
    scheduler: Annotated[
        str, typer.Option(metavar="NAME", help="A .progmp file or a shipped name, with any constants: tap:R1=1000.")
    ],
    engine: options.Engine = "fast",
    seeds: options.Seeds = 1,
    seed: options.FirstSeed = 1,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
    log: Annotated[Path | None, typer.Option(metavar="FILE.jsonl", help="Record every run of the scheduler.")] = None,
    samples: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write each packet's or object's latency.")
    ] = None,
) -> None:
    """Run one scheduler on a scenario."""
    seed_range = options.seed_range(seed, seeds)
    scenarios, program = load_scenarios(scenario), load_scheduler(scheduler)
    _check_outputs(log, samples)
    check_jobs(engine, scenarios, [program])
    for warning in scenario_warnings(scenarios) + Training.read(program.source).overlaps(
        scheduler, scenarios, seed_range
    ):
        warn(warning)

    # A run that fails leaves an earlier log as it was. A device or a pipe is written to directly.
    new_log = log.with_name(f".{log.name}.partial") if log and (log.is_file() or not log.exists()) else log
    work = [
        Job(engine, each, program, number, samples is not None, new_log) for each in scenarios for number in seed_range
    ]
    if log and new_log and new_log != log:
        try:
            new_log.write_bytes(b"")
            results = _run(work, jobs)
            new_log.replace(log)
        finally:
            new_log.unlink(missing_ok=True)
    else:
        results = _run(work, jobs)
    if samples:
        write_atomically(samples, samples_csv(results))

    by_scenario = [results[start : start + seeds] for start in range(0, len(results), seeds)]
    if as_json:
        print(dump_json({"version": FORMAT_VERSION, "runs": [result.to_json() for result in results]}), flush=True)
    else:
        print("\n\n".join(map(format_runs, by_scenario)), flush=True)
    for runs in by_scenario:
        for warning in run_warnings(f"{scheduler} on {runs[0].scenario}", runs):
            warn(warning)


def _check_outputs(log: Path | None, samples: Path | None) -> None:
    if log:
        check_output_file(log, "--log", '{"scenario":')
    if samples:
        check_output_file(samples, "--samples", SAMPLES_HEADER)
    if log and samples and log.resolve() == samples.resolve() and not log.is_char_device():
        raise InputError("--log and --samples name the same file", "give each its own", log)


def _run(work: Sequence[Job], jobs: int | None) -> list[Result]:
    with open_runner(jobs) as runner, progress_bar("Simulating", len(work)) as bar:
        return runner.run(work, lambda _: bar.advance())
