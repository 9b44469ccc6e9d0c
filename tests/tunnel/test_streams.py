"""Applications see their own bytes, ends and resets, whatever else the session carries."""

import contextlib
import random
import signal
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support.tunnel import (
    PATIENCE_S,
    Datagrams,
    discard,
    echo,
    eventually,
    exchange,
    in_background,
    noting_ends,
    read_all,
    reset,
)

DATA = random.Random(1).randbytes(3_000_000)


@pytest.mark.parametrize("scheduler", ["min_rtt", "round_robin", "redundant", "ecf", "sttf", "boost", "universal"])
def test_the_bytes_come_back_and_then_the_end(rig, scheduler):
    server, client, _ = rig.tunnel(rig.target(), "--scheduler", scheduler)
    assert exchange(client.dial(), DATA) == DATA
    eventually(lambda: server.session()["streams"] == client.session()["streams"] == 0)
    assert client.session()["written_bytes"] == server.session()["received_bytes"] == len(DATA)


@pytest.mark.parametrize("buffer", ["--send-buffer", "--receive-buffer"])
def test_the_smallest_buffer_will_do(rig, buffer):
    _, client, _ = rig.tunnel(rig.target(), buffer, "4KiB", "--scheduler", "round_robin")
    assert exchange(client.dial(), DATA[:100_000]) == DATA[:100_000]


def test_many_connections_keep_their_own_bytes(rig):
    _, client, _ = rig.tunnel(rig.target(), "--scheduler", "round_robin")
    parts = [DATA[n : n + n * n * 100] for n in range(50)]
    with ThreadPoolExecutor(len(parts)) as pool:
        assert list(pool.map(exchange, [client.dial() for _ in parts], parts)) == parts


def test_a_target_that_has_ended_its_direction_still_reads(rig):
    received = []

    def speak_first(connection):
        connection.sendall(b"hello")
        connection.shutdown(socket.SHUT_WR)
        received.append(read_all(connection))

    _, client, _ = rig.tunnel(rig.target(speak_first))
    with client.dial() as connection:
        assert read_all(connection) == b"hello"
        connection.sendall(DATA)
    assert eventually(lambda: received) == [DATA]


def test_a_reader_that_stops_holds_up_only_its_own_writer(rig):
    resume = threading.Event()

    def serve(connection):
        if connection.recv(1) == b"e":
            return echo(connection)
        resume.wait()
        return connection.sendall(b"%d" % len(read_all(connection)))

    _, client, _ = rig.tunnel(rig.target(serve))
    stuck, written = client.dial(), -1
    stuck.settimeout(0.5)
    with contextlib.suppress(TimeoutError):
        while written < 200e6:
            written += stuck.send(bytes(1 << 20))
    assert written < 100e6
    assert exchange(client.dial(), b"e" + DATA) == DATA
    resume.set()
    stuck.settimeout(PATIENCE_S)
    assert int(exchange(stuck, b"")) == written


def test_connections_that_were_busy_leave_a_window_for_the_next(rig):
    target = rig.target(discard)
    server = rig.serve("--allow", target.place)
    client, sent = rig.connect(server, "--forward", f"0:{target.place}"), 0
    for _ in range(12):
        (last := rig.enter_context(client.dial())).sendall(4 * DATA)
        sent += 4 * len(DATA)
        eventually(lambda sent=sent: server.session()["received_bytes"] == sent)
    eventually(lambda: server.session()["buffered_bytes"] == 0)
    server.process.send_signal(signal.SIGSTOP)  # so that it gives no more credit
    rig.callback(server.process.send_signal, signal.SIGCONT)
    in_background(last.sendall, DATA)
    eventually(lambda: client.session()["written_bytes"] > sent + (128 << 10))


def test_a_reset_reaches_the_other_application_after_the_last_words(rig):
    def complain(connection):
        connection.recv(1)
        connection.sendall(b"no")
        reset(connection)

    _, client, _ = rig.tunnel(rig.target(complain))
    with client.dial() as connection:
        connection.sendall(b"x")
        assert connection.recv(2) == b"no"
        with pytest.raises(ConnectionResetError):
            connection.recv(1)


def test_the_connection_past_the_limit_is_reset_and_the_others_work(rig):
    psutil.Process().rlimit(psutil.RLIMIT_NOFILE, psutil.Process().rlimit(psutil.RLIMIT_NOFILE)[1:] * 2)
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as target, contextlib.ExitStack() as stack:
        place = f"127.0.0.1:{target.getsockname()[1]}"
        client = rig.connect(rig.serve("--allow", place), "--forward", f"0:{place}")
        first = stack.enter_context(client.dial())
        with target.accept()[0] as far:
            for _ in range(1023):
                stack.enter_context(client.dial())
            with pytest.raises(ConnectionResetError):
                stack.enter_context(client.dial()).recv(1)
            client.says("a session carries at most 1024")
            first.sendall(b"x")
            assert far.recv(1) == b"x"


def test_ipv6_paths_and_targets_work_beside_ipv4(rig):
    try:
        target = rig.target(host="::1")
    except OSError:
        pytest.skip("this machine has no IPv6")
    server = rig.serve("--allow", target.place, listen="[::1]:0")
    paths = ["::1", "lo"]
    client = rig.connect(server, "--path", *paths, "--forward", f"0:{target.place}", "--bind", "[::1]", host="[::1]")
    assert exchange(socket.create_connection(("::1", client.ports[0]), timeout=PATIENCE_S), DATA) == DATA
    assert [local[:6] for local in client.paths("local")] == ["[::1]:"] * 2


