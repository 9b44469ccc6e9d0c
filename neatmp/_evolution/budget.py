"""A time limit on a whole run: what each stage will take, and when the generations must make way for the tables."""

import math
import time
from dataclasses import dataclass, replace
from statistics import fmean

from neatmp._engines import Job, find_engine
from neatmp._evolution.plan import Plan
from neatmp._evolution.race import runs_by_halves
from neatmp._evolution.seeds import REPORT_SEED, Panel, runs_in
from neatmp._evolution.selection import selection_runs
from neatmp._evolution.trials import MAX_KERNEL_SEEDS
from neatmp._program import Program

SAFETY = 1.15  # on the estimate of all that follows the generations
RIVAL_COST = 0.6  # of a library scheduler's run on `fast`, against a learned program's

# Of one core. The screening engine's speed is measured instead, since it depends on the program.
_PACKETS_PER_SECOND = {"ns3": 55_000, "guest": 9_000}
_SECONDS_PER_RUN = {"fast": 0.001, "ns3": 0.02, "guest": 1.0}
_REPORT_SECONDS, _REPORT_RUNS = 7.0, 80  # for its figures
_START_SECONDS = 2.0  # of Python, before any clock here runs
_PROBED_SCENARIOS = 8
_LEARNED_ROWS = 2  # of a table: the winner and `universal`


@dataclass(frozen=True)
class Pace:
    packets: float  # in a run
    cpu_s: float  # of a run on `fast`
    workers: int
    slowdown: float = 1  # how much longer than those figures say the runs have taken

    @classmethod
    def probed(cls, plan: Plan, program: Program) -> "Pace":
        scenarios = plan.problem.scenarios
        some = scenarios[:: math.ceil(len(scenarios) / _PROBED_SCENARIOS)]
        results = plan.runner.run([Job("fast", scenario, program, REPORT_SEED - 1) for scenario in some])
        return cls(fmean(run.packets for run in results), fmean(run.cpu_seconds for run in results), plan.workers)

    def seconds(self, engine: str, runs: float) -> float:
        kind = "guest" if find_engine(engine).real_kernel else engine
        work_s = self.cpu_s if kind == "fast" else self.packets / _PACKETS_PER_SECOND[kind]
        return runs * (_SECONDS_PER_RUN[kind] + work_s) / self.workers * self.slowdown

    def having_seen(self, engine: str, runs: int, took_s: float, weight: float = 1) -> "Pace":
        change = took_s / self.seconds(engine, runs) if runs else 1
        return replace(self, slowdown=self.slowdown * (1 + weight * (change - 1)))

    def generation_s(self, plan: Plan) -> float:
        schedule, population = plan.schedule, plan.searchable.space.population
        each = runs_in(schedule.generation(1))
        halved = runs_by_halves(population, each, plan.search.incumbents, plan.search.needs_winner)
        runs = each + (halved if plan.halves else population * each)
        return self.seconds(plan.screening_engine, runs + schedule.effort.champions * runs_in(schedule.yardstick()))

    def closing_s(self, plan: Plan) -> float:
        """From the end of the generations to the written report."""
        screened, decided = selection_runs(plan)
        selection_s = self.seconds(plan.screening_engine, screened) + self.seconds(plan.final_engine, decided)
        return selection_s + self._tables_s(plan) + _START_SECONDS

    def _tables_s(self, plan: Plan) -> float:
        paths = max(len(scenario.path_names) for scenario in plan.problem.scenarios)
        rows, schedule, total_s = 1 + len(plan.rivals) + len(plan.onlookers) + paths, plan.schedule, 0.0
        test: Panel = dict.fromkeys(range(len(plan.test_cases)), schedule.test())
        for engine, panel in ((plan.final_engine, schedule.report()), (plan.test_engine, test)):
            weighed = _LEARNED_ROWS + (rows - _LEARNED_ROWS) * RIVAL_COST if engine == "fast" else rows
            total_s += self.seconds(engine, weighed * runs_in(panel))
            if kernel := plan.config.validate_in:
                total_s += self.seconds(kernel, rows * sum(len(seeds[:MAX_KERNEL_SEEDS]) for seeds in panel.values()))
        lead = plan.test_engine if test else plan.final_engine
        return total_s + self.seconds(lead, _REPORT_RUNS) + _REPORT_SECONDS * max(1, self.slowdown)


class BudgetClock:
    """The time that a run has taken, over all the commands that worked on it."""

    def __init__(self, limit_s: float, pace: Pace, started: float) -> None:
        """`started` is by `time.monotonic`."""
        self.limit_s, self.pace, self._started = limit_s, pace, started

    @property
    def spent_s(self) -> float:
        return time.monotonic() - self._started

    def note_generation(self, plan: Plan, runs: int, took_s: float) -> None:
        self.pace = self.pace.having_seen(plan.screening_engine, runs, took_s, weight=0.2)

    def allows_generation(self, plan: Plan) -> bool:
        return self.spent_s + self.pace.generation_s(plan) + SAFETY * self.pace.closing_s(plan) <= self.limit_s
