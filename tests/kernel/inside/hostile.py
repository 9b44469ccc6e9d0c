"""Programs that misbehave. Each may harm its own connection, and nothing else."""

import re
import socket
import time
from contextlib import suppress
from pathlib import Path

from inside.control import counters, error_of, expect, load, loaded, program, set_tag, use
from inside.network import Network, Stream, abort

PROGRAMS = {
    "never_sends": "",
    "drops_unsent": "IF (!Q.EMPTY) { DROP(Q.POP()); }",
    "pushes_forever": "IF (!Q.EMPTY) { SUBFLOWS.GET(0).PUSH(Q.TOP); }",
    "floods_past_a_hole": "FOREACH (VAR s IN SUBFLOWS) { s.PUSH(Q.GET(1)); }",
    "floods_in_one_run": "FOREACH (VAR a IN Q) { FOREACH (VAR b IN Q) { SUBFLOWS.GET(0).PUSH(Q.GET(1)); } }",
    "spins": "FOREACH (VAR a IN Q) { FOREACH (VAR b IN Q) { FOREACH (VAR c IN Q) { FOREACH (VAR d IN Q) {"
    "IF (a.SEQ == 1) { RETURN; } } } } }",
}


def kernel_kb():
    fields = dict(re.findall(r"(\w+): +(\d+)", Path("/proc/meminfo").read_text()))
    return int(fields["MemTotal"]) - sum(int(fields[key]) for key in ("MemFree", "Buffers", "Cached", "AnonPages"))


def fill(sock, write_bytes=60_000):
    """Writes until the send buffer is full. Returns how many writes that took."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 50_000)
    sock.setblocking(False)
    writes = 0
    with suppress(BlockingIOError):
        while True:
            set_tag(sock, writes % 2)
            sock.send(bytes(write_bytes))
            writes += 1
    return writes


def misbehave(name, close=abort):
    """Runs the program beside a healthy connection. Returns its counters."""
    with Network() as network, program(f"SCHEDULER {name}; {PROGRAMS[name]}"):
        with network.connection() as (victim, _), network.connection() as (client, server):
            before_kb = kernel_kb()
            use(victim, name)
            fill(victim)
            time.sleep(1.2)
            Stream(client, server, 100_000).verify()
            grown_kb = kernel_kb() - before_kb
            close(victim)
        assert grown_kb < 32_000, grown_kb
        return counters(name)


def check_never_sends():
    assert misbehave("never_sends")["longest_stall_ms"] >= 1000


def check_never_sends_and_is_closed_with_data_waiting():
    expect(misbehave("never_sends", close=socket.socket.close)["pushes"], 0)


def check_drops_unsent_data():
    found = misbehave("drops_unsent")
    assert found["dropped_unsent"] == found["drops"] > 0, found


def check_pushes_forever():
    assert misbehave("pushes_forever")["overfills"] > 0


def check_floods_past_a_hole():
    assert misbehave("floods_past_a_hole")["overfills"] > 0


def check_floods_in_one_run():
    assert misbehave("floods_in_one_run")["overfills"] > 0


def check_spins():
    assert misbehave("spins")["step_limits"] > 0


def write_under_a_slow_program():
    """For real time, in which each request outlasts both timers. Returns the counters once the socket is closed."""
    with Network() as network, program(f"SCHEDULER slow; SET(R1, 1); WAKE_AFTER(1); {PROGRAMS['spins']}"):
        with network.connection(joined=False) as (client, _):
            use(client, "slow")
            fill(client)
            abort(client)
        return counters("slow")


def check_a_flood_on_a_link_that_never_fills_lets_go_of_the_socket():
    with Network() as network, program(f"SCHEDULER flood; {PROGRAMS['floods_past_a_hole']}"):
        for host in (network.client, network.server):
            host.batch("tc", [f"qdisc delete dev path{path} root" for path in (1, 2)])
        with network.connection() as (client, _):
            use(client, "flood")
            client.sendall(bytes(3000))
            time.sleep(0.05)
            abort(client)
        assert counters("flood")["pushes"] > 1000


def check_tiny_writes_cannot_outgrow_the_send_buffer():
    with Network() as network, program("SCHEDULER mute;"), network.connection(joined=False) as (client, _):
        use(client, "mute")
        assert 1000 < fill(client, write_bytes=1) < 100_000 / 24
        abort(client)


def check_deep_nesting_is_refused():
    for nested in (
        "IF (R1 == 0) {" * 5000 + "RETURN;" + "}" * 5000,
        "SET(R1, " + "(" * 5000 + "1" + ")" * 5000 + ");",
        "SET(R1, " + "SUBFLOWS.SUM(s => " * 5000 + "1" + ")" * 5000 + ");",
    ):
        expect(error_of(load, f"SCHEDULER deep; {nested}"), "EINVAL")


def check_a_megabyte_is_refused():
    before = loaded()
    expect(error_of(load, "SCHEDULER big;" + "SET(R1, 1);\n" * 90_000), "EFBIG")
    expect(loaded(), before)


def slab_objects():
    rows = [line.split() for line in Path("/proc/slabinfo").read_text().splitlines()[2:]]
    return {row[0]: int(row[1]) * int(row[3]) for row in rows}


def check_nothing_leaks():
    rounds = 30
    churning = "WAKE_AFTER(1); IF (QU.EMPTY) { SUBFLOWS.GET(0).PUSH(Q.POP()); }" + PROGRAMS["drops_unsent"]

    def churn(network):
        for _ in range(rounds):
            error_of(load, "SCHEDULER broken; VAR x = ;")
            with program(f"SCHEDULER churn; {churning}"), network.connection(False) as (client, _):
                use(client, "churn")
                fill(client)
                abort(client)
        time.sleep(3)
        Path("/proc/sys/vm/drop_caches").write_text("2")
        for shrink in Path("/sys/kernel/slab").glob("kmalloc-*/shrink"):
            shrink.write_text("1")
        return sum(size for name, size in slab_objects().items() if name.startswith("kmalloc-"))

    with Network() as network:
        time.sleep(70)  # for what the other checks left to time out
        first, second = churn(network), churn(network)
        assert second - first < 128 * rounds, (first, second)
        expect(re.findall(r"MPTCP\s+\d+\s+(\d+)\s+(\d+)", network.client.read("protocols")), [("0", "0")])
