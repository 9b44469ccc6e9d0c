"""Devices that take several segments as one buffer. A veth counts such a buffer as one packet."""

import time

from inside.control import expect, program, traced, use
from inside.network import PATHS, Network
from inside.sending import ON_PATH_1, pushes, receive

COUNTS = ("ID", "CWND", "SKBS_IN_FLIGHT", "PACKETS_IN_FLIGHT", "QUEUED", "THROTTLED")
BEFORE_ANY_ACK_S = 0.015


def buffers(network):
    return sum(network.server.received(path)[1] for path in PATHS)


def first_flight(source, offload):
    """What a program sees and does with one long write, until the first ACK."""
    with (
        Network("1gbit", offload=offload) as network,
        program(source) as name,
        network.connection() as (client, server),
    ):
        use(client, name)
        before = buffers(network)
        with traced(name) as runs:
            client.sendall(bytes(40_000))
            time.sleep(BEFORE_ANY_ACK_S)
        arrived = buffers(network) - before
        receive(server, 40_000)
    seen = [[run["actions"], [[each.get(key) for key in COUNTS] for each in run["subflows"]]] for run in runs]
    return {"runs": seen, "buffers": arrived}


def first_flights(sources):
    return [[first_flight(source, offload) for offload in (False, True)] for source in sources]


def check_queued_counts_segments_beyond_the_window():
    flight = first_flight(f"SCHEDULER flood; {ON_PATH_1}", offload=True)
    counts = [dict(zip(COUNTS, subflows[1], strict=True)) for _, subflows in flight["runs"][:29]]
    wanted = [(min(pushed, 10), max(pushed - 10, 0)) for pushed in range(29)]
    expect([(each["SKBS_IN_FLIGHT"], each["QUEUED"]) for each in counts], wanted)
    expect(flight["buffers"], 5)  # at a new connection's pace, TCP takes two segments at once


def check_short_packets_stay_segments_of_their_own():
    source = f"SCHEDULER late; IF (Q.COUNT + QU.COUNT >= 5) {{ {ON_PATH_1} }}"
    with Network("1gbit", offload=True) as network, program(source), network.connection() as (client, server):
        use(client, "late")
        before = buffers(network)
        for _ in range(5):
            client.sendall(bytes(100))
        time.sleep(BEFORE_ANY_ACK_S)
        expect(buffers(network) - before, 5)
        receive(server, 500)


def check_a_timeout_reinjects_only_the_unacknowledged_part_of_a_buffer():
    """The first packet is withheld, so that no data ACK takes the others out of QU."""
    source = """SCHEDULER holed;
        VAR first = SUBFLOWS.FILTER(s => s.ID == 1).GET(0);
        IF (RQ.EMPTY AND Q.COUNT > 1) { first.PUSH(Q.FILTER(p => p.SEQ > 0).POP()); }"""
    with Network("1gbit", offload=True) as network, program(source), network.connection() as (client, server):
        use(client, "holed")
        with traced("holed") as runs:
            client.sendall(bytes(25_000))
            network.cut(1)  # the first window is on its way
            time.sleep(2)
        expect(max(run["queues"]["RQ"] for run in runs), len(pushes(runs)) - 10)
        network.mend(1)
        use(client, "")
        receive(server, 25_000)
