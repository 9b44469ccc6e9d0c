"""The tunnel's CPU time per byte, and the round-trip time that it adds, beside socat with TLS on one path.

    python bench/tunnel_cost.py

It needs socat, openssl and iproute2, and no root: it makes two network namespaces and joins them with two veth pairs of
MTU 1500. Both ends' CPU time counts. All use Reno and AES-128-GCM, and take turns, so that a change in load hits all.
"""

import argparse
import contextlib
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from common import print_table

SERVER, TARGET_PORT = "10.0.1.2", 5000
CHUNK = bytes(128 * 1024)
OPENSSL_CONF = (
    "openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n[c]\nCiphersuites = TLS_AES_128_GCM_SHA256\n"
)


class Relay(NamedTuple):
    """Commands for the two ends. The server listens on `port` + 1, and the client on `port`."""

    label: str
    port: int
    server: str
    client: str


def socat(label: str, port: int, options: str = "") -> Relay:
    tls = "verify=0,nodelay"
    return Relay(
        label,
        port,
        f"socat {options} OPENSSL-LISTEN:{port + 1},reuseaddr,cert=pem,{tls} TCP:127.0.0.1:{TARGET_PORT},nodelay",
        f"socat {options} TCP-LISTEN:{port},reuseaddr,nodelay OPENSSL:{SERVER}:{port + 1},{tls}",
    )


def tunnel(program: str, scheduler: str, port: int) -> Relay:
    common, target = f"--key key --scheduler {scheduler}", f"127.0.0.1:{TARGET_PORT}"
    paths = f"--path near1 near2,to=10.0.2.2:{port + 1}"
    return Relay(
        f"tunnel, {scheduler}",
        port,
        f"{program} serve --listen 0.0.0.0:{port + 1} --allow {target} --control s{port} {common}",
        f"{program} connect {SERVER}:{port + 1} {paths} --forward {port}:{target} --control c{port} {common}",
    )


def serve_target() -> None:
    """Answers each message, which begins with its length, with one byte."""

    def answer(connection: socket.socket) -> None:
        buffer = bytearray(1 << 20)
        with connection, contextlib.suppress(ConnectionError):
            while left := int.from_bytes(connection.recv(8, socket.MSG_WAITALL)):
                while left and (received := connection.recv_into(buffer, min(left, len(buffer)))):
                    left -= received
                connection.sendall(b"!")

    with socket.create_server(("", TARGET_PORT)) as listener:
        print(flush=True)
        while True:
            threading.Thread(target=answer, args=[listener.accept()[0]], daemon=True).start()


def shell(script: str) -> None:
    subprocess.run(["sh", "-ec", script], check=True, stderr=subprocess.DEVNULL)


