"""Small evolutions, and made-up runs."""

import json
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
from support.cli import TWO_PATHS, made_up_result, neatmp
from support.scenario import make_scenario

from neatmp._engines import Samples, local, run_job
from neatmp._evolution.fitness import Goal, ScoredRun
from neatmp.eval import Case, load_objective, parse_requirement

SMALL = {
    "scenarios": "net.toml",
    "objective": "thesis",
    "engine": "fast",
    "population": 12,
    "generations": 3,
    "seeds": 1,
    "final-seeds": 4,
}


def arguments(folder: Path, *more, **flags) -> list[str]:
    """A small evolution in `folder`, on net.toml there. A flag that is None is left out."""
    if not (folder / "net.toml").exists():
        (folder / "net.toml").write_text(TWO_PATHS)
    flags = SMALL | {"jobs": 1, "out": "run"} | {key.replace("_", "-"): value for key, value in flags.items()}
    words = [word for key, value in flags.items() if value is not None for word in (f"--{key}", *str(value).split())]
    return ["evolve", *words, *map(str, more)]


def evolve(folder: Path, *more, status=0, report=False, **flags):
    """The fast engine runs in this process, which saves starting a worker. The report is written only if asked for."""
    with (
        in_process() if not flags.keys() & {"engine", "dask"} else nullcontext(),
        nullcontext() if report else patch("neatmp._evolution.outputs.write_evolution_report"),
        nullcontext() if report else patch("neatmp._evolution.outputs.gather_for_trials"),
    ):
        finished = neatmp(*arguments(folder, *more, **flags), cwd=folder)
    assert finished.status == status, finished.stderr
    return finished


def in_process():
    return patch.object(local, "LocalRunner", _InProcess)


def winner_of(run: Path) -> tuple[bytes, bytes]:
    return (run / "winner.genome").read_bytes(), (run / "winner.progmp").read_bytes()


def record_of(run: Path):
    return json.loads((run / "run.json").read_text())


def goal_of(*scenario_texts, floor=0.9, require=(), **settings) -> Goal:
    scenarios = [make_scenario(text, overrides={"mss": str(1000 + n)}) for n, text in enumerate(scenario_texts)]
    cases = [Case(scenario, load_objective("thesis")) for scenario in scenarios]
    return Goal(cases, floor, [parse_requirement(text) for text in require], **settings)


def outcomes(*values, latencies_ms=None, **fields) -> list[ScoredRun]:
    """One for each value, which is its score."""
    samples = [Samples(np.empty(0), np.array(each, float), len(each)) for each in latencies_ms or ()]
    return [
        ScoredRun(value, made_up_result(value=value, samples=samples[index] if samples else None, **fields))
        for index, value in enumerate(values)
    ]


class FormulaRunner:
    """Gives each job the fields that a function of the job returns, and remembers the jobs."""

    def __init__(self, fields):
        self._fields, self.jobs = fields, []

    def run(self, jobs, on_done=None):
        self.jobs += jobs
        return [made_up_result(seed=job.seed, **self._fields(job)) for job in jobs]


class _InProcess:
    def __init__(self, workers):
        pass

    def run(self, jobs, on_done=None):
        return list(map(run_job, jobs))

    def close(self):
        pass
