"""The parent's side of one worker process: starting it, talking to it, and telling why it ended.

It is a plain subprocess. Pools on top of multiprocessing, such as loky and pebble, cannot start inside a Dask worker,
break when a worker is killed, and print to the terminal when the parent is interrupted or killed.
"""

import math
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

import psutil

from neatmp._engines.backlog import Batch
from neatmp._engines.result import Result
from neatmp._errors import Error, RunError

MAX_IDLE_CHECKS = 15  # counted, not timed, so that a suspended laptop is not taken for a hang
MAX_LOSSES = 4  # of one job's workers; one that gets stuck counts twice
MAX_RESIDENT_BYTES = 350 << 20  # a worker is replaced past this, which bounds what an engine can leak

_BOOT = "import sys; sys.path[:] = sys.argv[2:]; from neatmp._engines.child import serve; serve(int(sys.argv[1]))"
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_KILLED = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT, -signal.SIGHUP, 128 + signal.SIGTERM)
_SILENCE_SECONDS = 300  # in the middle of a message
_CALL_SECONDS = 60
_EXIT_SECONDS = 3


class Worker:
    def __init__(self) -> None:
        self._scenarios: dict[int, object] = {}  # those it has; kept, so that no other gets the same id
        self._wear = self._cpu_seconds = self._clean_up_seconds = 0.0
        self._idle_checks = 0
        try:
            self.socket, theirs = socket.socketpair()
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-uc", _BOOT, str(theirs.fileno()), *sys.path],
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | _ONE_THREAD,
                    process_group=0,  # Ctrl-C reaches the parent alone
                )
        except OSError as error:
            raise RunError(f"cannot start a worker process: {error.strerror}\n  fix: try a lower `jobs=`") from None
        self._usage = psutil.Process(self._process.pid)
        self.socket.settimeout(_SILENCE_SECONDS)
        assert self._process.stdout is not None
        self._inbox, self._starts = self.socket.makefile("rb"), self._process.stdout
        os.set_blocking(self._starts.fileno(), False)

    def send(self, batch: Batch) -> None:
        """Start a batch, in the parent's present folder. If the worker has died, `receive` says so."""
        _, key = batch.kind
        scenario, folder = None if key in self._scenarios else batch.pickled_scenario(), os.curdir
        with suppress(FileNotFoundError):
            folder = os.getcwd()  # noqa: PTH109
        self._scenarios[key] = batch.jobs[0].scenario
        self._idle_checks, self._clean_up_seconds = 0, batch.limits.clean_up_seconds
        self._send((folder, sys.path, key, scenario, batch.pickled_jobs()))

    def call(self, function: Callable[[Any], Any], items: Sequence[Any]) -> None:
        """Start applying a function to each item."""
        self._send(pickle.dumps((function, items)))

    def values(self) -> list[Any] | None:
        """Those of the last `call`, or None if it failed or the worker is silent for too long."""
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            if wait([self.socket], _CALL_SECONDS):
                return list(pickle.load(self._inbox)) or None
        return None

    def receive(self, batch: Batch, losses: Counter[int]) -> list[Result] | None:
        """The batch's results, or None if the worker has died and the batch deserves another try."""
        try:
            reply: list[Result] | Error = pickle.load(self._inbox)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._blame(batch, losses)
            return None
        if isinstance(reply, Error):
            raise reply
        self._starts.read()
        self._clean_up_seconds = 0
        self._wear += len(reply) / (batch.limits.jobs_per_worker or math.inf)
        return reply

    def is_worn_out(self) -> bool:
        return self._wear >= 1 or self._usage.memory_info().rss > MAX_RESIDENT_BYTES

    def check(self, batch: Batch) -> None:
        """Kill the worker if too many checks in a row find it asleep or stopped, without having used any CPU time.

        A worker that waits for a core or for a disk is in another state, so load never adds to the count.
        """
        with suppress(psutil.NoSuchProcess):
            status, before = self._usage.status(), self._cpu_seconds
            self._cpu_seconds = sum(self._usage.cpu_times())
            stuck = status == psutil.STATUS_STOPPED or (
                status == psutil.STATUS_SLEEPING and not batch.limits.wall_seconds
            )
            self._idle_checks = self._idle_checks + 1 if stuck and self._cpu_seconds == before else 0
        if self._idle_checks >= MAX_IDLE_CHECKS:
            self._kill()

    def stop(self) -> None:
        with self._process, self.socket, self._inbox:
            if self._clean_up_seconds:
                self._process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(self._clean_up_seconds)
            self._kill()

    def _send(self, message: object) -> None:
        try:
            self.socket.sendall(pickle.dumps(message))
        except OSError:
            self._kill()

    def _blame(self, batch: Batch, losses: Counter[int]) -> None:
        """Raise if the job that a dead worker was on is at fault."""
        try:
            code = self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            code = -signal.SIGKILL
        started, stuck = (self._starts.read() or b"").count(0), self._idle_checks >= MAX_IDLE_CHECKS
        job, index = batch.jobs[max(started - 1, 0)], batch.indices[max(started - 1, 0)]
        losses[index] += 2 if stuck else 1
        if -code in (signal.SIGPROF, signal.SIGALRM):
            raise RunError(f"the simulation of {job} hung: it took far more time than a run of its size can need")
        if code not in _KILLED:
            what = f"the simulation of {job} crashed" if started else f"a worker ended before it could run {job}"
            raise RunError(f"{what}: {f'exit status {code}' if code >= 0 else signal.strsignal(-code)}")
        if losses[index] >= MAX_LOSSES and stuck:
            raise RunError(f"the simulation of {job} hung: it stopped running, and did so again in a new worker")
        if losses[index] >= MAX_LOSSES:
            raise RunError(
                f"the simulation of {job} was killed each time that it was tried\n"
                "  fix: if the machine ran out of memory, lower `jobs=` or shorten the scenario"
            )

    def _kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
