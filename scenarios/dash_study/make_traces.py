"""Writes the 20 networks of the scenario `dash_study`, as MEAN_VARIANCE.csv in Mbit/s and its square.

The two paths' rates together have exactly that mean and variance. The dissertation gives only those two figures, so the
log-normal shape, the length of a step and the split between the paths are our own choice.
"""

import random
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

MEANS_MBPS = (0.8, 2, 5, 7.5, 10)
VARIANCES = (0, 0.8, 2, 5)
STEP_S = 5
STEPS = 120
WIFI_SHARE = (0.3, 0.7)


def log_text(mean_mbps: float, variance: float) -> str:
    chance = random.Random(f"{mean_mbps}_{variance}")  # only its random() is the same in every version of Python
    normal = ndtri((np.argsort([chance.random() for _ in range(STEPS)]) + 0.5) / STEPS)

    def totals_mbps(spread: float) -> np.ndarray:
        shape = np.exp(spread * normal)
        return np.asarray(mean_mbps * shape / shape.mean())

    lines, (least, most) = ["time_s,wifi_mbps,lte_mbps\n"], WIFI_SHARE
    spread = brentq(lambda each: totals_mbps(each).var() - variance, 0, 10) if variance else 0
    for step, total in enumerate(totals_mbps(spread)):
        wifi = total * (least + (most - least) * (chance.random() if variance else 0.5))
        lines.append(f"{step * STEP_S},{wifi:.3f},{total - wifi:.3f}\n")
    return "".join(lines)


if __name__ == "__main__":
    for network in product(MEANS_MBPS, VARIANCES):
        (Path(__file__).parent / "{}_{}.csv".format(*network)).write_text(log_text(*network))
