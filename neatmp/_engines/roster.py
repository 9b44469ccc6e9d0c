"""Which of a Dask cluster's workers may be given jobs. No question to one blocks, since it may vanish at any time."""

import asyncio
import os
import pkgutil
import time
from concurrent.futures import Future
from typing import Any

from neatmp import __version__
from neatmp._engines import remote
from neatmp._errors import InputError, RunError, log

POLL_SECONDS = 0.5
ANSWER_SECONDS = 60


class Roster:
    def __init__(self, client: Any) -> None:
        self.names: dict[str, str] = {}  # of the workers that are there, by address
        self.last_usable: dict[str, int] = {}
        self._client = client
        self._threads: dict[str, int] = {}
        self._objections: dict[tuple[str, frozenset[str]], Future[str | None]] = {}  # to a worker, for some engines
        self._told: set[str] = set()
        self._next_poll = 0.0

    def usable(self, engines: frozenset[str]) -> dict[str, int]:
        """The threads of each worker that can run these engines, by address. Waits until there is one."""
        patience, address = _wait_seconds(), self._client.scheduler.address
        deadline, told = time.monotonic() + patience, False
        while True:
            self._poll()
            answers = {worker: self._objection(worker, engines) for worker in self.names}
            verdicts = {worker: answer.result() for worker, answer in answers.items() if answer.done()}
            refusals = [
                f"Dask worker {self.names[worker]} is refused: {why}" for worker, why in verdicts.items() if why
            ]
            if usable := {worker: self._threads[worker] for worker, why in verdicts.items() if not why}:
                for refusal in sorted({*refusals} - self._told):
                    self._told.add(refusal)
                    log.warning(refusal)
                self.last_usable = usable
                return usable
            if answers and len(refusals) == len(answers):
                lines = "".join(f"\n  {refusal}" for refusal in refusals)
                raise RunError(f"no Dask worker can be used{lines}\n  fix: give them this machine's installation")
            if time.monotonic() > deadline + bool(answers) * ANSWER_SECONDS:
                raise RunError(
                    f"the Dask scheduler at {address} has had no workers for {patience} s\n"
                    f"  fix: start some with `dask worker {address}`, or set NEATMP_DASK_WAIT to wait more seconds"
                )
            if not answers and not told:
                told = True
                log.warning("the Dask scheduler at %s has no workers; waiting up to %s s", address, patience)
            time.sleep(POLL_SECONDS / 10)

    def _poll(self) -> None:
        if time.monotonic() < self._next_poll:
            return
        identity = self._client.sync(self._client.scheduler.identity, n_workers=-1, callback_timeout=ANSWER_SECONDS)
        workers, self._next_poll = identity["workers"], time.monotonic() + POLL_SECONDS
        for worker in self.names.keys() - workers.keys():
            log.warning("Dask worker %s has gone; any jobs that it had will run again", self.names[worker])
        self.names = {at: at if each["name"] == at else f"{each['name']} ({at})" for at, each in workers.items()}
        self._threads = {at: each["nthreads"] for at, each in workers.items()}
        self._objections = {key: answer for key, answer in self._objections.items() if key[0] in workers}

    def _objection(self, worker: str, engines: frozenset[str]) -> Future[str | None]:
        if (worker, engines) not in self._objections:
            asking = asyncio.run_coroutine_threadsafe(self._ask(worker, engines), self._client.loop.asyncio_loop)
            self._objections[worker, engines] = asking
        return self._objections[worker, engines]

    async def _ask(self, worker: str, engines: frozenset[str]) -> str | None:
        while worker in self.names:
            try:
                # A function of the standard library, which a worker has whatever else it lacks.
                version = (await self._client.run(pkgutil.resolve_name, "neatmp:__version__", workers=[worker]))[worker]
                if version != __version__:
                    return f"it has neatmp version {version}, and this machine has {__version__}"
                reason: str | None = (await self._client.run(remote.objection, engines, workers=[worker]))[worker]
                return reason
            except OSError:
                await asyncio.sleep(POLL_SECONDS)
            except Exception as error:
                return f"it cannot load neatmp {__version__}: {type(error).__name__}: {error}"
        return "it has gone"


def _wait_seconds() -> int:
    text = os.environ.get("NEATMP_DASK_WAIT", "60").strip()
    if not text.isdecimal():
        raise InputError(f"NEATMP_DASK_WAIT is '{text}'", "set it to a whole number of seconds")
    return int(text)
