"""A client and a server in namespaces of their own, joined by two shaped paths."""

import ctypes
import hashlib
import os
import random
import socket
import struct
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from inside.control import expect, wait_until

CLONE_NEWNET = 0x40000000
SOL_MPTCP, MPTCP_INFO = 284, 1
SERVER = "10.9.9.9"
PATHS = (1, 2)
MSS = 1500 - 40 - 12 - 24  # less IP and TCP, timestamps, and a mapping with a 32-bit data ACK

libc = ctypes.CDLL(None, use_errno=True)


class Host:
    def __init__(self):
        self.namespace = None
        with self:
            assert libc.unshare(CLONE_NEWNET) == 0
            self.namespace = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.sysctl("mptcp/scheduler", "rbs")
        self.sysctl("ipv4/tcp_no_metrics_save", 1)

    def __enter__(self):
        """Moves the calling thread into the namespace."""
        assert self.namespace is None or libc.setns(self.namespace, CLONE_NEWNET) == 0

    def __exit__(self, *error):
        with Path("/proc/1/ns/net").open() as home:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0

    def sysctl(self, name, value):
        with self:
            Path("/proc/sys/net", name).write_text(str(value))

    def batch(self, tool, lines):
        with self:
            subprocess.run([tool, "-batch", "-"], input="\n".join(lines) + "\n", text=True, check=True)

    def socket(self, protocol=socket.IPPROTO_MPTCP):
        with self:
            sock = socket.socket(socket.AF_INET, socket.SOCK_STREAM, protocol)
        sock.settimeout(120)
        return sock

    def read(self, name):
        with self:
            return Path("/proc/thread-self/net", name).read_text()

    def received(self, path):
        """Bytes and packets."""
        line = next(line for line in self.read("dev").splitlines() if f"path{path}:" in line)
        return [int(field) for field in line.split(":")[1].split()[:2]]

    def counter(self, name, group="MPTcpExt"):
        lines = [line.split() for line in self.read("netstat").splitlines()]
        return int(dict(zip(*(line for line in lines if line[0] == f"{group}:"), strict=True))[name])


class Network:
    """Path 1, which opens the connection, has 10 ms each way, and path 2 has 25 ms."""

    def __init__(self, rate="2mbit", loss="0%", offload=False):
        self.rate, self.loss = rate, loss
        self.client, self.server = Host(), Host()
        segments = 44 if offload else 1
        common = ["link set lo up", "mptcp limits set subflows 4"]
        client, server = [*common], [*common, f"addr add {SERVER}/32 dev lo"]
        for path in PATHS:
            raise_link = f"link set path{path} up gso_max_segs {segments} arp off address 02:00:00:00:00:0{path}"
            far_end = f"path{path} netns /proc/{os.getpid()}/fd/{self.server.namespace}"
            client += [f"link add path{path} type veth peer name {far_end}", raise_link]
            client += [f"rule add from 10.0.{path}.1 table {path}", *self._address_commands(path)]
            server += [raise_link, f"addr add 10.0.{path}.2/24 dev path{path}"]
        self.client.batch("ip", client)
        self.server.batch("ip", server)
        for host in (self.client, self.server):
            host.batch("tc", [self._shaping(path, loss) for path in PATHS])
        time.sleep(1.5)  # links carry nothing at first

    def __enter__(self):
        return self

    def __exit__(self, *error):
        os.close(self.client.namespace)
        os.close(self.server.namespace)

    def _address_commands(self, path):
        route = f"route replace {SERVER} via 10.0.{path}.2 dev path{path}"
        return [
            f"addr add 10.0.{path}.1/24 dev path{path}",
            f"{route} table {path}",
            f"{route} metric {path}",
            f"mptcp endpoint add 10.0.{path}.1 id {path} dev path{path} subflow",
        ]

    def _shaping(self, path, loss):
        delay = {1: "10ms", 2: "25ms"}[path]
        return f"qdisc replace dev path{path} root netem delay {delay} rate {self.rate} loss {loss} limit 40"

    def cut(self, path):
        self.client.batch("tc", [self._shaping(path, "100%")])

    def mend(self, path):
        self.client.batch("tc", [self._shaping(path, self.loss)])

    def remove_address(self, path):
        self.client.batch("ip", [f"mptcp endpoint delete id {path}", f"addr del 10.0.{path}.1/24 dev path{path}"])

    def restore_address(self, path):
        self.client.batch("ip", self._address_commands(path))

    def listen(self, protocol=socket.IPPROTO_MPTCP, receive_buffer=None):
        listener = self.server.socket(protocol)
        if receive_buffer:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        listener.bind((SERVER, 0))
        listener.listen()
        return listener

    @contextmanager
    def connection(self, joined=True, **listening):
        """The client's socket and the server's. `joined` waits for the second subflow, which takes one byte."""
        with self.listen(**listening) as listener, self.client.socket() as client:
            client.connect(listener.getsockname())
            with listener.accept()[0] as server:
                server.settimeout(120)
                if joined:
                    server.sendall(b"!")
                    client.recv(1)
                    wait_until(lambda: extra_subflows(server) == 1)
                    time.sleep(0.5)
                yield client, server


def extra_subflows(sock):
    return sock.getsockopt(SOL_MPTCP, MPTCP_INFO, 1)[0]


def abort(sock):
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.close()


class Task(threading.Thread):
    """A thread whose result or exception can be collected."""

    def __init__(self, function, *arguments):
        super().__init__(daemon=True)
        self.work, self.value, self.error = lambda: function(*arguments), None, None
        self.start()

    def run(self):
        try:
            self.value = self.work()
        except Exception as error:
            self.error = error

    def result(self):
        self.join()
        if self.error:
            raise self.error
        return self.value


class Stream:
    """Sends random bytes until told to stop, and compares what arrives by its checksum."""

    def __init__(self, sender, receiver, total_bytes=None, write_bytes=20_000):
        self.delivered_bytes = 0
        self._remaining_bytes = total_bytes or 1 << 60
        self._sent = Task(self._send, sender, write_bytes)
        self._received = Task(self._receive, receiver)

    def _send(self, sock, write_bytes):
        digest, noise = hashlib.sha256(), random.Random(1)
        while self._remaining_bytes > 0:
            data = noise.randbytes(min(write_bytes, self._remaining_bytes))
            self._remaining_bytes -= len(data)
            digest.update(data)
            sock.sendall(data)
        sock.shutdown(socket.SHUT_WR)
        return digest.hexdigest()

    def _receive(self, sock):
        digest = hashlib.sha256()
        while data := sock.recv(1 << 16):
            digest.update(data)
            self.delivered_bytes += len(data)
            time.sleep(0.01)  # fewer system calls, which are what a guest spends its time on
        return digest.hexdigest()

    def advance(self, step_bytes):
        """Waits until that much more has arrived."""
        goal = self.delivered_bytes + step_bytes
        wait_until(lambda: self.delivered_bytes > goal)

    def stop(self):
        self._remaining_bytes = 0
        self.verify()

    def verify(self):
        expect(self._received.result(), self._sent.result())
