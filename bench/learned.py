"""The learned schedulers against the ones that they have to beat, on seeds that no evolution uses."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

from agreement import FLOOR, gather, key_of, percent, print_table

from neatmp._engines import ENGINES, Job, check_jobs
from neatmp._files import PACKAGE, shipped
from neatmp._program import load_scheduler
from neatmp._scenario import Scenario, load_scenarios
from neatmp.eval import Interval, geometric_mean, paired_ratio

DUMBBELLS = ("ddumbbell_1", "ddumbbell_2", "ddumbbell_3")
MEMBERS = ("min_rtt_50", "round_robin")
THESIS = {
    "static_neat": (("simple_2_flow",), ("round_robin",)),
    "meta2": (DUMBBELLS, MEMBERS),
    "meta_triple": (("simple_2_flow", *DUMBBELLS), (*MEMBERS, "static_neat")),
}
UNIVERSAL = PACKAGE / "configs" / "universal"
UNIVERSAL_SHIPPED = {
    "bulk": ("wifi_lte", "paths_equal", "paths_mild", "paths_mixed", "paths_intense", "paths_very_intense"),
    "stream": ("dsl_lte", "handover", "metered"),
    "objects": ("satellite", "walk"),
}


@dataclass
class Runs:
    """Each scheduler on each scenario and seed."""

    engine: str
    scenarios: Sequence[Scenario]
    schedulers: Sequence[str]
    seeds: int
    keep: Path | None

    def __post_init__(self) -> None:
        self._programs = {name: load_scheduler(name) for name in self.schedulers}
        check_jobs(self.engine, self.scenarios, self._programs.values())
        cells = product(self.scenarios, self._programs.values(), range(1, self.seeds + 1))
        self._runs = gather([Job(self.engine, *cell) for cell in cells], None, self.keep, ("ns3", "mininet"))

    def values(self, scenario: Scenario, scheduler: str, measure: str) -> list[float]:
        keys = (key_of(self.engine, scenario, self._programs[scheduler], seed) for seed in range(1, self.seeds + 1))
        values = [max(self._runs[key][measure], FLOOR) for key in keys]
        return [1 / value for value in values] if measure == "latency_p95_ms" else values

    def ratio(self, scenario: Scenario, ours: str, theirs: str, measure: str = "value") -> Interval:
        return paired_ratio(self.values(scenario, ours, measure), self.values(scenario, theirs, measure))

    def best(self, scenario: Scenario, schedulers: Sequence[str]) -> str:
        return max(schedulers, key=lambda name: fmean(self.values(scenario, name, "value")))


def load(specs: Sequence[str | Path]) -> list[Scenario]:
    return [scenario for spec in specs for scenario in load_scenarios(str(spec))]


def thesis(options: argparse.Namespace) -> None:
    rows = [["scheduler", "scenario", "best rival", "value against it", "its share of goodput"]]
    for name, (scenarios, rivals) in THESIS.items():
        runs = Runs(options.engine, load(scenarios), (name, *rivals), options.seeds, options.keep)
        for scenario in runs.scenarios:
            best = runs.best(scenario, rivals)
            goodput = runs.ratio(scenario, name, best, "goodput_mbps").estimate
            rows.append([name, scenario.name, best, percent(runs.ratio(scenario, name, best)), f"{goodput:.0%}"])
    print_table(rows)


def figure(options: argparse.Namespace) -> None:
    """The README's figure."""
    from matplotlib import pyplot, rc_context

    scenarios, members = THESIS["meta_triple"]
    colours = dict(zip((*members, "meta2", "meta_triple"), ("0.8", "0.6", "0.4", "#56b4e9", "#0072b2"), strict=True))
    runs = Runs(options.engine, load(scenarios), list(colours), options.seeds, options.keep)
    picture, axes = pyplot.subplots(figsize=(7, 2.8), layout="constrained")
    for place, (name, colour) in enumerate(colours.items()):
        shares = [runs.ratio(scenario, name, runs.best(scenario, members)).estimate for scenario in runs.scenarios]
        places = [group + (place - 2) * 0.17 for group in range(len(scenarios))]
        bars = axes.bar(places, [100 * share for share in shares], 0.16, color=colour, label=name)
        axes.bar_label(bars, fmt="%.0f", fontsize=7)
    axes.set_xticks(range(len(scenarios)), scenarios)
    axes.set_ylabel("value, % of the best grey bar")
    axes.set_xlabel(f"{options.engine}, {options.seeds} seeds")
    axes.spines[["top", "right"]].set_visible(False)
    picture.legend(loc="outside upper center", ncols=len(colours), frameon=False, fontsize=9)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "neatmp"}):
        picture.savefig(Path(__file__).parents[1] / "docs" / "headline.svg", metadata={"Date": None})