@contextlib.contextmanager
def running(command: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_for_listener(process: subprocess.Popen[bytes], port: int) -> None:
    while f":{port:04X} 00000000:0000 0A" not in Path(f"/proc/{process.pid}/net/tcp").read_text():
        if process.poll() is not None:
            sys.exit(f"this failed: {process.args}")
        time.sleep(0.02)


def ping(connection: socket.socket) -> float:
    began = time.perf_counter()
    connection.sendall((56).to_bytes(8) + bytes(56))
    if connection.recv(1) != b"!":
        sys.exit("a connection broke")
    return time.perf_counter() - began


@contextlib.contextmanager
def connected(relay: Relay, far: str) -> Iterator[tuple[socket.socket, Callable[[], int]]]:
    """A connection through the relay, and a function that gives both ends' CPU nanoseconds so far."""
    with running(f"{far} {relay.server}") as server:
        wait_for_listener(server, relay.port + 1)
        with running(relay.client) as client:
            wait_for_listener(client, relay.port)
            with socket.create_connection(("127.0.0.1", relay.port)) as connection:
                ping(connection)
                files = [Path(f"/proc/{end.pid}/schedstat") for end in (server, client)]
                yield connection, lambda: sum(int(file.read_text().split()[0]) for file in files)


def cpu_ns_per_byte(connection: socket.socket, cpu_ns: Callable[[], int], megabytes: int) -> float:
    chunks, before = megabytes * 1_000_000 // len(CHUNK), cpu_ns()
    connection.sendall((chunks * len(CHUNK)).to_bytes(8))
    for _ in range(chunks):
        connection.sendall(CHUNK)
    connection.recv(1)
    return (cpu_ns() - before) / (chunks * len(CHUNK))


def medians(rounds: int, measures: Sequence[Callable[[], float]]) -> list[float]:
    return [statistics.median(each) for each in zip(*([m() for m in measures] for _ in range(rounds)), strict=True)]


def paused_ping(connection: socket.socket) -> float:
    time.sleep(0.005)
    return 1e6 * ping(connection)


def measure(options: argparse.Namespace, far: str, stack: contextlib.ExitStack) -> None:
    relays = [socat("socat", 6000), socat("socat -b 65536", 6002, "-b 65536")]
    relays += [tunnel(options.program, name, 6004 + 2 * n) for n, name in enumerate(options.schedulers)]
    links = [stack.enter_context(connected(relay, far)) for relay in relays]
    direct = stack.enter_context(socket.create_connection((SERVER, TARGET_PORT)))

    connections = [direct, *(connection for connection, _ in links)]
    bare_us, *rtts_us = medians(options.pings, [lambda each=each: paused_ping(each) for each in connections])
    columns = [[rtt_us - bare_us for rtt_us in rtts_us]]
    for rate, megabytes in (("", 200), ("20mbit", 5)):
        for path in (1, 2) if rate else ():
            shell(f"tc qdisc add dev near{path} root tbf rate {rate} burst 3100 latency 30ms")
        transfers = [lambda link=link, megabytes=megabytes: cpu_ns_per_byte(*link, megabytes) for link in links]
        columns.append(medians(options.rounds, transfers))

    cells = [[f"{value:.1f} ({value / column[0]:.2f}x)" for value in column] for column in columns]
    header = ["Relay", "Added RTT, µs", "CPU ns per byte, unshaped", "The same at 20 Mbit/s a path"]
    print_table(header, zip([relay.label for relay in relays], *cells, strict=True))


def in_namespace(options: argparse.Namespace) -> None:
    target = f"unshare --net {sys.executable} {Path(__file__).resolve()} --role target"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.ExitStack() as stack:
        Path("openssl.cnf").write_text(OPENSSL_CONF)
        shell(f"openssl req -x509 -newkey ed25519 -nodes -subj /CN=x -keyout pem -out pem; {options.program} key key")
        os.environ["OPENSSL_CONF"] = "openssl.cnf"
        holder = stack.enter_context(running(target))
        holder.stdout.readline()
        far = f"nsenter --net=/proc/{holder.pid}/ns/net"
        for path in (1, 2):
            shell(f"ip link add near{path} type veth peer name far{path} netns {holder.pid}")
        for inside, side, host in (("", "near", 1), (far, "far", 2)):
            shell(f"{inside} ip link set lo up")
            for path in (1, 2):
                device = f"dev {side}{path}"
                shell(f"{inside} ip link set {device} up")
                shell(f"{inside} ip address add 10.0.{path}.{host}/24 {device} noprefixroute")
                shell(f"{inside} ip route add 10.0.{path}.0/24 {device} congctl reno")
        measure(options, far, stack)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", default=f"{sys.executable} -m neatmp tunnel", help="the tunnel's command")
    parser.add_argument("--schedulers", nargs="+", default=["min_rtt", "universal"])
    parser.add_argument("--rounds", type=int, default=5, help="of each transfer")
    parser.add_argument("--pings", type=int, default=1000)
    parser.add_argument("--role", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.role is None:
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv, "--role", "near"])
    serve_target() if options.role == "target" else in_namespace(options)


if __name__ == "__main__":
    main()
