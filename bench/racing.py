"""The CPU time that the full mode needs for one test score, with early dropping and without.

FOLDER is as for tasks.py. The search without dropping runs for `--generations`, and the other for three quarters of
that CPU time. The middle of the candidates is scored on test/ as they go, and the curves are averaged over the seeds.
The score to reach lies two thirds of the way from the start to where the search without dropping ends. The start is a
plain rule, since from the default one there is too little to gain for a time to be measured.

`--control` adds a search that saves about as many runs without dropping anyone, by using fewer scenarios.
"""

import argparse
import math
import re
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from common import Figures, print_figures, run_script
from evolution import Enough
from tasks import GOALS, RIVALS, scenarios_of

import neatmp

WAY = 2 / 3
SHARES = np.array([0, 0.125, 0.25, 0.375, 0.5, 0.75, 1])  # of the time, at which a search is tested
TEST_SEEDS = 2
CONTROL_SHARE = 0.46  # of the scenarios
DEFAULT_GENERATIONS, DEFAULT_SEEDS, DEFAULT_START = 8, 2, "ecf"


class Watcher:
    """A listener. After each generation it notes all that has been spent, and the middle of the candidates."""

    def __init__(self, folder: Path, generations: float, limit_s: float) -> None:
        self.cpu_s, self.packets, self.middles = [], [], []
        self._folder, self._generations, self._limit_s = folder, generations, limit_s
        self._others, self._own_s, self._since = set(psutil.Process().children()), 0.0, time.process_time()

    def __call__(self, event: neatmp.Generation) -> None:
        self._own_s += time.process_time() - self._since
        workers = set(psutil.Process().children()) - self._others
        self.cpu_s.append(self._own_s + sum(sum(worker.cpu_times()[:2]) for worker in workers))
        self.packets.append(sum(self.packets[-1:]) + event.packets)
        comment, middle, *_ = re.split(r"(?m)^(?=genomestart)", (self._folder / "population.txt").read_text())
        (self._folder / "middle.genome").write_text(comment + middle)
        self.middles.append(neatmp.translate(self._folder / "middle.genome"))
        if event.generation >= self._generations or self.cpu_s[-1] >= self._limit_s:
            raise Enough
        self._since = time.process_time()


class Stay:
    """An optimiser that proposes the start, which is how a benchmark gets its program."""

    def __init__(self, space: neatmp.Space) -> None:
        self._start = space.start

    def ask(self) -> list[Sequence[float]]:
        return [self._start]

    def tell(self, scores: list[float]) -> None:
        pass


def watched(most: float = math.inf, limit_s: float = math.inf, **settings) -> Watcher:
    with tempfile.TemporaryDirectory() as folder, suppress(Enough):
        watcher = Watcher(Path(folder), most, limit_s)
        neatmp.evolve(**settings, generations=1000, test_share=0, seeds=1, jobs=1, out=folder, listeners=[watcher])
    return watcher


def curves(folder: Path, task: str, generations: int, seeds: int, start: str, control: bool) -> dict[str, np.ndarray]:
    """For each search, its CPU seconds, its packets and its test score's logarithm at each of SHARES."""
    goal, training = GOALS[task] | {"reference": RIVALS[task]}, scenarios_of(folder / "train", task)
    settings = goal | {"scenarios": training, "start": start}
    fewer = {"racing": False, "batch": math.ceil(CONTROL_SHARE * len(training))}
    others = {"with": {}} | ({"control": fewer} if control else {})
    first, found = watched(1, search=Stay, **settings).middles[0], {name: [] for name in ("without", *others)}
    with neatmp.Problem(scenarios_of(folder / "test", task), floor=0, jobs=1, **goal) as test:
        for seed in range(1, seeds + 1):
            plain = watched(generations, racing=False, seed=seed, **settings)
            times_s = SHARES * plain.cpu_s[-1]
            searches = {name: watched(limit_s=times_s[-2], seed=seed, **settings | others[name]) for name in others}
            for name, each in (searches | {"without": plain}).items():
                steps = [(0, 0, first), *zip(each.cpu_s, each.packets, each.middles, strict=True)]
                chosen = [min(steps, key=lambda step: abs(step[0] - at_s)) for at_s in times_s]
                cpu_s, packets, programs = zip(*chosen, strict=True)
                found[name].append([cpu_s, packets, np.log(test.score(programs, seeds=TEST_SEEDS))])
    return {name: np.mean(each, axis=0) for name, each in found.items()}


def spent(curve: np.ndarray, score: float) -> np.ndarray:
    """The CPU seconds and packets with which a curve first reaches a score; infinite if it never does."""
    *costs, scores = curve
    if scores.max() < score:
        return np.full(2, np.inf)
    last = int(np.argmax(scores >= score))
    return np.array([np.interp(score, scores[last - 1 : last + 1], each[last - 1 : last + 1]) for each in costs])


def time_to_score(
    folder: Path | None,
    tasks: Sequence[str] = tuple(GOALS),
    generations: int = DEFAULT_GENERATIONS,
    seeds: int = DEFAULT_SEEDS,
    start: str = DEFAULT_START,
    control: bool = False,
) -> Figures:
    if folder is None:
        yield "CPU time to a score, with dropping / without", "needs --tasks FOLDER"
        return
    for task in tasks:
        found = curves(folder, task, generations, seeds, start, control)
        for name, (cpu_s, _, scores) in found.items():
            yield f"{task}, {name}: scores up to {cpu_s[-1]:.0f} CPU s", " ".join(f"{x:.4f}" for x in np.exp(scores))
        before, *_, late, last = found["without"][-1]
        wanted = before + WAY * ((late + last) / 2 - before)
        for name in list(found)[1:]:
            figure = "there was nothing to gain"
            if wanted > before:
                cpu, packets = spent(found[name], wanted) / spent(found["without"], wanted)
                figure = f"{cpu:.2f} ({packets:.2f} in packets), to {math.exp(wanted):.4f}"
            yield f"CPU time to a score, {task}, {name} / without", figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--tasks", nargs="+", choices=GOALS, default=list(GOALS))
    parser.add_argument("--generations", type=int, default=DEFAULT_GENERATIONS)
    parser.add_argument("--seeds", type=int, default=DEFAULT_SEEDS, help="searches of each kind")
    parser.add_argument("--start", default=DEFAULT_START)
    parser.add_argument("--control", action="store_true")
    print_figures(time_to_score(**vars(parser.parse_args())))


if __name__ == "__main__":
    run_script(main)
