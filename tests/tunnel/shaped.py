"""A bulk flow over paths of known rates: the record must give those rates, and a path's outage.

`make test-tunnel` runs it in a network namespace of its own.
"""

import csv
import statistics
import tempfile
import threading
import time
import tomllib
from pathlib import Path

from support.tunnel import Rig, discard, in_background, shell, take_over_loopback

RATES_MBPS = {"fast": 16, "slow": 4}
FRAME_SHARE = 1500 / 1514  # the shaper counts Ethernet's header


def send_until(connection, done):
    while not done.is_set():
        connection.sendall(bytes(1 << 16))


def main():
    take_over_loopback()
    shell("ip link set lo gso_max_segs 1")
    shell("tc qdisc add dev lo root handle 1: htb")
    paths = []
    for number, (name, rate_mbps) in enumerate(RATES_MBPS.items(), 1):
        shell(f"ip address add 10.0.0.{number}/32 dev lo")
        shell(f"tc class add dev lo classid 1:{number} htb rate {rate_mbps}mbit burst 20k cburst 20k quantum 1514")
        shell(f"tc qdisc add dev lo parent 1:{number} pfifo limit 50")
        shell(f"tc filter add dev lo protocol ip u32 match ip src 10.0.0.{number} flowid 1:{number}")
        paths.append(f"10.0.0.{number},name={name}")

    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        target, done = rig.target(discard), threading.Event()
        words = ["--path", *paths, "--record", folder, "--congestion-control", "reno"]
        client = rig.connect(rig.serve("--allow", target.place), "--forward", f"0:{target.place}", *words)
        in_background(send_until, client.dial(), done)
        time.sleep(8)
        shell("ip address del 10.0.0.2/32 dev lo")
        time.sleep(3)
        print(client.command("status").stdout)
        assert client.paths("state") == ["up", "stalled"]
        client.stop()

        print(text := Path(folder, "session-1.toml").read_text())
        assert tomllib.loads(text)["workload"] == {"type": "bulk"}
        for name, rate_mbps in RATES_MBPS.items():
            rows = list(csv.DictReader(Path(folder, f"session-1-{name}.csv").read_text().splitlines()))
            full = [float(row["capacity_mbps"]) for row in rows if row["full"] == "1" and float(row["time_s"]) < 7]
            print(f"{name}: {len(full)} full rows in 7 s, with a median of {statistics.median(full):.2f} Mbit/s")
            assert abs(statistics.median(full) / (rate_mbps * FRAME_SHARE) - 1) < 0.1
            assert (float(rows[-1]["capacity_mbps"]) == 0) == (name == "slow")


if __name__ == "__main__":
    main()
