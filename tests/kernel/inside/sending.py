"""What a program sees, when it runs, and the corners of a connection's life."""

import socket
import struct
import time
from itertools import pairwise
from pathlib import Path

from inside import control
from inside.control import counters, error_of, expect, program, set_register, traced, use
from inside.network import MSS, SERVER, Network, Stream, abort, libc

SO_SNDBUFFORCE = 32
ON_PATH_1 = "IF (!Q.EMPTY) { SUBFLOWS.MIN(s => s.ID).PUSH(Q.POP()); }"
LAST_FIRST = """SCHEDULER last_first;
VAR last = Q.GET(Q.COUNT - 1);
IF (last != NULL) { SUBFLOWS.GET(0).PUSH(Q.FILTER(p => p.SEQ == last.SEQ).POP()); }"""


def pushes(runs):
    return [action for run in runs for action in run["actions"] if action["action"] == "push"]


def receive(sock, total_bytes):
    while total_bytes:
        total_bytes -= len(sock.recv(total_bytes))


def check_writes_become_tagged_packets_and_each_is_one_segment():
    source = f'SCHEDULER cutter; IF (!Q.EMPTY) {{ IF (Q.TOP.PSH) {{ PRINT("end"); }} }} {ON_PATH_1}'
    with Network() as network, program(source), network.connection() as (client, server):
        use(client, "cutter")
        segments_before = network.server.received(1)[1]
        with traced("cutter") as runs:
            for tag, size in ((3, 3000), (0, 10), (31, 20)):
                control.set_tag(client, tag)
                client.sendall(bytes(size))
            receive(server, 3030)
        mss = pushes(runs)[0]["length"]
        assert MSS - 4 <= mss <= MSS, mss
        wanted = [(0, mss, 3), (mss, mss, 3), (2 * mss, 3000 - 2 * mss, 3), (3000, 10, 0), (3010, 20, 31)]
        expect([(push["seq"], push["length"], push["tag"]) for push in pushes(runs)], wanted)
        expect([bool(run["prints"]) for run in runs if run["actions"]], [False, False, True, True, True])
        expect(network.server.received(1)[1] - segments_before, 5)


def check_properties_are_in_their_units_and_an_ack_runs_the_program_at_once():
    with Network(rate="1gbit") as network, program(f"SCHEDULER seer; {ON_PATH_1}"):
        for host in (network.client, network.server):
            host.sysctl("ipv4/tcp_timestamps", 2)
        with network.connection() as (client, server):
            use(client, "seer")
            with traced("seer") as runs:
                client.sendall(bytes(12 * 1400))
                receive(server, 12 * 1400)
                time.sleep(0.5)
    newest, oldest = runs[12]["subflows"]
    expect((newest["ID"], oldest["ID"]), (2, 1))
    expect([oldest[key] for key in ("CWND", "SKBS_IN_FLIGHT", "QUEUED", "RTT_VAR")], [10, 10, 2, 200_000])
    expect((oldest["BW_OUT_SEND"], runs[12]["queues"]), (12 * 1400, {"Q": 0, "QU": 12, "RQ": 0}))
    expect((round(oldest["RTT_MIN"] / 8000), round(newest["RTT_MIN"] / 8000)), (20, 50))
    assert 20 <= runs[13]["time_ms"] - runs[0]["time_ms"] < 20.2, (runs[13], runs[0])
    after_ack = runs[13]["subflows"][1]
    assert all(9 <= after_ack[key] - 2**31 <= 11 for key in ("DELAY_OUT", "DELAY_IN")), after_ack
    expect(runs[-1]["queues"]["QU"], 0)


