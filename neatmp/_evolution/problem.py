"""What is to be learned: scenarios, how a run is scored, and the workers that run them."""

import weakref
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, Self

from neatmp._arguments import checked
from neatmp._engines import Runner, check_jobs, open_runner
from neatmp._errors import InputError, Warnings
from neatmp._evolution.fitness import Goal, choose_references
from neatmp._evolution.means import parse_mean_bound
from neatmp._evolution.scorer import Scorer
from neatmp._evolution.settings import Settings, load_settings
from neatmp._program import named_apart, plain_min_rtt
from neatmp._scenario import Scenario, ScenariosLike, scenarios_of, split, trace_overlap
from neatmp._scheduler import SchedulerLike, program_of
from neatmp._simulate import seed_range
from neatmp.eval import Case, ObjectiveLike, check_requirements, objectives_for, parse_requirement
from neatmp.eval.comparison import scenario_warnings

KEYS = ("scenarios", "test", "test_share", "objective", "require", "floor", "reference", "worst_share", "jobs", "dask")
MAX_CACHED_RUNS = 200_000


class Problem:
    """Scenarios and a goal. It scores schedulers, for `evolve`, for `tune` or for a loop of your own.

    Its workers start when first needed, and stay until `close()`, the end of a `with` block, or its deletion.

    Args:
        scenarios: What to train on: `Scenario` objects, files or shipped names.
        test: Scenarios that play no part in learning, on which a winner is reported.
        test_share: The share of `scenarios` to set aside for the test, as `split` does with its default seed.
        objective: A name, or a function from one run's `Record` to a score of 0 or more, higher being better.
            The default is each scenario's own, or else its workload's.
        require: Bounds that must hold on every scenario, such as "latency_p95_ms<=150", or on the mean over them,
            such as "mean extra_share<=0.1" or "mean latency_p95_ms<=1.05*redundant".
        floor: The least goodput, as a share of the reference's. The default is 0.9.
        reference: The schedulers to measure against; each scenario gets the one that is best on it. The default is the
            library's best in the full mode, a meta scheduler's pool, a tuned program as it was, or else "min_rtt".
        worst_share: The share of fitness that goes to the worst scenario, from 0 (the default) to 1.
        jobs: Simulations at a time. The default is one for each core.
        dask: The address of a Dask scheduler, whose workers then run the simulations.

    Attributes:
        warnings: What is doubtful about the scenarios, such as a test that overlaps the training.
    """

    _workers: ExitStack
    _open_runner: Runner | None
    _scorers: dict[str, Scorer]  # by engine

    @checked
    def __init__(
        self,
        scenarios: ScenariosLike,
        *,
        test: ScenariosLike | None = None,
        test_share: float | None = None,
        objective: ObjectiveLike | None = None,
        require: str | Sequence[str] | None = None,
        floor: float | None = None,
        reference: SchedulerLike | Sequence[SchedulerLike] | None = None,
        worst_share: float | None = None,
        jobs: int | None = None,
        dask: str | None = None,
    ) -> None:
        given = locals()
        self._load(load_settings(None, {key: given[key] for key in KEYS}), Warnings())

    @property
    def scenarios(self) -> list[Scenario]:
        """Those that are trained on."""
        return [case.scenario for case in self._goal.cases]

    @property
    def test(self) -> list[Scenario]:
        """Those that are kept for the test."""
        return [case.scenario for case in self._test_cases]

    @checked
    def score(
        self, schedulers: Sequence[SchedulerLike], *, engine: str = "fast", seeds: int = 5, seed: int = 1
    ) -> list[float]:
        """Score schedulers on the training scenarios. All get the same seeds, and no run is simulated twice.

        Args:
            schedulers: `Scheduler` objects, files or shipped names.
            engine: What runs the scenarios.
            seeds: How many consecutive seeds each scenario runs with.
            seed: The first of them.

        Returns:
            Each scheduler's fitness: its score over the reference's, so 1.1 is 10% better, scaled down if it misses the
            floor or a requirement.
        """
        programs, references = list(map(program_of, schedulers)), self._references or [plain_min_rtt()]
        panel = dict.fromkeys(range(len(self._goal.cases)), seed_range(seed, seeds))
        check_jobs(engine, self.scenarios, programs, here=self._settings.config.dask is None)
        if engine not in self._scorers or self._scorers[engine].simulations > MAX_CACHED_RUNS:
            self._scorers[engine] = Scorer(self._runner, engine, self._goal)
        runs, _ = self._scorers[engine].run([*references, *programs], panel)
        chosen = choose_references(self._goal, runs[: len(references)])
        reference = {index: runs[choice][index] for index, choice in chosen.items()}
        return [self._goal.rate(each, reference).fitness for each in runs[len(references) :]]

    def close(self) -> None:
        """End the workers. They start again if the problem is used again."""
        self._workers.close()
        self._open_runner, self._scorers = None, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        objectives = ", ".join(dict.fromkeys(case.objective.name for case in self._goal.cases))
        return f"<Problem: {objectives} on {len(self.scenarios)} training and {len(self.test)} test scenarios>"

    @classmethod
    def _of(cls, settings: Settings, warnings: Warnings) -> Self:
        problem = cls.__new__(cls)
        problem._load(settings, warnings)
        return problem

    @property
    def _runner(self) -> Runner:
        if self._open_runner is None:
            config = self._settings.config
            self._open_runner = self._workers.enter_context(open_runner(config.jobs, config.dask))
        return self._open_runner

    def _load(self, settings: Settings, warnings: Warnings) -> None:
        config = settings.config
        training, test = _scenarios(settings, "scenarios", config.scenarios), _scenarios(settings, "test", config.test)
        if config.test_share:
            with settings.blaming("test_share"):
                training, set_aside = split(training, test_share=config.test_share)
            test = set_aside + test
        with settings.blaming("objective"):
            objectives = objectives_for(training + test, config.objective, settings.base("objective"))
        with settings.blaming("require"):
            bounds = {
                text: parse_mean_bound(text, training + test, settings.base("require")) for text in config.require
            }
            on_each = (parse_requirement(text, training + test) for text, mean in bounds.items() if not mean)
            requirements, means = list(dict.fromkeys(on_each)), list(filter(None, bounds.values()))
            check_requirements(requirements, training + test)
        with settings.blaming("reference"):
            self._references = named_apart([program_of(one, settings.base("reference")) for one in config.reference])
            check_jobs("fast", [], self._references, here=False)
        cases = list(map(Case, training + test, objectives))
        self._settings, self._test_cases = settings, cases[len(training) :]
        self._goal = Goal(cases[: len(training)], config.floor, requirements, config.worst_share, means=means)
        self._workers, self._open_runner, self._scorers = ExitStack(), None, {}
        weakref.finalize(self, self._workers.close)
        warnings.add(*scenario_warnings(training + test), *_doubts(cases), *_overlaps(training, test))
        self.warnings: list[str] = list(warnings)


