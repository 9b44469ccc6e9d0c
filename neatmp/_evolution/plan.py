"""A search with everything read and checked, so that bad input is refused before any work starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from neatmp._engines import Runner, check_jobs, missing
from neatmp._engines.runner import usable_cores
from neatmp._errors import Warnings
from neatmp._evolution.checkpoint import Settled
from neatmp._evolution.defaults import REFINED, full_goal
from neatmp._evolution.fitness import Goal
from neatmp._evolution.problem import Problem
from neatmp._evolution.scorer import Scorer
from neatmp._evolution.searchable import Searchable
from neatmp._evolution.seeds import EFFORTS, REFINING, Effort, Schedule
from neatmp._evolution.settings import MAX_GENERATIONS, Config, Settings
from neatmp._program import Program, at_full_strength, named_apart
from neatmp._search import Search
from neatmp.eval import Case

FINAL_SEEDS = {"ns3": 20, "fast": 100}
FEWEST_FINAL_SEEDS = 10
_ASSUMED_DASK_WORKERS = 8
_HALVING_GENERATIONS = 200  # the most, under the default budget
_FULL_RUNS = 16  # of a candidate in a generation of the full mode, if no budget decides
_SEARCHED_PER_FINAL_SEED = 60  # runs on each scenario


@dataclass(frozen=True)
class Plan:
    settings: Settings
    problem: Problem
    goal: Goal
    searchable: Searchable
    search: Search
    reference_candidates: Sequence[Program]
    rivals: Sequence[Program]  # the pool and the reference candidates, and then any of them at full strength
    schedule: Schedule
    screening_engine: str
    final_engine: str
    test_engine: str
    warnings: Warnings
    progress: bool
    test_cases: Sequence[Case]
    onlookers: Sequence[Program] = ()  # in every table, but never its baseline
    budget_s: float | None = None
    has_front: bool = False

    @property
    def generations(self) -> int:
        """The most that it may run. A budget that the user gave is theirs to fill."""
        if self.config.budget and "generations" not in self.settings.choices:
            return MAX_GENERATIONS
        is_timed = self.budget_s and "generations" not in self.settings.choices
        return _HALVING_GENERATIONS if is_timed and self.halves else self.config.generations

    @property
    def halves(self) -> bool:
        """Whether a generation is raced by successive halving. Several scenarios leave too few seeds to race over."""
        return self.config.racing and self.schedule.effort is REFINING and self.schedule.batch > 1

    @property
    def workers(self) -> int:
        return _ASSUMED_DASK_WORKERS if self.config.dask else self.config.jobs or usable_cores()

    @property
    def config(self) -> Config:
        return self.settings.config

    @property
    def runner(self) -> Runner:
        return self.problem._runner

    def screening_scorer(self) -> Scorer:
        return Scorer(self.runner, self.screening_engine, self.goal)

    def references(self, choices: Sequence[int]) -> list[Program]:
        return [self.reference_candidates[choice] for choice in choices]

    def check_engines(self, here: bool = True) -> None:
        """Unless `here`, this machine need not have the engines."""
        training, test, here = self.problem.scenarios, self.problem.test, here and self.config.dask is None
        for engine in (self.screening_engine, self.final_engine):
            check_jobs(engine, training, self.rivals, here)
        if test:
            check_jobs(self.test_engine, test, self.rivals, here)
        if self.config.validate_in:
            check_jobs(self.config.validate_in, training + test, self.rivals, here)


def make_plan(
    settings: Settings,
    problem: Problem,
    searchable: Searchable,
    warnings: Warnings,
    progress: bool,
    effort: Effort | None = None,
    decided: Settled | None = None,
) -> Plan:
    """What the user has set comes before what was `decided`."""
    config, scenarios, population = settings.config, len(problem.scenarios), searchable.space.population
    given, decided, is_full = settings.choices, decided or Settled(), config.mode in REFINED
    goal, test_cases = full_goal(problem, settings) if is_full else (problem._goal, problem._test_cases)
    optimiser = config.search if "search" in given else REFINED.get(config.mode or "", config.search)
    batch = min(config.batch or decided.batch or scenarios, scenarios)
    seeds = decided.seeds or math.ceil(_FULL_RUNS / batch) if is_full and "seeds" not in given else config.seeds
    with settings.blaming("search"):
        search = Search(optimiser, searchable.space, warnings, settings.base("search"))
    pool = searchable.pool
    known = named_apart([*pool, *(problem._references or searchable.references)])
    pool, candidates = known[: len(pool)], known[len(pool) :]
    screening_engine, final_engine, test_engine = _engines(
        "fast" if is_full and "engine" not in given else config.engine, config, bool(problem.test), warnings
    )
    effort, final_seeds = effort or (REFINING if is_full else EFFORTS[screening_engine]), FINAL_SEEDS[final_engine]
    if not problem._goal.requirements:  # whose intervals need all the seeds; else a small search spends less around it
        affordable = population * config.generations * seeds // _SEARCHED_PER_FINAL_SEED
        final_seeds = min(final_seeds, max(affordable, FEWEST_FINAL_SEEDS))
    return Plan(
        settings=settings,
        problem=problem,
        goal=replace(goal, batched=is_full or batch < scenarios),
        searchable=searchable,
        search=search,
        reference_candidates=candidates,
        rivals=list(dict.fromkeys([*known, *map(at_full_strength, known)])),
        schedule=Schedule(
            seed=config.seed,
            scenarios=scenarios,
            batch=batch,
            seeds=seeds,
            final_seeds=config.final_seeds or decided.final_seeds or final_seeds,
            effort=effort,
            has_requirements=bool(problem._goal.requirements),
        ),
        screening_engine=screening_engine,
        final_engine=final_engine,
        test_engine=decided.test_engine or test_engine,
        warnings=warnings,
        progress=progress,
        test_cases=test_cases,
        onlookers=goal.anchors,
    )


def _engines(engine: str, config: Config, has_test: bool, warnings: Warnings) -> tuple[str, str, str]:
    """Those that screen, pick the winner and run the test."""
    if engine == "ns3":
        return "ns3", "ns3", "ns3"
    reason = None if config.dask else missing("ns3")
    if reason and (engine == "hybrid" or has_test):
        warnings.add(f"everything runs on the fast engine: {reason}")
    best = "fast" if reason else "ns3"
    return "fast", best if engine == "hybrid" else "fast", best
