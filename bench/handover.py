"""What a path's signal is worth: to Fahmi's replication on the train line, and to learning on real drives."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import ENGINES, SCENARIOS, geometric_mean, paired_ratio, print_table, run_script

import neatmp

NEVER, ALWAYS = "smart_replication:R1=100", "smart_replication:R1=0"
SCHEDULERS = (NEVER, ALWAYS, "smart_replication", "smart_replication:R1=60")
RIVALS = [str(SCENARIOS / f"{name}.progmp") for name in ("strongest_signal", "rescue_overdue")]
LINES = {
    "plain": {},
    "urgent": {"workload.deadline": "25ms"},
    "loaded": {"workload.size": "150kB"},
    "unforeseen": {"*.burst_length": "120ms", "*.burst_gap": "90s"},
}
RESAMPLES = 2000

PAIRS = {"train": ((1, 3), (4, 6)), "test": ((2, 5), (7, 8))}
DRIVE = """[[path]]
trace = "{file}"
trace_column = "DL_bitrate"
trace_unit = "kbit"
signal_column = "RSRP"
delay = "{delay}"
queue = 200
"""
VIDEO = """duration = "20s"
congestion_control = "cubic"
objective = "latency"
[workload]
type = "objects"
size = "16667B"
interval = "33333us"
deadline = "150ms"
"""


def late_and_copies(scenario: neatmp.Scenario, scheduler: str, **settings) -> np.ndarray:
    """By seed: the share of late frames, and the bytes sent again for each delivered."""
    runs = neatmp.simulate(scenario, scheduler, **settings)
    return np.array([[1 - run.on_time_share, run.extra_share / (1 - run.extra_share)] for run in runs])


def share_of_the_way(ours: np.ndarray, never: np.ndarray, always: np.ndarray) -> str:
    """From no replication to full replication, with a 95% interval from resampled seeds."""
    seeds = np.random.default_rng(1).integers(len(ours), size=(RESAMPLES, len(ours)))
    with np.errstate(all="ignore"):
        low, high = np.nanquantile((ours - never)[seeds].sum(1) / (always - never)[seeds].sum(1), [0.025, 0.975])
    return f"{(ours - never).sum() / (always - never).sum():.0%} ({100 * low:.0f}, {100 * high:.0f})"


def train_line(options: argparse.Namespace) -> None:
    [line] = neatmp.load_scenarios("train")
    settings = {key: getattr(options, key) for key in ("engine", "seeds", "jobs")}
    for title in options.lines:
        scenario = line.with_settings(LINES[title])
        found = {name: late_and_copies(scenario, name, **settings) for name in (*SCHEDULERS, *options.also)}
        print_table(
            [title, "late frames", "copies", "of full replication's gain", "of its copies"],
            (
                [Path(name).stem, f"{ours[:, 0].mean():.3%}", f"{ours[:, 1].mean():.3f}"]
                + [share_of_the_way(ours[:, each], found[NEVER][:, each], found[ALWAYS][:, each]) for each in (0, 1)]
                for name, ours in found.items()
            ),
        )


def windows(logs: Path, half: str, folder: Path) -> list[neatmp.Scenario]:
    found = []
    for pair in PAIRS[half]:
        files = (logs.resolve() / f"drive_{number}.csv" for number in pair)
        paths = (DRIVE.format(file=file, delay=delay) for file, delay in zip(files, ("15ms", "30ms"), strict=True))
        (whole := folder / f"whole_{pair[0]}.toml").write_text(VIDEO + "".join(paths))
        found += neatmp.cut(whole, out=folder / f"pair_{pair[0]}.toml", align="start")
    return found


def drives(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        train, test = (windows(options.logs, half, Path(folder)) for half in PAIRS)
    print(f"{len(train)} windows to train on, {len(test)} to test on")
    rows, ratios = [], []
    for seed in range(1, options.searches + 1):
        p95_ms = {}
        for inputs in ([], ["signal_weakness", "signal_fall"]):
            run = neatmp.evolve(
                scenarios=train,
                test_share=0,
                mode="full",
                inputs=inputs or ["base_ms"],  # any choice of inputs replaces the default, which has the signal's
                reference="redundant",
                require="mean extra_share<=0.15",
                generations=options.generations,
                seeds=1,
                batch=24,
                final_seeds=2,
                seed=seed,
                jobs=options.jobs,
            )
            runs = neatmp.simulate(test, run.winner, seeds=3, jobs=options.jobs).to_frame()
            p95_ms[bool(inputs)] = np.exp(np.log(runs.latency_p95_ms).groupby(runs.scenario).mean())
            figures = np.exp(np.log(runs.latency_p95_ms).mean()), runs.on_time_share.mean(), runs.extra_share.mean()
            rows.append([seed, "with" if inputs else "without", *"{:.0f} {:.1%} {:.3f}".format(*figures).split()])
            print(rows[-1], flush=True)
        ratios.append(p95_ms[True] / p95_ms[False])
    print_table(["search", "signal", "p95 ms", "on time", "extra share"], rows)
    for unit, axis in (("window", 0), ("search", 1)):
        means = np.exp(np.log(ratios).mean(axis=axis))
        print(f"p95 with / without, by {unit}: {geometric_mean([paired_ratio([each], [1]) for each in means])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    parts = parser.add_subparsers(required=True)
    line = parts.add_parser("train")
    line.set_defaults(run=train_line)
    line.add_argument("--engine", choices=ENGINES, default="fast")
    line.add_argument("--seeds", type=int, default=100)
    line.add_argument("--lines", nargs="+", choices=list(LINES), default=list(LINES))
    line.add_argument("--also", nargs="*", default=[*RIVALS, "universal"])
    learning = parts.add_parser("drives")
    learning.set_defaults(run=drives)
    learning.add_argument("logs", type=Path, help="the folder of drive_1.csv to drive_8.csv")
    learning.add_argument("--searches", type=int, default=3)
    learning.add_argument("--generations", type=int, default=40)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    run_script(main)
