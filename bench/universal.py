"""`universal` against the library, on scenarios that took no part in its training.

Every library scheduler is ranked on `fast`, with several constants, on these same scenarios. The best
of them then meet `universal` in the chosen engine.
"""

import argparse
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from common import (
    ENGINES,
    LIBRARY,
    ROOT,
    Ratio,
    Runs,
    gains,
    geometric_mean,
    paired_ratio,
    print_table,
    run_script,
    save_figure,
)
from grids import variants
from matplotlib import ticker
from matplotlib.figure import Figure

import neatmp
from neatmp import Scenario, Scheduler

KINDS = ("bulk", "stream", "objects")
SHIPPED = (
    *("wifi_lte", "paths_equal", "paths_mild", "paths_mixed", "paths_intense", "paths_very_intense"),
    *("dsl_lte", "handover", "metered"),
    *("satellite", "walk"),
)
TOLERATED = 0.95  # of the score of Linux's scheduler
MOST_VARIANTS = 5  # of one scheduler


def scenarios_of(folder: str) -> list[Scenario]:
    files = sorted(ROOT.glob(f"configs/universal/{folder}/*.toml"))
    scenarios = neatmp.load_scenarios([*SHIPPED * (folder == "test"), *files])
    return sorted(scenarios, key=lambda scenario: KINDS.index(kind_of(scenario)))


@cache
def keys_of(scenario: Scenario) -> dict:
    return tomllib.loads(scenario.file.read_text())


def kind_of(scenario: Scenario) -> str:
    return keys_of(scenario).get("workload", {}).get("type", "bulk")


def has_backup(scenario: Scenario) -> bool:
    """Latency there says mostly how freely a scheduler spends that path."""
    return any(path.get("backup") for path in keys_of(scenario)["path"])


def ratios(runs: Runs, rival: str, among: Sequence[Scenario] = ()) -> list[Ratio]:
    """`universal` against a rival: goodput on bulk flows, and 1 / p95 latency on the others."""

    def scores(scenario: Scenario, name: str) -> Sequence[float]:
        bulk = kind_of(scenario) == "bulk"
        return (
            runs.values(scenario, name, "goodput_mbps") if bulk else 1 / runs.values(scenario, name, "latency_p95_ms")
        )

    return [paired_ratio(scores(each, "universal"), scores(each, rival)) for each in among or runs.scenarios]


def choose_rivals(scenarios: Sequence[Scenario], seeds: int, count: int) -> list[Scheduler]:
    """The best of the library."""
    bulk = {scenario.name for scenario in scenarios if kind_of(scenario) == "bulk"}

    def score(run: neatmp.Record) -> float:
        return run.goodput_mbps if run.scenario in bulk else 1 / run.latency_p95_ms

    tried = (each for name in LIBRARY for each in (name, *variants(name)[:: 1 + len(variants(name)) // MOST_VARIANTS]))
    library = list(map(Scheduler, dict.fromkeys(tried)))
    others = [Scheduler("universal"), Scheduler("universal_v1")]
    schedulers = [*library, *others]
    comparison = neatmp.compare(scenarios, schedulers, seeds=seeds, objective=score, baseline="min_rtt", alone=False)
    merit = gains(comparison.to_frame("overall"))
    library.sort(key=lambda each: -merit[each.name].estimate)
    shown = [*others, *library[:8]]
    print_table(["on fast", "against min_rtt"], ([each.name, merit[each.name]] for each in shown))
    return library[:count]


def report(runs: Runs, rivals: Sequence[str]) -> None:
    groups = {
        "all": runs.scenarios,
        **{kind: [each for each in runs.scenarios if kind_of(each) == kind] for kind in KINDS},
        "no backup path": [each for each in runs.scenarios if not has_backup(each)],
        "not shipped": [each for each in runs.scenarios if each.name not in SHIPPED],
    }
    rows = ([rival, *(geometric_mean(ratios(runs, rival, group)) for group in groups.values())] for rival in rivals)
    print_table(["universal against", *(f"{name} ({len(group)})" for name, group in groups.items())], rows)

    names = [Path(scenario.name).stem for scenario in runs.scenarios]
    print_table(["scenario", *rivals], zip(names, *(ratios(runs, rival) for rival in rivals), strict=True))
    below = [name for name, ratio in zip(names, ratios(runs, rivals[-1]), strict=True) if ratio.high < TOLERATED]
    print(f"Clearly more than {1 - TOLERATED:.0%} below {rivals[-1]}: {', '.join(below) or 'nowhere'}")


def draw(runs: Runs, rivals: Sequence[str], file: Path) -> None:
    """A dot for each scenario without a backup path, and a bar for the geometric mean."""
    shown = [each for each in runs.scenarios if not has_backup(each)]
    picture = Figure(figsize=(7.5, 2.6), layout="constrained")
    panels = picture.subplots(1, len(rivals), sharey=True)
    for axes, rival in zip(panels, rivals, strict=True):
        for row, kind in enumerate(KINDS):
            found = ratios(runs, rival, [each for each in shown if kind_of(each) == kind])
            times = [ratio.estimate for ratio in found]
            heights = [row + 0.5 * (place / len(times) - 0.5) for place in range(len(times))]
            axes.scatter(times, heights, s=16, c=["#0072b2" if each >= 1 else "#d55e00" for each in times])
            axes.vlines(geometric_mean(found).estimate, row - 0.38, row + 0.38, color="black")
        axes.axvline(1, color="0.6", linewidth=0.8, zorder=0)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_locator(ticker.LogLocator(2, (1, 1.5) if axes.get_xlim()[1] < 6 else (1,)))
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.set_title(f"against {rival}: {geometric_mean(ratios(runs, rival, shown)).estimate - 1:+.0%}", size=10)
    panels[0].set_yticks(range(len(KINDS)), ["bulk goodput", "stream latency", "object latency"])
    panels[0].invert_yaxis()
    picture.supxlabel(
        f"how many times better universal is on each scenario ({runs.engine}, {runs.seeds} seeds)", size=9
    )
    save_figure(picture, file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=ENGINES, default="ns3")
    parser.add_argument("--seeds", type=int, required=True)
    parser.add_argument("--scenarios", choices=("test", "validation"), default="test")
    parser.add_argument("--rivals", type=int, default=2, help="how many of the library's best it meets")
    parser.add_argument("--also", nargs="*", default=["min_rtt"], metavar="SCHEDULER", help="further rivals")
    parser.add_argument("--keep", type=Path, metavar="FILE.json", help="store the runs here, and reuse those it has")
    parser.add_argument("--figure", type=Path, metavar="FILE.svg", help="draw it against the first and last rival")
    options = parser.parse_args()

    scenarios = scenarios_of(options.scenarios)
    rivals = choose_rivals(scenarios, options.seeds, options.rivals)
    rivals += map(Scheduler, [*options.also, "linux_default" if options.engine == "mininet" else "linux_model"])
    labels = list(dict.fromkeys(rival.name for rival in rivals))
    runs = Runs(options.engine, scenarios, ["universal", *rivals], options.seeds, options.keep)
    print(f"{options.engine}, seeds 1-{options.seeds}\n")
    report(runs, labels)
    if options.figure:
        draw(runs, [labels[0], labels[-1]], options.figure)


if __name__ == "__main__":
    run_script(main)
