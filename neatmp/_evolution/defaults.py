"""The mode, objectives, requirement and test that an evolution gets from its scenarios, unless the user names them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from neatmp._errors import InputError
from neatmp._evolution.checkpoint import Checkpoint
from neatmp._evolution.fitness import Goal
from neatmp._evolution.means import parse_mean_bound
from neatmp._evolution.problem import Problem
from neatmp._evolution.rules import is_start_of_rules
from neatmp._evolution.settings import Choice, Settings
from neatmp._evolution.starts import EMPTY, STARTS
from neatmp._files import locate, shipped
from neatmp._genome import load_genomes
from neatmp._scenario import Scenario, split
from neatmp.eval import Case, load_objective
from neatmp.translator import rules

FULL, RULES = "full", rules.MODE
REFINED = {FULL: "refine", RULES: "genetic"}  # the modes that share these defaults, and the optimiser of each
DEFAULT_BUDGET_S = 600
TEST_SHARE = 0.3
FEWEST_TO_SPLIT = 8  # scenarios

_OF_THE_OTHER_MODES = ("pool", "inputs", "copies", "params", "extended")
_SAVING = ("cost", "traffic")  # objectives that sending less would always improve
_UNSPARING = "backup_controlled:R1=1"  # lowest RTT first, whatever a path costs


def with_mode(settings: Settings, problem: Problem) -> Settings:
    """The full mode, unless the settings or the scenarios are those of the thesis's method. A config has to name it."""
    if settings.config.mode:
        return settings
    if start := settings.config.start:
        return _pinned(settings, "mode", mode) if (mode := _mode_of(start, settings)) else settings
    has_config = any(choice.document for choice in settings.choices.values())
    if any(map(settings.value, _OF_THE_OTHER_MODES)) or settings.value("search") == "neat" or has_config:
        return settings
    if settings.config.objective in (None, "thesis") and all(
        _is_the_thesis_s(case, settings) for case in problem._goal.cases
    ):
        return settings
    return _pinned(settings, "mode", FULL)


def with_test(settings: Settings, problem: Problem) -> Settings:
    """Set some recordings aside, if there are enough and the user has said nothing of a test."""
    scenarios = problem.scenarios
    if settings.config.mode not in REFINED or not settings.choices.keys().isdisjoint(("test", "test_share")):
        return settings
    if len(scenarios) >= FEWEST_TO_SPLIT and all(scenario.stretches for scenario in scenarios):
        with suppress(InputError):  # they share their recordings
            split(scenarios, test_share=TEST_SHARE)
            return _pinned(settings, "test_share", TEST_SHARE)
    return settings


def as_started(settings: Settings, checkpoint: Checkpoint) -> Settings:
    """A resumed run keeps the mode that it was given by default, and sets nothing aside that it was trained on."""
    if "test_share" not in settings.choices and checkpoint.fingerprint.get("mode") in REFINED:
        settings = _pinned(settings, "test_share", 0)
    return settings if settings.config.mode else _pinned(settings, "mode", checkpoint.fingerprint.get("mode"))


def full_goal(problem: Problem, settings: Settings) -> tuple[Goal, list[Case]]:
    """The goal and the test cases of a run in the full mode."""
    goal = problem._goal
    cases, test = ([_by_workload(case, settings) for case in each] for each in (goal.cases, problem._test_cases))
    means = goal.means
    if not settings.config.require and all(case.objective.digest in _SAVING for case in cases):
        scenarios = [case.scenario for case in cases + test]
        means = [bound for text in _timeliness(scenarios) if (bound := parse_mean_bound(text, scenarios))]
    return replace(goal, cases=cases, means=means, batched=True, by_seed=True), test


def lone_trace(problem: Problem) -> Iterable[str]:
    """The warning for a run that cannot tell learning from fitting one recording."""
    recordings = {frozenset(each.trace_digest for each in scenario.stretches) for scenario in problem.scenarios}
    if len(recordings) == 1 and all(recordings) and not problem.test:
        yield (
            "there is one recording of each path and no test, so the tables cannot show whether the winner suits any "
            "other; add recordings, cut these into several with `neatmp cut`, or give `test=` a later stretch"
        )


def _mode_of(start: str, settings: Settings) -> str | None:
    """None for a genome of the thesis's method, whose mode depends on the other settings too."""
    if start in (*STARTS, EMPTY):
        return RULES if start == EMPTY else FULL
    if is_start_of_rules(settings):
        return RULES
    with settings.blaming("start"):
        path = locate("genome", start, settings.base("start"))
    return FULL if f'@mode "{FULL}"' in load_genomes(path)[0].comment else None


def _is_the_thesis_s(case: Case, settings: Settings) -> bool:
    scenario = case.scenario
    named = settings.config.objective or scenario.objective or scenario.file in shipped("scenario").values()
    return case.objective.digest == "thesis" and bool(named)


def _by_workload(case: Case, settings: Settings) -> Case:
    """The thesis's score, which a workload falls back on, is about fairness to other flows more than about its user."""
    if case.objective.digest != "thesis" or _is_the_thesis_s(case, settings):
        return case
    is_bulk = case.scenario.template.workload.type == "bulk"
    return replace(case, objective=load_objective("goodput" if is_bulk else "latency"))


def _timeliness(scenarios: Sequence[Scenario]) -> list[str]:
    workloads = [scenario.template.workload for scenario in scenarios]
    if all(workload.deadline_ns is not None for workload in workloads):
        return [f"mean on_time_share>={_UNSPARING}"]
    return [f"mean latency_p95_ms<=1.5*{_UNSPARING}"] * all(workload.type != "bulk" for workload in workloads)


def _pinned(settings: Settings, key: str, value: object) -> Settings:
    """A checkpoint saves it, so that a resumed run is the same."""
    return Settings.of({**settings.choices, key: Choice(value, Path())})
