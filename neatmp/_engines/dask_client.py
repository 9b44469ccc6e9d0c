"""The calls that the cluster runner makes to Dask. None of them blocks, since any worker may vanish at any time."""

from __future__ import annotations

import asyncio
import logging
import pickle
import pkgutil
import re
import uuid
from collections.abc import Callable, Collection, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from neatmp import __version__
from neatmp._engines import remote
from neatmp._engines.job import Job
from neatmp._engines.registry import missing
from neatmp._engines.result import Result
from neatmp._errors import InputError, RunError

if TYPE_CHECKING:
    from neatmp._scenario import Scenario

CONNECT_SECONDS = 10
_GOODBYE_SECONDS = 2
_ADDRESS = re.compile(r"(?:[a-z]+://)?(?:\[[0-9a-fA-F:.]+\]|[\w.-]+):(?P<port>[0-9]{1,5})/?")

T = TypeVar("T")
Outcome = list[Result] | InputError | RunError | None  # None: the worker was lost, or lost the scenario


@dataclass(eq=False)
class Member:
    """One of the cluster's workers."""

    address: str
    name: str
    threads: int
    uploads: dict[int, asyncio.Task[None]] = field(default_factory=dict)  # by the scenario's id

    def __str__(self) -> str:
        return self.address if self.name == self.address else f"{self.name} ({self.address})"


class DaskClient:
    def __init__(self, address: str) -> None:
        match = _ADDRESS.fullmatch(address)
        if match is None or not 0 < int(match["port"]) < 65536:
            raise InputError(f"--dask '{address}' is not an address", "give the one that `dask scheduler` prints")
        try:
            import distributed
        except ImportError:
            raise RunError("--dask needs Dask\n  fix: pip install 'dask[distributed]'") from None
        self._dask: Any = distributed
        self._name = uuid.uuid4().hex
        self._scenarios: dict[int, Scenario] = {}  # kept, so that no other scenario gets the same id
        self._hosts: set[str] = set()  # the workers that hold something of ours
        # Dask logs a traceback for each lost connection, which the runner reports in its own words.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL + 1)
        try:
            self._client = self._dask.Client(address.rstrip("/"), timeout=CONNECT_SECONDS, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise InputError(f"--dask '{address}': {error}", "give the one that `dask scheduler` prints") from None
        except Exception as error:
            raise RunError(
                f"cannot reach a Dask scheduler at {address}: {error}\n"
                "  fix: start one with `dask scheduler`, and give the address that it prints"
            ) from None

    def members(self) -> Future[list[Member]]:
        async def ask() -> list[Member]:
            workers = (await self._client.scheduler.identity(n_workers=-1))["workers"]
            return [Member(address, str(worker["name"]), worker["nthreads"]) for address, worker in workers.items()]

        return self._start(ask())

    def objection(self, member: Member, engines: Collection[str]) -> Future[str | None]:
        """Why a worker must not be used, or None. The future raises OSError if the worker doesn't answer."""

        async def ask() -> str | None:
            try:
                # A function of the standard library, which a worker has whatever else it lacks.
                version = await self._call(member, pkgutil.resolve_name, "neatmp:__version__")
                if version != __version__:
                    return f"it has neatmp version {version}, and this machine has {__version__}"
                for engine in engines:
                    if reason := await self._call(member, missing, engine):
                        return f"it cannot run the {engine} engine: {reason}"
            except (ImportError, AttributeError) as error:
                return f"it cannot load neatmp {__version__}: {error}"
            return None

        return self._start(ask())

    def run(self, member: Member, jobs: Sequence[Job]) -> Future[Outcome]:
        """Run a batch of one scenario's jobs on this worker and no other."""
        scenario = self._scenarios[id(jobs[0].scenario)] = jobs[0].scenario
        self._hosts.add(member.address)

        async def attempt() -> Outcome:
            key = id(scenario)
            if key not in member.uploads:
                upload = self._call(member, remote.store, self._name, key, pickle.dumps(scenario))
                member.uploads[key] = asyncio.create_task(upload)
                member.uploads[key].add_done_callback(lambda task: task.cancelled() or task.exception())
            try:
                await asyncio.shield(member.uploads[key])
                fields = pickle.dumps([job.without_scenario() for job in jobs])
                task = self._client.submit(
                    remote.run_batch, self._name, key, fields, workers=[member.address], pure=False
                )
                try:
                    outcome: Outcome = await task
                finally:
                    task.release()
            except (OSError, self._dask.KilledWorker):
                return None
            return outcome

        return self._start(attempt())

    def close(self) -> None:
        async def say_goodbye() -> None:
            present = self._hosts & set(await self._client.nthreads())
            if present:
                await self._client.run(remote.release, self._name, workers=list(present), on_error="ignore")

        with suppress(Exception):
            self._start(asyncio.wait_for(say_goodbye(), _GOODBYE_SECONDS)).result(2 * _GOODBYE_SECONDS)
        with suppress(Exception):
            self._client.close(timeout=_GOODBYE_SECONDS)

    async def _call(self, member: Member, function: Callable[..., T], *arguments: object) -> T:
        replies: dict[str, T] = await self._client.run(function, *arguments, workers=[member.address])
        return replies[member.address]

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """On the client's own event loop, its methods return awaitables."""
        return asyncio.run_coroutine_threadsafe(work, self._client.loop.asyncio_loop)
