"""An experiment's network and flows. This runs inside the guest, on the system's Python, beside what plan.py wrote.

The Mininet hosts `sender` and `receiver` have one link for each path and cross flow, and the testbed's qdiscs on
that link lead its packets through the scenario's links. Flow N has the addresses 10.0.N.1 and 10.0.N.2; all paths go
to 10.0.1.2. Starting a process costs the guest as much as thousands of packets, so commands go in batches.
"""

# mypy: ignore-errors

import ctypes
import os
import socket
import subprocess
import sys
import time

sys.path.append("/usr/lib/python3/dist-packages")

from mininet.link import Intf, Link
from mininet.net import Mininet
from mininet.node import Host

SERVER = ("10.0.1.2", 5001)
SECOND_NS = 10**9
SO_RCVBUFFORCE = 33


class BatchedHost(Host):
    @classmethod
    def setup(cls):
        """Mininet would look for ifconfig, which these hosts never use."""

    def startShell(self, mnopts=None):
        """The process that holds the host's namespace is `ip`, and takes its commands from a pipe."""
        command = ["mnexec", "-dnp", "ip", "-batch", "-"]
        self.shell = self._popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.pid = int(self.shell.stdout.readline().strip(b"\x01\n"))

    def ip(self, *commands):
        self.shell.stdin.write("".join(f"{command}\n" for command in commands).encode())

    def finish_commands(self):
        """Wait for `ip` to catch up. It ends at the first command that fails."""
        self.ip("mptcp limits show")
        if not self.shell.stdout.readline():
            sys.exit(f"{self.name} could not be configured")

    def enter(self):
        """From now on, this process's new sockets, processes and sysctls are the host's."""
        namespace = os.open(f"/proc/{self.pid}/ns/net", os.O_RDONLY)
        if ctypes.CDLL(None).setns(namespace, 0) != 0:
            sys.exit(f"cannot enter {self.name}")


class BatchedIntf(Intf):
    def config(self, mac=None, address=None, mtu=None, qdisc=None):
        """Both ends have one MAC address, so ARP can be off. Without GSO, links queue and lose single packets."""
        self.qdisc = f"qdisc add dev {self.name} root {qdisc}"
        self.node.ip(
            f"link set {self.name} mtu {mtu} gso_max_segs 1 arp off up", f"address add {address}/24 dev {self.name}"
        )


class BatchedLink(Link):
    @classmethod
    def makeIntfPair(cls, name1, name2, addr1, addr2, node1, node2, deleteIntfs):
        node1.ip(f"link add {name1} address {addr1} type veth peer {name2} address {addr2} netns {node2.pid}")
        node1.finish_commands()


def write(path, text):
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.write(descriptor, text.encode())
    os.close(descriptor)


def read(path):
    with open(path, encoding="utf-8") as file:  # noqa: PTH123 (importing pathlib takes time)
        return file.read()


def testbed(commands):
    write("/proc/testbed", commands)


def sysctl(name, value):
    write(f"/proc/sys/net/{name}", str(value))


def build_network(plan, ip_command):
    """The sender and the receiver, with the scenario's links between them. Both run the `ip_command`."""
    testbed(read("testbed"))
    sysctl("ipv4/tcp_mem", " ".join(3 * [str(1 << 30)]))
    sysctl("core/netdev_max_backlog", 1 << 20)
    Mininet.inited = True  # or it would raise the limits on buffers, which are the scenario's to set
    network = Mininet(host=BatchedHost, link=BatchedLink, intf=BatchedIntf, controller=None, build=False)
    sender, receiver = network.addHost("sender"), network.addHost("receiver")
    for number, mtu in enumerate(plan["mtus"] + [flow["mtu"] for flow in plan["cross"]], 1):
        mac = f"02:00:00:00:00:{number:02x}"
        ends = {
            f"params{end}": {"address": f"10.0.{number}.{end}", "qdisc": f"handle {number:x}: testbed_{direction}"}
            for end, direction in ((1, "data"), (2, "acks"))
        }
        network.addLink(sender, receiver, addr1=mac, addr2=mac, mtu=mtu, **ends)
    for host in network.hosts:
        host.ip(ip_command)
        host.finish_commands()
        host.enter()
        sysctl("ipv4/tcp_timestamps", 2)  # without a random offset, DELAY_OUT and DELAY_IN are true delays
        qdiscs = "".join(f"{interface.qdisc}\n" for interface in host.intfList())
        subprocess.run(["tc", "-batch", "-"], input=qdiscs.encode(), check=True)
    return sender, receiver


class Flow:
    """A socket on either host, connecting."""

    def __init__(self, hosts, address, command, kind=socket.SOCK_STREAM, protocol=0, options=(), buffer_bytes=0):
        self.command = command
        hosts[1].enter()
        self.receiver = socket.socket(socket.AF_INET, kind, protocol)
        self.receiver.bind(address)
        if buffer_bytes:
            self.receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, buffer_bytes)
        hosts[0].enter()
        self.sender = socket.socket(socket.AF_INET, kind, protocol)
        if kind == socket.SOCK_STREAM:
            self.receiver.listen()
            for option, value in ((socket.TCP_NODELAY, 1), *options):
                self.sender.setsockopt(socket.IPPROTO_TCP, option, value)
        self.sender.setblocking(False)
        self.sender.connect_ex(address)
        self.sender.setblocking(True)

    def start(self):
        """Hand both ends to the testbed, whose threads wait for their time."""
        if self.receiver.type == socket.SOCK_STREAM:
            self.listener, self.receiver = self.receiver, self.receiver.accept()[0]
        testbed(self.command.format(f"{self.sender.fileno()} {self.receiver.fileno()}"))


def _cross_flow(hosts, number, flow):
    address = (f"10.0.{number}.2", SERVER[1])
    if "congestion_control" not in flow:
        return Flow(hosts, address, flow["command"], socket.SOCK_DGRAM)
    options = {
        socket.TCP_CONGESTION: flow["congestion_control"].encode(),
        socket.TCP_NOTSENT_LOWAT: flow["unsent_bytes"],
    }
    return Flow(hosts, address, flow["command"], options=options.items(), buffer_bytes=flow["buffer_bytes"])


def cross_flows(hosts, plan):
    return [_cross_flow(hosts, number, flow) for number, flow in enumerate(plan["cross"], len(plan["mtus"]) + 1)]


def await_connecting(plan):
    """Links come up within a second. Time 0 is a whole second, so that its place between ticks never varies."""
    zero_ns = ((time.monotonic_ns() - plan["connect_ns"]) // SECOND_NS + 3) * SECOND_NS
    write("zero_ns", str(zero_ns))
    testbed(f"zero {zero_ns}\nsleep {plan['connect_ns']}")
