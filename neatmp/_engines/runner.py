"""Running many jobs, on this machine's cores or on a Dask cluster."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Protocol, TypeVar

from neatmp._engines.job import Job
from neatmp._engines.result import Result
from neatmp._errors import InputError, RunError

MAX_JOBS = 1024
_FEWEST_IN_SHARE = 4

OnDone = Callable[[Result], object]
T = TypeVar("T")
U = TypeVar("U")


class Runner(Protocol):
    def run(self, jobs: Sequence[Job], on_done: OnDone | None = None) -> list[Result]:
        """The jobs' results, in the jobs' order. `on_done` gets each one as it arrives, in the calling thread.

        A job that fails raises RunError. The runner can be used again after any exception.
        """

    def map(self, function: Callable[[T], U], items: Sequence[T]) -> list[U]:
        """A quick, pure function's values, which the workers share out. All three must be fit for pickling.

        Whatever a worker fails to deliver is computed here, so an error is raised as it would be without workers.
        """


def shares(items: Sequence[T], workers: int) -> list[Sequence[T]]:
    """The items in order, in a part for each worker that is worth a message."""
    size = max(_FEWEST_IN_SHARE, math.ceil(len(items) / workers))
    return [items[start : start + size] for start in range(0, len(items), size)]


def joined(function: Callable[[T], U], parts: Sequence[Sequence[T]], replies: Sequence[list[U] | None]) -> list[U]:
    return [value for part, reply in zip(parts, replies, strict=True) for value in reply or map(function, part)]


@contextmanager
def open_runner(jobs: int | None = None, dask: str | None = None) -> Iterator[Runner]:
    """A runner with up to `jobs` local workers, which start when first needed, or with a Dask scheduler's."""
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"`jobs=` is {jobs}", f"give 1 to {MAX_JOBS}, or leave it out to use every core")
    if dask is not None:
        try:
            from neatmp._engines.cluster import ClusterRunner
        except ImportError as error:
            raise RunError(f"`dask=` needs Dask: {error}\n  fix: pip install 'dask[distributed]'") from None

        with closing(ClusterRunner(dask)) as cluster:
            yield cluster
        return
    from neatmp._engines.local import LocalRunner

    with closing(LocalRunner(jobs or usable_cores())) as local:
        yield local


def usable_cores() -> int:
    """The cores that this process may run on, within its container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or a quota of "max"
        quota_us, period_us = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota_us / period_us))
    return cores
