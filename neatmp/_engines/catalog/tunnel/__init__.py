"""The `tunnel` engine: the tunnel's two programs on the Mininet hosts, over plain TCP, in virtual time."""

import json
from pathlib import Path
from typing import Any

from neatmp._engines.counters import Counters
from neatmp._engines.engine import Lack
from neatmp._engines.log import Log
from neatmp._engines.testbed import plan, report
from neatmp._engines.testbed.engine import SINGLE_PATH_CONTROLS, GuestEngine
from neatmp._errors import InputError, RunError
from neatmp._kernel import guest
from neatmp._scenario.setup import TCP_HEADER_BYTES, Setup
from neatmp._tunnel import GET_LIBRARIES, NOT_BUILT, tunnel_program

_SCRIPTS = {"experiment.py": Path(__file__).with_name("experiment.py")}
_FRAMING_BYTES = 42  # of TLS and the tunnel, on each packet; this and the buffers' limits are in tunnel/frames.h
_LEAST_BUFFER_BYTES, _MOST_BUFFER_BYTES = 4 << 10, 64 << 20
_LONGEST_TIMEOUT_S = 24 * 3600
_BULK_WRITE_PACKETS = 32
# Enough for the paths to come up, and as long again for the stream. Much more would bring BBR's PROBE_RTT forward.
_OPENING_ROUND_TRIPS, _OPENING_PACKET_BYTES, _STARTING_NS = 4, 400, 50_000_000
_NO_TAGS = "an application cannot tag packets through the tunnel, so the program did not see the workload's tags"


class Tunnel(GuestEngine):
    name = "tunnel"
    realism = 3
    congestion_controls = SINGLE_PATH_CONTROLS

    def lack(self) -> Lack | None:
        return super().lack() if tunnel_program() else Lack(NOT_BUILT, GET_LIBRARIES)

    def check(self, setup: Setup) -> None:
        super().check(setup)
        for key, size_bytes in (
            ("send_buffer", setup.send_buffer_bytes),
            ("receive_buffer", setup.receive_buffer_bytes),
        ):
            if not _LEAST_BUFFER_BYTES <= size_bytes <= _MOST_BUFFER_BYTES:
                raise InputError(
                    f"the tunnel engine takes a {key} of 4 KiB to 64 MiB, not {size_bytes:,} bytes",
                    "change it, or use the engine mininet",
                )
        for what, is_used in (
            ("a path's backup flag", any(path.backup_flips_ns for path in setup.paths)),
            ("a register", any(change.at_ns for change in setup.register_changes)),
        ):
            if is_used:
                raise InputError(
                    f"the tunnel engine cannot change {what} during a run",
                    "remove that event, or use the engine mininet",
                )

    def simulate(self, setup: Setup, source: str, log: Log | None) -> Counters:
        self.check(setup)
        if log:
            raise RunError('the tunnel keeps no log of the scheduler\'s runs\n  fix: log them with `engine="mininet"`')
        with guest.scratch() as folder:
            (folder / "program.progmp").write_text(source, encoding="utf-8")
            finished = self.run_guest(setup, folder, _SCRIPTS, experiment_plan(setup, source), is_mptcp=False)
            if finished.status:
                raise RunError(f"the tunnel experiment failed:\n{finished.stderr[-2000:]}{finished.log[-1000:]}")
            [session] = json.loads((folder / "status.json").read_text(encoding="utf-8"))["sessions"]
            misses_tags = setup.writes and setup.writes.tags.any() and ".USER" in source
            warnings = session["warnings"] + [_NO_TAGS] * bool(misses_tags)
            return report.counters(setup, folder, finished.cpu_seconds, warnings)


def experiment_plan(setup: Setup, source: str) -> dict[str, Any]:
    """What experiment.py reads. The client is the sender."""
    opening_ns = _OPENING_ROUND_TRIPS * plan.longest_round_trip_ns(setup, _OPENING_PACKET_BYTES) + _STARTING_NS
    both = [
        f"--send-buffer={setup.send_buffer_bytes}",
        f"--receive-buffer={setup.receive_buffer_bytes}",
        f"--session-timeout={_LONGEST_TIMEOUT_S}s",
    ]
    client = [f"--register=R{change.index + 1}={change.value}" for change in setup.register_changes]
    if setup.workload.end_register is not None:
        client.append(f"--end-register=R{setup.workload.end_register + 1}")
    for number, path in enumerate(setup.paths):
        client.append(f"--path=sender-eth{number}{',backup' * path.backup},cost={path.cost_thousandths / 1000}")
    is_bulk = not setup.writes and not setup.workload._reacts
    return plan.traffic(setup, _BULK_WRITE_PACKETS * setup.mss if is_bulk else setup.send_buffer_bytes, None) | {
        "mtus": [setup.mss + _FRAMING_BYTES + TCP_HEADER_BYTES] * len(setup.paths),
        "program": str(tunnel_program()),
        "server": both,
        "client": both + client,
        "buffer_bytes": max(setup.send_buffer_bytes, setup.receive_buffer_bytes),
        "signals": plan.signal_readings(setup, source),
        "connect_ns": -2 * opening_ns,
    }


ENGINE = Tunnel()
