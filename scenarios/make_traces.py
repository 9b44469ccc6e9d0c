"""Writes the shipped traces: Wi-Fi and LTE throughput on a walk that leaves and regains the access point.

They are synthetic. Each rate wanders around a level, and the level changes every few seconds.
"""

import random
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

STEP_S = 0.25
LENGTH_S = 180
PULL = 0.4  # the share of its distance from the level that a rate makes up in one step
NOISE = 0.2  # as a share of the level

# Phases in rotation: the lowest and highest level in Mbit/s, the shortest and longest stay in seconds.
Phases = list[tuple[float, float, float, float]]
WIFI: Phases = [(14, 22, 4, 9), (2, 6, 1, 3), (10, 18, 3, 7), (3, 8, 1, 2), (0, 0, 0.5, 2)]
LTE: Phases = [(14, 24, 5, 12), (8, 14, 2, 6)]
TRACES = {"synthetic_wifi": (WIFI, 1), "synthetic_lte": (LTE, 2)}


def rates_mbps(phases: Phases, seed: int) -> Iterator[float]:
    generator = random.Random(seed)

    def uniform(low: float, high: float) -> float:
        return low + (high - low) * generator.random()  # the one method that Python keeps the same in every version

    rate = phases[0][0]
    for lowest, highest, shortest_s, longest_s in cycle(phases):
        level = uniform(lowest, highest)
        for _ in range(round(uniform(shortest_s, longest_s) / STEP_S)):
            rate = rate + PULL * (level - rate) + level * uniform(-NOISE, NOISE) if level else 0
            yield rate


def log_text(name: str) -> str:
    rates = islice(rates_mbps(*TRACES[name]), round(LENGTH_S / STEP_S))
    return "time_s,rate_mbps\n" + "".join(f"{step * STEP_S:.2f},{rate:.2f}\n" for step, rate in enumerate(rates))


if __name__ == "__main__":
    for trace in TRACES:
        (Path(__file__).parent / "traces" / f"{trace}.csv").write_text(log_text(trace))
