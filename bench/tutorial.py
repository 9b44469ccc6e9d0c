"""The tutorial's winner against every library scheduler, on the stretch of the logs that training never saw.

Each scheduler's constants are tuned on the training stretch, in `fast`. All then run on the held-out stretch in ns-3,
and the cheapest of those that meet or nearly meet the bound there run in Mininet as well.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas
from common import LIBRARY, ROOT, print_table, run_script
from grids import variants
from scipy.stats import ttest_rel

import neatmp

EXAMPLES = ROOT / "examples"
BOUND_MS = 80
REQUIREMENT = f"latency_p95_ms<={BOUND_MS}"
NEARLY = 1.25  # times the bound
FIRST_TUNING_SEED = 1001


def measure(scenario: str, schedulers: Sequence[neatmp.Scheduler | str], **settings) -> pandas.DataFrame:
    """By scheduler: `cost`, each seed's `costs`, and the p95's `estimate`, `low`, `high` and whether it is `met`."""
    comparison = neatmp.compare(EXAMPLES / scenario, schedulers, require=REQUIREMENT, alone=False, **settings)
    for warning in comparison.warnings:
        print("warning:", warning)
    table = comparison.to_frame().set_index("scheduler").rename(columns=lambda name: name.split()[-1])
    return table.assign(costs=comparison.to_frame("runs").groupby("scheduler").cost.agg(list))


def tuned(table: pandas.DataFrame) -> pandas.DataFrame:
    """The cheapest setting within the bound, and the cheapest whose whole interval is; or else the closest."""
    groups = table[table.estimate <= BOUND_MS], table[table.met]
    chosen = [group.cost.idxmin() for group in groups if len(group)] or [table.estimate.idxmin()]
    return table.loc[list(dict.fromkeys(chosen))]


def show(title: str, table: pandas.DataFrame) -> None:
    rows = []
    for name, row in table.sort_values("cost", kind="stable").iterrows():
        bound, gap = "met" if row.met else "not shown" if row.estimate <= BOUND_MS else "missed", ""
        if "winner" in table.index and name != "winner":
            low, high = ttest_rel(row.costs, table.costs["winner"]).confidence_interval()
            gap = f"{row.cost - table.cost['winner']:+.3f} ({low:+.3f} to {high:+.3f})"
        rows.append([name, f"{row.cost:.3f}", f"{row.estimate:.0f} ({row.low:.0f} to {row.high:.0f})", bound, gap])
    print(f"\n{title}\n")
    print_table(["scheduler", "cost", "p95 ms", "bound", "cost above the winner's"], rows)


def held_out(winner: neatmp.Scheduler, rivals: Sequence[str], engine: str, seeds: int, jobs: int | None) -> list[str]:
    """Returns the rivals that meet or nearly meet the bound, cheapest first. One stands for all with its figures."""
    table = measure("video_later.toml", [winner, *rivals], engine=engine, seeds=seeds, jobs=jobs)
    show(f"Held-out stretch, {engine}, seeds 1-{seeds}", table)
    others = table.drop("winner")
    cheaper = others[(others.estimate <= BOUND_MS) & (others.cost <= table.cost["winner"])]
    print(f"Rivals within the bound that cost no more than the winner: {', '.join(cheaper.index) or 'none'}.")
    near = others[others.estimate <= NEARLY * BOUND_MS].round({"cost": 3, "estimate": 0})
    return list(near.sort_values("cost", kind="stable").drop_duplicates(["cost", "estimate"]).index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--winner", type=Path, default=EXAMPLES / "winner.progmp")
    parser.add_argument("--tuning-seeds", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=20, help="in ns-3; 0 stops after the tuning")
    parser.add_argument("--kernel-seeds", type=int, default=12, help="0 leaves Mininet out")
    parser.add_argument("--kernel-rivals", type=int, default=4)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if options.tuning_seeds < 2 or 1 in (options.seeds, options.kernel_seeds):
        parser.error("an interval needs two seeds or more")

    tuning = {"seeds": options.tuning_seeds, "seed": FIRST_TUNING_SEED, "jobs": options.jobs}
    chosen = pandas.concat(tuned(measure("video.toml", variants(name), **tuning)) for name in LIBRARY)
    show(f"Training stretch, fast, {options.tuning_seeds} seeds from {FIRST_TUNING_SEED}: the tuned constants", chosen)
    if options.seeds:
        winner = neatmp.Scheduler(options.winner, name="winner")
        contenders = held_out(winner, list(chosen.index), "ns3", options.seeds, options.jobs)
        if options.kernel_seeds:
            rivals = [*contenders[: options.kernel_rivals], "linux_default"]
            held_out(winner, rivals, "mininet", options.kernel_seeds, options.jobs)


if __name__ == "__main__":
    run_script(main)
