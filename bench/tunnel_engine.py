"""The engine `tunnel` against `mininet`, on the scenarios of random_scenarios.py that both can run."""

import argparse
from itertools import count, islice

import numpy as np
from common import print_figures, print_table, run_script
from random_scenarios import LINUX_CONTROLS, errors, generate, measure

SCHEDULERS = ("min_rtt", "round_robin", "redundant", "ecf")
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=10_000, help="the number of the first scenario")
    parser.add_argument("--scenarios", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int)
    agreement(parser.parse_args())


if __name__ == "__main__":
    run_script(main)
