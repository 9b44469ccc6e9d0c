"""What a run settles by simulation before its first generation: its start, its rival, and sizes that fit its budget."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from neatmp._errors import InputError, log
from neatmp._evolution import rivals
from neatmp._evolution.budget import RIVAL_COST, SAFETY, BudgetClock, Pace
from neatmp._evolution.checkpoint import Settled
from neatmp._evolution.plan import FEWEST_FINAL_SEEDS, FINAL_SEEDS, Plan
from neatmp._evolution.scorer import Scorer
from neatmp._evolution.searchable import Refinable
from neatmp._evolution.seeds import runs_in

# Shares of the budget.
_RIVALS, _GENERATIONS, _CLOSING, _VALIDATION = 0.1, 0.6, 0.3, 0.15
_LATEST_RIVAL = 0.3
_FINAL_SEEDS = 0.12  # which they get even where the rest of the closing takes all of its share

_AIMED_GENERATIONS = 60
_CANDIDATE_RUNS = (8, 128)  # the fewest and the most that a candidate gets in a generation
_RIVAL_UNITS = (2, 64)
_START_RUNS = 30
_FEWEST_SEEDS, _FEWEST_SLOW_TEST_SEEDS = 2, 5
_AMPLE_FINAL_RUNS = 300  # of one scheduler, over all scenarios

Replan = Callable[[Settled], Plan]


def decide(plan: Plan, replan: Replan, clock: BudgetClock | None, scorer: Scorer) -> Settled:
    decided, searchable, schedule = Settled(), plan.searchable, plan.schedule
    searched = searchable.space.population * plan.generations * runs_in(schedule.generation(1))
    if isinstance(searchable, Refinable) and (starts := searchable.starts()):
        began, runs = time.monotonic(), min(_START_RUNS, max(2, searched // 10 // len(starts)))
        ranked = rivals.rank(scorer, plan.goal, list(starts.values()), schedule.sample(runs), plan.progress * "starts")
        decided.start = list(starts)[ranked[0]]
        if clock:
            clock.pace = clock.pace.having_seen(plan.screening_engine, scorer.simulations, time.monotonic() - began)
    if clock:
        decided = _sized(plan, replan, decided, clock.pace, clock.limit_s)
        decided.budget_s = clock.limit_s
        searched = round(clock.limit_s / RIVAL_COST / clock.pace.seconds(plan.screening_engine, 1))
    if _tunes_rivals(plan):
        unit = _within(_RIVAL_UNITS, searched * _RIVALS / rivals.UNITS)

        def has_time() -> bool:
            return clock is None or clock.spent_s < _LATEST_RIVAL * clock.limit_s

        title = plan.progress * "rivals"
        decided.rival = rivals.best_rival(scorer, plan.goal, schedule.sample, unit, has_time, title).label
        log.info(f"The library's best is {decided.rival}.")
    return decided


def check_budget(plan: Plan, replan: Replan, clock: BudgetClock) -> None:
    """Refuse a budget that cannot hold one generation and the smallest tables. Stretch the default one."""
    pace, smallest = clock.pace, replan(_sized(plan, replan, Settled(), clock.pace, 0))
    before = rivals.UNITS * _RIVAL_UNITS[0] * _tunes_rivals(plan)
    before += len(plan.rivals) * runs_in(plan.schedule.calibration()) * (len(plan.rivals) > 1)
    needed_s = pace.seconds(plan.screening_engine, before) + pace.generation_s(smallest)
    needed_s += SAFETY * pace.closing_s(smallest)
    if plan.config.budget is None and 2 * needed_s > clock.limit_s:
        clock.limit_s = 2 * needed_s
        log.info(f"These scenarios are slow, so the run will take about {_duration(clock.limit_s)}.")
    elif needed_s > clock.limit_s:
        raise InputError(
            f"`budget=` is too small: one generation and the tables take about {_duration(needed_s)}",
            f"give `budget={_duration(2 * needed_s)}` or more, or use shorter scenarios or more cores",
        )


def _tunes_rivals(plan: Plan) -> bool:
    return isinstance(plan.searchable, Refinable) and not plan.problem._references


def _sized(plan: Plan, replan: Replan, decided: Settled, pace: Pace, limit_s: float) -> Settled:
    """The sizes that the user has left open, to fit around the others."""
    config, given, scenarios = plan.config, plan.settings.choices, len(plan.goal.cases)
    if isinstance(plan.searchable, Refinable):
        each_s = pace.seconds(plan.screening_engine, plan.searchable.space.population)
        runs = _within(_CANDIDATE_RUNS, limit_s * _GENERATIONS / _AIMED_GENERATIONS / each_s)
        width = max(1, round(runs / config.seeds)) if "seeds" in given else runs
        batch = min(config.batch or (scenarios if 1.25 * width >= scenarios else width), scenarios)
        decided = decided.model_copy(update={"batch": batch, "seeds": max(1, round(runs / batch))})
    sized = replan(decided)
    ample = max(FEWEST_FINAL_SEEDS, math.ceil(_AMPLE_FINAL_RUNS / scenarios))
    wanted = config.final_seeds or min(FINAL_SEEDS[sized.final_engine], ample)

    def closing_s(seeds: int, test_engine: str) -> float:
        return pace.closing_s(
            replace(sized, schedule=replace(sized.schedule, final_seeds=seeds), test_engine=test_engine)
        )

    room_s = max(_CLOSING * limit_s, closing_s(1, sized.final_engine) + _FINAL_SEEDS * limit_s)
    room_s += _VALIDATION * limit_s * bool(config.validate_in)

    def most_seeds(test_engine: str) -> int:
        counts = range(wanted, _FEWEST_SEEDS - 1, -1)
        return next((seeds for seeds in counts if closing_s(seeds, test_engine) <= room_s), 0)

    engine = sized.test_engine
    if "engine" not in given and most_seeds(engine) < (config.final_seeds or _FEWEST_SLOW_TEST_SEEDS):
        engine = sized.final_engine
    return decided.model_copy(update={"final_seeds": most_seeds(engine) or _FEWEST_SEEDS, "test_engine": engine})


def _within(ends: tuple[int, int], value: float) -> int:
    return min(max(round(value), ends[0]), ends[1])


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)}s" if seconds < 120 else f"{math.ceil(seconds / 60)}min"
