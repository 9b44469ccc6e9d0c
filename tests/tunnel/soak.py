"""200 connections compare every byte of their echoes while paths fail and return 100 times.

`make test-tunnel` runs it in a network namespace of its own, on a build with ASan and UBSan. The paths a and b cross
relays, which close, swallow or spoil. Path c loses its address, so that its TCP meets real timeouts.
"""

import itertools
import random
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
from support.tunnel import Rig, eventually, exchange, in_background

CONNECTIONS, CUTS, STAGES = 200, 100, 5
SCHEDULERS = ("round_robin", "min_rtt", "redundant", "universal", "opportunistic_redundant")
POOL = random.Random(0).randbytes(1 << 22)


def converse(client, seed, done):
    """The bytes echoed. Half of the conversations keep one connection throughout, and the others keep changing it."""
    chance, total = random.Random(seed), 0
    while not done.is_set():
        with client.dial() as connection, connection.makefile("rb") as reader:
            while not done.is_set() and (seed % 2 or chance.random() > 0.1):
                start = chance.randrange(len(POOL) // 2)
                data = POOL[start : start + int(2 ** chance.uniform(0, 19))]
                in_background(connection.sendall, data)
                assert reader.read(len(data)) == data
                total += len(data)
                done.wait(chance.uniform(0, 0.4))
            assert exchange(connection, b"last") == b"last"
    return total


def address(verb):
    subprocess.run(["ip", "address", verb, "10.0.0.1/32", "dev", "lo"], check=True)


def fail_and_restore(chance, client, relays):
    """One to three paths at once."""
    paths, before = chance.sample(range(3), chance.choice([1, 1, 2, 3])), client.paths("connects")
    for path in paths:
        address("del") if path == 2 else getattr(relays[path], chance.choice(["cut", "swallow", "spoil"]))()
    time.sleep(chance.uniform(0.3, 1.3))
    for path in paths:
        address("add") if path == 2 else relays[path].restore()

    def recovered():
        now = client.session()["paths"]
        return all(path["state"] == "up" for path in now) and all(
            now[n]["connects"] > before[n] for n in {0, 1} & {*paths}
        )

    eventually(recovered)


def main():
    assert not psutil.net_if_stats()["lo"].isup, "this changes the network, so it needs a new namespace"
    subprocess.run(["ip", "link", "set", "lo", "up", "mtu", "1500"], check=True)
    address("add")
    chance, done, schedulers = random.Random(1), threading.Event(), itertools.cycle(SCHEDULERS)
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig, ThreadPoolExecutor(CONNECTIONS) as pool:
        target, common = rig.target(), ["--path-timeout", "1s", "--congestion-control", "reno"]
        server = rig.serve("--allow", target.place, *common)
        relays = [rig.relay(server), rig.relay(server)]
        paths = [f"127.0.0.1,name={name},to={relay.place}" for name, relay in zip("ab", relays, strict=True)]
        paths.append("10.0.0.1,name=c")
        client = rig.connect(server, "--path", *paths, "--forward", f"0:{target.place}", *common)
        ends, memory_mb = (client, server), []
        conversations = [pool.submit(converse, client, seed, done) for seed in range(CONNECTIONS)]
        try:
            for cut in range(1, CUTS + 1):
                fail_and_restore(chance, client, relays)
                assert not [each.result() for each in conversations if each.done()]
                if cut % 2 == 0:
                    assert ends[cut // 2 % 2].command("set", "--scheduler", next(schedulers)).returncode == 0
                if cut % (CUTS // STAGES) == 0:
                    memory_mb.append([psutil.Process(end.process.pid).memory_info().rss / 1e6 for end in ends])
                    print(f"after {cut} cuts: client {memory_mb[-1][0]:.1f} MB, server {memory_mb[-1][1]:.1f} MB")
        finally:
            done.set()
        total = sum(each.result() for each in conversations)
        eventually(lambda: all(end.session()["streams"] == end.session()["buffered_bytes"] == 0 for end in ends))
        print(f"{total / 1e6:.0f} MB echoed intact over {target.accepted} connections")
        print(f"connects by path: {client.paths('connects')}; timeouts: {client.paths('timeouts')}")
        assert client.session()["id"] == 1
        assert client.paths("timeouts")[2] > 0
        assert not any(end.session()["warnings"] for end in ends)
        assert all(last < 1.1 * early for early, last in zip(memory_mb[1], memory_mb[-1], strict=True))


if __name__ == "__main__":
    main()
