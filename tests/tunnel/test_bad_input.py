"""Each fault is named on the side that can act on it, and harms no other session."""

import contextlib
import random
import socket
import ssl
import struct
import subprocess

import pytest
from support.tunnel import PATIENCE_S, Datagrams, eventually, exchange, read_all, run


@pytest.fixture
def served(rig):
    """A server, and beside the test a connection that must still work after it."""
    target = rig.target()
    server = rig.serve("--allow", target.place, "--max-sessions", 2)
    client = rig.connect(server, "--forward", f"0:{target.place}")
    connection = client.dial()
    yield server
    assert exchange(connection, b"unharmed") == b"unharmed"
    assert client.paths("connects") == [1]


def connect(rig, port, *words):
    words = words if "--key" in words else (*words, "--key", rig.key)
    return run("connect", f"127.0.0.1:{port}", "--socks", 0, "--control", rig.folder / "control", *words)


def frame(kind, body):
    return struct.pack(">BH", kind, len(body)) + body


def hello(version=1, session=b"s" * 16, token=bytes(16), path=0):
    return frame(1, struct.pack(">H16s16sIIBBI", version, session, token, 65536, 10000, path, 0, 0) + b"wifi")


def data(packet, kind, body=b"", stream=1, ack=0):
    return frame(4, packet.to_bytes(6) + ack.to_bytes(6) + struct.pack(">BI", kind, stream) + body)


def openssl(rig, *words):
    """Another implementation's TLS, with the key."""
    key = ["-psk", rig.key.read_text().strip(), "-psk_identity", "neatmp"]
    return ["openssl", *words, *key, "-tls1_3", "-quiet"]


def answer_to(rig, server, frames):
    words = openssl(rig, "s_client", "-connect", f"127.0.0.1:{server.ports[0]}")
    return subprocess.run(words, input=frames, capture_output=True, timeout=PATIENCE_S, check=False).stdout


def test_a_wrong_key(rig, served):
    run("key", other := rig.folder / "other")
    done = connect(rig, served.ports[0], "--key", other)
    assert done.returncode == 1
    assert "it has another key: copy the server's key file" in done.stderr
    served.says("turned away 127.0.0.1: it has another key")
    assert len(served.status()["sessions"]) == 1


def test_a_client_of_another_version(rig, served):
    complaint = "the client speaks version 2 of the protocol and the server 1"
    assert complaint.encode() in answer_to(rig, served, frame(1, b"\0\2 and whatever that version says"))
    served.says(complaint)


def test_a_server_of_another_version(rig):
    reserved = rig.enter_context(socket.socket())  # it does not listen, so openssl can share its port
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    port = reserved.getsockname()[1]
    words = openssl(rig, "s_server", "-accept", f"127.0.0.1:{port}", "-nocert")
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as server:
        server.stdin.write(frame(3, b"\1the server speaks version 2\x1b[2J"))
        server.stdin.flush()
        done = connect(rig, port)
        server.terminate()
    assert done.returncode == 1
    assert "the server speaks version 2?[2J" in done.stderr


