"""What runs inside a Dask worker. Each of its threads hands its batches to a supervised process."""

from __future__ import annotations

import pickle
import threading
import time
from typing import TYPE_CHECKING

from neatmp._engines.job import Job
from neatmp._engines.local import LocalRunner
from neatmp._engines.result import Result
from neatmp._errors import InputError, RunError

if TYPE_CHECKING:
    from neatmp._scenario import Scenario

_ABANDONED_SECONDS = 600  # a client that was killed never says goodbye


class _Visit:
    """What this worker holds for one client."""

    def __init__(self) -> None:
        self.scenarios: dict[int, Scenario] = {}
        self.idle: list[LocalRunner] = []
        self.running = 0
        self.over = threading.Event()
        self.last_used = time.monotonic()


_visits: dict[str, _Visit] = {}
_lock = threading.Lock()


def store(client: str, scenario_key: int, scenario: bytes) -> None:
    """Keep a scenario, traces and all, for the client's later batches."""
    with _lock:
        visit = _visits.setdefault(client, _Visit())
        visit.last_used = time.monotonic()
        abandoned = [
            name
            for name, other in _visits.items()
            if not other.running and visit.last_used - other.last_used > _ABANDONED_SECONDS
        ]
    visit.scenarios[scenario_key] = pickle.loads(scenario)
    for name in abandoned:
        release(name)


def run_batch(client: str, scenario_key: int, jobs: bytes) -> list[Result] | InputError | RunError | None:
    """The jobs' results, or what went wrong. None if this worker no longer has the scenario."""
    with _lock:
        visit = _visits.get(client)
        if visit is None or scenario_key not in visit.scenarios:
            return None
        runner = visit.idle.pop() if visit.idle else LocalRunner(1, visit.over)
        visit.running += 1
    try:
        return runner.run([Job(scenario=visit.scenarios[scenario_key], **fields) for fields in pickle.loads(jobs)])
    except (InputError, RunError) as error:
        return error.with_traceback(None)
    finally:
        with _lock:
            visit.running -= 1
            visit.last_used = time.monotonic()
            if visit.over.is_set():
                runner.close()
            else:
                visit.idle.append(runner)


def release(client: str) -> None:
    """Drop a client's scenarios, and end its processes, busy or not."""
    with _lock:
        if visit := _visits.pop(client, None):
            visit.over.set()
            for runner in visit.idle:
                runner.close()
