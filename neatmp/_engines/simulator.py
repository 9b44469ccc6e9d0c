"""An engine that is a native module on top of mptcp/, and runs inside the worker's process."""

import importlib
import importlib.util

from neatmp._engines.application import client_of
from neatmp._engines.counters import Counters
from neatmp._engines.engine import Engine, Lack, Limits
from neatmp._engines.log import Log
from neatmp._engines.phases import link_phases, peak_rates_bps
from neatmp._errors import InputError, RunError
from neatmp._scenario.setup import Setup

# A simulation has hung once it has used this much CPU time, plus so much for each packet that it could carry.
# Both are far above what a slow machine needs for a program that runs to its step limit every time.
BASE_CPU_SECONDS = 20.0
_TIMER_RUNS_PER_SECOND = 500


class Simulator(Engine):
    module: str
    why_absent: str
    cpu_seconds_per_packet: float
    jobs_per_worker: int | None = None

    def lack(self) -> Lack | None:
        return None if importlib.util.find_spec(self.module) else Lack(self.why_absent)

    def limits(self, setup: Setup) -> Limits:
        total_bps = sum(peak_rates_bps(setup)) + sum(flow.udp_rate_bps or 0 for flow in setup.cross)
        packet_bytes: float = setup.mss
        if setup.writes and (count := len(setup.writes.sizes_bytes)):
            packet_bytes = min(packet_bytes, int(setup.writes.sizes_bytes.sum()) / count)
        packets = setup.duration_ns / 1e9 * (total_bps / 8 / packet_bytes + _TIMER_RUNS_PER_SECOND)
        return Limits(BASE_CPU_SECONDS + packets * self.cpu_seconds_per_packet, jobs_per_worker=self.jobs_per_worker)

    def simulate(self, setup: Setup, source: str, log: Log | None) -> Counters:
        try:
            native = importlib.import_module(self.module)
        except ImportError as error:
            raise RunError(f"{self.module} cannot be loaded: {error}") from None
        try:
            counters: Counters = native.simulate(setup, link_phases(setup), source, log, client_of(setup))
        except (OSError, BufferError) as error:
            assert log is not None
            raise log.failure(error) if isinstance(error, OSError) else log.overflow() from None
        except ValueError:
            _require_loadable(source)
            raise
        return counters


def _require_loadable(source: str) -> None:
    """The text has been checked, but a library that NEATMP_PRECOMPILED names may not fit it."""
    from neatmp._progmp import CompileError, Machine

    try:
        Machine(source)
    except CompileError as error:
        raise InputError(error.cause, error.fix) from None
