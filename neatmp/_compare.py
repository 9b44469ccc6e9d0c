"""`compare`: schedulers side by side, with confidence intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from neatmp._arguments import FilePath, checked
from neatmp._comparison_result import OUTPUTS, ComparisonResult
from neatmp._engines import check_engine, check_jobs, open_runner
from neatmp._errors import Error, InputError, Warnings
from neatmp._evolution import Problem
from neatmp._evolution.tuning import tuned_rival
from neatmp._files import expand_home
from neatmp._outputs import check_output_folder
from neatmp._program import Program, named_apart
from neatmp._progress import progress_bar
from neatmp._scenario import ScenariosLike, scenarios_of, split
from neatmp._scheduler import SchedulerLike, program_of
from neatmp._simulate import seed_range
from neatmp.eval import ObjectiveLike, check_requirements, count_runs, parse_requirement
from neatmp.eval import compare as run_comparison
from neatmp.eval.cases import Case, make_cases
from neatmp.eval.verdict import verdict

MAX_RUNS = 1_000_000


@checked
def compare(
    scenarios: ScenariosLike,
    schedulers: Sequence[SchedulerLike],
    *,
    engine: str = "fast",
    seeds: int = 10,
    seed: int = 1,
    objective: ObjectiveLike | None = None,
    require: str | Sequence[str] = (),
    baseline: SchedulerLike | None = None,
    sweep: Mapping[str, Sequence[str | float | bool]] | None = None,
    test_share: float | None = None,
    tune: bool = False,
    train: ScenariosLike | None = None,
    alone: bool = True,
    out: FilePath | None = None,
    jobs: int | None = None,
    dask: str | None = None,
    progress: bool = False,
) -> ComparisonResult:
    """Compare schedulers with each other, and with each path used alone, on the same seeds.

    Args:
        scenarios: `Scenario` objects, files or shipped names.
        schedulers: `Scheduler` objects, files or shipped names, perhaps with constants, as in "tap:R1=1000".
        engine: "fast", "ns3", "mininet" or "tunnel".
        seeds: How many consecutive seeds each scenario runs with.
        seed: The first of them.
        objective: A name, or a function from one run's `Record` to a score of 0 or more, higher being better.
            The default is each scenario's own, or else its workload's.
        require: Bounds to check on every scenario, such as "latency_p95_ms<=150".
        baseline: The scheduler that gains are measured against. The default is the first.
        sweep: Values for scenario keys, such as {"wifi.delay": ["5ms", "20ms"]}. Every combination is run.
        test_share: Run only the scenarios that a `Problem` with this share sets aside for its test.
        tune: First tune the constants of every scheduler that has any, as the function `tune` does by default.
        train: The scenarios to tune on. The default is those that `test_share` leaves, or else other seeds of
            `scenarios` themselves.
        alone: Whether to run each path alone too.
        out: A folder for the results and a report.
        jobs: Simulations at a time. The default is one for each core.
        dask: The address of a Dask scheduler, whose workers then run the simulations.
        progress: Show progress on stderr.

    Returns:
        Each scheduler's scores, and its gains over the baseline with 95% intervals.
    """
    check_engine(engine, here=False)
    numbers = seed_range(seed, seeds)
    if train is not None and not tune:
        raise InputError("`train=` names the scenarios to tune on", "add `tune=True`, or leave it out")
    if test_share is not None:
        rest, scenarios = split(scenarios_of(scenarios), test_share=test_share)
        train = rest if train is None else train
    cases = make_cases(scenarios, objective, sweep)
    programs, baseline_index = _with_baseline(list(map(program_of, schedulers)), baseline)
    variants = [case.scenario for case in cases]
    requirements = [parse_requirement(text, variants) for text in ([require] if isinstance(require, str) else require)]
    check_requirements(requirements, variants)
    if (runs := count_runs(cases, programs, numbers, alone)) > MAX_RUNS:
        fix = "split the study, or lower `seeds=`"
        raise InputError(f"this is {runs:,} simulations, and the limit is {MAX_RUNS:,}", fix)
    if out is not None:
        check_output_folder(expand_home(str(out)), OUTPUTS)
    check_jobs(engine, [case.scenario for case in cases], programs, here=dask is None)

    warnings = Warnings()
    warnings.add(*_idle_keys(cases))
    if tune:
        training = [case.scenario for case in (cases if train is None else make_cases(train, objective, sweep))]
        with Problem(training, objective=objective, require=require, jobs=jobs, dask=dask) as problem:
            programs = [tuned_rival(problem, program, warnings, progress) for program in programs]
    with open_runner(jobs, dask) as runner, progress_bar("Comparing", runs, progress) as bar:
        comparison = run_comparison(
            runner,
            engine,
            cases,
            named_apart(programs),
            numbers,
            baseline=baseline_index,
            requirements=requirements,
            alone=alone,
            on_done=lambda _: bar.advance(),
        )
    warnings.add(*comparison.warnings)
    result = ComparisonResult(replace(comparison, warnings=warnings), jobs, verdict(comparison))
    try:
        if out is not None:
            result.save(out)
    except Error as error:
        error.result = result
        raise
    return result


def _idle_keys(cases: Sequence[Case]) -> list[str]:
    """Warnings about swept keys whose other values give only the scenarios that the first gives."""
    digests, warnings = {case.scenario.digest for case in cases}, []
    for key, first in cases[0].sweep.items():
        with_first = [case.scenario.digest for case in cases if case.sweep[key] == first]
        if len(with_first) < len(cases) and set(with_first) == digests:
            cause = "its values mean the same, or a later key sets the same thing"
            warnings.append(f"the sweep of '{key}' changes nothing: {cause}")
    return warnings


def _with_baseline(programs: list[Program], scheduler: SchedulerLike | None) -> tuple[list[Program], int]:
    """The programs and the baseline's place among them. A baseline that isn't one of them goes in front."""
    if not programs:
        raise InputError("`schedulers=` is empty", "name at least one")
    if scheduler is None:
        return programs, 0
    baseline, sources = program_of(scheduler), [program.source for program in programs]
    if baseline in programs:
        return programs, programs.index(baseline)
    if baseline.source in sources:
        return programs, sources.index(baseline.source)
    return [baseline, *programs], 0