def check_a_waiting_program_runs_5_times_every_10_ms():
    source = f"SCHEDULER waiter; SET(R2, R2 + 1); IF (R1 == 1) {{ {ON_PATH_1} }}"
    with Network() as network, program(source), network.connection() as (client, server):
        use(client, "waiter")
        with traced("waiter") as runs:
            client.sendall(b"x")
            time.sleep(0.095)
        set_register(client, 1, 1)
        expect(server.recv(1), b"x")
        expect([run["registers"][1] for run in runs], list(range(1, 51)))
        assert all(10 <= late["time_ms"] - early["time_ms"] < 10.1 for early, late in pairwise(runs[::5])), runs
        expect(counters("waiter")["longest_stall_ms"], 95)


def check_an_idle_subflow_whose_device_goes_down_is_left_and_taken_up_again():
    """Nothing is in flight, so TCP never times out. And the dead route's MTU of 68 must not cut the packets."""
    source = """SCHEDULER newest; VAR last = SUBFLOWS.MAX(s => s.ID);
        IF (!RQ.EMPTY) { last.PUSH(RQ.POP()); } ELSE { last.PUSH(Q.POP()); }"""

    def failures():
        return [network.client.counter(name) for name in ("SubflowStale", "SubflowRecover")]

    with Network() as network, program(source), network.connection() as (client, server):
        use(client, "newest")
        network.client.batch("ip", ["link set path2 down"])
        server.settimeout(2)
        with traced("newest") as runs:
            client.sendall(bytes(5000))
            receive(server, 5000)
        expect([push["ID"] for push in pushes(runs)], [2] * 4 + [1] * 4)
        expect(failures(), [1, 0])
        network.client.batch("ip", ["link set path2 up", f"route add {SERVER} via 10.0.2.2 table 2"])
        control.wait_until(lambda: failures() == [1, 1])


def check_wake_after_runs_an_idle_connection_and_ends_with_it():
    source = f"SCHEDULER sleeper; WAKE_AFTER(30); {ON_PATH_1}"
    with Network() as network, program(source), network.connection() as (client, _):
        use(client, "sleeper")
        client.sendall(b"x")
        time.sleep(0.1)
        with traced("sleeper") as runs:
            time.sleep(0.3)
            abort(client)
            time.sleep(0.3)
    expect([round(late["time_ms"] - early["time_ms"]) for early, late in pairwise(runs)], [30] * 9)


def check_named_state_starts_at_0_and_no_other_program_sees_it():
    show = 'PRINT("%u", {}); PRINT("%u", SUBFLOWS.GET(0).{}); PRINT("%u", R1);'.format
    named = f"SCHEDULER named; STATE a; SUBFLOW_STATE b; {show('a', 'b')} SET(a, 5); SET(SUBFLOWS.GET(0).b, 6);"
    numbered = f"SCHEDULER numbered; {show('R32', 'USER8')} SET(R32, 8); SUBFLOWS.GET(0).SET_USER8(9);"
    seen = []
    with Network() as network, program(named), program(numbered), network.connection() as (client, _):
        set_register(client, 1, 7)
        for name in ("named", "named", "numbered", "named"):
            with traced(name) as runs:
                use(client, name)
                client.sendall(b"x")
            seen.append(" ".join(runs[0]["prints"]))
        abort(client)
    expect((runs[-1]["state"], runs[-1]["subflows"][0]["state"]), ({"a": 5}, {"b": 6}))
    expect(seen, ["0 0 7", "5 6 7", "0 0 7", "0 0 7"])


def check_a_new_subflow_in_a_closed_ones_place_is_offered_every_packet():
    source = f"""SCHEDULER mirror;
    VAR other = SUBFLOWS.FILTER(s => s.ID > 1).GET(0);
    VAR missed = QU.FILTER(p => !p.SENT_ON(other) AND p.SEQ > 0).TOP;
    IF (missed != NULL) {{ other.PUSH(missed); }}
    ELSE IF (Q.TOP.SEQ == 0) {{ DROP(Q.POP()); }} ELSE {{ {ON_PATH_1} }}"""
    with Network() as network, program(source), network.connection() as (client, _):
        use(client, "mirror")
        with traced("mirror") as runs:
            client.sendall(bytes(5000))
            time.sleep(0.5)
            network.remove_address(2)
            time.sleep(0.5)
            network.restore_address(2)
            time.sleep(1)
        abort(client)
    expect(sorted(push["ID"] for push in pushes(runs)), [1, 1, 1, 2, 2, 2, 3, 3, 3])


