"""What runs inside a Dask worker. Each of its threads hands its batches to a supervised process."""

import pickle
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from distributed import get_worker

from neatmp._engines.job import Job
from neatmp._engines.local import LocalRunner
from neatmp._engines.registry import missing
from neatmp._engines.result import Result
from neatmp._errors import Error, RunError


def _stop_if_cancelled() -> None:
    """Dask cancels the tasks of a client that has gone, but cannot interrupt their threads."""
    worker = get_worker()
    if worker.state.tasks[worker.get_current_task()].state == "cancelled":
        raise RunError("the run was cancelled")


_RUNNER = LocalRunner(1, _stop_if_cancelled)
_load = lru_cache(maxsize=1024)(pickle.loads)  # the runner knows a scenario by its identity


def objection(engines: Iterable[str]) -> str | None:
    return next((f"it cannot run the {name} engine: {why}" for name in engines if (why := missing(name))), None)


def run_jobs(scenario: bytes, jobs: bytes) -> list[Result] | Error:
    try:
        loaded = _load(scenario)
        return _RUNNER.run([Job(scenario=loaded, **fields) for fields in pickle.loads(jobs)])
    except Error as error:
        return error.with_traceback(None)


def map_items(call: bytes) -> list[Any]:
    """In a process of its own, since a worker's threads share one interpreter."""
    return _RUNNER.map(*pickle.loads(call))


def rest() -> None:
    """End the idle processes. Those that another client still needs start again."""
    _RUNNER.close()
    _load.cache_clear()
