"""What each congestion control does at a bottleneck: its share beside single-path flows, and the queue it keeps."""

import argparse

import numpy as np
from common import SCENARIOS, paired_ratio, print_table, run_script

import neatmp

CONTROLS = ("reno", "cubic", "bbr", "lia", "olia", "balia", "wvegas", "cmpbbr")
EMPTY_DELAY_MS = 20 + 1476 * 8 / 5e3
SCHEDULERS = {"fill_windows": SCENARIOS / "fill_windows.progmp", "min_rtt_portable": "min_rtt_portable"}


def scenario(name: str, control: str) -> str:
    return f"{SCENARIOS / name}.toml[congestion_control={control}]"


def shares(control: str, scheduler: str, engine: str, seeds: int) -> np.ndarray:
    """The connection's mean goodput over a single-path flow's, as each seed moves that ratio to first order."""
    runs = neatmp.simulate(scenario("shared_bottleneck", control), SCHEDULERS[scheduler], engine=engine, seeds=seeds)
    ours = np.array([run.goodput_mbps for run in runs])
    theirs = np.array([np.mean([flow.goodput_mbps for flow in run.cross]) for run in runs])
    return ours.mean() / theirs.mean() * (1 + ours / ours.mean() - theirs / theirs.mean())


def measure(control: str, engine: str, seeds: int) -> list[str]:
    taken = [f"{shares(control, scheduler, engine, seeds).mean():.2f}" for scheduler in SCHEDULERS]
    [alone] = neatmp.simulate(scenario("deep_queue", control), "min_rtt_portable", engine=engine)
    return [control, *taken, f"{alone.goodput_mbps:.2f}", f"{alone.delay_ms - EMPTY_DELAY_MS:.1f}"]


def compare(control: str, engines: tuple[str, str], seeds: int) -> list[str]:
    ours, theirs = (shares(control, "fill_windows", engine, seeds) for engine in engines)
    return [control, f"{ours.mean():.2f}", f"{theirs.mean():.2f}", str(paired_ratio(ours, theirs))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default="fast")
    parser.add_argument("--against", metavar="ENGINE", help="compare the shares of fill_windows with this engine's")
    parser.add_argument("--controls", nargs="+", default=CONTROLS)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    if options.against:
        engines = options.engine, options.against
        header = ["control", *(f"shares, {engine}" for engine in engines), "difference"]
        print_table(header, (compare(control, engines, options.seeds) for control in options.controls))
        return
    header = ["control", *(f"shares, {name}" for name in SCHEDULERS), "alone, Mbit/s", "alone, queueing ms"]
    print_table(header, (measure(control, options.engine, options.seeds) for control in options.controls))


if __name__ == "__main__":
    run_script(main)
