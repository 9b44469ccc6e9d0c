"""Timers, merged buffers and signals all at once, for the guest with two CPUs. No check here depends on its speed."""

import socket
import struct
import time
from itertools import count

from inside.control import SIGNAL, counters, program, use, wait_until, write
from inside.network import MSS, PATHS, Network, Stream, Task, abort, extra_subflows

BUSY = """SCHEDULER busy;
    WAKE_AFTER(2);
    VAR best = SUBFLOWS.FILTER(s => s.CWND > s.PACKETS_IN_FLIGHT + s.QUEUED).MAX(s => s.SIGNAL + s.SIGNAL_TREND);
    IF (best == NULL) { RETURN; }
    IF (!RQ.EMPTY) { best.PUSH(RQ.POP()); RETURN; }
    IF (!Q.EMPTY) { best.PUSH(Q.POP()); RETURN; }
    VAR lacking = QU.FILTER(p => !p.SENT_ON(best));
    IF (!lacking.EMPTY) { best.PUSH(lacking.GET(lacking.COUNT - 1)); }"""
STEP_BYTES = 300_000


def set_signals(network, client, turn):
    """The first subflow gets the application's, and all others their device's."""
    client.setsockopt(socket.IPPROTO_TCP, SIGNAL, struct.pack("Ii", 1, -50 - turn % 40))
    with network.client:
        write("device-signals", "".join(f"path{path} {turn % 40 - 90}\n" for path in PATHS))


def vary_signals(network, client, stop):
    for turn in count():
        if stop:
            return
        set_signals(network, client, turn)
        time.sleep(0.02)


def check_a_stream_is_intact_while_signals_change_and_a_subflow_closes():
    with Network("20mbit", "0.5%", offload=True) as network, program(BUSY), network.connection() as (client, server):
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 100_000)
        set_signals(network, client, 0)
        use(client, "busy")
        stop = []
        stream, helper = Stream(client, server), Task(vary_signals, network, client, stop)
        for change in (network.remove_address, network.restore_address):
            stream.advance(STEP_BYTES)
            change(2)
        wait_until(lambda: extra_subflows(server) == 1)
        stream.advance(STEP_BYTES)
        stop.append(True)
        helper.result()
        stream.stop()
        carried_bytes, buffers = map(sum, zip(*(network.server.received(path) for path in PATHS), strict=True))
        assert carried_bytes > 1.2 * MSS * buffers, "few segments were merged"


def check_connections_end_while_their_timers_ring():
    def runs():
        return counters("busy")["runs"]

    with Network("20mbit", offload=True) as network, program(BUSY):
        for turn in range(10):
            with network.connection(joined=False) as (client, server):
                set_signals(network, client, turn)
                use(client, "busy")
                client.sendall(b"x")
                server.recv(1)
                goal = runs() + 30  # on an idle connection, only WAKE_AFTER gives so many
                wait_until(lambda goal=goal: runs() > goal)
                client.sendall(bytes(20_000))
                abort(client if turn % 2 else server)
