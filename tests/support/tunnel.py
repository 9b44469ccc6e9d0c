"""Both ends of a tunnel on loopback, with targets and relays of the test's own."""

import contextlib
import json
import os
import signal
import socket
import struct
import subprocess
import threading
import time
from pathlib import Path

import psutil

from neatmp import _progmp

PROGRAM = os.environ.get("NEATMP_TUNNEL") or str(Path(_progmp.__file__).parent / "neatmp-tunnel")
PATIENCE_S = 60


def run(*words):
    return subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True, timeout=PATIENCE_S, check=False)


def take_over_loopback():
    """For the scripts that `make test-tunnel` runs in a new network namespace."""
    assert not psutil.net_if_stats()["lo"].isup, "this changes the network, so it needs a namespace of its own"
    shell("ip link set lo up mtu 1500")


def shell(command):
    subprocess.run(command.split(), check=True)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def in_background(function, *arguments):
    def quietly():
        with contextlib.suppress(OSError):
            function(*arguments)

    thread = threading.Thread(target=quietly, daemon=True)
    thread.start()
    return thread


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 20), b""))


def exchange(connection, data):
    """Send, end this direction, and read to the end."""

    def write():
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)

    with connection:
        in_background(write)
        return read_all(connection)


def echo(connection):
    while data := connection.recv(1 << 16):
        connection.sendall(data)


def discard(connection):
    while connection.recv(1 << 20):
        pass


def noting_ends(serve, ends):
    def serve_and_note(connection):
        try:
            serve(connection)
            ends.append("clean")
        except ConnectionResetError:
            ends.append("reset")

    return serve_and_note


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


class Target:
    """A listener that gives each connection to `serve`, in a thread."""

    def __init__(self, serve=echo, host="127.0.0.1"):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, 0), family=family, backlog=2048)
        self.port = self._listener.getsockname()[1]
        self.place = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.accepted = 0
        in_background(self._accept, serve)

    def _accept(self, serve):
        def serve_and_close(connection):
            with connection:
                serve(connection)

        while True:
            connection, _ = self._listener.accept()
            self.accepted += 1
            in_background(serve_and_close, connection)

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Datagrams(socket.socket):
    def __init__(self):
        super().__init__(type=socket.SOCK_DGRAM)
        self.bind(("127.0.0.1", 0))
        self.settimeout(PATIENCE_S)
        self.place = f"127.0.0.1:{self.getsockname()[1]}"


class Relay(Target):
    """A path to the server that can fail. Like a NAT, it gives each connection a new source address."""

    def __init__(self, server_port):
        self.server_port, self._ends, self._spoil = server_port, set(), False
        self.up = self.forwards = True
        super().__init__(self._relay)

    def _relay(self, near):
        if not self.up:
            return
        source = (f"127.0.1.{self.accepted % 250 + 1}", 0)
        with socket.create_connection(("127.0.0.1", self.server_port), source_address=source) as far:
            self._ends |= {near, far}
            back = in_background(self._pump, far, near)
            try:
                self._pump(near, far)
            finally:
                back.join()
                self._ends -= {near, far}

    def _pump(self, source, sink):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        intact = True
        try:
            while data := source.recv(1 << 16):
                if self._spoil:
                    self._spoil, data = False, data[:-1] + bytes([data[-1] ^ 1])
                if intact := intact and self.forwards:
                    sink.sendall(data)
        finally:
            if intact:
                sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        """Both ends learn of it at once."""
        self.up = False
        for end in list(self._ends):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def swallow(self):
        """Neither end learns of it, and TCP goes on acknowledging what will never arrive."""
        self.forwards = False

    def spoil(self):
        self._spoil = True

    def restore(self):
        self.up = self.forwards = True


class End:
    """A running server or client."""

    def __init__(self, stem, words, control):
        self._control, self._log = ["--control", f"{stem}.sock"] * control, Path(f"{stem}.log")
        with self._log.open("w") as log:
            self.process = subprocess.Popen([PROGRAM, *map(str, words), *self._control], stderr=log)
        eventually(lambda: "listening on" in self.log or self.process.poll() is not None)
        assert "listening on" in self.log
        self.ports = [int(line.split()[2].rpartition(":")[2]) for line in self.log.splitlines() if "listening" in line]

    @property
    def log(self):
        return self._log.read_text()

    def says(self, text):
        return eventually(lambda: text in self.log)

    def command(self, *words):
        return run(*words, *self._control)

    def status(self):
        return json.loads(self.command("status", "--json").stdout)

    def session(self):
        [session] = self.status()["sessions"]
        return session

    def paths(self, field):
        return [path[field] for session in self.status()["sessions"] for path in session["paths"]]

    def ready(self):
        self.ports = [listening["port"] for listening in self.status()["listen"]]
        eventually(lambda: set(self.paths("state")) == {"up"})
        return self

    def dial(self, entrance=0):
        return socket.create_connection(("127.0.0.1", self.ports[entrance]), timeout=PATIENCE_S)

    def stop(self):
        """Unless a test has killed it, it must end in good order, which a sanitizer's finding would spoil."""
        self.process.terminate()
        assert self.process.wait(PATIENCE_S) in (0, -signal.SIGKILL), self.log


class Rig(contextlib.ExitStack):
    """Starts things with one key, and stops them all."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.key, self._ends = Path(folder), Path(folder) / "key", 0
        assert run("key", self.key).returncode == 0

    def target(self, *arguments, **options):
        return self.enter_context(contextlib.closing(Target(*arguments, **options)))

    def relay(self, server):
        return self.enter_context(contextlib.closing(Relay(server.ports[0])))

    def serve(self, *words, listen="127.0.0.1:0"):
        return self.start("serve", "--listen", listen, *words)

    def connect(self, server, *words, host="127.0.0.1"):
        return self.start("connect", f"{host}:{server.ports[0]}", *words).ready()

    def tunnel(self, target, *words, protocol=""):
        """A server and a client that both get `words`, and the relays of the paths `a` and `b`."""
        server = self.serve("--allow", target.place, *words)
        relays = [self.relay(server), self.relay(server)]
        paths = [f"127.0.0.1,name={name},to={relay.place}" for name, relay in zip("ab", relays, strict=True)]
        client = self.connect(server, "--path", *paths, "--forward", f"{protocol}0:{target.place}", *words)
        return server, client, relays

    def start(self, *words, control=True):
        self._ends += 1
        end = End(self.folder / str(self._ends), [*words, "--key", self.key], control)
        self.callback(end.stop)
        return end
