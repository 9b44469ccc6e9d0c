"""The proc files and socket options, used directly."""

import errno
import json
import os
import re
import socket
import struct
import time
from contextlib import contextmanager, suppress
from pathlib import Path

RBS = Path("/proc/net/mptcp_net/rbs")
SCHEDULER, REGISTER, TAG, COST, SIGNAL = 44, 45, 46, 47, 48


def write(name, text):
    with (RBS / name).open("wb", buffering=0) as file:
        file.write(text.encode())


def load(source):
    before = loaded()
    write("schedulers", source)
    return next(name for name in loaded() if name not in before)


def loaded():
    return [line.split(": ")[1] for line in (RBS / "schedulers").read_text().splitlines()[1:]]


def counters(name):
    text = (RBS / name / "info").read_text() + (RBS / name / "measurements").read_text()
    return {key: int(value) for key, value in map(str.split, text.splitlines())}


def wait_until(condition, limit_s=90):
    deadline = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline, f"still false after {limit_s} s"
        time.sleep(0.05)


@contextmanager
def program(source):
    """Loads a program, and afterwards requires that its connections let go of it."""
    name = load(source)
    yield name
    wait_until(lambda: counters(name)["connections"] == 0)
    write(f"{name}/delete", "1")


def use(sock, name):
    sock.setsockopt(socket.IPPROTO_TCP, SCHEDULER, name.encode())


def in_use(sock):
    return sock.getsockopt(socket.IPPROTO_TCP, SCHEDULER, 256).rstrip(b"\0").decode()


def set_register(sock, number, value):
    sock.setsockopt(socket.IPPROTO_TCP, REGISTER, struct.pack("II", number - 1, value))


def set_tag(sock, tag):
    sock.setsockopt(socket.IPPROTO_TCP, TAG, tag)


def error_of(function, *arguments):
    """The name of the error number that the call fails with."""
    try:
        function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return None


def drain(descriptor):
    data = b""
    with suppress(BlockingIOError):
        while chunk := os.read(descriptor, 1 << 20):
            data += chunk
    return data.decode()


@contextmanager
def traced(name):
    """Gives a list that, after the block, holds that program's runs."""
    runs = []
    descriptor = os.open(RBS / "trace", os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield runs
        runs += [run for run in map(json.loads, drain(descriptor).splitlines()) if run.get("program", name) == name]
    finally:
        os.close(descriptor)


@contextmanager
def logged():
    """Gives a list that, after the block, holds the kernel's new messages."""
    lines = []
    descriptor = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(descriptor, 0, os.SEEK_END)
    yield lines
    lines += re.findall(r";(.*)", drain(descriptor))
    os.close(descriptor)


def expect(found, wanted):
    assert found == wanted, f"{found!r:.2000} instead of {wanted!r:.2000}"
