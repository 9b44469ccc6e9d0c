"""What each congestion control does at a bottleneck: its share beside single-path flows, and the queue that it keeps."""

import argparse
from pathlib import Path
from statistics import fmean

from neatmp._engines import Job, Result, Runner, open_runner
from neatmp._program import load_scheduler
from neatmp._scenario import load_scenarios

CONTROLS = ("reno", "cubic", "bbr", "lia", "olia", "balia", "wvegas", "cmpbbr")
SCENARIOS = Path(__file__).parent / "scenarios"
EMPTY_DELAY_MS = 20 + 1476 * 8 / 5e3


def run(runner: Runner, engine: str, name: str, control: str, seeds: int) -> list[Result]:
    [scenario] = load_scenarios(str(SCENARIOS / f"{name}.toml"), overrides={"congestion_control": control})
    program = load_scheduler("min_rtt")
    return runner.run([Job(engine, scenario, program, seed) for seed in range(1, seeds + 1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default="fast")
    parser.add_argument("--controls", nargs="+", default=CONTROLS)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    print("control  share of one flow's  alone: Mbit/s  queueing ms")
    with open_runner() as runner:
        for control in options.controls:
            shared = run(runner, options.engine, "shared_bottleneck", control, options.seeds)
            alone = run(runner, options.engine, "deep_queue", control, 1)[0]
            share = fmean(r.goodput_mbps for r in shared) / fmean(fmean(r.cross_mbps) for r in shared)
            print(f"{control:8} {share:19.2f} {alone.goodput_mbps:14.2f} {alone.delay_ms - EMPTY_DELAY_MS:12.1f}")


if __name__ == "__main__":
    main()
