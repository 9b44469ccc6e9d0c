"""The coupled congestion controls while subflows come and go. tests/mininet/test_congestion.py checks their rules."""

import ctypes
import re
import socket
import subprocess
import time
from pathlib import Path

from inside.control import expect, wait_until
from inside.network import PATHS, Network, Stream, Task, abort, extra_subflows, libc

CONTROLS = ("lia", "olia", "balia")
STEP_BYTES = 100_000


def network_with(control, scheduler="rbs"):
    network = Network(loss="2%")
    for host in (network.client, network.server):
        host.sysctl("ipv4/tcp_congestion_control", control)
        host.sysctl("ipv4/tcp_wmem", "4096 16384 32768")
        host.sysctl("mptcp/scheduler", scheduler)
    return network


def subflow_controls(host):
    with host:
        listing = subprocess.run(["ss", "-Htin", "state", "established"], capture_output=True, text=True, check=True)
    return re.findall(r"\b(\w+) wscale:", listing.stdout)


def outlive_subflows(control, scheduler, path):
    """Both ends send, so that the passive end's subflows are coupled too."""
    with network_with(control, scheduler) as network, network.connection() as (client, server):
        streams = [Stream(client, server), Stream(server, client)]
        streams[0].advance(STEP_BYTES)
        expect(subflow_controls(network.client) + subflow_controls(network.server), [control] * 4)
        network.remove_address(path)
        streams[0].advance(STEP_BYTES)
        network.restore_address(path)
        wait_until(lambda: subflow_controls(network.client) == [control] * 2)
        streams[0].advance(STEP_BYTES)
        for stream in [Task(stream.stop) for stream in streams]:
            stream.result()
        assert network.client.counter("TCPSackRecovery", "TcpExt") > 0
        assert all(network.server.received(path)[0] > STEP_BYTES // 10 for path in PATHS)


def check_streams_survive_loss_and_a_closing_subflow_under_either_scheduler():
    cases = [(control, *case) for control in CONTROLS for case in (("rbs", 1), ("default", 2))]
    for task in [Task(outlive_subflows, *case) for case in cases]:
        task.result()


def check_a_running_connection_changes_its_control():
    with network_with("reno") as network, network.connection() as (client, server):
        stream = Stream(client, server)
        for control in (*CONTROLS, "reno", "lia"):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, control.encode())
            stream.advance(STEP_BYTES)
            expect(subflow_controls(network.client), [control] * 2)
        stream.stop()


def check_plain_tcp_and_a_fallback_deliver():
    with network_with("balia") as network, network.connection(False, protocol=socket.IPPROTO_TCP) as (client, server):
        for stream in [Stream(client, server, STEP_BYTES), Stream(server, client, STEP_BYTES)]:
            stream.verify()


def sockets_alive():
    """MPTCP's own sockets that have not been freed."""
    return int(Path("/sys/kernel/slab/MPTCP/objects").read_text().split()[0])


def check_connections_that_end_early_are_freed():
    """A member holds a reference to its connection, and must let go of it on every way out."""

    def settled():
        Path("/sys/kernel/slab/MPTCP/shrink").write_text("1")
        return sockets_alive()

    with network_with("olia") as network:
        time.sleep(5)
        before = settled()
        with network.listen() as listener, network.client.socket() as client:
            for _ in range(2):  # one socket twice, and never accepted
                client.connect(listener.getsockname())
                client.sendall(b"!")
                wait_until(lambda: extra_subflows(client) == 1)
                time.sleep(0.5)
                expect(libc.connect(client.fileno(), ctypes.create_string_buffer(16), 16), 0)  # to AF_UNSPEC
            client.connect(listener.getsockname())
            assert settled() > before
        with network.connection() as (client, server):
            client.sendall(bytes(10_000))
            abort(server)
        wait_until(lambda: settled() <= before)
