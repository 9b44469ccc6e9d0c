"""`tune`: the same search as an evolution, over a program's constants."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from neatmp._arguments import FilePath, checked
from neatmp._errors import InputError, Warnings, log
from neatmp._evolution.constants import Constants
from neatmp._evolution.folder import RESULTS, RunFolder
from neatmp._evolution.generations import begin
from neatmp._evolution.outputs import history_csv
from neatmp._evolution.plan import Plan, make_plan
from neatmp._evolution.problem import Problem
from neatmp._evolution.result import SearchResult, keeping
from neatmp._evolution.run import Campaign, Listener, heard
from neatmp._evolution.seeds import Effort
from neatmp._evolution.settings import MAX_GENERATIONS, load_settings
from neatmp._files import expand_home
from neatmp._outputs import check_output_folder
from neatmp._program import Program
from neatmp._scheduler import SchedulerLike, program_of
from neatmp._search import SearchLike
from neatmp.eval import write_results

EVALUATIONS, SEEDS = 120, 3
EFFORT = Effort(calibration=2, yardstick=2, champions=1, candidates=12, shortlist=2)  # a generation is small here


@checked
def tune(
    problem: Problem,
    scheduler: SchedulerLike,
    *,
    ranges: Mapping[str, Sequence[float]] | None = None,
    evaluations: int = EVALUATIONS,
    search: SearchLike = "cma",
    population: int | None = None,
    batch: int | None = None,
    seeds: int = SEEDS,
    final_seeds: int | None = None,
    seed: int = 1,
    engine: str = "fast",
    validate: str | None = None,
    out: FilePath | None = None,
    listeners: Sequence[Listener] = (),
    progress: bool = False,
) -> SearchResult:
    """Search a hand-written program's constants on the training scenarios, and report on the test ones.

    The program's own constants, moved into the ranges if they lie outside, are among the finalists. They win unless
    others do better on fresh seeds.

    Args:
        problem: The scenarios and the goal.
        scheduler: The program. Its constants are the registers that it reads and never sets.
        ranges: The lowest and highest value of each register to search, such as {"R1": (500, 5000)}, in the program's
            own units. The default is each register that has a default, from a quarter of it to four times it.
        evaluations: How many sets of constants to score; 120 by default. It is rounded up to whole generations.
        search: "cma", "random", or a class that builds an `Optimiser` from a `Space`.
        population: Candidates in a generation. The default is 8, or a few more for many constants.
        batch: Scenarios in a generation. The default is all of them.
        seeds: Seeds for each scenario in a generation; 3 by default.
        final_seeds: Seeds that pick the winner, and seeds in each trial. The default is as for `evolve`.
        seed: The seed of the whole search.
        engine: "fast", "ns3", or "hybrid", which screens on "fast" and decides in ns-3. The test scenarios always run
            in ns-3, where it is installed.
        validate: "mininet" ends with a trial in the Linux kernel, and "tunnel" with one through the tunnel.
        out: A folder for winner.progmp, history.csv and each trial's results.
        listeners: Functions that get each `Generation` and each `Trial` as it ends.
        progress: Show progress on stderr.

    Returns:
        The winner, named like "tap:R1=2400", with its `constants`, the history and the trials.
    """
    given = {"search": search, "population": population, "batch": batch, "seeds": seeds, "final_seeds": final_seeds}
    given |= {"seed": seed, "engine": engine, "validate": validate}
    plan = _plan(problem, program_of(scheduler), ranges or {}, evaluations, given, progress)
    listeners = heard(listeners)
    folder = None if out is None else expand_home(str(out))
    if folder:
        _check_folder(folder)
    run = Campaign(plan, begin(plan), plan.searchable.references[0].source)
    with keeping(run, partial(_save, run)):
        try:
            run.complete(listeners)
        finally:
            if folder and run.checkpoint.champions:
                _save(run, folder)
    return SearchResult(run, partial(_save, run), folder)


def tuned_rival(problem: Problem, program: Program, warnings: Warnings, progress: bool) -> Program:
    """The program as `tune` leaves it by default, without the trials. One that has no constants stays as it is."""
    if not (program.defaults or program.constants):
        return program
    log.info(f"Tuning {program.label}.")
    plan = _plan(
        problem, program, {}, EVALUATIONS, {"search": "cma", "seeds": SEEDS, "seed": 1, "engine": "fast"}, progress
    )
    run = Campaign(plan, begin(plan), program.source)
    selection = run.search()
    if not selection.winner:
        warnings.add(
            f"no constants of {program.label} qualified in tuning; the closest has {selection.finalists[0].misses[0]}"
        )
    return run.program((selection.winner or selection.finalists[0]).genome)


def _plan(
    problem: Problem,
    program: Program,
    ranges: Mapping[str, Sequence[float]],
    evaluations: int,
    given: Mapping[str, object],
    progress: bool,
) -> Plan:
    given = {**given, **{key: problem._settings.value(key) for key in ("jobs", "dask")}}
    config = load_settings(None, given).config
    constants = Constants(program, ranges, config.population, config.seed)
    most = MAX_GENERATIONS * constants.space.population
    if not 1 <= evaluations <= most:
        raise InputError(f"`evaluations=` is {evaluations}", f"give a number from 1 to {most:,}")
    settings = load_settings(None, {**given, "generations": math.ceil(evaluations / constants.space.population)})
    plan = make_plan(settings, problem, constants, Warnings(problem.warnings), progress, EFFORT)
    plan.check_engines()
    return plan


def _check_folder(path: Path) -> None:
    check_output_folder(path, ("winner.progmp", "best.progmp", "history.csv", RESULTS))


def _save(run: Campaign, path: Path) -> None:
    _check_folder(path)
    folder = RunFolder(path, run.plan.warnings)
    folder.write("winner.progmp" if run.winner else "best.progmp", run.best().source)
    folder.write("history.csv", history_csv(run.checkpoint))
    for trial in run.trials:
        write_results(trial._comparison, folder.subfolder(f"{RESULTS}/{trial.name}"))
