"""The built-in objectives. A function added here is known by its name to Python, the commands and scenario files.

Each turns one result into a score of 0 or more, and higher is better. Its docstring is its line in `neatmp list`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neatmp._engines import Result

OBJECTIVES: dict[str, Callable[[Result], float]] = {}
# Those that need a field which not every result has.
NEEDS = {"on_time": "on_time_share", "completion": "completion_ms", "qoe": "qoe"}


def _objective(function: Callable[[Result], float]) -> Callable[[Result], float]:
    OBJECTIVES[function.__name__] = function
    return function


@_objective
def thesis(result: Result) -> float:
    """All flows' goodput / delay x fairness. The default for bulk, stream and objects."""
    return result.value


@_objective
def goodput(result: Result) -> float:
    """The connection's goodput."""
    return result.goodput_mbps


@_objective
def latency(result: Result) -> float:
    """1 / latency_p95_ms."""
    return 1 / max(result.latency_p95_ms, 1e-6) if result.goodput_mbps else 0  # delivering nothing is not quick


@_objective
def cost(result: Result) -> float:
    """1 / (1 + cost)."""
    return 1 / (1 + result.cost) if result.goodput_mbps else 0  # nor is it cheap


@_objective
def traffic(result: Result) -> float:
    """1 - extra_share: the bytes delivered for each byte sent."""
    return 1 - result.extra_share if result.goodput_mbps else 0


@_objective
def on_time(result: Result) -> float:
    """0.01 + 0.99 x the share of frames or objects that are not late."""
    return 0.01 + 0.99 * (result.on_time_share or 0)  # one scenario with none on time must not decide a geometric mean


@_objective
def completion(result: Result) -> float:
    """1000 / completion_ms, of a download or a web page."""
    return 1000 / max(result.own["completion_ms"], 1e-6)


@_objective
def qoe(result: Result) -> float:
    """A DASH player's linear QoE, bent to stay above 0."""
    return (result.own["qoe"] + math.hypot(result.own["qoe"], 1)) / 2
