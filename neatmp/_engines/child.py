"""A worker process's own side: run each batch that arrives, and never outlive the parent."""

import fcntl
import os
import pickle
import select
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from neatmp._engines.job import Job, run_job
from neatmp._engines.registry import find_engine
from neatmp._engines.result import Result
from neatmp._engines.simulator import BASE_CPU_SECONDS
from neatmp._errors import Error, InputError, RunError
from neatmp._scenario.setup import Setup


def serve(socket_fd: int) -> None:
    """Answer each batch with its results or an error. A NUL on the original stdout marks the start of each job."""
    _die_with_parent()
    started_fd = os.dup(1)
    os.dup2(2, 1)  # whatever an engine prints must stay out of the JSON
    os.set_inheritable(socket_fd, False)
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    scenarios = {}
    with suppress(EOFError, ConnectionError), socket.socket(fileno=socket_fd) as parent, parent.makefile("rb") as inbox:
        parent.setblocking(True)
        while True:
            if isinstance(message := pickle.load(inbox), bytes):
                parent.sendall(_call(message))
                continue
            folder, sys.path[:], key, scenario, jobs = message
            with suppress(OSError):
                os.chdir(folder)
            try:
                if scenario:
                    scenarios[key] = pickle.loads(scenario)
                draw = lru_cache(8)(scenarios[key].draw)  # a search runs several programs on each seed
                reply = [_run(Job(scenario=scenarios[key], **each), draw, started_fd) for each in pickle.loads(jobs)]
                answer = pickle.dumps(reply)
            except Exception as error:
                unread = RunError(f"a worker cannot load a scenario: {type(error).__name__}: {error}")
                answer = pickle.dumps(error if isinstance(error, Error) else unread)
            parent.sendall(answer)


def _call(message: bytes) -> bytes:
    """A function's value for each item. After a failure there are none, and the parent finds the cause itself."""
    try:
        function, items = pickle.loads(message)
        return pickle.dumps(list(map(function, items)))
    except Exception:
        return pickle.dumps([])


def _run(job: Job, draw: Callable[[int], Setup], started_fd: int) -> Result:
    """The kernel ends this process at either time limit, whatever the engine is doing."""
    os.write(started_fd, b"\0")
    try:
        signal.setitimer(signal.ITIMER_PROF, BASE_CPU_SECONDS)
        setup = draw(job.seed)
        limits = find_engine(job.engine).limits(setup)
        signal.setitimer(signal.ITIMER_PROF, limits.cpu_seconds or 0)
        signal.setitimer(signal.ITIMER_REAL, limits.wall_seconds or 0)
        if limits.clean_up_seconds:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
        if job.log:
            job.log.write_bytes(b"")  # drops what a killed worker wrote
        return run_job(job, setup)
    except InputError:
        raise
    except Exception as error:
        cause = error if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
        raise RunError(f"the simulation of {job} failed: {cause}") from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def _die_with_parent() -> None:
    """Have Linux kill this process group when stdin closes, which is a pipe that the parent never writes to.

    PR_SET_PDEATHSIG would fire when the parent's *thread* ends, and a watching thread could not run while an engine
    holds the GIL. On other systems a worker ends when it next tries to reply.
    """
    if sys.platform == "linux":
        fcntl.fcntl(0, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    if select.select([0], [], [], 0)[0]:  # the parent went before that
        sys.exit(1)