def socks(client, address, port, command=1):
    connection = client.dial()
    connection.sendall(b"\5\2\2\0")
    assert connection.recv(2) == b"\5\0"
    for byte in bytes([5, command, 0]) + address + struct.pack(">H", port):
        connection.sendall(bytes([byte]))
    return connection, connection.recv(10, socket.MSG_WAITALL)[1]


def test_socks_connects_by_address_and_name_and_says_why_it_cannot(rig):
    target, forbidden = rig.target(), rig.target()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        deaf_port = deaf.getsockname()[1]
        server = rig.serve("--allow", target.place, f"127.0.0.0/8:{deaf_port}")
        client, loopback = rig.connect(server, "--socks", 0), b"\1\x7f\0\0\1"
        for address in (loopback, b"\3\x09127.0.0.1", b"\4" + socket.inet_pton(socket.AF_INET6, "::ffff:127.0.0.1")):
            connection, reply = socks(client, address, target.port)
            assert (reply, exchange(connection, DATA[:5000])) == (0, DATA[:5000])
        for port, command, expected in [(forbidden.port, 1, 2), (deaf_port, 1, 5), (target.port, 3, 7)]:
            connection, reply = socks(client, loopback, port, command)
            assert (reply, exchange(connection, b"")) == (expected, b"")
    assert forbidden.accepted == 0
    with client.dial() as connection:
        connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
        client.says("does not speak SOCKS 5")


def test_a_socks_client_that_is_reset_before_its_reply_is_no_clean_end(rig):
    """The stream is out of credit and does not read, so it is the reply that meets the reset."""
    ends = []
    target = rig.target(noting_ends(read_all, ends))
    server = rig.serve("--allow", target.place)
    client = rig.connect(server, "--socks", 0)
    server.process.send_signal(signal.SIGSTOP)
    rig.callback(server.process.send_signal, signal.SIGCONT)
    connection = client.dial()
    connection.sendall(b"\5\1\0" + b"\5\1\0\1\x7f\0\0\1" + struct.pack(">H", target.port) + bytes(129 << 10))
    eventually(lambda: client.session()["written_bytes"] == 128 << 10)
    reset(connection)
    server.process.send_signal(signal.SIGCONT)
    assert eventually(lambda: ends) == ["reset"]


def test_a_socks_client_that_is_reset_before_its_greeting_is_answered_reaches_no_target(rig):
    ends = []
    target = rig.target(noting_ends(read_all, ends))
    client, loopback = rig.connect(rig.serve("--allow", target.place), "--socks", 0), b"\1\x7f\0\0\1"
    client.process.send_signal(signal.SIGSTOP)
    rig.callback(client.process.send_signal, signal.SIGCONT)
    connection = client.dial()
    connection.sendall(b"\5\1\0" + b"\5\1\0" + loopback + struct.pack(">H", target.port) + b"the first half")
    reset(connection)
    client.process.send_signal(signal.SIGCONT)
    reset(socks(client, loopback, target.port)[0])
    eventually(lambda: "reset" in ends)
    assert (target.accepted, ends) == (1, ["reset"])


def test_datagrams_keep_their_bounds_and_answers_find_their_senders(rig):
    target, *senders = (rig.enter_context(Datagrams()) for _ in range(3))
    _, client, _ = rig.tunnel(target, "--scheduler", "round_robin", protocol="udp:")
    for size in (0, 1, 1316, 1406, 1407, 65507):
        for offset, sender in enumerate(senders):
            sender.sendto(datagram := DATA[offset : offset + size], ("127.0.0.1", client.ports[0]))
            received, source = target.recvfrom(1 << 16)
            target.sendto(received[::-1], source)
            assert (received, sender.recv(1 << 16)) == (datagram, datagram[::-1])
    assert client.session()["streams"] == 2


def test_datagrams_past_the_queue_are_dropped(rig):
    target, sender = (rig.enter_context(Datagrams()) for _ in range(2))
    _, client, relays = rig.tunnel(target, "--datagram-queue", "10kB", protocol="udp:")
    for relay in relays:
        relay.cut()
    eventually(lambda: client.paths("state") == ["down", "down"])
    for number in range(30):
        sender.sendto(bytes([number]) * 1000, ("127.0.0.1", client.ports[0]))
    eventually(lambda: client.session()["dropped_datagrams"] == 20)
    relays[1].restore()
    assert [target.recv(2000)[0] for _ in range(10)] == list(range(10))
    sender.sendto(b"next", ("127.0.0.1", client.ports[0]))
    assert target.recv(2000) == b"next"


def test_a_flood_of_datagrams_leaves_connections_their_turns(rig):
    """The program sends a packet every 2 ms, and the flood is four times as fast."""
    (file := rig.folder / "slow.progmp").write_text(
        "SCHEDULER slow; IF (!Q.EMPTY AND CURRENT_TIME_MS / 2 != R1) {"
        " SET(R1, CURRENT_TIME_MS / 2); SUBFLOWS.GET(0).PUSH(Q.POP()); }"
    )
    target, done = rig.target(), threading.Event()
    sink, sender = (rig.enter_context(Datagrams()) for _ in range(2))
    words = ["--scheduler", file, "--send-buffer", "32KiB", "--datagram-queue", "64KiB"]
    server = rig.serve("--allow", target.place, sink.place)
    client = rig.connect(server, "--forward", f"0:{target.place}", f"udp:0:{sink.place}", *words)

    def flood():
        while not done.wait(0.005):
            for _ in range(10):
                sender.sendto(DATA[:1316], ("127.0.0.1", client.ports[1]))

    rig.callback(done.set)
    in_background(flood)
    eventually(lambda: client.session()["dropped_datagrams"])
    assert exchange(client.dial(), DATA[:40_000]) == DATA[:40_000]
