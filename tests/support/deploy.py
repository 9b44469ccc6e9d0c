"""Checks of `neatmp deploy` that need ProgMP. `python -m support.deploy` runs them all, and only in the guest."""

import errno
import json
import os
import socket
import subprocess
import time
import traceback
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

from support.cli import Finished, neatmp

from neatmp._deploy import api
from neatmp._deploy.api import ProgMp

RBS = Path(api.FOLDER)
SYSCTL = Path("/proc/sys/net/mptcp/scheduler")
OLD = "/* It's \\n $HOME `x` %s */\nSCHEDULER mine;\nSUBFLOWS.GET(0).PUSH(Q.POP());\n"
NEW = OLD.replace("GET(0)", "MIN(s => s.RTT)")
LEARNED = """/*
 * @neatmp 1
 * @dialect "portable"
 * @trained_on {"paths": ["wifi", "lte"], "backup": [false, true], "congestion_control": "bbr"}
 */
SCHEDULER mine;"""


def by_command(source, *flags):
    Path("mine.progmp").write_text(source)
    return neatmp("deploy", "mine.progmp", *flags)


def by_script(source, *flags):
    assert by_command(source, *flags, "--script", "mine.sh").status == 0
    finished = subprocess.run(["./mine.sh"], capture_output=True, text=True)
    return Finished(finished.returncode, finished.stdout, finished.stderr)


def state():
    programs = {name: (RBS / name / "source").read_text() for name in api.loaded_names() if name != "simple"}
    return programs, (RBS / "default").read_text().strip(), SYSCTL.read_text().strip()


@contextmanager
def connection():
    """Only the client has a program, since the server's socket is made while the sysctl says otherwise."""
    chosen = SYSCTL.read_text()
    SYSCTL.write_text("default")
    with socket.socket(proto=socket.IPPROTO_MPTCP) as listener:
        SYSCTL.write_text(chosen)
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        with socket.socket(proto=socket.IPPROTO_MPTCP) as client:
            client.connect(listener.getsockname())
            with listener.accept()[0] as server:
                yield client, server
    time.sleep(1)


def loads_sets_the_default_and_replaces(deploy):
    assert deploy(OLD).stdout.startswith("Loaded mine.")
    assert state() == ({"mine": OLD}, "simple", "default")
    assert deploy(OLD, "--default").stdout.startswith("mine is already loaded.")
    assert state() == ({"mine": OLD}, "mine", "rbs")
    assert deploy(NEW).stdout.startswith("Replaced mine.")
    assert state() == ({"mine": NEW}, "mine", "rbs")


def leaves_a_program_in_use(deploy):
    deploy(OLD, "--default")
    with connection():
        finished = deploy(NEW, "--default")
    assert finished.status == 1
    assert "in use" in finished.stderr
    assert state() == ({"mine": OLD}, "mine", "rbs")


def loads_a_long_program_whole(deploy):
    source = OLD + "/* padding */\n" * 15_000
    assert deploy(source).status == 0
    assert state()[0] == {"mine": source}


def warns_where_the_machine_differs_from_the_training(deploy):
    finished = deploy(LEARNED)
    assert finished.status == 0
    for part in ("congestion control bbr, but", "2 paths, but this machine has 0 endpoints", "1 backup paths, but"):
        assert part in finished.stderr, finished.stderr


def warns_if_a_learned_program_would_not_spare_a_backup(deploy):
    assert "ignores the backup flag" not in deploy(LEARNED).stderr
    subprocess.run(["ip", "mptcp", "endpoint", "add", "10.0.0.1", "backup"], check=True)
    try:
        assert "ignores the backup flag" in deploy(LEARNED).stderr
        aware = LEARNED + "SUBFLOWS.FILTER(s => !s.IS_BACKUP).GET(0).PUSH(Q.POP());"
        assert "ignores the backup flag" not in deploy(aware).stderr
    finally:
        subprocess.run(["ip", "mptcp", "endpoint", "flush"], check=True)


