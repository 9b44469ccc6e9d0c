"""Every ratio of speed, cost and scaling, from one run. The rows `cores` and `dask` need two idle cores."""

import argparse
from collections.abc import Callable, Iterator

import parallel
import speed

from neatmp._engines import usable_cores

Rows = Iterator[tuple[str, str, str]]  # what, measured, target


def engines(options: argparse.Namespace) -> Rows:
    for scheduler, target in (("min_rtt", 150), (options.meta, 100)):
        fast, ns3 = speed.engine_speeds(scheduler, options.rounds)
        measured = f"{fast / ns3:.0f}x ({fast:,.0f} / {ns3:,.0f})"
        yield f"Packets per CPU s, fast / ns3, {scheduler}", measured, f"at least {target}x"


def cost(_: argparse.Namespace) -> Rows:
    from evolution import generation_cost  # here, because the processes whose memory is measured import this file

    percent = generation_cost()["generation / all in ns-3, %"]
    yield "CPU time of a generation / all of it in ns-3", f"{percent:.2f}%", "at most 1.5%"


def rank(_: argparse.Namespace) -> Rows:
    from evolution import rank_correlation

    figures = rank_correlation()
    what = f"Rank correlation of fast and ns3, {figures['genomes']} genomes"
    yield what, f"{figures['rank correlation']:.3f}", "at least 0.85"


def _on_two_cores(measure: Callable[[], float]) -> str:
    return f"{measure():.2f}x" if usable_cores() >= 2 else "needs two cores"


def cores(_: argparse.Namespace) -> Rows:
    yield "Two cores against one", _on_two_cores(parallel.core_speedup), "at least 1.8x"


def dask(_: argparse.Namespace) -> Rows:
    yield "Two Dask workers against one", _on_two_cores(parallel.dask_speedup), "at least 1.7x"


def scaling(_: argparse.Namespace) -> Rows:
    for size in speed.SIZES:
        ratio, peak_mb = speed.tenfold(size)
        yield f"Ten times the {size}", f"{ratio:.1f}x CPU, {peak_mb:.0f} MB", "at most 12x, 500 MB"


def main() -> None:
    measurements = {measure.__name__: measure for measure in (engines, cost, rank, cores, dask, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=measurements, default=list(measurements))
    parser.add_argument("--meta", default="meta2", help="the evolved meta scheduler, by name or file")
    parser.add_argument("--rounds", type=int, default=speed.DEFAULT_ROUNDS, help="of the engines' comparison")
    options = parser.parse_args()
    print(f"{'':<48}{'measured':<32}target")
    for name in options.only:
        for what, measured, target in measurements[name](options):
            print(f"{what:<48}{measured:<32}{target}", flush=True)


if __name__ == "__main__":
    main()
