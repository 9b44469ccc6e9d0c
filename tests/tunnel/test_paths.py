"""Paths fail and return, and programs change, under connections that notice nothing. A lost session resets them."""

import random
import socket

import pytest
from support.tunnel import echo, eventually, exchange, in_background, noting_ends

DATA = random.Random(2).randbytes(1_000_000)


def round_trip(connection, data=DATA):
    in_background(connection.sendall, data)
    with connection.makefile("rb") as reader:
        return reader.read(len(data)) == data


@pytest.mark.parametrize(
    ("failure", "cause"), [("cut", "is down"), ("swallow", "nothing has arrived for 1 s"), ("spoil", "damaged")]
)
def test_a_failed_paths_data_takes_the_other_and_the_path_returns(rig, failure, cause):
    server, client, relays = rig.tunnel(rig.target(), "--scheduler", "round_robin", "--path-timeout", "1s")
    first_address = server.paths("remote")[0].partition(":")[0]
    with client.dial() as connection:
        assert round_trip(connection)
        getattr(relays[0], failure)()
        assert round_trip(connection)
        eventually(lambda: cause in client.log + server.log)
        relays[0].restore()
        eventually(lambda: client.paths("connects")[0] > 1 and client.paths("state") == ["up", "up"])
        before = client.paths("sent_bytes")[0]
        assert round_trip(connection)
        assert client.paths("sent_bytes")[0] > before
    assert server.paths("remote")[0].partition(":")[0] != first_address


def test_the_program_resends_what_a_silent_path_held_and_is_not_blamed(rig):
    target = rig.target()
    server = rig.serve("--allow", target.place)
    relay = rig.relay(server)
    words = ["--path", f"lo,to={relay.place}", "lo", "--scheduler", "round_robin", "--path-timeout", "2s"]
    client = rig.connect(server, "--forward", f"0:{target.place}", *words)
    relay.swallow()
    assert exchange(client.dial(), DATA[:20_000]) == DATA[:20_000]
    assert client.session()["warnings"] == []


def test_a_session_outlasts_the_loss_of_every_path(rig):
    _, client, relays = rig.tunnel(rig.target())
    with client.dial() as connection:
        assert round_trip(connection)
        for relay in relays:
            relay.swallow()
        connection.sendall(b"sent into the void")
        eventually(lambda: client.session()["buffered_bytes"])
        for relay in relays:
            relay.cut()
        eventually(lambda: client.paths("state") == ["down", "down"])
        eventually(lambda: f"a: {relays[0].place}: " in client.command("status").stdout)
        relays[1].restore()
        assert exchange(connection, b"!") == b"sent into the void!"


@pytest.mark.parametrize("loss", ["timeout", "server stopped", "server killed", "client stopped", "client killed"])
def test_a_lost_session_resets_both_applications(rig, loss):
    ends = []
    server, client, relays = rig.tunnel(rig.target(noting_ends(echo, ends)), "--session-timeout", "500ms")
    with client.dial() as connection:
        assert round_trip(connection, b"x")
        process = (server if "server" in loss else client).process
        if loss == "timeout":
            for relay in relays:
                relay.cut()
        else:
            process.kill() if "killed" in loss else process.terminate()
            process.wait()
        with pytest.raises(ConnectionResetError):
            connection.recv(1)
    assert eventually(lambda: ends) == ["reset"]


def test_a_restarted_server_resets_the_old_connections_and_gets_a_new_session(rig):
    target = rig.target()
    server, client, relays = rig.tunnel(target)
    with client.dial() as connection:
        assert round_trip(connection, b"x")
        server.process.kill()
        relays[0].server_port = relays[1].server_port = rig.serve("--allow", target.place).ports[0]
        with pytest.raises(ConnectionResetError):
            connection.recv(1)
    client.says("was restarted")
    assert exchange(client.ready().dial(), DATA) == DATA


def test_without_a_session_an_application_is_reset_at_once(rig):
    _, client, relays = rig.tunnel(rig.target(), "--session-timeout", "200ms")
    for relay in relays:
        relay.cut()
    client.says("the session is over")
    with pytest.raises(ConnectionResetError), socket.create_connection(("127.0.0.1", client.ports[0])) as connection:
        connection.recv(1)
    client.says("no path reaches the server")


def echo_while_the_first_path_dies(rig, body, data, *words):
    """Under a program with this body, the path swallows what it is given and then closes. Returns the client."""
    (file := rig.folder / "careless.progmp").write_text(f"SCHEDULER careless; {body}")
    _, client, relays = rig.tunnel(rig.target(), *words)
    assert client.command("set", "--scheduler", file).returncode == 0
    with client.dial() as connection:
        relays[0].swallow()
        connection.sendall(data)
        eventually(lambda: client.session()["written_bytes"] == len(data))
        relays[0].cut()
        assert exchange(connection, b"") == data
    return client


@pytest.mark.parametrize(
    "body",
    [
        "IF (Q.TOP.SEQ % 5 == 1) { DROP(Q.POP()); } SUBFLOWS.GET(0).PUSH(Q.POP());",
        "SUBFLOWS.MIN(s => s.ID).PUSH(Q.POP());",
    ],
    ids=["drops new data", "ignores RQ"],
)
def test_a_careless_program_loses_no_byte(rig, body):
    client = echo_while_the_first_path_dies(rig, body, DATA[:20_000])
    client.says("the tunnel sent them itself")


def test_a_push_beyond_the_window_does_not_keep_a_closed_paths_data_back(rig):
    body = (
        "IF (Q.TOP.SEQ < 5000) { SUBFLOWS.MIN(s => s.ID).PUSH(Q.POP()); }"
        " ELSE { SUBFLOWS.MAX(s => s.ID).PUSH(Q.POP()); }"
    )
    echo_while_the_first_path_dies(rig, body, DATA[:100_000], "--receive-buffer", "64KiB")
