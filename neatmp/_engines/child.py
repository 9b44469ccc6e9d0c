"""A worker process's own side: run each batch that arrives, and never outlive the parent."""

from __future__ import annotations

import fcntl
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neatmp._engines.job import Job, run_job
from neatmp._engines.registry import simulator
from neatmp._engines.result import Result
from neatmp._errors import InputError, RunError
from neatmp._scenario.setup import Setup

if TYPE_CHECKING:
    from neatmp._scenario import Scenario

# A simulation has hung once it has used this much CPU time, plus so much for each packet that it could carry.
# Both are far above what a slow machine needs for a program that runs to its step limit every time.
BASE_CPU_SECONDS = 20.0
CPU_SECONDS_PER_PACKET = {"fast": 1e-3, "ns3": 3e-3}

# A worker is replaced past either limit, which bounds what an engine can leak.
MAX_RESIDENT_BYTES = 350 << 20
MAX_NS3_JOBS = 200


@dataclass(frozen=True)
class Batch:
    """Jobs of one scenario, which a worker is sent only the first time."""

    scenario_key: int
    scenario: Scenario | None
    jobs: Sequence[dict[str, Any]]  # each one's other fields


@dataclass(frozen=True)
class Reply:
    results: list[Result]
    error: InputError | RunError | None
    worn_out: bool


def serve(connection_fd: int, started_fd: int, lifeline_fd: int) -> None:
    """Answer batches until the parent goes. A byte on `started_fd` marks the start of each job."""
    _die_with_parent(lifeline_fd)
    for fd in (connection_fd, started_fd, lifeline_fd):
        os.set_inheritable(fd, False)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    connection = Connection(connection_fd)
    scenarios: dict[int, Scenario] = {}
    ns3_jobs = 0
    try:
        while True:
            batch: Batch = connection.recv()
            if batch.scenario is not None:
                scenarios[batch.scenario_key] = batch.scenario
            results, failure = [], None
            try:
                for fields in batch.jobs:
                    os.write(started_fd, b".")
                    results.append(_run_limited(Job(scenario=scenarios[batch.scenario_key], **fields)))
            except (InputError, RunError) as error:
                failure = error
            ns3_jobs += sum(result.engine == "ns3" for result in results)
            worn_out = ns3_jobs >= MAX_NS3_JOBS or _resident_bytes() > MAX_RESIDENT_BYTES
            connection.send(Reply(results, failure, worn_out))
    except (EOFError, ConnectionError):
        return


def cpu_limit_seconds(engine: str, setup: Setup) -> float:
    rates_bps = [link.rate_bps for link in setup.links]
    for change in setup.link_changes:
        rates_bps[change.link] = max(rates_bps[change.link], change.rate_bps or 0)
    rates_bps += [flow.udp_rate_bps or 0 for flow in setup.cross]
    packet_bytes = min(setup.mss, setup.workload.write_bytes or setup.mss)
    timer_runs_per_second = 500
    packets = setup.duration_ns / 1e9 * (sum(rates_bps) / 8 / packet_bytes + timer_runs_per_second)
    return BASE_CPU_SECONDS + packets * CPU_SECONDS_PER_PACKET[engine]


def _run_limited(job: Job) -> Result:
    """The kernel ends this process with SIGPROF at the CPU limit, whatever the engine is doing."""
    try:
        simulator(job.engine)
        signal.setitimer(signal.ITIMER_PROF, BASE_CPU_SECONDS)
        setup = job.scenario.draw(job.seed)
        if job.engine == "mininet":  # its guest has a time limit of its own, and needs cleaning up after
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
        else:
            signal.setitimer(signal.ITIMER_PROF, cpu_limit_seconds(job.engine, setup))
        return run_job(job, setup)
    except InputError:
        raise
    except RunError as error:
        raise RunError(f"the simulation of {job} failed: {error}") from None
    except Exception as error:
        raise RunError(f"the simulation of {job} failed: {type(error).__name__}: {error}") from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _die_with_parent(lifeline_fd: int) -> None:
    """Have Linux kill this process group when the parent's end of a pipe closes.

    PR_SET_PDEATHSIG would fire when the parent's *thread* ends, and a watching thread could not run while an engine
    holds the GIL. On other systems a worker ends when it next tries to reply.
    """
    if sys.platform == "linux":
        fcntl.fcntl(lifeline_fd, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline_fd, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline_fd, fcntl.F_SETFL, os.O_ASYNC)
    if Connection(os.dup(lifeline_fd)).poll():  # the parent went before that
        sys.exit(1)


def _resident_bytes() -> int:
    try:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0
