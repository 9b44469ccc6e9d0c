"""Learning against the best tuned rival, on five tasks over real recordings.

FOLDER has train/ and test/, each with video/*.toml, metered.toml, sparse.toml, small.toml and bulk.toml. `learn` sees
only train/. `report` scores everything that was learned for a task on test/.
"""

import argparse
import os
import re
import time
import tomllib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from common import ENGINES, geometric_mean, paired_ratio, print_table, run_script

import neatmp

GOALS = {
    "video": {"require": "mean extra_share<=0.15"},
    "metered": {"require": "mean on_time_share>=selective_compensating:R1=4"},
    "sparse": {"objective": "traffic", "require": "mean latency_p95_ms<=1.04*redundant"},
    "small": {},
    "bulk": {},
}
RIVALS = {  # the library's best on the test half, of those that tuning picked on the training half
    "video": "sos_approximate:R1=12",
    "metered": "selective_compensating:R1=4",
    "sparse": "redundant",
    "small": "ecf",
    "bulk": "redundant_if_q_empty",
}


def scenarios_of(folder: Path, task: str) -> list[neatmp.Scenario]:
    return neatmp.load_scenarios(sorted((folder / task).glob("*.toml")) or folder / f"{task}.toml")


def learn(options: argparse.Namespace, task: str) -> None:
    search = options.search or ("genetic" if options.mode == "rules" else "refine")
    parts = (search, options.start and Path(options.start).stem, options.generations or options.budget, options.seed)
    name = "-".join(str(part) for part in parts if part)
    began, cpu_before_s = time.monotonic(), sum(os.times()[:4])
    run = neatmp.evolve(
        scenarios=scenarios_of(options.folder / "train", task),
        test_share=0,
        out=options.out / task / name,
        progress=True,
        **{key: getattr(options, key) for key in ("mode", "start", "search", "seed", "final_seeds", "jobs")},
        **({"generations": options.generations} if options.generations else {"budget": options.budget}),
        reference=RIVALS[task] if options.known_rival else None,
        seeds=options.search_seeds,
        **GOALS.get(task, {}),
    )
    (run.folder / "rival").write_text(run.trials["training"].best_member)
    took = f"{time.monotonic() - began:.0f} s, {sum(os.times()[:4]) - cpu_before_s:.0f} CPU s"
    print(f"{task} {name}: {len(run.history)} generations, {took}, {len(run.winner.source.splitlines())} lines")


def bytes_written(scenario: neatmp.Scenario) -> float | None:
    """By a workload of objects whose sizes are in bytes."""
    keys = tomllib.loads(scenario.file.read_text())
    if "workload" not in keys:
        return None

    def seconds(text: str) -> float:
        number, unit = re.fullmatch(r"(\d+)(\w+)", text).groups()
        return int(number) * {"s": 1, "ms": 1e-3, "us": 1e-6}[unit]

    return (
        int(keys["workload"]["size"].removesuffix("B"))
        * seconds(keys["duration"])
        / seconds(keys["workload"]["interval"])
    )


def figures(scenarios: Sequence[neatmp.Scenario], scheduler: neatmp.Scheduler, **settings) -> dict[str, np.ndarray]:
    """Each by scenario and seed."""
    runs = list(neatmp.simulate(scenarios, scheduler, **settings))

    def by_run(value) -> np.ndarray:
        return np.array(list(map(value, runs))).reshape(len(scenarios), -1)

    if bytes_written(scenarios[0]) is None:
        return {"Mbit/s": by_run(lambda run: run.goodput_mbps)}
    written = np.array(list(map(bytes_written, scenarios)))[:, None]
    return {
        "on time": by_run(lambda run: run.on_time_share),
        "p95 ms": by_run(lambda run: run.latency_p95_ms),
        "bytes": by_run(lambda run: sum(path.bytes_sent for path in run.paths)) / written,
        "second path": by_run(lambda run: run.paths[1].bytes_sent) / written,
    }


def report(options: argparse.Namespace, task: str) -> None:
    """The gain is in the figure that the task is about, against the first rival, with the scenario as the unit."""
    runs = sorted(options.out.glob(f"{task}/{options.only}/winner.progmp"))
    rivals = dict.fromkeys([*(run.with_name("rival").read_text() for run in runs), *options.also])
    schedulers = [
        *map(neatmp.Scheduler, rivals),
        *(neatmp.Scheduler(run, name=run.parent.name.replace("-", "_")) for run in runs),
    ]
    settings = {key: getattr(options, key) for key in ("engine", "seeds", "jobs")}
    scenarios = scenarios_of(options.folder / "test", task)
    found = {each.name[-40:]: figures(scenarios, each, **settings) for each in schedulers}
    baseline = next(iter(found.values()))
    main = {"metered": "second path", "sparse": "bytes"}.get(task, "p95 ms" if "p95 ms" in baseline else "Mbit/s")

    def row(name: str, own: dict[str, np.ndarray]) -> list[object]:
        means = [np.exp(np.log(each).mean()) if key == "p95 ms" else each.mean() for key, each in own.items()]
        if main == "p95 ms":
            change = geometric_mean(
                [
                    paired_ratio(*np.exp(np.log(pair).mean(1, keepdims=True)))
                    for pair in zip(own[main], baseline[main], strict=True)
                ]
            )
        else:
            change = paired_ratio(own[main].mean(1), baseline[main].mean(1))
        return [name, *(f"{mean:.4g}" for mean in means), change]

    print(f"{task}, {options.engine}, seeds 1-{options.seeds}\n")
    print_table(["scheduler", *baseline, f"change in {main}"], (row(*pair) for pair in found.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=("learn", "report"))
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--tasks", nargs="+", default=list(GOALS))
    parser.add_argument("--out", type=Path, default=Path("runs/tasks"))
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--budget", default="10min", help="for `learn`, like all down to --search")
    parser.add_argument("--generations", type=int, help="in place of the budget")
    parser.add_argument("--known-rival", action="store_true", help="skip tuning the library")
    parser.add_argument("--search-seeds", type=int, help="`--seeds` of evolve")
    parser.add_argument("--final-seeds", type=int)
    parser.add_argument("--mode", choices=("full", "rules"))
    parser.add_argument("--start")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--search")
    parser.add_argument("--engine", choices=ENGINES, default="fast", help="for `report`, like the rest")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--only", default="*", help="a pattern for the runs' names")
    parser.add_argument("--also", nargs="*", default=["universal"], metavar="SCHEDULER")
    options = parser.parse_args()
    for task in options.tasks:
        {"learn": learn, "report": report}[options.step](options, task)


if __name__ == "__main__":
    run_script(main)
