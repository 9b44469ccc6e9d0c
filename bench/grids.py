"""The constants with which the library's schedulers are tried, where a benchmark tunes them by itself."""

from collections.abc import Sequence
from itertools import product

RTTS_MS = (10, 18, 20, 22, 25, 28, 32, 36, 40, 50, 60, 90, 150)
GRIDS: dict[str, dict[str, Sequence[int]]] = {
    "active_probing": {"R1": (1, 2, 5, 10, 20, 50)},
    "backup_controlled": {"R1": (0, 1)},
    "llhd": {"R1": (1, 1000, 10_000, 1_000_000)},
    "round_robin_quota": {"R1": (2, 4, 16, 64), "R3": (0, 1)},
    "rtt_preference": {"R1": RTTS_MS},
    "rtt_preference_advanced": {"R1": RTTS_MS, "R3": (60, 70, 100, 200)},
    "selective_compensating": {"R1": (1, 2, 3, 4)},
    "single_path": {"R1": (1, 2)},
    "sos": {"R1": (1, 2, 5, 10, 20)},
    "sos_approximate": {"R1": (1, 2, 5, 10, 20)},
    "tap": {"R1": (500, 625, 700, 800, 1000, 1250, 1500, 2000, 3000, 5000, 10_000, 100_000)},
}


def variants(name: str) -> list[str]:
    grid = GRIDS.get(name, {})
    settings = (",".join(map("{}={}".format, grid, values)) for values in product(*grid.values()))
    return [f"{name}:{setting}" if setting else name for setting in settings]
