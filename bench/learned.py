"""The learned schedulers against the ones that they have to beat, on seeds that no evolution uses."""

import argparse
import subprocess
import sys
from itertools import product
from pathlib import Path

from runs import Runs, load, percent, print_table

from neatmp._engines import ENGINES

DUMBBELLS = ("ddumbbell_1", "ddumbbell_2", "ddumbbell_3")
MEMBERS = ("min_rtt_50", "round_robin")
THESIS = {
    "static_neat": (("simple_2_flow",), ("round_robin",)),
    "meta2": (DUMBBELLS, MEMBERS),
    "meta_triple": (("simple_2_flow", *DUMBBELLS), (*MEMBERS, "static_neat")),
}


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
    tables = {table.__name__: table for table in (thesis, figure, repeats)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--engine", choices=ENGINES, default="ns3")
    parser.add_argument("--seeds", type=int, required=True)
    parser.add_argument("--keep", type=Path, metavar="FILE.json", help="store the runs here, and reuse those it has")
    options = parser.parse_args()
    print(f"{options.engine}, seeds 1-{options.seeds}\n")
    tables[options.table](options)


if __name__ == "__main__":
    main()
