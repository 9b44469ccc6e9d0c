"""The runner for a Dask cluster. Dask carries the scenarios, and cancels the work of a client that has gone.

Each batch names its worker. Dask would otherwise give work to one that has just joined, before its version is known.
"""

import asyncio
import logging
import pickle
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any

import dask.config
import distributed
from distributed.comm.core import CommClosedError

from neatmp._engines import remote
from neatmp._engines.backlog import Backlog, Batch, Kind
from neatmp._engines.job import Job
from neatmp._engines.result import Result
from neatmp._engines.roster import POLL_SECONDS, Roster
from neatmp._engines.runner import OnDone, T, U, joined, shares
from neatmp._errors import Error, InputError, RunError, log

BATCH_SECONDS = 0.5
MAP_SECONDS = 30
CONNECT_SECONDS = 10
NOTICE_SECONDS = 120  # without a result, before the user is told
MAX_LOSSES = 8  # of one job's Dask workers
_GOODBYE_SECONDS = 2
_ADDRESS = re.compile(r"(?:[a-z]+://)?(?:\[[0-9a-fA-F:.]+\]|[\w.-]+):(?P<port>[0-9]{1,5})/?")

_Busy = dict[Future[Any], tuple[str, Batch]]  # with the address of its worker


class ClusterRunner:
    def __init__(self, address: str) -> None:
        # Dask logs a traceback for each lost connection, which the runner reports in its own words.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL + 1)
        connect: Any = distributed.Client
        try:
            if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match["port"]) < 65536:
                raise ValueError("it is not an address")
            self._client = connect(address.rstrip("/"), timeout=CONNECT_SECONDS, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise InputError(f"`dask=` is '{address}': {error}", "give the one that `dask scheduler` prints") from None
        except Exception as error:
            fix = "start one with `dask scheduler`, and give the address that it prints"
            raise RunError(f"cannot reach a Dask scheduler at {address}: {error}\n  fix: {fix}") from None
        self._address, self._roster = address, Roster(self._client)
        self._scenarios: dict[int, tuple[Any, object]] = {}  # by id: Dask's copy, and the scenario, to keep its id
        self._seconds: dict[Kind, float] = {}
        self._running = threading.RLock()

    def run(self, jobs: Sequence[Job], on_done: OnDone | None = None) -> list[Result]:
        if any(job.log for job in jobs):
            raise InputError("a cluster's workers cannot write a log on this machine", "leave out `dask=`")
        with self._running:
            return self._run(jobs, on_done)

    def map(self, function: Callable[[T], U], items: Sequence[T]) -> list[U]:
        with self._running:
            slots, futures = list(Counter(self._roster.last_usable).elements()), []
            parts = shares(items, len(slots) or 1)
            try:
                for part, worker in zip(parts, slots, strict=False):
                    work = (remote.map_items, pickle.dumps((function, part)))
                    futures.append(self._start(self._client.submit, *work, workers=[worker], pure=False))
                wait(futures, MAP_SECONDS)
                replies = [each.result() if _has_result(each) else None for each in futures]
            finally:
                for future in futures:
                    future.cancel()
        return joined(function, parts, replies or [None] * len(parts))

    def close(self) -> None:
        if not self._running.acquire(blocking=False):  # the interpreter is ending around a daemon thread's run
            return
        with suppress(Exception):
            self._start(self._client.run, remote.rest, on_error="ignore").result(_GOODBYE_SECONDS)
        with suppress(Exception):
            self._client.close(timeout=_GOODBYE_SECONDS)
        self._running.release()

    def _run(self, jobs: Sequence[Job], on_done: OnDone | None) -> list[Result]:
        engines, backlog = frozenset(job.engine for job in jobs), Backlog(jobs, self._seconds, BATCH_SECONDS)
        busy: _Busy = {}
        last_news = time.monotonic()
        try:
            while backlog or busy:
                for result in self._advance(backlog, busy, engines):
                    last_news = time.monotonic()
                    if on_done:
                        on_done(result)
                if time.monotonic() > last_news + NOTICE_SECONDS:
                    last_news = time.monotonic()
                    log.warning("still waiting: the Dask cluster has sent no result for %s s", NOTICE_SECONDS)
        finally:
            for future in busy:
                future.cancel()
        return [backlog.results[index] for index in range(len(jobs))]

    def _advance(self, backlog: Backlog, busy: _Busy, engines: frozenset[str]) -> list[Result]:
        try:
            self._hand_out(backlog, busy, self._roster.usable(engines))
            wait(busy, POLL_SECONDS, FIRST_COMPLETED)
            return self._collect(backlog, busy)
        except Error:
            raise
        except Exception as error:
            if isinstance(error, CommClosedError | TimeoutError) or self._client.status != "running":
                raise RunError(f"lost the connection to the Dask scheduler at {self._address}") from error
            raise RunError(f"Dask failed: {type(error).__name__}: {error}") from error

    def _hand_out(self, backlog: Backlog, busy: _Busy, threads: dict[str, int]) -> None:
        """One batch for each thread. Except near the end, each worker has one more waiting, to hide the round trip."""
        load, total = Counter(worker for worker, _ in busy.values()), sum(threads.values())
        for spare, reserve in ((0, 0), (1, total)):
            for worker in threads:
                while load[worker] < threads[worker] + spare and len(backlog) > reserve:
                    batch = backlog.take(total)
                    work = (remote.run_jobs, self._scenario(batch), batch.pickled_jobs())
                    busy[self._start(self._client.submit, *work, workers=[worker], pure=False)] = (worker, batch)
                    load[worker] += 1

    def _collect(self, backlog: Backlog, busy: _Busy) -> list[Result]:
        arrived = []
        for future, (worker, batch) in list(busy.items()):
            if worker not in self._roster.names:
                future.cancel()
            if not future.done():
                continue
            del busy[future]
            if future.cancelled() or isinstance(future.exception(), distributed.KilledWorker):
                backlog.losses.update(batch.indices)
                if backlog.losses[batch.indices[0]] >= MAX_LOSSES:
                    raise RunError(f"{MAX_LOSSES} Dask workers were lost while they had {batch.jobs[0]}")
                backlog.put_back(batch)
            elif isinstance(reply := future.result(), InputError):
                raise reply
            elif isinstance(reply, RunError):
                raise RunError(f"on Dask worker {self._roster.names.get(worker, worker)}, {reply}")
            else:
                backlog.finish(batch, reply)
                arrived += reply
        return arrived

    def _scenario(self, batch: Batch) -> Any:
        """A task and not scattered data, so that it outlives the workers that hold it."""
        _, key = batch.kind
        if key not in self._scenarios or self._scenarios[key][0].status in ("error", "cancelled"):
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
                copy = self._client.submit(bytes, batch.pickled_scenario(), pure=False)
            self._scenarios[key] = (copy, batch.jobs[0].scenario)
        return self._scenarios[key][0]

    def _start(self, method: Any, *arguments: object, **keywords: object) -> Future[Any]:
        """Call the client on its own event loop, where nothing blocks. Cancelling releases a task."""

        async def call() -> Any:
            return await method(*arguments, **keywords)

        return asyncio.run_coroutine_threadsafe(call(), self._client.loop.asyncio_loop)


def _has_result(future: Future[Any]) -> bool:
    return future.done() and not future.cancelled() and future.exception() is None