def check_a_timeout_hides_the_subflow_and_fills_rq_until_its_next_ack():
    with Network() as network, program(f"SCHEDULER stubborn; {ON_PATH_1}"), network.connection() as (client, server):
        use(client, "stubborn")
        network.cut(1)
        with traced("stubborn") as runs:
            client.sendall(bytes(4000))
            time.sleep(1)
            network.mend(1)
            receive(server, 4000)
            time.sleep(1)
    states = [([subflow["ID"] for subflow in run["subflows"]], run["queues"]["RQ"]) for run in runs]
    assert ([2], 3) in states, states
    expect(states[-1], ([2, 1], 0))


def check_a_join_runs_the_program_on_either_side():
    source = "SCHEDULER joiner; IF (R1 == 0 AND SUBFLOWS.COUNT == 2) { SET(R1, 1); }"
    with Network() as network, program(source), network.connection(joined=False) as (client, server):
        with traced("joiner") as runs:
            use(client, "joiner")
            server.sendall(b"!")
            use(server, "joiner")
            time.sleep(1)
        expect(len({run["connection"] for run in runs if run["registers"][0] == 1}), 2)


def check_sending_out_of_order_keeps_the_stream_intact_from_the_first_byte():
    with Network() as network, program(LAST_FIRST):
        for joined in (False, True):
            with network.connection(joined) as (client, server):
                use(client, "last_first")
                Stream(client, server, 20_000).verify()


def check_an_accepted_socket_sends_on_both_paths():
    with Network(loss="1%") as network, network.connection() as (client, server):
        Stream(server, client, 500_000).verify()
        assert min(network.client.received(path)[0] for path in (1, 2)) > 100_000


def check_data_checksums_hold():
    with Network(loss="2%") as network:
        network.client.sysctl("mptcp/checksum_enabled", 1)
        with network.connection() as (client, server):
            stream = Stream(client, server, 400_000, write_bytes=3333)
            network.cut(2)
            stream.verify()
        expect(network.server.counter("DataCsumErr"), 0)


def check_a_peer_without_mptcp_gets_plain_tcp():
    with Network() as network, program("SCHEDULER mute;"):
        control.write("default", "mute")
        with network.connection(joined=False, protocol=socket.IPPROTO_TCP) as (client, server):
            control.write("default", "simple")
            Stream(client, server, 300_000).verify()
            expect((error_of(control.in_use, client), counters("mute")["connections"]), ("EPERM", 0))


def check_fast_open_works_both_ways():
    with Network() as network:
        for host in (network.client, network.server):
            host.sysctl("ipv4/tcp_fastopen", 0x607)  # on every listener, without cookies
        with network.listen() as listener, network.client.socket() as client:
            client.sendto(b"early", socket.MSG_FASTOPEN, listener.getsockname())
            with listener.accept()[0] as server:
                expect(server.recv(5), b"early")
                for stream in [Stream(server, client, 100_000), Stream(client, server, 100_000)]:
                    stream.verify()
                expect(network.server.counter("MPCapableACKRX"), 1)
        expect(network.server.counter("TCPFastOpenPassive", "TcpExt"), 1)


def check_a_tiny_receive_window_is_enough():
    with Network() as network, network.connection(receive_buffer=1) as (client, server):
        Stream(client, server, 30_000).verify()


def check_a_lost_window_update_is_recovered():
    with Network() as network, network.connection(receive_buffer=20_000) as (client, server):
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 200_000)
        client.sendall(bytes(150_000))
        time.sleep(3)
        network.server.batch("tc", [f"qdisc replace dev path{path} root netem loss 100%" for path in (1, 2)])
        received = len(server.recv(150_000))
        time.sleep(1)
        network.server.batch("tc", [f"qdisc delete dev path{path} root" for path in (1, 2)])
        receive(server, 150_000 - received)
        expect(counters("simple")["longest_stall_ms"] < 1000, True)


