"""The proc files, the sysctl and the socket options."""

import os
import socket
import struct
import time
from pathlib import Path

from inside import control
from inside.control import RBS, counters, error_of, expect, in_use, load, loaded, program, use, write
from inside.network import Host, Network, Stream, Task, libc

FIRST = "SCHEDULER {};\n/* größer */\nIF (!Q.EMPTY) {{ SUBFLOWS.GET(0).PUSH(Q.POP()); }}\n"


def check_simple_is_loaded_and_the_default():
    expect(loaded(), ["simple"])
    expect((RBS / "default").read_text(), "simple\n")
    assert {"schedulers", "default", "opt", "info", "measurements"} < {path.name for path in RBS.iterdir()}


def check_a_program_reads_back_and_is_gone_when_delete_returns():
    for _ in range(3):
        expect(load(FIRST.format("mine")), "mine")
        expect((RBS / "mine/source").read_text(), FIRST.format("mine"))
        assert (RBS / "mine/dump").read_text()
        assert "mine connections 0\n" in (RBS / "info").read_text()
        expect(error_of(write, "mine/delete", "0"), "EINVAL")
        write("mine/delete", "1\n")
        expect((loaded(), (RBS / "mine").exists()), (["simple"], False))


def check_a_long_program_reads_back_whole():
    source = "SCHEDULER long;\n" + "SET(R1, R1 + R2);\n" * 1000
    with program(source):
        expect((RBS / "long/source").read_text(), source)
        assert (RBS / "long/dump").read_text().count("\n") >= 1000


def check_a_failed_load_fails_the_write_and_logs_the_line():
    with control.logged() as log:
        expect(error_of(load, "SCHEDULER bad;\n\nSET(R1, SUBFLOWS.CUONT);\n"), "EINVAL")
    assert any("line 3" in line and "CUONT" in line for line in log), log
    expect(error_of(load, "SCHEDULER nul;\0"), "EINVAL")
    expect(loaded(), ["simple"])


def check_taken_names_are_refused():
    for path in RBS.iterdir():
        expect(error_of(load, f"SCHEDULER {path.name};"), "EEXIST" if path.name.isidentifier() else "EINVAL")


def check_a_program_written_in_pieces_is_not_left_half_loaded():
    with (RBS / "schedulers").open("wb", buffering=0) as file:
        file.write(b"SCHEDULER pieces;\n")
        expect(error_of(file.write, b"SET(R1, 1);\n"), "EINVAL")
    expect(loaded(), ["simple"])


def check_only_root_changes_anything():
    with program(FIRST.format("roots")):
        if (child := os.fork()) == 0:
            os.setuid(1000)
            errors = {
                error_of(write, "schedulers", FIRST.format("users")),
                error_of(write, "default", "roots"),
                error_of(write, "roots/delete", "1"),
                error_of(os.open, RBS / "trace", os.O_RDONLY),
            }
            os._exit(errors != {"EACCES"} or loaded() != ["simple", "roots"])
        expect(os.waitpid(child, 0)[1], 0)


def check_roots_file_permissions_are_not_enough_without_cap_net_admin():
    if (child := os.fork()) == 0:
        os.seteuid(1000)
        libc.setfsuid(0)
        errors = {error_of(write, "schedulers", FIRST.format("users")), error_of(os.open, RBS / "trace", os.O_RDONLY)}
        os._exit(errors != {"EPERM"})
    expect(os.waitpid(child, 0)[1], 0)


def check_opt_takes_the_originals_values():
    write("opt", "0\n")
    expect((RBS / "opt").read_text(), "0\n")
    expect(error_of(write, "opt", "3"), "EINVAL")


def check_both_sysctl_names_are_one_setting():
    host, folder = Host(), Path("/proc/sys/net/mptcp")
    for written, read in (("mptcp_scheduler", "scheduler"), ("scheduler", "mptcp_scheduler")):
        for value in ("default", "rbs"):
            host.sysctl(f"mptcp/{written}", f"{value}\n")
            with host:
                expect((folder / read).read_text(), f"{value}\n")
    expect(error_of(host.sysctl, "mptcp/mptcp_scheduler", "other"), "ENOENT")
    expect((folder / "scheduler").read_text(), "default\n")


def check_connections_take_the_default_and_hold_it():
    expect(error_of(write, "default", "missing"), "EPERM")
    with Network() as network, program(FIRST.format("held")), network.listen():
        write("default", "held\n")
        expect(error_of(write, "held/delete", "1"), "EBUSY")
        with network.connection(joined=False) as (client, server):
            write("default", "simple")
            expect((in_use(client), in_use(server), counters("held")["connections"]), ("held", "held", 2))
            use(client, "")
            expect((in_use(client), counters("held")["connections"]), ("simple", 1))
            expect(error_of(write, "held/delete", "1"), "EBUSY")


