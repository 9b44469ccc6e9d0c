"""The `mininet` engine: Linux's own Multipath TCP between two Mininet hosts, in a guest kernel in virtual time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from neatmp._deploy import api
from neatmp._engines.catalog.mininet import runtime
from neatmp._engines.counters import Counters
from neatmp._engines.log import Log
from neatmp._engines.testbed import plan, report
from neatmp._engines.testbed.engine import GuestEngine
from neatmp._errors import RunError
from neatmp._kernel import guest
from neatmp._scenario.setup import Setup

_SCRIPTS = {"experiment.py": Path(__file__).with_name("experiment.py"), "progmp_api.py": Path(api.__file__)}
_TRACE_FAILED = 3  # experiment.py's exit status, with the cause on its standard output


class Mininet(GuestEngine):
    name = "mininet"
    realism = 2
    has_stock_scheduler = True

    def simulate(self, setup: Setup, source: str, log: Log | None) -> Counters:
        """Boot a guest for this one run. An empty `source` is Linux's stock scheduler."""
        self.check(setup)
        with guest.scratch() as folder:
            finished = self.run_guest(setup, folder, _SCRIPTS, experiment_plan(setup, source, log), is_mptcp=True)
            if log and finished.status == _TRACE_FAILED:
                raise runtime.trace_error(finished.stdout.strip(), folder, log)
            if finished.status:
                raise RunError(f"the Mininet experiment failed:\n{finished.stderr[-2000:]}{finished.log[-1000:]}")
            if log:
                runtime.append_log(setup, folder, log)
            warnings = runtime.warnings(setup, folder / "info") if source else []
            return report.counters(setup, folder, finished.cpu_seconds, warnings)


def experiment_plan(setup: Setup, source: str, log: Log | None) -> dict[str, Any]:
    """What experiment.py reads."""
    # Opening the connection takes two round trips, and so does a join. Linux ignores an endpoint added in between.
    early_joins_ns = -3 * plan.longest_round_trip_ns(setup) - 10_000_000
    return plan.traffic(setup, setup.send_buffer_bytes, setup.workload.end_register if source else None) | {
        "source": source and api.renamed(source, "measured"),  # its own name might be one that the kernel keeps
        "log_limits": [log.allowance_bytes, log.line_bytes, log.max_bytes] if log and source else None,
        "send_buffer_bytes": setup.send_buffer_bytes,
        "receive_buffer_bytes": setup.receive_buffer_bytes,
        "connect_ns": 2 * early_joins_ns,
        "paths": list(_paths(setup, early_joins_ns)),
        "signals": plan.signal_readings(setup, source, bool(log)),
        "register_changes": [
            [change.at_ns, change.index, change.value]
            for change in setup.register_changes
            if source and change.at_ns < setup.duration_ns
        ],
    }


def _paths(setup: Setup, begin_ns: int) -> Iterator[dict[str, Any]]:
    """A join takes two round trips. Joins begin in path order, which makes each subflow's ID its path's number."""
    for path in setup.paths:
        if path.join_ns:
            begin_ns = max(begin_ns, path.join_ns - 2 * plan.round_trip_ns(setup, path.links))
        flips_ns = [at_ns for at_ns in path.backup_flips_ns if at_ns > min(begin_ns, setup.duration_ns)]
        yield {
            "backup": path.backup != (len(path.backup_flips_ns) - len(flips_ns)) % 2,  # when it joins
            "backup_flips_ns": [at_ns for at_ns in flips_ns if at_ns < setup.duration_ns],
            "cost": path.cost_thousandths,
            "join_begins_ns": min(begin_ns, setup.duration_ns),
        }


ENGINE = Mininet()