def check_data_that_a_receiver_short_of_memory_discards_is_sent_again():
    limits = Path("/proc/sys/net/ipv4/tcp_mem")
    usual = limits.read_text()
    with Network(loss="1%") as network, program("SCHEDULER mute;"), network.connection(joined=False) as (hoarder, _):
        use(hoarder, "mute")
        hoarder.setsockopt(socket.SOL_SOCKET, SO_SNDBUFFORCE, 8 << 20)
        hoarder.sendall(bytes(4 << 20))  # Linux notices memory only by the megabyte
        with network.connection() as (client, server):
            stream = Stream(client, server, 600_000)
            time.sleep(0.5)
            limits.write_text("1 1 1")
            time.sleep(2)
            limits.write_text(usual)
            stream.verify()
        abort(hoarder)
        found = network.server.counter("RcvPruned"), network.client.counter("MPTCPRetrans")
        assert min(found) > 0, found


def check_a_packet_that_is_acknowledged_during_a_request_is_not_offered_for_ever():
    """Without a qdisc, the data ACK arrives while the socket is still locked, as it can from another CPU."""
    source = f"""SCHEDULER copier;
    VAR newest = SUBFLOWS.GET(0);
    VAR missed = QU.FILTER(p => !p.SENT_ON(newest)).TOP;
    IF (missed != NULL) {{ newest.PUSH(missed); }} ELSE {{ {ON_PATH_1} }}"""
    with Network() as network, program(source):
        for host in (network.client, network.server):
            host.batch("tc", [f"qdisc delete dev path{path} root" for path in (1, 2)])
        with network.connection() as (client, server):
            use(client, "copier")
            Stream(client, server, 40_000).verify()


def check_a_push_that_waits_for_the_window_does_not_strand_a_closed_subflows_data():
    source = f"""SCHEDULER eager;
    IF (Q.TOP.SEQ == 0) {{ SUBFLOWS.GET(0).PUSH(Q.POP()); }} ELSE {{ {ON_PATH_1} }}"""
    with Network() as network, program(source), network.connection(receive_buffer=20_000) as (client, server):
        use(client, "eager")
        network.cut(2)
        stream = Stream(client, server, 200_000, write_bytes=200_000)
        time.sleep(2)
        expect(stream.delivered_bytes, 0)
        network.remove_address(2)
        stream.verify()


def check_close_delivers_what_is_still_queued():
    with Network(loss="2%") as network, network.connection() as (client, server):
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 200_000)
        client.sendall(bytes(200_000))
        client.close()
        receive(server, 200_000)
        expect(server.recv(1), b"")


def check_a_disconnected_socket_starts_afresh():
    with Network() as network, program("SCHEDULER mute;"), network.connection() as (client, _):
        use(client, "mute")
        set_register(client, 1, 7)
        client.sendall(b"never sent")
        expect(libc.connect(client.fileno(), struct.pack("H14x", socket.AF_UNSPEC), 16), 0)
        expect(counters("mute")["connections"], 0)
        with network.listen() as listener, traced("simple") as runs:
            client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            client.connect(listener.getsockname())
            with listener.accept()[0] as server:
                Stream(client, server, 5000).verify()
        first = next(run for run in runs if run["actions"])
        expect((first["registers"][0], first["actions"][0]["seq"], first["actions"][0]["ID"]), (0, 0, 1))


def check_wrapping_is_counted_with_its_line():
    with Network() as network, program("SCHEDULER wrapper;\n\nSET(R1, R2 - 1);"), network.connection() as (client, _):
        use(client, "wrapper")
        client.sendall(b"x")
        expect(counters("wrapper")["wrapped_line"], 3)
        abort(client)
