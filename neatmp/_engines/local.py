"""The runner for this machine: supervised worker processes that live from one call to the next."""

import shutil
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from multiprocessing.connection import wait
from pathlib import Path

from neatmp._engines.backlog import Backlog, Timings
from neatmp._engines.job import Job
from neatmp._engines.registry import prepare
from neatmp._engines.result import Result
from neatmp._engines.runner import OnDone
from neatmp._engines.worker import Worker
from neatmp._errors import RunError

BATCH_SECONDS = 0.15
CHECK_SECONDS = 1.0
MAX_IDLE_CHECKS = 15  # counted, not timed, so that a suspended laptop is not taken for a hang
MAX_ATTEMPTS = 4  # of a job whose worker is killed or gets stuck

_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class LocalRunner:
    def __init__(self, workers: int, cancelled: threading.Event | None = None) -> None:
        self._cancelled = cancelled  # lets another thread end a run
        self._capacity = workers
        self._idle: list[Worker] = []
        self._busy: dict[Worker, list[int]] = {}  # with the indices of their jobs
        self._timings = Timings()
        self._prepared: set[str] = set()

    def run(self, jobs: Sequence[Job], on_done: OnDone | None = None) -> list[Result]:
        for engine in {job.engine for job in jobs} - self._prepared:
            prepare(engine)
            self._prepared.add(engine)
        if any(job.log for job in jobs):
            return self._run_logged(jobs, on_done)
        return self._run(jobs, on_done)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()

    def _run_logged(self, jobs: Sequence[Job], on_done: OnDone | None) -> list[Result]:
        """Give each job a log of its own, and join them in order, so that the file is the same for any --jobs."""
        with tempfile.TemporaryDirectory(prefix="neatmp-") as folder:
            apart = [replace(job, log=job.log and Path(folder, str(index))) for index, job in enumerate(jobs)]
            results = self._run(apart, on_done)
            for job, own in zip(jobs, apart, strict=True):
                if job.log and own.log:
                    try:
                        with own.log.open("rb") as part, job.log.open("ab") as log:
                            shutil.copyfileobj(part, log)
                    except OSError as error:
                        raise RunError(f"cannot write {job.log}: {error.strerror}") from None
        return results

    def _run(self, jobs: Sequence[Job], on_done: OnDone | None) -> list[Result]:
        results: dict[int, Result] = {}
        backlog = Backlog(jobs, self._timings, BATCH_SECONDS)
        attempts: Counter[int] = Counter()
        try:
            self._hand_out(jobs, backlog)
            for worker, stuck in self._finished_workers():
                batch = self._busy[worker]
                reply = None if stuck else worker.receive()
                if reply is None:
                    _judge_loss(worker, batch, attempts, stuck)
                    del self._busy[worker]
                    _forget_logs(worker.jobs)
                    backlog.put(batch)
                    self._hand_out(jobs, backlog)
                    continue
                if reply.error:
                    raise reply.error
                for index, result in zip(batch, reply.results, strict=True):
                    results[index] = result
                    self._timings.record(jobs[index], result)
                del self._busy[worker]
                if reply.worn_out:
                    worker.stop()
                else:
                    self._idle.append(worker)
                self._hand_out(jobs, backlog)
                if on_done:
                    for result in reply.results:
                        on_done(result)
        finally:
            while self._busy:
                self._busy.popitem()[0].stop()
        return [results[index] for index in range(len(jobs))]

    def _hand_out(self, jobs: Sequence[Job], backlog: Backlog) -> None:
        # All start before any is sent to, because sending a large scenario waits for the worker to be up.
        while len(self._idle) < min(self._capacity - len(self._busy), len(backlog)):
            self._idle.insert(0, Worker())
        while backlog and self._idle:
            worker = self._idle.pop()
            self._busy[worker] = backlog.take(self._capacity)
            worker.send([jobs[index] for index in self._busy[worker]])

    def _finished_workers(self) -> Iterator[tuple[Worker, bool]]:
        """Each worker that has replied, died or got stuck, and whether it is stuck, until none is busy."""
        next_check = time.monotonic() + CHECK_SECONDS
        while self._busy:
            ready = wait([worker.connection for worker in self._busy], CHECK_SECONDS)
            for worker in [worker for worker in self._busy if worker.connection in ready]:
                yield worker, False
            if time.monotonic() >= next_check:
                next_check = time.monotonic() + CHECK_SECONDS
                if self._cancelled and self._cancelled.is_set():
                    raise RunError("the run was cancelled")
                for worker in [worker for worker in self._busy if worker.idle_checks() >= MAX_IDLE_CHECKS]:
                    yield worker, True


def _judge_loss(worker: Worker, batch: Sequence[int], attempts: Counter[int], stuck: bool) -> None:
    """Bury a worker. Raise if its job is to blame; return if the batch deserves another try."""
    if stuck:
        worker.signal(signal.SIGKILL)
    place, code = worker.post_mortem()
    job, index = worker.jobs[place or 0], batch[place or 0]
    if code == -signal.SIGPROF:
        raise RunError(f"the simulation of {job} hung: it used far more CPU time than a run of its size can need")
    if -code not in _FROM_OUTSIDE and code != 128 + signal.SIGTERM:
        how = f"exit status {code}" if code >= 0 else signal.strsignal(-code)
        if place is None:
            raise RunError(f"a worker process ended before it could run {job}: {how}")
        raise RunError(f"the simulation of {job} crashed: {how}")
    attempts[index] += 2 if stuck else 1
    if attempts[index] >= MAX_ATTEMPTS:
        if stuck:
            raise RunError(f"the simulation of {job} hung: it stopped running, and did so again in a new worker")
        raise RunError(
            f"the simulation of {job} was killed each time that it was tried\n"
            "  fix: if the machine ran out of memory, lower --jobs or shorten the scenario"
        )


def _forget_logs(jobs: Sequence[Job]) -> None:
    for job in jobs:
        if job.log:
            job.log.unlink(missing_ok=True)
