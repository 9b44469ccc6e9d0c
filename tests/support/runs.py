"""Short ways to run a scenario in this process."""

import json
from pathlib import Path

import pytest
from support.scenario import make_scenario

from neatmp._engines import Job, run_job
from neatmp._program import Program, load_scheduler

SIMULATORS = ["fast", pytest.param("ns3", marks=pytest.mark.ns3)]


def program(scheduler):
    """A shipped scheduler's name, or the statements of a program."""
    if ";" not in scheduler:
        return load_scheduler(scheduler)
    return Program("test", f"SCHEDULER test;\n{scheduler}", Path("test.progmp"))


def run(text, scheduler="min_rtt", engine="fast", seed=1, log=None):
    return run_job(Job(engine, make_scenario(text), program(scheduler), seed, keep_samples=True, log=log))


def logged(text, scheduler, folder, engine="fast"):
    """The result, and every scheduler run."""
    log = folder / "log.jsonl"
    log.write_text("")
    result = run(text, scheduler, engine, log=log)
    return result, [json.loads(line) for line in log.read_text().splitlines()]