def test_a_tls_server_without_the_key_is_sent_nothing(rig):
    pem, received = rig.folder / "pem", []
    request = ["req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=x", "-keyout", pem, "-out", pem]
    subprocess.run(["openssl", *request], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    target = rig.target(lambda connection: received.append(context.wrap_socket(connection, server_side=True).recv(99)))
    done = connect(rig, target.port)
    assert (done.returncode, received) == (1, [])
    assert "it is no neatmp tunnel" in done.stderr


def test_random_bytes(served):
    for seed in range(200):
        start = b"\x16\x03\x01\x01\x00" * (seed % 2)
        with contextlib.suppress(OSError):
            exchange(served.dial(), start + random.Random(seed).randbytes(1000))
    served.says("it is no neatmp tunnel")
    assert served.log.count("turned away") <= 60


def test_a_silent_client_is_closed(rig):
    server = rig.serve("--allow", rig.target().place, "--path-timeout", "200ms")
    with server.dial() as silent:
        assert read_all(silent) == b""
    server.says("did not finish its handshake")


def test_silent_clients_keep_no_one_out(rig, served):
    silent = [rig.enter_context(served.dial()) for _ in range(200)]
    served.says("more than 128 handshakes")
    assert read_all(silent[0]) == b""
    assert rig.connect(served, "--socks", 0).paths("state") == ["up"]


def test_the_session_past_the_limit_waits_for_room(rig, served):
    second = rig.connect(served, "--socks", 0)
    third = rig.start("connect", f"127.0.0.1:{served.ports[0]}", "--socks", 0)
    third.says("the 2 sessions that its --max-sessions allows")
    second.stop()
    assert third.ready().paths("state") == ["up"]


OPEN_UDP = struct.pack(">IH", 0, 9) + b"not.allowed.invalid"


@pytest.mark.parametrize(
    ("frames", "complaint"),
    [
        (frame(9, b""), "of an unknown type"),
        (b"\4\xff\xff", "too long"),
        (hello(), "a second greeting"),
        (frame(5, (1).to_bytes(6)), "acknowledged what was never sent"),
        (data(1 << 18, 4), "beyond the receive window"),
        (data(0, 99), "of an unknown kind"),
        (data(0, 2, OPEN_UDP) + data(1, 2, OPEN_UDP), "a stream cannot be opened"),
        (data(0, 2, OPEN_UDP) + data(1, 5), "does not suit its flow"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_holder_of_the_key_that_breaks_the_protocol_loses_its_session(rig, served, frames, complaint):
    answer_to(rig, served, hello() + frames)
    eventually(lambda: "session 2: the session is over: a protocol error" in served.log)
    assert complaint in served.log


def test_a_path_cannot_join_a_session_that_the_server_does_not_have(rig, served):
    assert b"has given up the session" in answer_to(rig, served, hello(token=b"t" * 16))
    assert len(served.status()["sessions"]) == 1


@pytest.mark.parametrize(
    ("rule", "host", "allowed"),
    [
        ("127.0.0.1:{port}", "127.0.0.1", True),
        ("127.0.0.0/8:*", "127.0.0.1", True),
        ("127.0.0.0/31:{port}-65535", "127.0.0.1", True),
        ("127.0.0.1:{other}", "127.0.0.1", False),
        ("127.0.0.2/31:{port}", "127.0.0.1", False),
        ("[::/0]:{port}", "127.0.0.1", False),
        ("localhost:{port}", "127.0.0.1", False),
        ("LocalHost:{port}", "localhost", True),
        ("127.0.0.1:{port}", "localhost", True),
        ("*:{port}", "127.0.0.1", False),
        ("*:{port}", "localhost", False),
        ("*:{port}", "0.0.0.0", False),
        ("*:{port}", "2130706433", False),
        ("*:{port}", "[::ffff:127.0.0.1]", False),
    ],
)
def test_the_server_reaches_only_what_is_allowed(rig, rule, host, allowed):
    target = rig.target()
    server = rig.serve("--allow", rule.format(port=target.port, other=rig.target().port))
    client = rig.connect(server, "--forward", f"0:{host}:{target.port}")
    if allowed:
        assert exchange(client.dial(), b"x") == b"x"
        return
    with pytest.raises(ConnectionResetError), client.dial() as connection:
        connection.recv(1)
    for end in (client, server):
        end.says(f"no connection to {host}:{target.port}: the server's --allow does not name it")
    assert target.accepted == 0


def test_a_forbidden_target_gets_no_datagram(rig, served):
    target, sender = (rig.enter_context(Datagrams()) for _ in range(2))
    client = rig.connect(served, "--forward", f"udp:0:{target.place}")
    sender.sendto(b"x", ("127.0.0.1", client.ports[0]))
    client.says(f"no connection to {target.place}: the server's --allow does not name it")
    target.setblocking(False)
    with pytest.raises(BlockingIOError):
        target.recv(1)


def test_the_client_listens_on_loopback(rig, served):
    place = rig.target().place
    client = rig.connect(served, "--socks", 0, "--forward", f"0:{place}", f"udp:0:{place}")
    assert [listening["address"] for listening in client.status()["listen"]] == ["127.0.0.1"] * 3


def test_an_optional_path_may_be_absent(rig, served):
    client = rig.start("connect", f"127.0.0.1:{served.ports[0]}", "--socks", 0, "--path", "lo", "nosuch0,optional")
    eventually(lambda: client.paths("state") == ["up", "down"])
    assert "cannot use nosuch0: No such device" in client.paths("error")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--path nosuch0", "this machine has no such device, only lo"),
        ("--path 192.0.2.77", "this machine has no such address"),
        ("--path ::1", "differ in their IP version"),
        ("--path lo,bakup", "'bakup' is no option of --path"),
        ("--path lo,cost=-1", "is no cost"),
        ("--path lo,name=../x", "a path's name has"),
        ("--path" + " lo" * 9, "at most 8 paths"),
        ("--forward 8080", "is not PORT:HOST:PORT"),
        ("--forward 0:host:70000", "'70000' is not a port"),
        ("--forward 0:::1:80", "needs brackets"),
        ("--forward {port}:host:80", "Address already in use"),
        ("--scheduler minrtt", "is no file, and none of"),
        ("--scheduler {folder}/wrong.progmp", "wrong.progmp:2:"),
        ("--scheduler tap:R2=1", "the program never reads R2"),
        ("--scheduler tap:R6=1", "the program sets R6"),
        ("--scheduler tap:R1=1,R1=2", "gives R1 twice"),
        ("--scheduler tap:R1=fast", "gives no register a whole number"),
        ("--register R33=1", "write R1 to R32"),
        ("--send-buffer 4mb", "is not a size from 4KiB to 64MiB"),
        ("--path-timeout 5", "the units are ms, s, min and h"),
        ("--congestion-control nosuch", "tcp_allowed_congestion_control"),
        ("--record {folder}/key", "cannot record in"),
        ("--key {folder}/absent", "No such file"),
        ("--key {folder}/wrong.progmp", "is not a key"),
        ("--nosuch", "--nosuch"),
    ],
)
def test_a_wrong_word_is_refused_before_anything_is_sent(rig, words, message):
    (rig.folder / "wrong.progmp").write_text("SCHEDULER wrong;\nSUBFLOWS.PUSH(1);")
    target = rig.target()
    done = connect(rig, target.port, *words.format(folder=rig.folder, port=target.port).split())
    assert (done.returncode, target.accepted) == (2, 0)
    assert message in done.stderr


@pytest.mark.parametrize(
    "rule",
    ["host", "*.example.org:80", "10.0.0.0/33:80", "192.168/16:80", "010.0.0.1:80", "host:90-80", "host:http", ":80"],
)
def test_a_wrong_rule_is_refused(rig, rule):
    done = run("serve", "--listen", "127.0.0.1:0", "--key", rig.key, "--allow", rule)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_a_key_is_private_and_never_overwritten(rig):
    before = rig.key.read_text()
    assert rig.key.stat().st_mode & 0o777 == 0o600
    assert (run("key", rig.key).returncode, rig.key.read_text()) == (2, before)
    rig.key.chmod(0o644)
    assert "chmod 600" in connect(rig, rig.target().port).stderr


def test_a_key_that_an_editor_has_saved_is_the_same_key_or_names_the_cause(rig, served):
    text = f" {rig.key.read_text().strip().lower()}\r\n\r\n"
    rig.key.write_bytes(text.encode("utf-8-sig"))
    assert rig.connect(served, "--socks", 0).paths("state") == ["up"]
    rig.key.write_bytes(text.encode("utf-16"))
    assert "save it as UTF-8" in connect(rig, served.ports[0]).stderr
