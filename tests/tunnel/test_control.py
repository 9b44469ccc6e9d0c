"""Status, changing the program of a running tunnel, and recording."""

import csv
import json
import random
import socket
import threading
import time
import tomllib
from pathlib import Path

import pytest
from support.tunnel import PATIENCE_S, eventually, exchange, in_background, read_all, run

import neatmp

ROOT = Path(__file__).parents[2]
DATA = random.Random(3).randbytes(500_000)


def sent_for(client, data):
    """By path."""
    before = client.paths("sent_bytes")
    assert exchange(client.dial(), data) == data
    return [after - earlier for after, earlier in zip(client.paths("sent_bytes"), before, strict=True)]


def test_status_counts_shares_and_copies(rig):
    (file := rig.folder / "both.progmp").write_text(
        "SCHEDULER both; IF (!Q.EMPTY AND SUBFLOWS.COUNT == 2) {"
        " FOREACH (VAR s IN SUBFLOWS) { s.PUSH(Q.TOP); } DROP(Q.POP()); }"
    )
    _, client, _ = rig.tunnel(rig.target(), "--scheduler", file)
    assert sent_for(client, DATA) == pytest.approx([len(DATA)] * 2, abs=100)
    assert client.paths("share") == [0.5, 0.5]
    assert sum(client.paths("copied_bytes")) == client.paths("sent_bytes")[0]
    assert all(0 < rtt_ms < 1000 for rtt_ms in client.paths("rtt_ms"))
    lines = [line.split() for line in client.command("status").stdout.splitlines()]
    assert [line[:2] + line[-3:] for line in lines[-2:]] == [
        ["a", "up", "0.5", "50.0%", "100.0%"],
        ["b", "up", "0.5", "50.0%", "0.0%"],
    ]


def test_each_direction_has_its_own_scheduler_and_both_know_the_clients_flags(rig):
    (file := rig.folder / "dear.progmp").write_text(
        "SCHEDULER dear; SUBFLOWS.FILTER(s => s.COST == 1500 AND s.IS_BACKUP).GET(0).PUSH(Q.POP());"
    )
    target = rig.target()
    server = rig.serve("--allow", target.place, "--scheduler", file)
    paths = ["127.0.0.1", "lo,backup,cost=1.5"]
    client = rig.connect(server, "--path", *paths, "--forward", f"0:{target.place}", "--scheduler", "single_path")
    assert sent_for(client, DATA)[1] == server.paths("sent_bytes")[0] == 0


def test_a_signal_that_one_end_is_told_steers_both(rig):
    (file := rig.folder / "strongest.progmp").write_text(
        "SCHEDULER strongest; SUBFLOWS.MAX(s => s.SIGNAL).PUSH(Q.POP());"
    )
    target = rig.target()
    server = rig.serve("--allow", target.place, "--scheduler", file)
    paths = ["--path", "127.0.0.1,name=a", "lo,name=b", "--signal", "a=-50", "b=-70"]
    client = rig.connect(server, *paths, "--forward", f"0:{target.place}", "--scheduler", file)
    for readings, signals, unused in [(["b=-"], [-50, -70], 1), (["a=-80.4", "b="], [-80, -70], 0)]:
        assert client.command("set", "--signal", *readings).returncode == 0
        eventually(lambda signals=signals: server.paths("signal") == signals)
        before = server.paths("sent_bytes")[unused]
        assert sent_for(client, DATA)[unused] == server.paths("sent_bytes")[unused] - before == 0
    for bad, message in [("c=-50", "name one of a, b"), ("a=-201", "from -200 to 200"), ("a", "as wlan0=-67 does")]:
        refused = client.command("set", "--signal", "b=-1", bad)
        assert (refused.returncode, message in refused.stderr) == (2, True)
    assert client.paths("signal") == [-80, -70]


def test_defaults_constants_and_registers_steer_a_program(rig):
    _, client, _ = rig.tunnel(rig.target(), "--scheduler", "single_path")
    for change, unused in [
        ("--register R1=2", 0),
        ("--scheduler single_path", 0),
        ("--scheduler single_path:r1=1", 1),
        ("--scheduler single_path --register R1=0", 1),
    ]:
        assert client.command("set", *change.split()).returncode == 0
        assert sent_for(client, DATA)[unused] == 0


def test_setting_one_register_leaves_the_others_as_the_program_has_them(rig):
    (file := rig.folder / "mark.progmp").write_text(
        "SCHEDULER mark; IF (!Q.EMPTY) { SET(R1, 9); SUBFLOWS.GET(0).PUSH(Q.POP()); }"
    )
    _, client, _ = rig.tunnel(rig.target(), "--scheduler", file, "--register", "R1=5")
    assert exchange(client.dial(), b"x") == b"x"
    client.command("set", "--register", "R2=1")
    assert client.session()["registers"] == {"R1": 9, "R2": 1}
    client.command("set", "--scheduler", file)
    assert client.session()["registers"] == {"R1": 5, "R2": 1}


def test_a_programs_text_is_completed_as_everywhere_else(rig):
    """`set` sends the completed text, here to a socket of the test's own."""
    (file := rig.folder / "odd.progmp").write_text(
        "// R3 @registers\nSCHEDULER /* R1 */ odd; /* @register R2=7*/\n"
        'SET( /**/ R2, R2 + R1); PRINT("R1 // %u", R1); VAR xR1 = R1 + R3; /* @register R3 = 9 */'
    )
    shipped = [path.stem for folder in ("schedulers", "learned") for path in (ROOT / folder).glob("*.progmp")]
    with socket.socket(socket.AF_UNIX) as control:
        control.bind(path := str(rig.folder / "control"))
        control.listen()
        control.settimeout(PATIENCE_S)
        for name in [*shipped, "tap:R1=5", "rtt_preference_advanced:R1=5,R3=6", f"{file}:R1=4"]:
            in_background(run, "set", "--scheduler", name, "--control", path)
            with control.accept()[0] as call:
                request = read_all(call).decode(errors="replace")
            source = neatmp.Scheduler(name).source
            assert request.endswith(source[source.index("SET( /**/" if "odd" in name else "\nSCHEDULER") :]), name


