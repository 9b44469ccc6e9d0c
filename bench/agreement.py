"""How closely two engines agree on the same scenarios, schedulers and seeds.

Each cell is one scenario and scheduler. It shows the reference engine's mean, and how far the other engine's mean is
from it, with a 95% interval from pairing the seeds.
"""

import argparse
from itertools import combinations, product
from pathlib import Path
from statistics import fmean

from paired import FLOOR, MEASURES, Run, gather, key_of, percent, print_table

from neatmp._engines import ENGINES, Job, check_jobs
from neatmp._errors import InputError, RunError
from neatmp._program import Program, load_scheduler
from neatmp._scenario import Scenario, load_scenarios
from neatmp.eval.statistics import paired_ratio

THESIS_SCENARIOS = ["simple_2_flow", "simple_2_flow_deep", "ddumbbell_1", "ddumbbell_2", "ddumbbell_3"]


def report(
    engine: str, reference: str, scenarios: list[Scenario], programs: list[Program], seeds: range, runs: dict[str, Run]
) -> None:
    def values(engine: str, scenario: Scenario, program: Program, measure: str) -> list[float]:
        return [max(runs[key_of(engine, scenario, program, seed)][measure], FLOOR) for seed in seeds]

    def order_agreement(measure: str) -> str:
        """Of the pairs of schedulers that the reference tells apart, how many the other engine puts the same way."""
        same = []
        for scenario, pair in product(scenarios, combinations(programs, 2)):
            ours, theirs = (
                paired_ratio(*(values(side, scenario, program, measure) for program in pair))
                for side in (engine, reference)
            )
            if theirs.verdict != "no clear difference":
                same.append((ours.estimate > 1) == (theirs.estimate > 1))
        return f"{sum(same)} of {len(same)}"

    rows = [["scenario", "scheduler", *(title for measure in MEASURES for title in (measure, engine))]]
    gaps: dict[str, list[tuple[float, str]]] = {measure: [] for measure in MEASURES}
    for scenario, program in product(scenarios, programs):
        rows.append([scenario.name, program.label])
        for measure in MEASURES:
            theirs = values(reference, scenario, program, measure)
            ratio = paired_ratio(values(engine, scenario, program, measure), theirs)
            rows[-1] += [f"{fmean(theirs):.4g}", percent(ratio)]
            gaps[measure].append((abs(ratio.estimate - 1), f"{scenario.name}, {program.label}"))

    print(f"{engine} against {reference}, seeds {seeds[0]}-{seeds[-1]}\n")
    print_table(rows)
    summary = [["measure", "mean gap", "worst gap", "worst cell", "clear pairs in the same order"]]
    for measure, cells in gaps.items():
        worst, where = max(cells)
        summary.append(
            [measure, f"{fmean(gap for gap, _ in cells):.1%}", f"{worst:.1%}", where, order_agreement(measure)]
        )
    print_table(summary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=ENGINES, default="fast")
    parser.add_argument("--reference", choices=ENGINES, default="ns3")
    parser.add_argument("--scenarios", nargs="+", default=THESIS_SCENARIOS)
    parser.add_argument("--schedulers", nargs="+", default=["min_rtt", "min_rtt_50", "round_robin_strict"])
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--keep", type=Path, metavar="FILE.json", help="store the runs here, and reuse those it has")
    parser.add_argument(
        "--reuse", nargs="*", choices=ENGINES, default=["ns3", "mininet"], help="the engines whose kept runs still hold"
    )
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    seeds = range(options.seed, options.seed + options.seeds)

    try:
        scenarios = [scenario for spec in options.scenarios for scenario in load_scenarios(spec)]
        programs = [load_scheduler(spec) for spec in options.schedulers]
        engines = options.engine, options.reference
        for engine in engines:
            check_jobs(engine, scenarios, programs)
        jobs = [Job(*fields) for fields in product(engines, scenarios, programs, seeds)]
        runs = gather(jobs, options.jobs, options.keep, options.reuse)
    except (InputError, RunError) as error:
        parser.exit(2 if isinstance(error, InputError) else 1, f"{error}\n")
    report(options.engine, options.reference, scenarios, programs, seeds, runs)


if __name__ == "__main__":
    main()
