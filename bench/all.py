"""Every ratio of speed, cost and scaling, from one run. The rows `cores` and `dask` need two idle cores."""

import argparse
from pathlib import Path

import copies
import evolution
import kernel_cost
import overhead
import parallel
import racing
import speed
from common import ROOT, Figures, print_figures, run_script


def engines(options: argparse.Namespace) -> Figures:
    for name, scheduler, scenarios in (
        ("min_rtt", "min_rtt", ["ddumbbell_2"]),
        (options.meta, options.meta, ["ddumbbell_2"]),
        (f"{options.universal} on video", options.universal, options.video),
    ):
        fast, ns3 = speed.engine_speeds(scheduler, scenarios, options.rounds)
        yield f"Packets per CPU s, fast / ns3, {name}", f"{fast / ns3:.0f}x ({fast:,.0f} / {ns3:,.0f})"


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
    "racing": lambda options: racing.time_to_score(options.tasks),
    "parent": lambda _: parallel.workers_fed(),
    "cores": lambda _: parallel.core_speedup(),
    "dask": lambda _: parallel.dask_speedup(),
    "scaling": scaling,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    parser.add_argument("--meta", default="meta2", help="the evolved meta scheduler, by name or file")
    parser.add_argument("--universal", default="universal", help="the scheduler for the video, by name or file")
    parser.add_argument("--video", nargs="+", default=[str(ROOT / "examples" / "video.toml")], help="its scenarios")
    parser.add_argument("--tasks", type=Path, metavar="FOLDER", help="for the row `racing`, as for tasks.py")
    parser.add_argument("--rounds", type=int, default=speed.DEFAULT_ROUNDS, help="of the engines' comparison")
    options = parser.parse_args()
    for name in options.only:
        print_figures(MEASUREMENTS[name](options))


if __name__ == "__main__":
    run_script(main)
