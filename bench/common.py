"""What the benchmarks share: runs that can be kept in a file, ratios of them, tables and figures."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import neatmp

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
SCENARIOS = ROOT / "bench" / "scenarios"
SPECIALISTS = {"smart_replication", "sos_red"}  # they need a signal, or coded objects
LIBRARY = sorted({file.stem for file in (ROOT / "schedulers").glob("*.progmp")} - SPECIALISTS)
ENGINES = ("fast", "ns3", "mininet", "tunnel")
MEASURES = ("goodput_mbps", "delay_ms", "latency_p95_ms", "value")
FLOOR = 1e-9  # keeps a ratio finite where nothing was delivered

Figures = Iterator[tuple[str, str]]  # what was measured, and its figure


class Ratio(NamedTuple):
    """With its 95% interval, whose ends are NaN after a single seed. It prints as a gain in percent."""

    estimate: float
    low: float = np.nan
    high: float = np.nan

    def __str__(self) -> str:
        interval = "" if np.isnan(self.low) else f" ({self.low - 1:+.1%}, {self.high - 1:+.1%})"
        return f"{self.estimate - 1:+.1%}{interval}"


def gains(table) -> dict[str, Ratio]:
    """By scheduler, from a comparison's table "overall"."""
    ratios = 1 + table.set_index("scheduler")[["gain", "gain_low", "gain_high"]].astype(float)
    return {name: Ratio(*row) for name, row in ratios.iterrows()}


def paired_ratio(ours: Sequence[float], theirs: Sequence[float]) -> Ratio:
    """As `compare` has it, for pairs that one comparison lacks: two engines, a second measure or another baseline."""
    ours, theirs = np.maximum(ours, FLOOR), np.maximum(theirs, FLOOR)
    return _around(ours.mean() / theirs.mean(), ours / ours.mean() - theirs / theirs.mean())


def geometric_mean(ratios: Sequence[Ratio]) -> Ratio:
    logarithms = np.log([ratio.estimate for ratio in ratios])
    return _around(np.exp(logarithms.mean()), logarithms)


def _around(estimate: float, deviations: np.ndarray) -> Ratio:
    from scipy.special import stdtrit  # here, so that the processes whose memory is measured go without it

    if len(deviations) < 2:
        return Ratio(estimate)
    factor = np.exp(stdtrit(len(deviations) - 1, 0.975) * deviations.std(ddof=1) / np.sqrt(len(deviations)))
    return Ratio(estimate, estimate / factor, estimate * factor)


@dataclass
class Runs:
    """Each scheduler on each scenario and seed. The file `keep` stores the runs, and supplies them if `reuse` is set.

    A stored run is tied to the scenario and the program's text, but not to the engine's code.
    """

    engine: str
    scenarios: Sequence[neatmp.Scenario]
    schedulers: Sequence[neatmp.Scheduler | str]
    seeds: int
    keep: Path | None = None
    seed: int = 1
    jobs: int | None = None
    reuse: Sequence[str] = ("ns3", "mininet")

    def __post_init__(self) -> None:
        loaded = [neatmp.Scheduler(each) if isinstance(each, str) else each for each in self.schedulers]
        self._hashes = {each.name: hashlib.sha256(each.source.encode()).hexdigest()[:16] for each in loaded}
        self._runs = json.loads(self.keep.read_text()) if self.keep and self.keep.exists() else {}
        held = set(self._runs) if self.engine in self.reuse else set()
        for scheduler in loaded:
            if lacking := [each for each in self.scenarios if not held.issuperset(self._keys(each, scheduler.name))]:
                held.update(self._simulate(lacking, scheduler))

    def values(self, scenario: neatmp.Scenario, scheduler: str, measure: str = "value") -> np.ndarray:
        return np.array([self._runs[key][measure] for key in self._keys(scenario, scheduler)])

    def ratio(self, scenario: neatmp.Scenario, ours: str, theirs: str, measure: str = "value") -> Ratio:
        return paired_ratio(self.values(scenario, ours, measure), self.values(scenario, theirs, measure))

    def best(self, scenario: neatmp.Scenario, schedulers: Sequence[str]) -> str:
        return max(schedulers, key=lambda name: self.values(scenario, name).mean())

    def _keys(self, scenario: neatmp.Scenario, scheduler: str) -> list[str]:
        seeds = range(self.seed, self.seed + self.seeds)
        return [f"{self.engine} {scenario.digest} {self._hashes[scheduler]} {seed}" for seed in seeds]

    def _simulate(self, scenarios: Sequence[neatmp.Scenario], scheduler: neatmp.Scheduler) -> list[str]:
        runs = neatmp.simulate(
            scenarios, scheduler, engine=self.engine, seeds=self.seeds, seed=self.seed, jobs=self.jobs
        )
        keys = [key for scenario in scenarios for key in self._keys(scenario, scheduler.name)]
        self._runs |= {key: {name: run[name] for name in MEASURES} for key, run in zip(keys, runs, strict=True)}
        if self.keep:
            self.keep.write_text(json.dumps(self._runs))
        return keys


def print_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """In Markdown, as the docs have it."""
    cells = [list(map(str, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in [cells[0], ["-" * width for width in widths], *cells[1:]]:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
    print(flush=True)


def print_figures(figures: Figures) -> None:
    for what, figure in figures:
        print(f"{what:<51} {figure}", flush=True)


def save_figure(picture: "Figure", file: Path) -> None:
    """The same figure gives the same SVG, so that a file in the docs changes only with its data."""
    from matplotlib import rc_context

    for axes in picture.axes:
        axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "neatmp"}):
        picture.savefig(file, metadata={"Date": None})


def run_script(main: Callable[[], None]) -> None:
    try:
        main()
    except neatmp.Error as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, neatmp.InputError) else 1)
