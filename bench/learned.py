"""The learned schedulers against the ones that they have to beat, on seeds that no evolution uses."""

import argparse
import json
import subprocess
import sys
from itertools import product
from pathlib import Path

from paired import Runs, load, percent, print_table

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
    """The figure in docs/results.md."""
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
        picture.savefig(Path(__file__).parents[1] / "docs" / "thesis.svg", metadata={"Date": None})


def evolved(folder: Path, *flags: str) -> str:
    """The winner of an evolution on `fast` alone, or its best if none qualified. One that has ended is not repeated."""

    def ended() -> bool:
        record = folder / "run.json"
        return record.exists() and json.loads(record.read_text())["status"] in ("finished", "no winner")

    if not ended():
        command = [sys.executable, "-m", "neatmp", "evolve", *flags, "--engine", "fast", "--out", str(folder)]
        subprocess.run([*command, "--resume"], stdout=subprocess.DEVNULL, check=False)
    if not ended():
        sys.exit(f"the evolution in {folder} failed")
    if (folder / "winner.progmp").exists():
        return str(folder / "winner.progmp")
    print(f"No genome qualified in {folder}, so its row is that of best.progmp.\n")
    return str(folder / "best.progmp")


def deep(options: argparse.Namespace) -> None:
    """static_neat evolved where the thesis probably found its +25% over min_rtt_50, with the floor and without."""
    flags = ("--config", "static_neat", "--scenarios", "simple_2_flow_deep")
    schedulers = {
        "evolved with the floor": evolved(Path("runs", "deep", "floor"), *flags),
        "evolved with --floor 0": evolved(Path("runs", "deep", "no_floor"), *flags, "--floor", "0"),
        **{name: name for name in ("static_neat", "min_rtt", "min_rtt_50")},
    }
    [scenario] = load(["simple_2_flow_deep"])
    runs = Runs(options.engine, [scenario], list(schedulers.values()), options.seeds, options.keep)
    rows = [["scheduler", "value against min_rtt_50", "delay against it", "goodput against min_rtt, the reference"]]
    columns = (("min_rtt_50", "value"), ("min_rtt_50", "delay_ms"), ("min_rtt", "goodput_mbps"))
    for label, name in schedulers.items():
        rows.append([label, *(percent(runs.ratio(scenario, name, *column)) for column in columns)])
    print_table(rows)


def repeats(options: argparse.Namespace) -> None:
    """Five evolutions of meta2, and five random searches with as many genomes, generations and seeds."""
    winners = {
        (search, seed): evolved(
            Path("runs", "repeats", f"{search}_{seed}"), "--config", "meta2", "--search", search, "--seed", seed
        )
        for search, seed in product(("neat", "random"), "12345")
    }
    runs = Runs(options.engine, load(DUMBBELLS), [*MEMBERS, *winners.values()], options.seeds, options.keep)
    rivals = [(scenario, runs.best(scenario, MEMBERS)) for scenario in runs.scenarios]
    rows = [["search", "seed", *DUMBBELLS, "least share of goodput"]]
    for (search, seed), winner in winners.items():
        gains = [percent(runs.ratio(scenario, winner, best)) for scenario, best in rivals]
        goodput = min(runs.ratio(scenario, winner, best, "goodput_mbps").estimate for scenario, best in rivals)
        rows.append([search, seed, *gains, f"{goodput:.0%}"])
    print_table(rows)


def main() -> None:
    tables = {table.__name__: table for table in (thesis, figure, deep, repeats)}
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
