"""The tutorial's winner against every library scheduler, on the stretch of the logs that training never saw.

Each scheduler's constants are tuned on the training stretch, in `fast`. All then run on the held-out stretch in ns-3,
and the cheapest of those that meet or nearly meet the bound there run in Mininet as well.
"""

import argparse
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from neatmp._engines import Runner, open_runner
from neatmp._files import shipped
from neatmp._program import Program, load_scheduler
from neatmp.eval import Row, compare, load_cases, mean_interval, parse_requirement

EXAMPLES = Path(__file__).parents[1] / "examples"
REQUIREMENT = parse_requirement("latency_p95_ms<=150")
NEARLY = 1.25  # times the bound
FIRST_TUNING_SEED = 1001

RTTS_MS = (10, 18, 20, 22, 25, 28, 32, 36, 40, 50, 60, 90, 150)
GRIDS: dict[str, dict[str, Sequence[int]]] = {
    "active_probing": {"R1": (1, 2, 5, 10, 20, 50)},
    "backup_controlled": {"R1": (0, 1)},
    "llhd": {"R1": (1, 1000, 10_000, 1_000_000)},
    "round_robin_quota": {"R1": (2, 4, 16, 64), "R3": (0, 1)},
    "rtt_preference": {"R1": RTTS_MS},
    "rtt_preference_advanced": {"R1": RTTS_MS, "R3": (60, 70, 100, 200)},
    "selective_compensating": {"R1": (1, 2, 3, 4)},
    "single_path": {"R1": (1, 2)},
    "sos": {"R1": (1, 2, 5, 10, 20)},
    "tap": {"R1": (500, 625, 700, 800, 1000, 1250, 1500, 2000, 3000, 5000, 10_000, 100_000)},
}


def variants(name: str) -> list[Program]:
    grid = GRIDS.get(name, {})
    settings = (",".join(map("{}={}".format, grid, values)) for values in product(*grid.values()))
    return [load_scheduler(f"{name}:{setting}" if setting else name) for setting in settings]


def library() -> list[str]:
    return [name for name, file in shipped("scheduler").items() if file.parent.name == "schedulers"]


def measure(runner: Runner, engine: str, scenario: str, programs: Sequence[Program], seeds: range) -> Sequence[Row]:
    cases = load_cases([str(EXAMPLES / scenario)], None)
    comparison = compare(runner, engine, cases, programs, seeds, requirements=[REQUIREMENT], alone=False)
    for warning in comparison.warnings:
        print("warning:", warning)
    return comparison.rows[0]


def cost(row: Row) -> float:
    return mean_interval([run.cost for run in row.runs]).estimate


def p95_ms(row: Row) -> float:
    return row.assessments[0].interval.estimate


def tuned(rows: Sequence[Row]) -> list[Row]:
    """The cheapest setting within the bound, and the cheapest whose whole interval is; or else the closest."""
    within = [row for row in rows if REQUIREMENT.holds(p95_ms(row))]
    surely = [row for row in within if row.assessments[0].met]
    chosen = [min(group, key=cost) for group in (within, surely) if group] or [min(rows, key=p95_ms)]
    return list(dict.fromkeys(chosen))


def show(title: str, rows: Sequence[Row], winner: Row | None = None) -> None:
    print(f"\n{title}\n{'':40} {'cost':>6} {'p95 ms':>7} {'95% interval':>14}  {'bound':9}", end="")
    print("  cost above the winner's" if winner else "")
    for row in sorted(rows, key=cost):
        assessment = row.assessments[0]
        span = f"{assessment.interval.low:.0f} to {assessment.interval.high:.0f}"
        line = f"{row.scheduler:40} {cost(row):6.3f} {p95_ms(row):7.0f} {span:>14}  {assessment.verdict:9}"
        if winner and row is not winner:
            gap = mean_interval([own.cost - other.cost for own, other in zip(row.runs, winner.runs, strict=True)])
            line += f"  {gap.estimate:+.3f} ({gap.low:+.3f} to {gap.high:+.3f})"
        print(line, flush=True)


def verdict(winner: Row, rivals: Sequence[Row]) -> str:
    """A rival counts as meeting the bound on its estimate alone; the winner needs its whole interval."""
    cheaper = [row.scheduler for row in rivals if REQUIREMENT.holds(p95_ms(row)) and cost(row) <= cost(winner)]
    names = ", ".join(cheaper) or "none"
    return f"The winner's bound is {winner.assessments[0].verdict}. Rivals within it that cost no more: {names}."


def held_out(runner: Runner, engine: str, winner: Program, rivals: Sequence[str], seeds: range) -> Sequence[Row]:
    own, *others = measure(runner, engine, "video_later.toml", [winner, *map(load_scheduler, rivals)], seeds)
    show(f"Held-out stretch, {engine}, seeds 1-{len(seeds)}", [own, *others], own)
    print(verdict(own, others))
    return others


def contenders(rows: Sequence[Row]) -> list[str]:
    """Those that meet or nearly meet the bound, cheapest first. One stands for all with the same figures."""
    distinct: dict[tuple[float, int], str] = {}
    for row in sorted(rows, key=lambda row: round(cost(row), 3)):
        if p95_ms(row) <= NEARLY * REQUIREMENT.bound:
            distinct.setdefault((round(cost(row), 3), round(p95_ms(row))), row.scheduler)
    return list(distinct.values())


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

    with open_runner(options.jobs) as runner:
        seeds = range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + options.tuning_seeds)
        chosen = []
        for name in library():
            rows = measure(runner, "fast", "video.toml", variants(name), seeds)
            chosen += tuned(rows)
        show(f"Training stretch, fast, seeds {seeds[0]}-{seeds[-1]}: the tuned constants", chosen)
        if not options.seeds:
            return
        winner = Program("winner", load_scheduler(str(options.winner)).source)
        rivals = held_out(runner, "ns3", winner, [row.scheduler for row in chosen], range(1, options.seeds + 1))
        if options.kernel_seeds:
            names = contenders(rivals)[: options.kernel_rivals]
            held_out(runner, "mininet", winner, [*names, "linux_default"], range(1, options.kernel_seeds + 1))


if __name__ == "__main__":
    main()
