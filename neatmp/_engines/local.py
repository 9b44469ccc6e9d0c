"""The runner for this machine: supervised worker processes that live from one call to the next."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import wait

from neatmp._engines.backlog import Backlog, Batch, Kind
from neatmp._engines.job import Job
from neatmp._engines.log_parts import log_parts
from neatmp._engines.registry import prepare
from neatmp._engines.result import Result
from neatmp._engines.runner import OnDone, T, U, joined, shares
from neatmp._engines.worker import Worker

BATCH_SECONDS = 0.15
CHECK_SECONDS = 1.0


class LocalRunner:
    """Calls from several threads may overlap. Each has its own workers while it lasts, and `close` leaves those."""

    def __init__(self, workers: int, on_check: Callable[[], None] = lambda: None) -> None:
        self._capacity = workers
        self._on_check = on_check  # may end a run, by raising
        self._idle: list[Worker] = []
        self._seconds: dict[Kind, float] = {}
        self._prepared: set[str] = set()

    def run(self, jobs: Sequence[Job], on_done: OnDone | None = None) -> list[Result]:
        for engine in {job.engine for job in jobs} - self._prepared:
            prepare(engine)
            self._prepared.add(engine)
        busy: dict[Worker, Batch] = {}
        with log_parts(jobs) as (apart, join_logs):
            backlog = Backlog(apart, self._seconds, BATCH_SECONDS)
            next_check = time.monotonic() + CHECK_SECONDS
            try:
                self._hand_out(backlog, busy)
                while busy:
                    arrived = self._collect(backlog, busy)
                    self._hand_out(backlog, busy)
                    join_logs(backlog.results)
                    if on_done:
                        for result in arrived:
                            on_done(result)
                    if time.monotonic() >= next_check:
                        next_check = time.monotonic() + CHECK_SECONDS
                        self._on_check()
                        for worker, batch in busy.items():
                            worker.check(batch)
            finally:
                for worker in busy:
                    worker.stop()
        return [backlog.results[index] for index in range(len(jobs))]

    def map(self, function: Callable[[T], U], items: Sequence[T]) -> list[U]:
        parts, busy = shares(items, self._capacity), deque[Worker]()
        replies: list[list[U] | None] = []
        try:
            for _ in parts:
                busy.append(self._take_idle() or Worker())
            for worker, part in zip(busy, parts, strict=True):
                worker.call(function, part)
            while busy:
                replies.append(busy[0].values())
                (self._idle.append if replies[-1] else Worker.stop)(busy.popleft())
        finally:
            for worker in busy:
                worker.stop()
        return joined(function, parts, replies)

    def close(self) -> None:
        while worker := self._take_idle():
            worker.stop()

    def _take_idle(self) -> Worker | None:
        with suppress(IndexError):
            return self._idle.pop()
        return None

    def _hand_out(self, backlog: Backlog, busy: dict[Worker, Batch]) -> None:
        new = []
        while backlog and len(busy) < self._capacity:
            new.append(self._take_idle() or Worker())
            busy[new[-1]] = backlog.take(self._capacity)
        for worker in new:  # only now, because sending a large scenario waits for the worker to be up
            worker.send(busy[worker])

    def _collect(self, backlog: Backlog, busy: dict[Worker, Batch]) -> list[Result]:
        """Wait for workers that have replied or died, and return the new results."""
        ready, arrived = wait([worker.socket for worker in busy], CHECK_SECONDS), []
        for worker in [worker for worker in busy if worker.socket in ready]:
            if results := worker.receive(busy[worker], backlog.losses):
                backlog.finish(busy.pop(worker), results)
                arrived += results
            else:
                backlog.put_back(busy.pop(worker))
            if results and not worker.is_worn_out():
                self._idle.append(worker)
            else:
                worker.stop()
        return arrived