def check_options_refuse_as_the_original_does():
    with Network() as network:
        with network.client.socket() as unconnected:
            expect(error_of(use, unconnected, "simple"), "EPERM")
        with network.connection(joined=False) as (client, _):
            expect(error_of(use, client, "missing"), "EINVAL")
            expect(error_of(use, client, "x" * 256), "EINVAL")
            expect([error_of(control.set_register, client, n, 1) for n in (1, 32, 33)], [None, None, "EINVAL"])
            expect(error_of(client.setsockopt, socket.IPPROTO_TCP, control.REGISTER, struct.pack("I", 0)), "EINVAL")
            expect([error_of(control.set_tag, client, tag) for tag in (-1, 32, 33)], ["EFAULT", None, "EINVAL"])
            costs = [struct.pack("II", number, 5) for number in (0, 64, 65)] + [struct.pack("I", 1)]
            errors = [error_of(client.setsockopt, socket.IPPROTO_TCP, control.COST, cost) for cost in costs]
            expect(errors, ["EINVAL", None, "EINVAL", "EINVAL"])
        network.client.sysctl("mptcp/scheduler", "default")
        with network.connection(joined=False) as (client, _):
            expect(error_of(control.set_register, client, 1, 1), "EPERM")
            expect(error_of(in_use, client), "EPERM")


def check_a_helper_sets_a_devices_signal_and_the_application_a_subflows():
    reader = FIRST.format("radio") + "VAR weakest = SUBFLOWS.MIN(s => s.SIGNAL);"

    def seen(client):
        with control.traced("radio") as runs:
            client.sendall(b"x")
            time.sleep(0.2)
        return {subflow["ID"]: subflow["SIGNAL"] for subflow in runs[-1]["subflows"]}

    def set_signal(client, number, reading):
        return error_of(client.setsockopt, socket.IPPROTO_TCP, control.SIGNAL, struct.pack("Ii", number, reading))

    with Network() as network, program(reader), network.connection() as (client, _):
        with control.logged() as lines:
            use(client, "radio")
            expect(seen(client), {1: 0, 2: 0})
        assert any("radio reads SIGNAL, which nothing has set" in line for line in lines)
        expect(counters("radio")["missed_signals"], 1)
        with network.server:  # whose devices have the same names
            write("device-signals", "path1 -1")
        with network.client:
            bad = ("wlan9 -50", "path1", "path1 weak", "path1 -201")
            expect([error_of(write, "device-signals", line) for line in bad], ["ENODEV"] + ["EINVAL"] * 3)
            write("device-signals", "path2\t-67\r\n\npath2 -\n")
            expect((RBS / "device-signals").read_text(), "path2 -67\n")
        expect(seen(client), {1: 0, 2: 133})
        attempts = ((2, -80), (0, -80), (65, -80), (1, 201))
        expect([set_signal(client, *attempt) for attempt in attempts], [None] + ["EINVAL"] * 3)
        expect(seen(client), {1: 0, 2: 120})


def check_the_trace_has_one_reader_and_says_what_it_lost():
    text = "a\\b\t" + "x" * 50
    prints = 'PRINT("a\\\\b\\t' + "x" * 50 + '");'
    loops = f"FOREACH (VAR p IN Q) {{ FOREACH (VAR q IN Q) {{ {prints * 50} }} }}"
    chatty = f"SCHEDULER chatty; IF (R1 == 1) {{ SET(R1, 0); {loops} }}"
    with Network() as network, program(chatty), network.connection(joined=False) as (client, _):
        use(client, "chatty")
        with control.traced("chatty") as runs:
            expect(error_of(os.open, RBS / "trace", os.O_RDONLY), "EBUSY")
            for packets in (1, 14):  # 15 x 15 x 50 prints are too long for a line
                client.sendall(bytes(1400 * packets))
                control.set_register(client, 1, 1)
        use(client, "simple")
    expect([run["prints"] for run in runs if run.get("prints")], [[text] * 50])
    expect([run for run in runs if "lost" in run], [{"lost": 1}])


def check_loading_switching_and_deleting_race_safely_with_a_transfer():
    simple = (RBS / "simple/source").read_text()

    def churn(sock, name):
        for _ in range(20):
            assert error_of(write, "schedulers", simple.replace("simple", name)) in (None, "EEXIST")
            assert error_of(use, sock, name) in (None, "EINVAL")
            time.sleep(0.1)
            error_of((RBS / name / "dump").read_text)
            (RBS / "info").read_text()
            use(sock, "simple")
            assert error_of(write, f"{name}/delete", "1") in (None, "EBUSY", "ENOENT", "EIO")

    with Network(rate="200kbit", loss="1%") as network, network.connection() as (client, server):
        for sock in (client, server):
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 20_000)
        streams = [Stream(client, server), Stream(server, client)]
        for task in [Task(churn, sock, name) for sock in (client, server) for name in ("one", "two")]:
            task.result()
        for stream in streams:
            stream.stop()
    for name in loaded()[1:]:
        write(f"{name}/delete", "1")
