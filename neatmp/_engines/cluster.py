"""The runner for a Dask cluster.

It picks each batch's worker itself. Dask would otherwise give work to one that has just joined, before its version
is known, and would wait for ever once none is left.
"""

import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from typing import Any

from neatmp._engines.backlog import Backlog, Timings
from neatmp._engines.dask_client import DaskClient, Member, Outcome
from neatmp._engines.job import Job
from neatmp._engines.result import Result
from neatmp._engines.runner import OnDone
from neatmp._errors import InputError, RunError

BATCH_SECONDS = 0.5
POLL_SECONDS = 0.5
ANSWER_SECONDS = 60  # for the scheduler to list its workers
WAIT_VARIABLE, DEFAULT_WAIT_SECONDS = "NEATMP_DASK_WAIT", 60  # for a worker, while there is none
NOTICE_SECONDS = 120  # without a result, before the user is told
MAX_ATTEMPTS = 8  # of a job whose worker is lost


class ClusterRunner:
    def __init__(self, address: str) -> None:
        self._address = address
        self._wait_seconds = _wait_seconds()
        self._client = DaskClient(address)
        self._timings = Timings()
        self._members: dict[str, Member] = {}
        self._objections: dict[tuple[Member, frozenset[str]], Future[str | None]] = {}
        self._refused: set[tuple[str, str]] = set()  # what the user has been told
        self._busy: dict[Future[Outcome], tuple[Member, list[int]]] = {}  # with the indices of their jobs
        self._next_poll = 0.0

    def run(self, jobs: Sequence[Job], on_done: OnDone | None = None) -> list[Result]:
        if any(job.log for job in jobs):
            raise InputError("a cluster's workers cannot write a log on this machine", "leave out --dask")
        engines = frozenset(job.engine for job in jobs)
        results: dict[int, Result] = {}
        backlog = Backlog(jobs, self._timings, BATCH_SECONDS)
        attempts: Counter[int] = Counter()
        patience = _Patience(self._address, self._wait_seconds)
        try:
            while len(results) < len(jobs):
                self._poll()
                usable, undecided = self._vet(engines)
                patience.check(has_workers=bool(usable), joining=bool(undecided))
                self._hand_out(jobs, backlog, usable)
                pending: list[Future[Any]] = [*self._busy, *undecided]
                if pending:
                    wait(pending, POLL_SECONDS, FIRST_COMPLETED)
                else:
                    time.sleep(POLL_SECONDS)
                for future in [future for future in self._busy if future.done()]:
                    member, batch = self._busy.pop(future)
                    outcome = self._outcome(future, member)
                    if outcome is None:
                        attempts.update(batch)
                        if attempts[batch[0]] >= MAX_ATTEMPTS:
                            raise RunError(f"{MAX_ATTEMPTS} Dask workers were lost while they had {jobs[batch[0]]}")
                        backlog.put(batch)
                        continue
                    patience.note_progress()
                    for index, result in zip(batch, outcome, strict=True):
                        results[index] = result
                        self._timings.record(jobs[index], result)
                        if on_done:
                            on_done(result)
        finally:
            while self._busy:
                self._busy.popitem()[0].cancel()
        return [results[index] for index in range(len(jobs))]

    def close(self) -> None:
        for objection in self._objections.values():
            objection.cancel()
        self._client.close()

    def _poll(self) -> None:
        """Learn which workers have come and gone."""
        if time.monotonic() < self._next_poll:
            return
        try:
            present = {member.address: member for member in self._client.members().result(ANSWER_SECONDS)}
        except Exception:
            raise RunError(f"lost the connection to the Dask scheduler at {self._address}") from None
        self._next_poll = time.monotonic() + POLL_SECONDS
        for address in self._members.keys() - present.keys():
            _tell(f"Dask worker {self._members[address]} has gone; any jobs that it had will run again")
            self._forget(self._members[address])
        self._members = present | self._members

    def _forget(self, member: Member) -> None:
        """If the worker is still there at the next poll, it is taken for a new one."""
        if self._members.get(member.address) is member:
            del self._members[member.address]
        for future, (owner, _) in self._busy.items():
            if owner is member:
                future.cancel()

    def _vet(self, engines: frozenset[str]) -> tuple[list[Member], list[Future[str | None]]]:
        """The workers that may run these engines, and the questions still open. Raises if all are refused."""
        usable, undecided, refusals = [], [], []
        members = list(self._members.values())
        for member in members:
            if (member, engines) not in self._objections:
                self._objections[member, engines] = self._client.objection(member, engines)
            answer = self._objections[member, engines]
            if not answer.done():
                undecided.append(answer)
            elif answer.cancelled() or isinstance(answer.exception(), OSError):
                self._forget(member)
            elif objection := answer.exception() or answer.result():
                refusals.append((member.address, f"Dask worker {member} is refused: {objection}"))
            else:
                usable.append(member)
        if members and len(refusals) == len(members):
            lines = "".join(f"\n  {refusal}" for _, refusal in refusals)
            raise RunError(f"no Dask worker can be used{lines}\n  fix: give the workers this machine's installation")
        if usable:
            for refusal in refusals:
                if refusal not in self._refused:
                    self._refused.add(refusal)
                    _tell(refusal[1])
        return usable, undecided

    def _hand_out(self, jobs: Sequence[Job], backlog: Backlog, usable: Sequence[Member]) -> None:
        """One batch for each thread. Except near the end, each worker has one more waiting, to hide the round trip."""
        threads = sum(member.threads for member in usable)
        load = Counter(member for member, _ in self._busy.values())
        for spare, reserve in ((0, 0), (1, threads)):
            for member in usable:
                while load[member] < member.threads + spare and len(backlog) > reserve:
                    batch = backlog.take(threads)
                    self._busy[self._client.run(member, [jobs[index] for index in batch])] = (member, batch)
                    load[member] += 1

    def _outcome(self, future: Future[Outcome], member: Member) -> list[Result] | None:
        """A finished batch's results, or None if it must run again."""
        try:
            outcome = future.result()
        except CancelledError:
            outcome = None
        except Exception as error:
            self._next_poll = 0
            self._poll()  # a lost scheduler is the likelier cause, and the clearer message
            raise RunError(f"Dask failed to run a batch on worker {member}: {type(error).__name__}: {error}") from None
        if isinstance(outcome, RunError):
            raise RunError(f"on Dask worker {member}, {outcome}")
        if isinstance(outcome, InputError):
            raise outcome
        if outcome is None:
            self._forget(member)
        return outcome


