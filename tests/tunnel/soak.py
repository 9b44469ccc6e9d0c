"""200 connections compare every byte of their echoes while paths fail and return 100 times.

`make test-tunnel` runs it in a network namespace of its own, on a build with ASan and UBSan. The paths a and b cross
relays, which close, swallow or spoil. Path c loses its address, so that its TCP meets real timeouts.
"""

import itertools
import random
import re
import signal
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support.tunnel import End, Rig, eventually, exchange, in_background, shell, take_over_loopback

CONNECTIONS, CUTS, STAGES = 200, 100, 5
SCHEDULERS = ("round_robin", "min_rtt", "redundant", "universal", "opportunistic_redundant")
RINGS_BYTES = 1_000_000  # the rings of Q and QU double at a new longest queue, here by 0.7 MB, and never shrink
POOL = random.Random(0).randbytes(1 << 22)


def converse(client, seed, going, done):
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
                going.wait()
            assert exchange(connection, b"last") == b"last"
    return total


def address(verb):
    shell(f"ip address {verb} 10.0.0.1/32 dev lo")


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


def heaps_of(ends, going):
    """Bytes and blocks, with the conversations paused, so that no buffer happens to be full."""

    def is_quiet():
        time.sleep(1)
        readings.append([(session["written_bytes"], session["buffered_bytes"]) for session in map(End.session, ends)])
        return readings[-1] == readings[-2] and not any(buffered for _, buffered in readings[-1])

    def heap_of(end):
        seen = len(end.log)
        end.process.send_signal(signal.SIGUSR1)
        return tuple(map(int, eventually(lambda: re.search(r"heap (\d+) in (\d+)\n", end.log[seen:])).groups()))

    readings = [None]
    going.clear()
    eventually(is_quiet)
    heaps = [heap_of(end) for end in ends]
    going.set()
    return heaps


def main():
    take_over_loopback()
    address("add")
    chance, done, schedulers = random.Random(1), threading.Event(), itertools.cycle(SCHEDULERS)
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig, ThreadPoolExecutor(CONNECTIONS) as pool:
        target, common = rig.target(), ["--path-timeout", "1s", "--congestion-control", "reno"]
        server = rig.serve("--allow", target.place, *common)
        relays = [rig.relay(server), rig.relay(server)]
        paths = [f"127.0.0.1,name={name},to={relay.place}" for name, relay in zip("ab", relays, strict=True)]
        paths.append("10.0.0.1,name=c")
        client = rig.connect(server, "--path", *paths, "--forward", f"0:{target.place}", *common)
        ends, heaps, going = (client, server), [], threading.Event()
        going.set()
        conversations = [pool.submit(converse, client, seed, going, done) for seed in range(CONNECTIONS)]
        try:
            for cut in range(1, CUTS + 1):
                fail_and_restore(chance, client, relays)
                assert not [each.result() for each in conversations if each.done()]
                if cut % 2 == 0:
                    assert ends[cut // 2 % 2].command("set", "--scheduler", next(schedulers)).returncode == 0
                if cut % (CUTS // STAGES) == 0:
                    heaps.append(heaps_of(ends, going))
                    print(
                        f"bytes and blocks after {cut} cuts: client {heaps[-1][0]}, server {heaps[-1][1]}", flush=True
                    )
        finally:
            done.set()
            going.set()
        total = sum(each.result() for each in conversations)
        eventually(lambda: all(end.session()["streams"] == end.session()["buffered_bytes"] == 0 for end in ends))
        print(f"{total / 1e6:.0f} MB echoed intact over {target.accepted} connections")
        print(f"connects by path: {client.paths('connects')}; timeouts: {client.paths('timeouts')}")
        assert client.session()["id"] == 1
        assert client.paths("timeouts")[2] > 0
        assert not any(end.session()["warnings"] for end in ends)
        for (early_bytes, early_blocks), (last_bytes, last_blocks) in zip(heaps[0], heaps[-1], strict=True):
            assert last_blocks < early_blocks + CUTS / 2
            assert last_bytes < early_bytes + RINGS_BYTES


if __name__ == "__main__":
    main()
