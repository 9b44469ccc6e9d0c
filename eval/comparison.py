"""Running schedulers side by side on the same scenarios and seeds, and what the runs show."""

from __future__ import annotations

import importlib.metadata
import platform
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean, geometric_mean
from typing import TYPE_CHECKING

from neatmp import __version__
from neatmp._engines import Job, PathResult, Result, Runner
from neatmp._outputs import COMMAND
from neatmp._program import Program, plain_min_rtt
from neatmp.eval.cases import Case
from neatmp.eval.requirements import Assessment, Requirement
from neatmp.eval.statistics import Interval, Standing, mean_interval, paired_ratio, standing
from neatmp.eval.training import Training

if TYPE_CHECKING:
    from neatmp._scenario import Scenario

DEFAULT_FLOOR = 0.9
# Times that are never 0. Stalls often are, and a column must not mix two kinds of mean.
_GEOMETRIC = ("delay_ms", "latency_p50_ms", "latency_p95_ms", "completion_ms")
_RUNS_WITH_SAMPLES = 1000  # at a time, so that a large study never holds all of its latency samples


@dataclass(frozen=True, eq=False)
class Row:
    """One scheduler, or one path used alone, on one case."""

    case: Case
    scheduler: str
    path: str | None  # the path that was used alone
    runs: Sequence[Result]  # by seed
    scores: Sequence[float]
    score: Interval
    assessments: Sequence[Assessment]
    is_baseline: bool = False
    ratio: Interval = Interval(1)  # of the mean score to the baseline's  # noqa: RUF009 (it is frozen)
    goodput_share: float | None = None  # of the baseline's, unless that is 0
    below_floor: bool = False

    def against(self, baseline: Row, floor: float) -> Row:
        ours_mbps, theirs_mbps = (row.mean("goodput_mbps") or 0 for row in (self, baseline))
        return replace(
            self,
            is_baseline=self is baseline,
            ratio=paired_ratio(self.scores, baseline.scores),
            goodput_share=ours_mbps / theirs_mbps if theirs_mbps else None,
            below_floor=ours_mbps < floor * theirs_mbps,
        )

    def mean(self, name: str) -> float | None:
        """A result field's mean over the seeds, or None if the scenario doesn't have it."""
        values = [value for run in self.runs if (value := getattr(run, name, None)) is not None]
        return fmean(values) if values else None


@dataclass(frozen=True)
class Overall:
    """One scheduler, or one path that every case has, across the cases."""

    scheduler: str
    path: str | None
    is_baseline: bool
    standing: Standing  # against the baseline
    rows: Sequence[Row]

    @property
    def ratio(self) -> Interval:
        return self.standing.ratio

    def mean(self, name: str) -> float | None:
        """Of the cases that have the field."""
        means = [mean for row in self.rows if (mean := row.mean(name)) is not None]
        return mean_across(name, means) if means else None

    def met(self, requirement: int) -> int:
        """On how many cases."""
        return sum(row.assessments[requirement].met for row in self.rows)


@dataclass(frozen=True, eq=False)
class Comparison:
    engine: str
    cases: Sequence[Case]
    programs: Sequence[Program]
    baseline: int  # an index into programs
    seeds: Sequence[int]
    requirements: Sequence[Requirement]
    floor: float
    rows: Sequence[Sequence[Row]]  # for each case: one for each program, then one for each path alone
    overall: Sequence[Overall]  # in the same order
    warnings: Sequence[str]
    command: Sequence[str]
    versions: Mapping[str, str]
    shown: Sequence[str] = ()  # fields that its summary has besides the usual ones

    def against(self, baseline: int) -> Comparison:
        """The same runs, with gains over this program."""
        rows = [[row.against(of_case[baseline], self.floor) for row in of_case] for of_case in self.rows]
        return replace(self, baseline=baseline, rows=rows, overall=_overall(rows, len(self.programs), baseline))

    @property
    def runs(self) -> list[Result]:
        """By case, program and seed, without the paths used alone."""
        return [run for rows in self.rows for row in rows if row.path is None for run in row.runs]

    @property
    def sweep(self) -> dict[str, list[str]]:
        """Each swept key's values, in the order given."""
        return {key: list(dict.fromkeys(case.sweep[key] for case in self.cases)) for key in self.cases[0].sweep}


def mean_across(field: str, means: Sequence[float]) -> float:
    """Of scenarios' means. A latency's is geometric, like a gain's, or one outage would decide it."""
    return geometric_mean(means) if field in _GEOMETRIC and min(means) > 0 else fmean(means)


def count_runs(cases: Sequence[Case], programs: Sequence[Program], seeds: Sequence[int], alone: bool = True) -> int:
    """How many simulations `compare` runs."""
    return sum(len(programs) + alone * len(case.scenario.path_names) for case in cases) * len(seeds)


