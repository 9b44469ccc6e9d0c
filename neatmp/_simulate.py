"""`simulate`: one scheduler on some scenarios and seeds."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from neatmp._arguments import FilePath, checked
from neatmp._engines import Job, Result, check_engine, check_jobs, open_runner
from neatmp._errors import InputError, RunError, Warnings
from neatmp._files import expand_home, replacing
from neatmp._frames import frame
from neatmp._outputs import check_output_file
from neatmp._progress import progress_bar
from neatmp._scenario import ScenariosLike, scenarios_of
from neatmp._scheduler import SchedulerLike, program_of
from neatmp.eval import Record, Training, record_of
from neatmp.eval.comparison import run_warnings, scenario_warnings
from neatmp.eval.export import FORMAT_VERSION, SAMPLES_HEADER, flat_paths, flat_run, sample_rows, samples_csv
from neatmp.eval.table import format_runs

if TYPE_CHECKING:
    import pandas

MAX_SEED = 2**32 - 1
MAX_SEEDS = 100_000


class SimulationResult(Sequence[Record]):
    """A `Record` for each scenario and seed. `str()` gives the tables that the command prints.

    Attributes:
        warnings: What is doubtful about the scenarios, and what the scheduler did wrong.
    """

    def __init__(self, by_scenario: Sequence[Sequence[Result]], warnings: list[str]) -> None:
        self._by_scenario, self.warnings = by_scenario, warnings
        self._results = [result for results in by_scenario for result in results]

    @checked
    def to_frame(self, table: str = "runs") -> "pandas.DataFrame":
        """One of the tables, with the names of the JSON's fields.

        Args:
            table: "runs" has a row for each run, and "paths" for each path of each run. "samples" has one for each
                packet or object, with `written_ms` and `latency_ms`, if `simulate` was given `samples`.
        """
        if table == "samples" and self._results[0].samples is None:
            raise InputError("the runs have kept no samples", "simulate with `samples=True`")
        tables = {
            "runs": lambda: list(map(flat_run, self)),
            "paths": lambda: [row for run in self for row in flat_paths(run)],
            "samples": lambda: list(sample_rows(self._results)),
        }
        return frame(table, tables)

    def to_json(self) -> dict[str, Any]:
        """What the command prints with --json."""
        return {"version": FORMAT_VERSION, "runs": [result.to_json() for result in self._results]}

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        found = self._results[index]
        return list(map(record_of, found)) if isinstance(found, list) else record_of(found)

    def __str__(self) -> str:
        return "\n\n".join(map(format_runs, self._by_scenario))

    __repr__ = __str__


@checked
def simulate(
    scenario: ScenariosLike,
    scheduler: SchedulerLike,
    *,
    engine: str = "fast",
    seeds: int = 1,
    seed: int = 1,
    samples: FilePath | bool | None = None,
    log: FilePath | None = None,
    jobs: int | None = None,
    dask: str | None = None,
    progress: bool = False,
) -> SimulationResult:
    """Run one scheduler on a scenario, or on several.

    Args:
        scenario: A `Scenario`, a file or a shipped name, or a list of those.
        scheduler: A `Scheduler`, a file or a shipped name, perhaps with constants, as in "tap:R1=1000".
        engine: "fast", "ns3", "mininet" or "tunnel".
        seeds: How many consecutive seeds to run.
        seed: The first of them.
        samples: True keeps each packet's or object's latency, and a path also writes them to that CSV file.
        log: A file that gets a line of JSON for every run of the scheduler.
        jobs: Simulations at a time. The default is one for each core.
        dask: The address of a Dask scheduler, whose workers then run the simulations.
        progress: Show progress on stderr.

    Returns:
        The runs, by scenario and then by seed. Rates are in Mbit/s and times in ms, as their names say.
    """
    check_engine(engine, here=False)
    numbers, scenarios, program = seed_range(seed, seeds), scenarios_of(scenario), program_of(scheduler)
    log_file, samples_file = (expand_home(each) if isinstance(each, str) else None for each in (log, samples))
    _check_outputs(log_file, samples_file)
    check_jobs(engine, scenarios, [program], here=dask is None)
    warnings = Warnings()
    warnings.add(
        *scenario_warnings(scenarios), *Training.read(program.source).overlaps(program.label, scenarios, numbers)
    )

    with ExitStack() as outputs:
        new_log, new_samples = (path and outputs.enter_context(replacing(path)) for path in (log_file, samples_file))
        work = [Job(engine, each, program, number, bool(samples), new_log) for each in scenarios for number in numbers]
        with open_runner(jobs, dask) as runner, progress_bar("Simulating", len(work), progress) as bar:
            results = runner.run(work, lambda _: bar.advance())
        if new_samples:
            try:
                with new_samples.open("a", encoding="utf-8", newline="") as file:
                    file.writelines(samples_csv(results))
            except OSError as error:
                raise RunError(f"cannot write {samples}: {error.strerror}") from None

    by_scenario = [results[start : start + seeds] for start in range(0, len(results), seeds)]
    for runs in by_scenario:
        warnings.add(*run_warnings(f"{program.label} on {runs[0].scenario}", runs))
    return SimulationResult(by_scenario, warnings)


def seed_range(first: int, count: int) -> range:
    if not 1 <= count <= MAX_SEEDS:
        raise InputError(f"`seeds=` is {count}", f"give a number from 1 to {MAX_SEEDS:,}")
    if not 0 <= first <= MAX_SEED - count + 1:
        raise InputError(f"`seed=` is {first}", f"keep every seed between 0 and {MAX_SEED}")
    return range(first, first + count)


def _check_outputs(log: Path | None, samples: Path | None) -> None:
    if log:
        check_output_file(log, "`log=`", '{"scenario":')
    if samples:
        check_output_file(samples, "`samples=`", SAMPLES_HEADER)
    if log and samples and log.resolve() == samples.resolve() and not log.is_char_device():
        raise InputError("`log=` and `samples=` name the same file", "give each its own", log)