def test_the_program_is_replaced_under_a_transfer(rig):
    _, client, _ = rig.tunnel(rig.target())
    done, rounds = threading.Event(), []

    def transfer():
        with client.dial() as connection, connection.makefile("rb") as reader:
            while not done.is_set():
                in_background(connection.sendall, DATA)
                rounds.append(reader.read(len(DATA)) == DATA)
        rounds.append("ended")

    thread = in_background(transfer)
    for name in ("redundant", "universal", "round_robin", "blest"):
        assert client.command("set", "--scheduler", name).returncode == 0
        before = len(rounds)
        eventually(lambda before=before: len(rounds) > before + 1)
    (file := rig.folder / "wrong.progmp").write_text("SCHEDULER wrong; PUSH;")
    refused = client.command("set", "--scheduler", file)
    done.set()
    thread.join()
    assert (refused.returncode, client.status()["scheduler"]) == (2, "blest")
    assert "wrong.progmp:1:" in refused.stderr
    assert set(rounds) == {True, "ended"}


def test_a_stuck_program_can_be_replaced(rig):
    (file := rig.folder / "idle.progmp").write_text("SCHEDULER idle; RETURN;")
    _, client, _ = rig.tunnel(rig.target())
    client.command("set", "--scheduler", file)
    connection = client.dial()
    connection.sendall(b"waited")
    eventually(lambda: client.session()["written_bytes"] == 6)
    client.command("set", "--scheduler", "min_rtt")
    assert exchange(connection, b"") == b"waited"


@pytest.mark.parametrize(("header", "tag"), [("", 0), ("/* @flow_tags */", 14)])
def test_a_program_sees_the_end_of_a_write_and_if_it_asks_the_size_of_its_flow(rig, header, tag):
    (file := rig.folder / "look.progmp").write_text(
        f"{header} SCHEDULER look; IF (Q.TOP.PSH) {{ SET(R1, Q.TOP.USER); }} SUBFLOWS.GET(0).PUSH(Q.POP());"
    )
    _, client, _ = rig.tunnel(rig.target(), "--scheduler", file, "--end-register", "R2")
    with client.dial() as connection:
        connection.sendall(DATA[:10_000])
        assert connection.recv(1)
        assert {"R1": 0} | client.session()["registers"] == {"R1": tag, "R2": 1}


def test_status_finds_the_one_tunnel_and_names_several(rig, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(rig.folder))
    assert (run("status").returncode, "runs no tunnel" in run("status").stderr) == (1, True)
    words = ["serve", "--listen", "127.0.0.1:0", "--allow", rig.target().place]
    first = rig.start(*words, control=False)
    assert json.loads(run("status", "--json").stdout)["listen"][0]["port"] == first.ports[0]
    second = rig.start(*words, control=False)
    assert f"neatmp/{second.process.pid}.sock" in run("status").stderr
    assert [path.stat().st_mode & 0o077 for path in (rig.folder / "neatmp").iterdir()] == [0, 0]
    first.process.kill()
    first.process.wait()
    assert json.loads(run("status", "--json").stdout)["listen"][0]["port"] == second.ports[0]


def test_a_record_is_a_scenario_and_marks_that_the_paths_were_not_full(rig):
    folder, target = rig.folder / "record", rig.target(read_all)
    folder.mkdir()
    (folder / "session-1.toml").write_text("an earlier one")
    server = rig.serve("--allow", target.place)
    words = ["--path", "lo", "127.0.0.1,name=cell,backup,cost=2", "--record", folder, "--scheduler", "round_robin"]
    client = rig.connect(server, "--forward", f"0:{target.place}", *words)
    with client.dial() as connection:
        for _ in range(30):
            connection.sendall(DATA[:5000])
            time.sleep(0.04)
    eventually(lambda: client.session()["written_bytes"] == 150_000)
    client.stop()

    assert (folder / "session-1.toml").read_text() == "an earlier one"
    scenario = tomllib.loads((file := folder / "session-2.toml").read_text())
    assert [(path["name"], path.get("backup"), path.get("cost")) for path in scenario["path"]] == [
        ("lo", None, None),
        ("cell", True, 2),
    ]
    assert sum(map(int, (folder / scenario["workload"]["file"]).read_text().split())) == 150_000
    rows = list(csv.DictReader((folder / "session-2-cell.csv").read_text().splitlines()))
    assert {row["full"] for row in rows} == {"0"}
    assert neatmp.simulate(file, "min_rtt", engine="fast", seeds=1, jobs=1)[0]["on_time_share"] == 1


def test_a_session_whose_paths_carried_nothing_leaves_no_record(rig):
    """A scenario without a path would keep `evolve` from reading the folder."""
    _, client, relays = rig.tunnel(rig.target(), "--record", folder := rig.folder / "record", "--session-timeout", "2s")
    for relay in relays:
        relay.cut()
    eventually(lambda: client.paths("state") == ["down", "down"])
    time.sleep(0.5)  # so that no row has the handshakes' bytes
    with client.dial() as connection:
        connection.sendall(b"x")
        client.says("the session is over")
    client.stop()
    assert list(folder.iterdir()) == []
