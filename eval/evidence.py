"""The few runs that a report's figures need beyond a comparison's own. They are made first; drawing runs none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from neatmp._engines import ENGINES, Job, Runner, Samples, find_engine, missing, open_runner
from neatmp._errors import RunError
from neatmp.eval.comparison import Comparison, Row, compare, entrants
from neatmp.eval.recording import Course, path_capacities_mbps, read_course, recorded, short_enough
from neatmp.eval.verdict import ranking

MAX_DRAWN = 4  # scenarios with figures
MAX_CURVES = 6  # schedulers with a latency distribution
MAX_LOGGED = 3
QUICK_ENGINE = ENGINES[0]
QUICK_LATENCY_SEEDS = 5  # the other engines run one
SHARES = np.unique(np.round([*np.linspace(0, 1, 101), 0.995, 0.999], 3))


@dataclass
class CloseUp:
    """One case, run again with its samples and its log."""

    engine: str
    latency_seeds: Sequence[int]
    latency_ms: dict[Row, NDArray[np.float64]] = field(default_factory=dict)  # at each of SHARES
    courses: dict[str, Course] = field(default_factory=dict)  # by scheduler, on the first seed
    logged_ns: int = 0
    capacity_mbps: NDArray[np.float64] | None = None  # by path, at the times of the courses
    samples: dict[str, Samples] = field(default_factory=dict)  # by scheduler, on the first seed


@dataclass
class Evidence:
    order: Sequence[int]  # the programs, the most interesting first
    drawn: Sequence[int]  # the cases that get figures: the worst and the best for that program, and two between
    close_ups: dict[int, CloseUp] = field(default_factory=dict)
    repeated: Comparison | None = None  # on the quick engine, if that is not the comparison's own
    warnings: list[str] = field(default_factory=list)  # of figures that are missing

    @classmethod
    def bare(cls, comparison: Comparison, order: Sequence[int]) -> "Evidence":
        order, rows = order or [comparison.baseline], comparison.rows
        by_gain = sorted(range(len(rows)), key=lambda index: rows[index][order[0]].ratio.estimate)
        return cls(order, sorted({by_gain[round(place)] for place in np.linspace(0, len(rows) - 1, MAX_DRAWN)}))

    def leading(self, comparison: Comparison, count: int, with_stock: bool = True) -> list[int]:
        """The most interesting programs and the baseline, in the order in which they were given."""
        places = dict.fromkeys([self.order[0], comparison.baseline, *self.order])
        return sorted([place for place in places if with_stock or not comparison.programs[place].is_stock][:count])


def gather(comparison: Comparison, order: Sequence[int], jobs: int | None, repeat: bool = True) -> Evidence:
    """On this machine, since a cluster's workers cannot write a log here."""
    evidence = Evidence.bare(comparison, order)
    engine = QUICK_ENGINE if missing(comparison.engine) else comparison.engine  # a cluster may have what we lack
    programs = [program for program in comparison.programs if not program.is_stock]
    with open_runner(jobs) as runner:
        for index in evidence.drawn:
            rows = comparison.rows[index]
            seeds = comparison.seeds[: QUICK_LATENCY_SEEDS if engine == QUICK_ENGINE else 1]
            close_up = evidence.close_ups[index] = CloseUp(engine, seeds)
            for figure, add in (("latency distributions", _add_latency), ("time series", _add_courses)):
                try:
                    add(runner, comparison, evidence, rows, close_up)
                except RunError as error:  # a log can overflow the kernel's buffer or a small temporary folder
                    name, cause = rows[0].case.scenario.name, str(error).splitlines()[0]
                    evidence.warnings.append(f"the report has no {figure} for {name}: {cause}")
        if repeat and programs and comparison.engine != QUICK_ENGINE:
            alone = len(comparison.rows[0]) > len(comparison.programs)
            evidence.repeated = compare(runner, QUICK_ENGINE, comparison.cases, programs, comparison.seeds, alone=alone)
    return evidence


def gather_for_trials(trials: Mapping[str, Comparison], jobs: int | None, brief: bool = False) -> dict[str, Evidence]:
    """The winner comes first in each. A later engine's trial, whose name has an underscore, gets no further runs.

    If `brief`, only the trial that leads the report has figures for single scenarios.
    """
    orders = {name: list(dict.fromkeys([0, *ranking(each)])) for name, each in trials.items()}
    lead = "test" if "test" in trials else "training"

    def evidence(name: str, comparison: Comparison) -> Evidence:
        if brief and name != lead:
            return Evidence(orders[name], drawn=())
        return Evidence.bare(comparison, orders[name]) if "_" in name else gather(comparison, orders[name], jobs)

    return {name: evidence(name, each) for name, each in trials.items()}


def _add_latency(runner: Runner, comparison: Comparison, evidence: Evidence, rows: Sequence[Row], to: CloseUp) -> None:
    places = evidence.leading(comparison, MAX_CURVES, find_engine(to.engine).has_stock_scheduler)
    places += range(len(comparison.programs), len(rows))
    everyone = entrants(rows[0].case, comparison.programs, alone=True)
    jobs = [Job(to.engine, *everyone[place], seed, keep_samples=True) for place in places for seed in to.latency_seeds]
    results = iter(runner.run(jobs))
    for place in places:
        samples = [run.samples for run in (next(results) for _ in to.latency_seeds) if run.samples]
        if len(pooled_ms := np.concatenate([each.latency_ms for each in samples])):
            to.latency_ms[rows[place]] = np.quantile(pooled_ms, SHARES)
            to.samples[rows[place].scheduler] = samples[0]


def _add_courses(runner: Runner, comparison: Comparison, evidence: Evidence, rows: Sequence[Row], to: CloseUp) -> None:
    """The kernel's own scheduler keeps no log."""
    if places := evidence.leading(comparison, MAX_LOGGED, with_stock=False):
        scenario = short_enough(rows[0].case.scenario, [rows[place].runs[0] for place in places])
        to.logged_ns = scenario.template.duration_ns
        to.capacity_mbps = path_capacities_mbps(scenario.draw(comparison.seeds[0]))
        for program in (comparison.programs[place] for place in places):
            with (
                recorded(runner, Job(to.engine, scenario, program, comparison.seeds[0])) as log,
                log.open("rb") as lines,
            ):
                to.courses[program.label] = read_course(lines, scenario.path_names, to.logged_ns)