def universal(options: argparse.Namespace) -> None:
    """Every library scheduler and pool member is ranked on `fast`; the best of them then run in the chosen engine."""
    groups = {
        kind: load([*names, *sorted(UNIVERSAL.glob(f"test/{kind}_*.toml"))])
        for kind, names in UNIVERSAL_SHIPPED.items()
    }
    scenarios = [scenario for group in groups.values() for scenario in group]

    def ratios(runs: Runs, ours: str, theirs: str, kinds: Sequence[str] = tuple(groups)) -> list[Interval]:
        return [
            runs.ratio(scenario, ours, theirs, "goodput_mbps" if kind == "bulk" else "latency_p95_ms")
            for kind in kinds
            for scenario in groups[kind]
        ]

    library = [name for name, path in shipped("scheduler").items() if path.parent.name == "schedulers"]
    library += map(str, sorted(PACKAGE.glob("learned/pool/*.progmp")))
    screening = Runs("fast", scenarios, library, options.seeds, None)
    merit = {name: geometric_mean(ratios(screening, name, "min_rtt")).estimate for name in library}
    ranked = sorted(library, key=lambda name: -merit[name])
    print("On fast, against min_rtt:", ", ".join(f"{Path(name).stem} {merit[name] - 1:+.1%}" for name in ranked), "\n")

    rivals = [*ranked[: options.rivals], "linux_default" if options.engine == "mininet" else "min_rtt"]
    runs = Runs(options.engine, scenarios, ["universal", *rivals], options.seeds, options.keep)
    rows = [["universal against", "all", *groups]]
    for rival in rivals:
        means = [geometric_mean(ratios(runs, "universal", rival, kinds)) for kinds in (list(groups), *zip(groups))]
        rows.append([Path(rival).stem, *map(percent, means)])
    print_table(rows)
    columns = [map(percent, ratios(runs, "universal", rival)) for rival in rivals]
    names = [Path(scenario.name).stem for scenario in scenarios]
    print_table([["scenario", *(Path(rival).stem for rival in rivals)], *zip(names, *columns, strict=True)])


def repeats(options: argparse.Namespace) -> None:
    """Five evolutions of meta2 and five random searches of the same size, each on `fast` alone."""
    winners = {}
    for search, seed in product(("neat", "random"), range(1, 6)):
        folder = Path("runs", "repeats", f"{search}_{seed}")
        flags = ["--engine", "fast", "--search", search, "--seed", str(seed), "--out", str(folder), "--resume"]
        command = [sys.executable, "-m", "neatmp", "evolve", "--config", "meta2", *flags]
        if not (folder / "winner.progmp").exists():
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        winners[search, seed] = str(folder / "winner.progmp")
    runs = Runs(options.engine, load(DUMBBELLS), [*MEMBERS, *winners.values()], options.seeds, options.keep)
    rows = [["search", "seed", *DUMBBELLS]]
    for (search, seed), winner in winners.items():
        gains = [runs.ratio(scenario, winner, runs.best(scenario, MEMBERS)) for scenario in runs.scenarios]
        rows.append([search, str(seed), *map(percent, gains)])
    print_table(rows)


def main() -> None:
    tables = {table.__name__: table for table in (thesis, figure, universal, repeats)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--engine", choices=ENGINES, default="ns3")
    parser.add_argument("--seeds", type=int, required=True)
    parser.add_argument("--rivals", type=int, default=2, help="how many of the best rivals `universal` meets")
    parser.add_argument("--keep", type=Path, metavar="FILE.json", help="store the runs here, and reuse those it has")
    options = parser.parse_args()
    print(f"{options.engine}, seeds 1-{options.seeds}\n")
    tables[options.table](options)


if __name__ == "__main__":
    main()
