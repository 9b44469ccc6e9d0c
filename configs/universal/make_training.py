"""Writes train/: each kind of network, as a family of ranges, with each kind of traffic."""

from pathlib import Path
from typing import Any

import tomli_w

Table = dict[str, Any]


def path(name: str, mbit: tuple[int, int], ms: tuple[int, int], most_loss: float, queue: int, **more: Any) -> Table:
    ranges = {"rate": [f"{value}Mbit" for value in mbit], "delay": [f"{value}ms" for value in ms]}
    return {"name": name, **ranges, "loss": ["0%", f"{most_loss}%"], "queue": queue, **more}


def event(seconds: float, **settings: str) -> Table:
    return {"at": f"{seconds}s", "links": ["first"], **settings}


NEAR = path("first", (6, 24), (3, 20), 0.5, 64)
FAR = path("second", (6, 24), (20, 50), 0.1, 192, jitter="2ms")
NETWORKS: dict[str, Table] = {
    "usual": {"path": [NEAR, FAR]},
    "clean": {"path": [path("first", (4, 30), (2, 20), 0.01, 96), path("second", (4, 30), (2, 60), 0.01, 128)]},
    "lossy": {"path": [path("first", (6, 24), (3, 25), 2.5, 48, jitter="2ms"), FAR]},
    "alike": {"path": [path(name, (5, 14), (10, 40), 0.8, 96) for name in ("first", "second")]},
    "weak_second": {"path": [path("first", (8, 30), (3, 20), 0.4, 64), path("second", (1, 4), (10, 100), 0.6, 64)]},
    "distant": {"path": [path("first", (3, 10), (5, 25), 0.1, 48), path("second", (10, 30), (50, 320), 0.1, 384)]},
    "three": {"path": [NEAR, FAR, path("third", (2, 10), (10, 90), 0.5, 96)]},
    "three_slow": {"path": [path(name, (3, 8), (10, 60), 0.3, 96) for name in ("first", "second", "third")]},
    "shared": {"path": [NEAR | {"queue": 128}, FAR], "cross": [{"links": ["first"]}]},
    "outage": {"path": [NEAR, FAR], "event": [event(2.5, loss="100%"), event(4.5, loss="0.1%")]},
    "fading": {"path": [NEAR, FAR | {"backup": True}], "event": [event(3, rate="1.5Mbit"), event(6, rate="12Mbit")]},
}


def objects(size: str, interval: str) -> Table:
    return {"workload": {"type": "objects", "size": size, "interval": interval, "end_register": "R2"}}


TRAFFIC: dict[str, Table] = {
    "bulk_large_buffer": {"congestion_control": "reno"},
    "bulk_medium_buffer": {"receive_buffer": "384KiB"},
    "bulk_small_buffer": {"receive_buffer": "160KiB"},
    "stream_light": {"workload": {"type": "stream", "rate": "1Mbit"}},
    "stream_medium": {"congestion_control": "reno", "workload": {"type": "stream", "rate": "3.5Mbit"}},
    "stream_heavy": {"workload": {"type": "stream", "rate": "7Mbit"}},
    "objects_small": objects("10kB", "60ms"),
    "objects_medium": {"congestion_control": "reno", **objects("45kB", "90ms")},
    "objects_large": objects("250kB", "600ms"),
}


def main() -> None:
    folder = Path(__file__).with_name("train")
    for network_name, network in NETWORKS.items():
        for traffic_name, traffic in TRAFFIC.items():
            bulk = "workload" not in traffic
            common = {"duration": "8s", "objective": "goodput" if bulk else "latency", "congestion_control": "cubic"}
            text = "# Written by make_training.py\n" + tomli_w.dumps(common | traffic | network)
            (folder / f"{traffic_name}_{network_name}.toml").write_text(text)


if __name__ == "__main__":
    main()
