"""One run of the `tunnel` engine, inside the guest. neatmp/_engines/testbed/hosts.py lies beside it there."""

# mypy: ignore-errors

import json
import os
import socket
import subprocess
import sys

from hosts import SERVER, Flow, await_connecting, build_network, cross_flows, read, sysctl, testbed, write

APPLICATION = ("127.0.0.1", 5002)  # the receiver's listens here, and so does the sender's forward to it
LOCAL_BUFFER_BYTES = 256 << 10
JUST_BEFORE_NS = -10_000_000


def prepare(host, plan, receive_bytes):
    """Linux's usual limits on buffers, unless the scenario needs more. The guest's follow from its small memory."""
    host.enter()
    sysctl("mptcp/enabled", 0)
    sysctl("ipv4/tcp_congestion_control", plan["congestion_control"])
    sysctl("ipv4/tcp_wmem", f"4096 16384 {max(4 << 20, plan['buffer_bytes'])}")
    sysctl("ipv4/tcp_rmem", f"4096 131072 {receive_bytes}")


def main():
    plan = json.loads(read("plan.json"))
    hosts = sender, receiver = build_network(plan, "link set lo up")
    program, server, application = plan["program"], "{}:{}".format(*SERVER), "{}:{}".format(*APPLICATION)
    os.symlink(os.path.dirname(program), "/run/neatmp")  # noqa: PTH120, PTH211 (LD_PRELOAD cannot hold a space)
    clock = {"LD_PRELOAD": "/run/neatmp/libneatmp-guest-clock.so"}

    def start(end, *arguments):
        subprocess.Popen([program, *arguments, "--key=/run/key", f"--control=/run/{end}", *plan[end]], env=clock)

    def status():
        return subprocess.check_output([program, "status", "--json", "--control=/run/client"], text=True)

    subprocess.run([program, "key", "/run/key"], check=True)
    prepare(receiver, plan, max(6 << 20, 2 * plan["buffer_bytes"]))
    start("server", "serve", f"--listen={server}", f"--allow={application}")
    # What waits between the application and the tunnel would otherwise add to the scenario's send buffer.
    prepare(sender, plan, LOCAL_BUFFER_BYTES)
    await_connecting(plan)
    start("client", "connect", server, f"--forward={APPLICATION[1]}:{application}")

    testbed(f"sleep {plan['connect_ns'] // 2}")
    states = [path["state"] for session in json.loads(status())["sessions"] for path in session["paths"]]
    if states != ["up"] * len(plan["mtus"]):
        sys.exit("not every path of the tunnel came up")
    connection = Flow(hosts, APPLICATION, plan["command"], options=[(socket.TCP_NOTSENT_LOWAT, 1)])
    for flow in (connection, *cross_flows(hosts, plan)):
        flow.start()
    # As in the other engines, the program's first run sees none of the handshakes.
    changes = {JUST_BEFORE_NS: ["--scheduler=program.progmp"]}
    for at_ns, number, reading in plan["signals"]:
        changes.setdefault(at_ns or JUST_BEFORE_NS, []).append(f"--signal=sender-eth{number - 1}={reading}")
    for at_ns, flags in changes.items():
        testbed(f"sleep {at_ns}")
        subprocess.run([program, "set", *flags, "--control=/run/client"], check=True)
    testbed("report")
    write("status.json", status())
    os._exit(0)  # the guest stops, so there is nothing to take down


if __name__ == "__main__":
    main()
