"""What the benchmarks that compare schedulers share: runs that can be kept in a file, and tables."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

from neatmp._engines import Job, Result, check_jobs, open_runner
from neatmp._program import Program, load_scheduler
from neatmp._scenario import Scenario, load_scenarios
from neatmp.eval import Interval, paired_ratio

MEASURES = ("goodput_mbps", "delay_ms", "latency_p95_ms", "value")
FLOOR = 1e-9  # keeps a ratio finite where nothing was delivered

Run = dict[str, float]


def key_of(engine: str, scenario: Scenario, program: Program, seed: int) -> str:
    """Changes with the scenario and the program's text, but not with the engine's code."""
    return f"{engine} {scenario.digest} {hashlib.sha256(program.source.encode()).hexdigest()[:16]} {seed}"


def gather(
    jobs: Sequence[Job], workers: int | None, kept_file: Path | None, kept_engines: Sequence[str]
) -> dict[str, Run]:
    """Every job's measures by its key. What has finished is kept even if a later job fails."""
    kept: dict[str, Run] = {}
    if kept_file is not None:
        with suppress(FileNotFoundError):
            kept = json.loads(kept_file.read_text())
    runs = {key: run for key, run in kept.items() if key.split()[0] in kept_engines}
    keys = {
        (job.engine, job.scenario.name, job.program.label, job.seed): key_of(
            job.engine, job.scenario, job.program, job.seed
        )
        for job in jobs
    }

    def note(result: Result) -> None:
        key = keys[result.engine, result.scenario, result.scheduler, result.seed]
        runs[key] = {measure: getattr(result, measure) for measure in MEASURES}

    try:
        with open_runner(workers) as runner:
            runner.run(
                [job for job in jobs if key_of(job.engine, job.scenario, job.program, job.seed) not in runs], note
            )
    finally:
        if kept_file is not None:
            kept_file.write_text(json.dumps(kept | runs))
    return runs


def percent(ratio: Interval) -> str:
    text = f"{ratio.estimate - 1:+.1%}"
    if ratio.low is not None and ratio.high is not None:
        text += f" ({ratio.low - 1:+.1%}, {ratio.high - 1:+.1%})"
    return text


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print()


@dataclass
class Runs:
    """Each scheduler on each scenario and seed."""

    engine: str
    scenarios: Sequence[Scenario]
    schedulers: Sequence[str | Program]
    seeds: int
    keep: Path | None

    def __post_init__(self) -> None:
        programs = (load_scheduler(each) if isinstance(each, str) else each for each in self.schedulers)
        self._programs = {program.label: program for program in programs}
        check_jobs(self.engine, self.scenarios, self._programs.values())
        cells = product(self.scenarios, self._programs.values(), range(1, self.seeds + 1))
        self._runs = gather([Job(self.engine, *cell) for cell in cells], None, self.keep, ("ns3", "mininet"))

    def values(self, scenario: Scenario, scheduler: str, measure: str) -> list[float]:
        keys = (key_of(self.engine, scenario, self._programs[scheduler], seed) for seed in range(1, self.seeds + 1))
        values = [max(self._runs[key][measure], FLOOR) for key in keys]
        return [1 / value for value in values] if measure == "latency_p95_ms" else values

    def ratio(self, scenario: Scenario, ours: str, theirs: str, measure: str = "value") -> Interval:
        return paired_ratio(self.values(scenario, ours, measure), self.values(scenario, theirs, measure))

    def best(self, scenario: Scenario, schedulers: Sequence[str]) -> str:
        return max(schedulers, key=lambda name: fmean(self.values(scenario, name, "value")))


def load(specs: Sequence[str | Path]) -> list[Scenario]:
    return [scenario for spec in specs for scenario in load_scenarios(str(spec))]
