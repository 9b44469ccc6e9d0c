"""`evolve`: from its arguments, a config or a checkpoint to a run."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from neatmp._arguments import FilePath, checked
from neatmp._errors import InputError, Warnings, log
from neatmp._evolution.blueprint import make_blueprint
from neatmp._evolution.budget import BudgetClock, Pace
from neatmp._evolution.checkpoint import Checkpoint, Settled
from neatmp._evolution.copies import Copies, differs
from neatmp._evolution.deciding import check_budget, decide
from neatmp._evolution.defaults import (
    DEFAULT_BUDGET_S,
    FULL,
    REFINED,
    RULES,
    as_started,
    lone_trace,
    with_mode,
    with_test,
)
from neatmp._evolution.folder import RunFolder
from neatmp._evolution.full import make_full_blueprint
from neatmp._evolution.generations import begin
from neatmp._evolution.outputs import Outputs
from neatmp._evolution.plan import Plan, make_plan
from neatmp._evolution.problem import KEYS, Problem
from neatmp._evolution.result import SearchResult, keeping
from neatmp._evolution.resuming import identity, resumed, with_copies, with_its_library
from neatmp._evolution.rules import make_rule_blueprint
from neatmp._evolution.run import Campaign, Listener, heard
from neatmp._evolution.searchable import Learnable
from neatmp._evolution.settings import Config, Settings, load_settings
from neatmp._evolution.trials import ONLOOKERS
from neatmp._files import expand_home
from neatmp._program import shipped_scheduler
from neatmp._scenario import ScenariosLike
from neatmp._scenario.units import SECOND, parse_time_ns
from neatmp._scheduler import SchedulerLike
from neatmp._search import SearchLike
from neatmp.eval import ObjectiveLike
from neatmp.translator import Input

_BLUEPRINTS: dict[str, Callable[..., Learnable]] = {FULL: make_full_blueprint, RULES: make_rule_blueprint}


@checked
def evolve(
    problem: Problem | None = None,
    *,
    config: FilePath | None = None,
    mode: str | None = None,
    pool: Sequence[SchedulerLike] | None = None,
    inputs: Sequence[str | Input] | None = None,
    copies: bool | None = None,
    extended: bool | None = None,
    name: str | None = None,
    search: SearchLike | None = None,
    params: FilePath | None = None,
    start: FilePath | None = None,
    population: int | None = None,
    generations: int | None = None,
    budget: str | None = None,
    target_fitness: float | None = None,
    batch: int | None = None,
    seeds: int | None = None,
    racing: bool | None = None,
    final_seeds: int | None = None,
    seed: int | None = None,
    engine: str | None = None,
    validate: str | None = None,
    out: FilePath | bool | None = None,
    resume: bool | None = None,
    listeners: Sequence[Listener] = (),
    progress: bool = False,
    scenarios: ScenariosLike | None = None,
    test: ScenariosLike | None = None,
    test_share: float | None = None,
    objective: ObjectiveLike | None = None,
    require: str | Sequence[str] | None = None,
    floor: float | None = None,
    reference: SchedulerLike | Sequence[SchedulerLike] | None = None,
    worst_share: float | None = None,
    jobs: int | None = None,
    dask: str | None = None,
) -> SearchResult:
    """Learn a scheduler. Unless a budget ends it, the same arguments and seed give the same winner, byte for byte.

    The arguments from `scenarios` on are those of `Problem`, for use without one. An argument overrides the problem,
    and the problem overrides the config.

    Args:
        problem: The scenarios and the goal.
        config: A TOML file of these arguments, or a shipped one's name.
        mode: "full" learns when to choose, wait, limit, copy, rescue and spare; "rules" learns the same as up to 8 IF
            statements, and has the full mode's defaults; "meta" picks a member of the pool for each packet; "static"
            picks a subflow, or waits. The default is "full", but "meta" with the thesis's scenarios or objective, with
            a config that names no mode, or with an argument of the thesis's method.
        pool: A meta scheduler's members. The default suits the objective.
        inputs: What the network sees: names from `neatmp list`, or `Input` objects. The default suits the objective.
            In the full mode they are added to its own.
        copies: Let a static scheduler also learn when to repeat packets on other paths.
        extended: Allow ProgMP's extended dialect, which has room for larger networks.
        name: The program's name. The default is "learned".
        search: "refine" (the default in the full mode), "genetic" (for rules), "neat" (in the others), "cma",
            "random", or a class that builds an `Optimiser` from a `Space`.
        params: A file of NEAT's parameters, or a shipped one's name. The default is "steady".
        start: A genome or population file to start from, or in the full mode a start's name. Rules can also start
            from a run's folder, from a program of rules, or from "empty".
        population: Candidates in a generation. The default is 14 in the full mode, 24 for rules, and else 200.
        generations: How many to run. The default is 100, or as many as `budget` holds.
        budget: The time for the whole call, such as "10min", which is the default in the full mode unless
            `generations` is given. The other sizes are chosen to fit it.
        target_fitness: Stop once a candidate that qualifies reaches this. The reference has 1.
        batch: Scenarios in a generation. The default is all of them.
        seeds: Seeds for each scenario in a generation. The default is 5, or in the full mode what gives about 16 runs.
        racing: False gives every candidate all of a generation's runs. By default those that are behind stop early.
        final_seeds: Seeds that pick the winner, and seeds in each trial. The default is 20 in ns-3 and 100 on "fast",
            and down to 10 for a small search without requirements.
        seed: The seed of the whole run. The default is 1.
        engine: "hybrid" screens on "fast" and decides in ns-3; "fast" and "ns3" use one for both. The default is "fast"
            in the full mode, and else "hybrid". The test runs in ns-3, where that is installed and fits the budget.
        validate: "mininet" ends with a trial in the Linux kernel, and "tunnel" with one through the tunnel.
        out: A folder for the checkpoints, the winner and the report. True stands for runs/CONFIG, or else runs/NAME.
        resume: Continue or extend the run in `out`.
        listeners: Functions that get each `Generation` and each `Trial` as it ends.
        progress: Show progress on stderr.

    Returns:
        The winner, the history and the trials. If no candidate qualifies, `RunError` is raised, and its `result` has
        the nearest program and its trials.
    """
    started = time.monotonic()
    given = {key: value for key, value in locals().items() if key in Config.known_keys() and value is not None}
    listeners = heard(listeners)
    if isinstance(out, bool):
        del given["out"]
    if inputs:
        given["inputs"] = inputs if isinstance(inputs, str) else list(map(str, inputs))
    inherited = {key: choice.value for key, choice in problem._settings.choices.items()} if problem else {}
    settings = load_settings(None if config is None else str(config), inherited | given)
    folder = _folder(settings, config, out is True, warnings := Warnings())
    prepare = partial(_prepare, folder=folder.path if folder else None, warnings=warnings, progress=progress)

    with ExitStack() as stack:
        if folder and settings.config.resume and folder.has_checkpoint():
            stack.enter_context(folder.locked())
            earlier = folder.load()
            settings = as_started(settings.over_saved(earlier.settings), earlier)
            try:
                parts = prepare(with_its_library(settings, earlier), problem, earlier.decided)
            except InputError:  # a file may have gone
                settings = with_copies(settings, earlier, folder.path)
                parts = prepare(with_its_library(settings, earlier), problem, earlier.decided)
        else:
            earlier, parts = None, prepare(_refuse_lost_run(settings, folder), problem, Settled())
        parts.plan.check_engines()
        if parts.plan.problem is not problem:
            stack.enter_context(closing(parts.plan.problem))
        if folder and earlier:
            checkpoint = resumed(earlier, identity(*parts), parts.plan, folder)
            return _complete(parts, checkpoint, folder, listeners, _clock(parts, started - earlier.spent_s))

        again = partial(prepare, parts.plan.settings, parts.plan.problem)
        if clock := _clock(parts, started):
            check_budget(parts.plan, lambda decided: again(decided).plan, clock)
        if folder:
            stack.enter_context(folder.locked())
            folder.refuse_run()  # one may have come and gone while the inputs were read
        scorer = parts.plan.screening_scorer()
        if (decided := decide(parts.plan, lambda decided: again(decided).plan, clock, scorer)) != Settled():
            parts = again(decided)
        checkpoint = begin(parts.plan, scorer).model_copy(update=identity(*parts) | {"decided": decided})
        return _complete(parts, checkpoint, folder, listeners, clock)


def check_config(spec: str | Path) -> list[str]:
    """Read a config and all that it names, and run nothing. Returns the warnings."""
    plan = _prepare(load_settings(str(spec), {}), None, Settled(), None, Warnings(quiet=True), False).plan
    plan.check_engines(here=False)
    return plan.warnings


class _Parts(NamedTuple):
    plan: Plan
    blueprint: Learnable
    copies: Copies


def _folder(settings: Settings, config: FilePath | None, by_default: bool, warnings: Warnings) -> RunFolder | None:
    if settings.config.out is not None:
        return RunFolder(settings.base("out") / expand_home(settings.config.out), warnings)
    if by_default:
        return RunFolder(Path("runs", Path(config).stem if config else settings.config.name), warnings)
    if settings.config.resume:
        raise InputError("`resume=True` needs the run's folder", "give `out=`")
    return None


def _refuse_lost_run(settings: Settings, folder: RunFolder | None) -> Settings:
    if folder:
        folder.refuse_run()
    if folder and settings.config.resume:
        if not settings.choices.keys() - {"out", "resume", "jobs", "dask", "generations", "budget"}:
            raise InputError("there is no run to resume here", "check `out=`, or start a run", folder.path)
        log.info(f"{folder.path} has no checkpoint yet, so the run starts from the beginning.")
    return settings


def _prepare(
    settings: Settings,
    problem: Problem | None,
    decided: Settled,
    folder: Path | None,
    warnings: Warnings,
    progress: bool,
) -> _Parts:
    """Whoever gives a problem has chosen its test."""
    is_given = problem is not None
    if problem and all(settings.value(key) == problem._settings.value(key) for key in KEYS):
        warnings.extend(each for each in problem.warnings if each not in warnings)
    else:
        problem = Problem._of(settings, warnings)
    settings = with_mode(settings, problem)
    if not is_given and (split := with_test(settings, problem)) is not settings:
        settings, problem = split, Problem._of(split, warnings)
        log.info(f"{len(problem.test)} scenarios are set aside for the test; `test_share=0` trains on all.")
    warnings.add(*lone_trace(problem))
    copies, cases = Copies(folder), problem._goal.cases
    blueprint: Learnable
    if settings.config.mode in REFINED:
        blueprint = _BLUEPRINTS[settings.config.mode](settings, cases, copies, warnings, decided)
    else:
        blueprint = make_blueprint(settings, cases, copies, warnings)
    copies.add_programs("reference", problem._references)
    for scenario in problem.scenarios + problem.test:
        if 0 < (slots := blueprint.model.slots) < (paths := len(scenario.path_names)):
            warnings.add(
                f"{scenario.name} has {paths} paths, but the network chooses among {slots}; the rest stay idle"
            )
    plan = make_plan(settings, problem, blueprint, warnings, progress, decided=decided)
    is_timed = settings.config.mode in REFINED and "generations" not in settings.choices
    budget, default_s = settings.config.budget, (decided.budget_s or DEFAULT_BUDGET_S) if is_timed else None
    onlookers = (*blueprint.onlookers, *map(shipped_scheduler, ONLOOKERS), *plan.onlookers)
    plan = replace(
        plan,
        onlookers=list({each.label: each for each in onlookers}.values()),
        budget_s=parse_time_ns(budget) / SECOND if budget else default_s,
        has_front=bool(plan.goal.requirements or plan.goal.means),
    )
    return _Parts(plan, blueprint, copies)


def _clock(parts: _Parts, started: float) -> BudgetClock | None:
    plan, blueprint = parts.plan, parts.blueprint
    if plan.budget_s is None:
        return None
    typical = blueprint.program(blueprint.seeded[0]) if blueprint.seeded else None
    return BudgetClock(plan.budget_s, Pace.probed(plan, typical or plan.rivals[0]), started)


def _complete(
    parts: _Parts,
    checkpoint: Checkpoint,
    folder: RunFolder | None,
    listeners: Sequence[Listener],
    clock: BudgetClock | None,
) -> SearchResult:
    run = Campaign(parts.plan, checkpoint, parts.blueprint.ancestry, clock=clock)
    save = partial(_save, run, parts)
    with keeping(run, save):
        if folder is None:
            run.complete(listeners)
        else:
            outputs = Outputs(run, parts.blueprint, parts.copies, folder)
            with outputs.recording():
                run.complete(listeners, outputs.keep)
    return SearchResult(run, save, folder.path if folder else None)


def _save(run: Campaign, parts: _Parts, path: Path) -> None:
    folder = RunFolder(path, run.plan.warnings)
    if taken := next((name for name, text in parts.copies.texts.items() if differs(path, name, text)), None):
        raise InputError(f"the folder holds another {taken}", "choose another folder", path)
    with folder.locked():
        folder.refuse_run()
        with Outputs(run, parts.blueprint, parts.copies, folder).recording():
            pass
