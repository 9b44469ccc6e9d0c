"""A checksummed stream over lossy paths, with a fault in the middle.

The phases end on progress, not on the clock: how long TCP takes to give up on a path, and to try it again, depends on
its retransmission timeout, which is anything from 0.2 to 3 s when the fault begins.
"""

import socket
import time

from inside import control
from inside.network import PATHS, Network, Stream, Task

FAULTS = {"outage": (Network.cut, Network.mend), "address": (Network.remove_address, Network.restore_address)}
PACKET_BYTES = 1500
SEND_BUFFER_BYTES = 96_000
WINDOW_SECONDS = 3
MOST_WINDOWS = 20


def measure(network, stream, seconds):
    def totals():
        return [stream.delivered_bytes, *(network.server.received(path)[0] for path in PATHS)]

    before = totals()
    time.sleep(seconds)
    delivered, *carried = (late - early for early, late in zip(before, totals(), strict=True))
    used = [path for path, count in zip(PATHS, carried, strict=True) if count > PACKET_BYTES]
    return {"packets": delivered // PACKET_BYTES, "used": used}


def outlast_send_buffer(stream):
    """Whether more than a send buffer arrives, which it cannot while a packet is stuck on a dead path."""
    goal = stream.delivered_bytes + SEND_BUFFER_BYTES * 5 // 4
    for _ in range(MOST_WINDOWS):
        time.sleep(WINDOW_SECONDS)
        if stream.delivered_bytes > goal:
            return True
    return False


def await_paths(network, stream, paths):
    """The first window in which the stream flows on all these paths, or else the last."""
    for _ in range(MOST_WINDOWS):
        window = measure(network, stream, WINDOW_SECONDS)
        if window["packets"] > 20 and set(paths) <= set(window["used"]):
            break
    return window


def transfer(name, offload, fault=None, path=None, plain=None):
    with Network(rate="1mbit", loss="1%", offload=offload) as network, network.connection() as (client, server):
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES // 2)  # Linux doubles it
        control.use(client, name)
        stream = Stream(client, server)
        time.sleep(2)
        if fault:
            begin, end = FAULTS[fault]
            begin(network, path)
            survived = outlast_send_buffer(stream)
            end(network, path)
            outcome = {"survived": survived, **await_paths(network, stream, plain.result()["used"])}
        else:
            outcome = measure(network, stream, WINDOW_SECONDS)
        stream.stop()
    return outcome


def transfers(source, with_faults, offload):
    """Runs every case at once. Raises if a stream arrives damaged, or not at all."""
    with control.program(source) as name:
        plain = Task(transfer, name, offload)
        faults = [(fault, path) for fault in FAULTS for path in PATHS] if with_faults else []
        tasks = {f"{fault} {path}": Task(transfer, name, offload, fault, path, plain) for fault, path in faults}
        return {
            "plain": plain.result(),
            "faults": {label: task.result() for label, task in tasks.items()},
            "counters": control.counters(name),
        }
