"""Calls the functions of tests/kernel/inside/ in a guest. NEATMP_TEST_GUEST=qemu picks the kernel with checkers."""

import ast
import json
import os
import sys
from pathlib import Path

from neatmp._kernel import build, guest

TESTS = Path(__file__).resolve().parents[1] / "kernel"
IN_QEMU = os.environ.get("NEATMP_TEST_GUEST") == "qemu"

# The guest is the sender. One namespace is both gateways and the receiver.
TWO_PATHS = """
ip netns add receiver
ip -batch - <<END
link add wlan0 type veth peer wifi netns receiver
link add wwan0 type veth peer lte netns receiver
address add 192.0.2.10/24 dev wlan0
address add 198.51.100.10/24 dev wwan0
link set wlan0 up
link set wwan0 up
route add default via 192.0.2.1
END
ip -netns receiver -batch - <<END
address add 192.0.2.1/24 dev wifi
address add 198.51.100.1/24 dev lte
address add 203.0.113.1/32 dev lo
link set wifi up
link set lte up
link set lo up
END
tc qdisc add dev wlan0 root netem rate 10mbit delay 10ms limit 50
tc qdisc add dev wwan0 root netem rate 10mbit delay 20ms limit 50
"""


def call(module, function, *arguments, real_time=False, flavour=build.QEMU if IN_QEMU else build.UML, readable=()):
    """The function's result, which like its arguments must be JSON."""
    with guest.scratch() as folder:
        (folder / "call.json").write_text(json.dumps([module, function, arguments]))
        finished = guest.run(
            [sys.executable, "-S", "-m", "inside"],
            cwd=folder,
            readable=[TESTS, *readable],
            env={"PYTHONPATH": str(TESTS)},
            real_time=real_time,
            seed=1,
            limit_s=3600 if IN_QEMU else 600,
            memory_mb=1024 if IN_QEMU else 512,
            flavour=flavour,
        )
        assert finished.status == 0, finished.stderr
        return json.loads((folder / "result.json").read_text())


def checks_of(module):
    """The names of a module's `check_` functions."""
    tree = ast.parse((TESTS / "inside" / f"{module}.py").read_text())
    return [node.name for node in tree.body if isinstance(node, ast.FunctionDef) and node.name.startswith("check_")]
