"""Whether a scheduler does in the tunnel what it does in the other engines.

`agreement` compares `tunnel` with `mininet` on the scenarios of random_scenarios.py that both can run.
`gain` compares a learned scheduler with a rival, in `ns3` and in `tunnel`, on the same scenarios and seeds.
"""

import argparse
from itertools import count, islice

import numpy as np
from common import gains, print_figures, print_table, run_script
from random_scenarios import LINUX_CONTROLS, errors, generate, measure

import neatmp

SCHEDULERS = ("min_rtt", "round_robin", "redundant", "ecf")
FIELDS = ("goodput_mbps", "on_time_share", "cost", "extra_share")
ENGINES = ("tunnel", "mininet")


def agreement(options: argparse.Namespace) -> None:
    generated = map(generate, count(options.first))
    possible = (case for case in generated if case.control in LINUX_CONTROLS and "demoted" not in case.features)
    cases = list(islice(possible, options.scenarios))
    ours, theirs = (measure(cases, SCHEDULERS, engine, options) for engine in ENGINES)
    gaps = errors(ours, theirs)
    rows = []
    for case, *pair in zip(cases, ours.mean(-1), theirs.mean(-1), strict=True):
        figures = (f"{tunnel:.4g} / {mininet:.4g}" for tunnel, mininet in zip(*pair, strict=True))
        rows.append([case.scenario.name, case.field, *figures, case.features])
    print_table(["scenario", " / ".join(ENGINES), *SCHEDULERS, "features"], rows)
    figures = [(f"Median error, {name}", f"{np.median(gaps[:, place]):.1%}") for place, name in enumerate(SCHEDULERS)]
    figures.append(("Median error", f"{np.median(gaps):.1%} (target under 10%)"))
    figures += [(f"Within {limit:.0%}", f"{(gaps <= limit).sum()} of {gaps.size}") for limit in (0.1, 0.25)]
    print_figures(iter(figures))


def gain(options: argparse.Namespace) -> None:
    scenarios = neatmp.load_scenarios(options.scenarios)[:: options.every]
    schedulers = [neatmp.Scheduler(options.rival, name="rival"), neatmp.Scheduler(options.learned, name="learned")]
    settings = {key: getattr(options, key) for key in ("seeds", "objective", "jobs")}
    rows, found = [], {}
    for engine in options.engines:
        comparison = neatmp.compare(scenarios, schedulers, engine=engine, alone=False, **settings)
        found[engine] = gains(comparison.to_frame("overall"))["learned"]
        for name, runs in comparison.to_frame("runs").groupby("scheduler", sort=False):
            p95_ms = np.exp(np.log(runs.latency_p95_ms).mean())
            means = (f"{runs[field].astype(float).mean():.3f}" for field in FIELDS)
            rows.append([engine, name, f"{p95_ms:.1f}", *means, found[engine] if name == "learned" else ""])
    print_table(["engine", "scheduler", "p95 ms", *FIELDS, "gain"], rows)
    first, last = (found[options.engines[place]].estimate - 1 for place in (0, -1))
    kept = f"{last / first:.0%} (target 80%)" if first > 0 else "there is no gain to keep"
    print_figures(iter([(f"Share of {options.engines[0]}'s gain on {len(scenarios)} scenarios", kept)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    agreeing, gaining = commands.add_parser("agreement"), commands.add_parser("gain")
    agreeing.add_argument("--first", type=int, default=10_000, help="the number of the first scenario")
    agreeing.add_argument("--scenarios", type=int, default=20)
    gaining.add_argument("learned")
    gaining.add_argument("rival")
    gaining.add_argument("scenarios", nargs="+")
    gaining.add_argument("--objective", help="in place of the scenarios' own")
    gaining.add_argument("--every", type=int, default=1, metavar="N", help="take only each N-th scenario")
    gaining.add_argument("--engines", nargs="+", default=["ns3", "tunnel"])
    for command, function in ((agreeing, agreement), (gaining, gain)):
        command.add_argument("--seeds", type=int, default=3)
        command.add_argument("--jobs", type=int)
        command.set_defaults(function=function)
    options = parser.parse_args()
    options.function(options)


if __name__ == "__main__":
    run_script(main)