class _Patience:
    """Tells the user when nothing is happening, and gives up once there has been no worker for too long."""

    def __init__(self, address: str, wait_seconds: float) -> None:
        self._address, self._wait_seconds = address, wait_seconds
        self._last_worker = self._last_news = time.monotonic()
        self._told = False

    def note_progress(self) -> None:
        self._last_news = time.monotonic()

    def check(self, has_workers: bool, joining: bool) -> None:
        now = time.monotonic()
        if has_workers:
            self._last_worker, self._told = now, False
        elif now - self._last_worker > self._wait_seconds + joining * ANSWER_SECONDS:
            raise RunError(
                f"the Dask scheduler at {self._address} has had no workers for {self._wait_seconds:g} s\n"
                f"  fix: start some with `dask worker {self._address}`, or set {WAIT_VARIABLE} to wait more seconds"
            )
        elif not joining and not self._told:
            self._told = True
            _tell(f"the Dask scheduler at {self._address} has no workers; waiting up to {self._wait_seconds:g} s")
        if now - self._last_news > NOTICE_SECONDS:
            self._last_news = now
            _tell(f"still waiting: the Dask cluster has sent no result for {NOTICE_SECONDS} s")


def _wait_seconds() -> float:
    text = os.environ.get(WAIT_VARIABLE, str(DEFAULT_WAIT_SECONDS)).strip()
    if not text.isdecimal():
        raise InputError(f"{WAIT_VARIABLE} is '{text}'", "set it to a whole number of seconds")
    return float(text)


def _tell(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)