def compare(
    runner: Runner,
    engine: str,
    cases: Sequence[Case],
    programs: Sequence[Program],
    seeds: Sequence[int],
    *,
    baseline: int = 0,
    requirements: Sequence[Requirement] = (),
    floor: float = DEFAULT_FLOOR,
    alone: bool = True,
    keep_samples: bool = False,
    on_done: Callable[[Result], object] | None = None,
) -> Comparison:
    """Run every program, and each path alone, on every case and seed, after `check_jobs` and `check_requirements`."""
    need_samples = keep_samples or any(requirement.needs_samples for requirement in requirements)
    # A user's objective that fails should do so now, and not after an hour of simulations.
    untried = {case.scenario.name: case for case in cases}

    def arrived(result: Result) -> None:
        if case := untried.pop(result.scenario, None):
            _score(case, result)
        if on_done:
            on_done(result)

    rows = []
    runs_per_case = count_runs(cases[:1], programs, seeds, alone)
    step = max(1, _RUNS_WITH_SAMPLES // runs_per_case) if need_samples else len(cases)
    for start in range(0, len(cases), step):
        by_case = {case: entrants(case, programs, alone) for case in cases[start : start + step]}
        jobs = [
            Job(engine, scenario, program, seed, need_samples)
            for of_case in by_case.values()
            for scenario, program in of_case
            for seed in seeds
        ]
        results = iter(runner.run(jobs, arrived))
        for case, of_case in by_case.items():
            runs = [[next(results) for _ in seeds] for _ in of_case]
            judged = _rows(case, runs, len(programs), requirements)
            rows.append([_without_samples(row) for row in judged] if need_samples and not keep_samples else judged)

    scenarios = [case.scenario for case in cases]
    warnings = scenario_warnings(scenarios)
    for program in programs:
        warnings += Training.read(program.source).overlaps(program.label, scenarios, seeds)
    for row in (row for of_case in rows for row in of_case if row.path is None):
        warnings += run_warnings(f"{row.scheduler} on {row.case.scenario.name}", row.runs)
    return Comparison(
        engine=engine,
        cases=cases,
        programs=programs,
        baseline=baseline,
        seeds=seeds,
        requirements=requirements,
        floor=floor,
        rows=rows,
        overall=(),
        warnings=list(dict.fromkeys(warnings)),
        command=COMMAND.get(),
        versions=_versions(),
    ).against(baseline)


def scenario_warnings(scenarios: Iterable[Scenario], every: bool = False) -> list[str]:
    """What is doubtful about the scenarios. Unless `every`, the first of a kind stands for all from its file."""
    kinds: dict[tuple[object, ...], dict[str, str]] = {}
    for scenario in scenarios:
        for warning in scenario.warnings:
            kind = (scenario.file, warning if every else re.sub(r"'[^']*'|[^a-z]", "", warning))
            kinds.setdefault(kind, {}).setdefault(warning, f"{scenario.name}: {warning}")
    alike = [list(each.values()) for each in kinds.values()]
    return [first + f" ({len(others)} more like this: see `neatmp check`)" * bool(others) for first, *others in alike]


def run_warnings(subject: str, runs: Sequence[Result]) -> list[str]:
    """The engine's warnings about some seeds' runs, once for each kind, though the figures in them may differ."""
    first: dict[str, str] = {}
    seeds: Counter[str] = Counter()
    for run in runs:
        kinds = {"".join(filter(str.isalpha, warning)): warning for warning in run.warnings}
        seeds.update(kinds.keys())
        first = first | kinds | first
    if len(runs) == 1:
        return [f"{subject}: {warning}" for warning in first.values()]
    return [f"{subject}, in {seeds[kind]} of {len(runs)} seeds: {warning}" for kind, warning in first.items()]


def entrants(case: Case, programs: Sequence[Program], alone: bool) -> list[tuple[Scenario, Program]]:
    """What a case's rows run: each program, and then each path alone."""
    pairs = [(case.scenario, program) for program in programs]
    if alone:
        for index, name in enumerate(case.scenario.path_names):
            pairs.append((case.scenario._only_path(index), replace(plain_min_rtt(), label=f"{name} alone")))
    return pairs


def _score(case: Case, run: Result) -> float:
    """An objective sees every path in its place, also when one was used alone."""
    names = case.scenario.path_names
    if len(run.paths) < len(names):
        used = {path.name: path for path in run.paths}
        run = replace(run, paths=tuple(used.get(name, PathResult(name, 0.0, 0, 0.0, 0)) for name in names))
    return case.objective.score(run)


def _rows(
    case: Case, runs: Sequence[Sequence[Result]], programs: int, requirements: Iterable[Requirement]
) -> list[Row]:
    scores = [[_score(case, run) for run in of_row] for of_row in runs]
    return [
        Row(
            case=case,
            scheduler=of_row[0].scheduler,
            path=of_row[0].paths[0].name if index >= programs else None,
            runs=of_row,
            scores=scores[index],
            score=mean_interval(scores[index]),
            assessments=[requirement.assess(of_row) for requirement in requirements],
        )
        for index, of_row in enumerate(runs)
    ]


def _without_samples(row: Row) -> Row:
    return replace(row, runs=[replace(run, samples=None) for run in row.runs])


def _overall(rows: Sequence[Sequence[Row]], programs: int, baseline: int) -> list[Overall]:
    columns = [[of_case[index] for of_case in rows] for index in range(programs)]
    for first in rows[0][programs:]:
        same_path = [row for of_case in rows for row in of_case if row.path == first.path]
        if len(same_path) == len(rows):
            columns.append(same_path)
    return [
        Overall(
            column[0].scheduler,
            column[0].path,
            column[0].is_baseline,
            standing([(ours.scores, theirs.scores) for ours, theirs in zip(column, columns[baseline], strict=True)]),
            column,
        )
        for column in columns
    ]


def _versions() -> dict[str, str]:
    versions = {"neatmp": __version__, "python": platform.python_version()}
    for package in ("numpy", "scipy", "ns3"):
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions
