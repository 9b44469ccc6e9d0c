"""A checksummed stream over lossy paths, with a fault in the middle."""

import socket
import time

from inside import control
from inside.network import PATHS, Network, Stream, Task

FAULTS = {"outage": (Network.cut, Network.mend), "address": (Network.remove_address, Network.restore_address)}


def measure(network, stream, seconds):
    def totals():
        return [stream.delivered_bytes, *(network.server.received(path)[0] for path in PATHS)]

    before = totals()
    time.sleep(seconds)
    delivered, *paths = (late - early for early, late in zip(before, totals(), strict=True))
    return {"delivered": delivered, "paths": paths}


def transfer(name, fault, path):
    with Network(rate="1mbit", loss="1%") as network, network.connection() as (client, server):
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 48_000)
        control.use(client, name)
        stream = Stream(client, server)
        phases = {"before": measure(network, stream, 2)}
        if fault:
            begin, end = FAULTS[fault]
            began = time.monotonic()
            begin(network, path)
            time.sleep(1.5)
            phases["during"] = measure(network, stream, 1)
            end(network, path)
            # The retransmission timer has backed off by about the fault's length, which an emulated CPU stretches.
            phases["fault_seconds"] = time.monotonic() - began
            time.sleep(max(4, 1.5 * phases["fault_seconds"]))
        phases["after"] = measure(network, stream, 3)
        stream.stop()
    return phases


def transfers(source, with_faults):
    """Runs every case at once. Raises if a stream arrives damaged, or not at all."""
    with control.program(source) as name:
        cases = {"loss": (None, None)}
        if with_faults:
            cases |= {f"{fault} {path}": (fault, path) for fault in FAULTS for path in PATHS}
        tasks = {label: Task(transfer, name, *case) for label, case in cases.items()}
        return {"cases": {label: task.result() for label, task in tasks.items()}, "counters": control.counters(name)}