def _scenarios(settings: Settings, key: str, specs: Any) -> list[Scenario]:
    with settings.blaming(key):
        scenarios, names = scenarios_of(specs, settings.base(key)) if specs or key != "test" else [], set()
        for scenario in scenarios:
            if scenario.name in names:
                raise InputError(f"the scenario '{scenario.name}' is named twice", "give each once, under its own name")
            names.add(scenario.name)
    return scenarios


def _doubts(cases: Sequence[Case]) -> Iterable[str]:
    for case in cases:
        name = case.scenario.name
        if case.objective.name == "cost" and not any(path.cost for path in case.scenario.template.paths):
            yield f"{name}: no path has a cost, so the cost objective scores all schedulers alike; give one cost = 1"


def _overlaps(training: Sequence[Scenario], test: Sequence[Scenario]) -> Iterable[str]:
    trained = {scenario.digest: scenario.name for scenario in training}
    for scenario in test:
        if twin := trained.get(scenario.digest):
            yield f"the test scenario {scenario.name} was trained on, as {twin}; only its seeds are new"
    for stretch in trace_overlap(test, training):
        span = f"{stretch.start_ns / 1e9:g} to {stretch.end_ns / 1e9:g} s of {stretch.trace_name}"
        yield f"training and test overlap: both can play {span}; give them separate ranges of trace_start"
