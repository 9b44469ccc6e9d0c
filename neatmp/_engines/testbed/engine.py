"""An engine that boots a guest for each run, and runs a script there."""

import json
import platform
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neatmp._engines.application import client_of
from neatmp._engines.engine import Engine, Lack, Limits
from neatmp._engines.testbed import plan, requests
from neatmp._errors import InputError
from neatmp._kernel import build, guest
from neatmp._scenario.setup import Setup

SINGLE_PATH_CONTROLS = ("reno", "cubic", "bbr")
COUPLED_CONTROLS = ("lia", "olia", "balia")  # kernel/coupled/
CONGESTION_CONTROLS = (*SINGLE_PATH_CONTROLS, *COUPLED_CONTROLS)
MAX_BUFFER_BYTES = 128 << 20
MAX_QUEUE_PACKETS = 1_000_000
MAX_LINKS = 1024
MAX_LINKS_OF_A_FLOW = 64
MAX_FLOWS = 250
MAX_PACKETS_PER_SECOND = 1_700_000  # each reading of the guest's clock takes 256 ns of its time, and a packet has two
MAX_FIRST_ROUND_TRIP_MS = 3_000  # Linux then sends its SYN as plain TCP
MAX_ROUND_TRIP_MS = 60_000  # a listener forgets a handshake after 63 s

_SYSTEM_PYTHON = "/usr/bin/python3"
_NEEDS_PACKAGES = "it needs Debian packages"
_PACKAGE_OF_FILE = {
    "/usr/lib/python3/dist-packages/mininet/net.py": "mininet",
    "/usr/sbin/tc": "iproute2",
}


class GuestEngine(Engine):
    name: str
    real_kernel = True
    congestion_controls: tuple[str, ...] = CONGESTION_CONTROLS  # for the connection

    def lack(self) -> Lack | None:
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            return Lack("its kernel runs only on x86-64 Linux")
        packages = [package for file, package in _PACKAGE_OF_FILE.items() if not Path(file).exists()]
        if build.built():
            return Lack(_NEEDS_PACKAGES, f"sudo apt install {' '.join(packages)}") if packages else None
        if packages := packages + build.missing_packages():
            return Lack(_NEEDS_PACKAGES, f"sudo apt install {' '.join(packages)} && neatmp kernel build")
        return Lack("the kernel is not built yet", "neatmp kernel build", blocks=False)

    def check(self, setup: Setup) -> None:
        """Refuse what the guest cannot do."""
        crossing = [(flow.congestion_control, CONGESTION_CONTROLS) for flow in plan.tcp_cross_flows(setup)]
        for name, known in ((setup.congestion_control, self.congestion_controls), *crossing):
            if name not in known:
                cause = "its paths are separate TCP connections" if name in COUPLED_CONTROLS else "its kernel does"
                raise InputError(
                    f"the {self.name} engine lacks the congestion control '{name}', because {cause}",
                    f"use one of {', '.join(known)}, or the engine fast or ns3",
                )
        if setup.workload._coded_bytes:
            raise InputError(
                f"the {self.name} engine cannot send coded objects, since Linux's receiver needs every byte",
                "remove `coded` from the workload, or use the engine fast or ns3",
            )
        routes = plan.routes(setup)
        round_trips_ms = [plan.round_trip_ns(setup, route) // 10**6 for route in plan.tcp_routes(setup)]
        for what, value, limit in (
            ("bytes of send_buffer", setup.send_buffer_bytes, MAX_BUFFER_BYTES),
            ("bytes of receive_buffer", setup.receive_buffer_bytes, MAX_BUFFER_BYTES),
            ("packets in a queue", max(link.queue_packets for link in setup.links), MAX_QUEUE_PACKETS),
            ("links", len(setup.links), MAX_LINKS),
            ("links in a path or cross flow", max(map(len, routes)), MAX_LINKS_OF_A_FLOW),
            ("paths and cross flows", len(routes), MAX_FLOWS),
            ("packets a second", round(plan.packets_per_second(setup)), MAX_PACKETS_PER_SECOND),
            ("ms of round trip on the first path", round_trips_ms[0], MAX_FIRST_ROUND_TRIP_MS),
            ("ms of round trip", max(round_trips_ms), MAX_ROUND_TRIP_MS),
        ):
            if value > limit:
                raise InputError(
                    f"the {self.name} engine takes at most {limit:,} {what}, not {value:,}",
                    "use less, or the engine fast",
                )

    def prepare(self) -> None:
        build.build()

    def limits(self, setup: Setup) -> Limits:
        """The guest is ended at its own time limit. Booting it takes long, whatever the result says."""
        return Limits(wall_seconds=2 * plan.time_limit_s(setup), batches=False, clean_up_seconds=3)

    def run_guest(
        self, setup: Setup, folder: Path, scripts: Mapping[str, Path], experiment: Mapping[str, Any], *, is_mptcp: bool
    ) -> guest.Finished:
        """Run experiment.py, which is one of the `scripts`, in `folder`. Only a program in the kernel sees tags."""
        tagged = is_mptcp and bool(experiment["source"])
        (folder / "plan.json").write_text(json.dumps(experiment), encoding="utf-8")
        plan.write_testbed(setup, folder, tagged=tagged, caps_windows=is_mptcp)
        for name, file in {"hosts.py": Path(__file__).with_name("hosts.py"), **scripts}.items():
            shutil.copy(file, folder / name)
        with requests.answering(client_of(setup), folder, tagged=tagged):
            return guest.run(
                [_SYSTEM_PYTHON, "-S", "-B", "experiment.py"],
                seed=setup.seed,
                cwd=folder,
                limit_s=plan.time_limit_s(setup),
                memory_mb=plan.memory_mb(setup),
                env={"PATH": "/usr/sbin:/usr/bin", "LANG": "C", "PYTHONHASHSEED": "0"},
            )
