"""Every ratio of speed, cost and scaling, from one run. The rows `cores` and `dask` need two idle cores."""

import argparse

import copies
import evolution
import kernel_cost
import overhead
import parallel
import speed
from common import Figures, print_figures, run_script


def engines(options: argparse.Namespace) -> Figures:
    for scheduler in ("min_rtt", options.meta):
        fast, ns3 = speed.engine_speeds(scheduler, options.rounds)
        yield f"Packets per CPU s, fast / ns3, {scheduler}", f"{fast / ns3:.0f}x ({fast:,.0f} / {ns3:,.0f})"


def scaling(_: argparse.Namespace) -> Figures:
    for size in speed.SIZES:
        ratio, peak_mb = speed.tenfold(size)
        yield f"Ten times the {size}", f"{ratio:.1f}x CPU, {peak_mb:.0f} MB"


MEASUREMENTS = {
    "engines": engines,
    "copies": lambda _: copies.cost(),
    "kernel": lambda _: kernel_cost.cost(),
    "cost": lambda _: evolution.generation_cost(),
    "rank": lambda _: evolution.rank_correlation(),
    "overhead": lambda _: overhead.shares(),
    "cores": lambda _: parallel.core_speedup(),
    "dask": lambda _: parallel.dask_speedup(),
    "scaling": scaling,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    parser.add_argument("--meta", default="meta2", help="the evolved meta scheduler, by name or file")
    parser.add_argument("--rounds", type=int, default=speed.DEFAULT_ROUNDS, help="of the engines' comparison")
    options = parser.parse_args()
    for name in options.only:
        print_figures(MEASUREMENTS[name](options))


if __name__ == "__main__":
    run_script(main)
