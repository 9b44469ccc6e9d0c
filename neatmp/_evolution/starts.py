"""Where a search in the full mode can start: the library's rules as weights, and priors that suit common goals.

A weight's input and output are both in units of 100 ms, so `bias` 0.3 is 30 ms. The search may change the links that
the first start has, and those of its own.
"""

from collections.abc import Mapping

Weights = Mapping[str, Mapping[str, float]]  # by output, then by input

EMPTY = "empty"  # the rules mode's start without any rule

_NEVER = {"bias": 8.0}
_RESERVE = {"bias": 1, "base_ms": -0.7, "age_ms": -0.7, "surplus": 4}
_MIN_RTT: Weights = {"arrival": {"base_ms": 1, "bloat_ms": 1}, "wait": _NEVER, "patience": _NEVER, "reserve": _NEVER}

STARTS: dict[str, Weights] = {
    "earliest": {
        "arrival": {
            "base_ms": 0.6,
            "queue_ms": 1,
            "silence_ms": 1,
            "lag_ms": 0.1,
            "jitter_ms": 0.3,
            "bloat_ms": 0,
            "slowness": 0,
        },
        "wait": {"drain_ms": 0.5, "rounds_ms": 1.5},
        "limit": {"queue_ms": 1, "silence_ms": 0.5, "base_ms": -0.3, "bias": -0.4, "held": 0},
        "copy": {"idleness": 0.7, "lag_ms": 0.1, "held": -1, "bias": -0.1, "costly": -1, "queue_ms": 0, "waiting": 0},
        "risk": {"queue_ms": 0.3, "silence_ms": 1.5, "overdue_ms": 0.5, "bias": 0},
        "patience": {"bias": 0.3, "base_ms": 0.5, "queue_ms": 1, "silence_ms": 1, "waiting": 0.3, "blocked": 0},
        "reserve": _RESERVE,
    },
    "prompt": {
        "arrival": {"base_ms": 1.2, "queue_ms": 1.5, "silence_ms": 0.5, "lag_ms": 0.15, "jitter_ms": 1.3},
        "wait": {"drain_ms": 1.2, "rounds_ms": 6},
        "limit": {"queue_ms": 3, "silence_ms": 0.2, "base_ms": -0.6, "bias": -1},
        "copy": {"idleness": 0.5, "held": -2, "bias": -0.04},
        "risk": {"queue_ms": 0.05, "silence_ms": 0.15, "overdue_ms": 0.25},
        "patience": {"bias": 0.3, "base_ms": 0.35, "queue_ms": 1, "silence_ms": 1.1, "waiting": 0.1},
        "reserve": _RESERVE,
    },
    "sparing": {
        "arrival": {"base_ms": 1.1, "queue_ms": 0.3, "silence_ms": 0.6, "lag_ms": 1.3, "jitter_ms": 1.8},
        "wait": {"drain_ms": 1, "rounds_ms": 1.3},
        "limit": {"queue_ms": 0.3, "silence_ms": 0.8, "bias": -2},
        "copy": {"lag_ms": 0.2, "held": -1.3, "bias": -0.5},
        "risk": {"queue_ms": 1.7, "silence_ms": 2, "overdue_ms": 1.5},
        "patience": {"bias": 0.1, "base_ms": 0.7, "queue_ms": 0.35, "silence_ms": 1.7},
        "reserve": _RESERVE,
    },
    "steady": {
        "arrival": {
            "base_ms": 0.8,
            "queue_ms": 1.3,
            "silence_ms": 0.9,
            "lag_ms": 0.15,
            "jitter_ms": 0.05,
            "slowness": 0.7,
        },
        "wait": {"drain_ms": 0.8, "rounds_ms": 1.7},
        "limit": {"queue_ms": 0.7, "silence_ms": 0.65, "bias": -0.6},
        "copy": {"idleness": 2, "lag_ms": 0.3, "held": -0.9, "bias": -0.2},
        "risk": {"queue_ms": 0.6, "silence_ms": 0.9, "overdue_ms": 0.3},
        "patience": {"bias": 0.75, "base_ms": 1.4, "queue_ms": 0.8, "silence_ms": 1.1, "waiting": 2, "blocked": -2},
        "reserve": _RESERVE,
    },
    "generous": {
        "arrival": {"base_ms": 0.5, "queue_ms": 1, "silence_ms": 1.2, "lag_ms": 0.15, "jitter_ms": 0.1},
        "wait": {"drain_ms": 0.7, "rounds_ms": 1},
        "limit": {"queue_ms": 0.9, "silence_ms": 0.5, "base_ms": -0.6, "bias": -0.8},
        "copy": {"bias": 0.1, "queue_ms": -1, "waiting": -4, "idleness": 1, "costly": -6},
        "risk": {"silence_ms": 2, "overdue_ms": 0.3},
        "patience": {"bias": 0.3, "base_ms": 0.6, "queue_ms": 0.5, "silence_ms": 0.5, "waiting": 0.6},
        "reserve": _RESERVE,
    },
    "min_rtt": _MIN_RTT,
    "ecf": {**_MIN_RTT, "wait": {"rounds_ms": 1}},
    "redundant": {**_MIN_RTT, "copy": {"bias": 1}, "risk": {"bias": 0.1}, "patience": {}, "reserve": {}},
    "redundant_if_q_empty": {**_MIN_RTT, "risk": {"bias": 0.1}, "patience": {"waiting": 8}, "reserve": {}},
}