def a_replace_that_fails_at_any_load_loses_nothing():
    by_command(OLD, "--default")
    load = ProgMp.loadScheduler
    for refused in ("SCHEDULER mine_", NEW):

        def failing(source, refused=refused):
            if refused in source:
                raise OSError(errno.ENOMEM, "Cannot allocate memory")
            return load(source)

        with patch.object(ProgMp, "loadScheduler", failing):
            finished = by_command(NEW)
        assert finished.status == 1
        assert "Cannot allocate memory" in finished.stderr
        assert state() == ({"mine": OLD}, "mine", "rbs")


def a_script_whose_program_the_kernel_refuses_loses_nothing():
    by_command(OLD, "--default")
    by_command(NEW, "--script", "mine.sh")
    script = Path("mine.sh").read_text().replace("s.RTT", "s.UNKNOWN")
    assert subprocess.run(["sh", "-c", script], capture_output=True).returncode == 1
    assert state() == ({"mine": OLD}, "mine", "rbs")


def status_counts_connections_and_remove_waits_for_them():
    by_command(OLD, "--default")
    with connection(), connection():
        rows = [line.split() for line in neatmp("deploy", "--status").stdout.splitlines()]
        assert ["mine", "2", "default"] in rows, rows
        assert ["simple", "0"] in rows, rows
        assert "in use by 2 connections" in neatmp("deploy", "mine", "--remove").stderr
        assert state() == ({"mine": OLD}, "mine", "rbs")
        assert neatmp("deploy", "linux_default", "--default").status == 0
        assert state() == ({"mine": OLD}, "mine", "default")
    by_command(OLD, "--default")
    assert neatmp("deploy", "mine.progmp", "--remove").status == 0
    assert state() == ({}, "simple", "default")
    assert neatmp("deploy", "mine", "--remove").status == 2


def only_root_deploys():
    by_command(OLD)
    with chdir("/"):
        os.seteuid(1000)
        try:
            removal, status = neatmp("deploy", "mine", "--remove"), neatmp("deploy", "--status")
        finally:
            os.seteuid(0)
    assert (removal.status, status.status) == (1, 0), status.stderr
    assert "sudo" in removal.stderr
    assert state() == ({"mine": OLD}, "simple", "default")


def the_class_selects_a_program_and_sets_its_register_and_tags():
    name = ProgMp.loadScheduler("SCHEDULER gate; IF (Q.TOP.USER == R2) { SUBFLOWS.GET(0).PUSH(Q.POP()); }")
    SYSCTL.write_text("rbs")
    with connection() as (client, server):
        ProgMp.setScheduler(client, name)
        ProgMp.setUser(client, 7)
        client.send(b"held")
        time.sleep(1)
        server.setblocking(False)
        try:
            early = server.recv(4)
        except BlockingIOError:
            early = b""
        ProgMp.setRegister(client, ProgMp.R2(), 7)
        time.sleep(1)
        assert (early, server.recv(4)) == (b"", b"held")


CHECKS = {
    f"{check.__name__} {deploy.__name__}": (check, deploy)
    for check in (
        loads_sets_the_default_and_replaces,
        leaves_a_program_in_use,
        loads_a_long_program_whole,
        warns_where_the_machine_differs_from_the_training,
        warns_if_a_learned_program_would_not_spare_a_backup,
    )
    for deploy in (by_command, by_script)
} | {
    check.__name__: (check,)
    for check in (
        a_replace_that_fails_at_any_load_loses_nothing,
        a_script_whose_program_the_kernel_refuses_loses_nothing,
        status_counts_connections_and_remove_waits_for_them,
        only_root_deploys,
        the_class_selects_a_program_and_sets_its_register_and_tags,
    )
}


def failure_of(check, *arguments):
    try:
        SYSCTL.write_text("default")
        ProgMp.setDefaultScheduler("simple")
        for name in state()[0]:
            ProgMp.removeScheduler(name)
        check(*arguments)
    except Exception:
        return traceback.format_exc()
    return None


if __name__ == "__main__":
    assert "User Mode Linux" in Path("/proc/cpuinfo").read_text()
    Path("failures.json").write_text(json.dumps({name: failure_of(*call) for name, call in CHECKS.items()}))
