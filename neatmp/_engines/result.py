"""The result of one simulation, computed the same way from every engine's counters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from neatmp._engines.application import measure
from neatmp._engines.counters import Counters, FlowCounters
from neatmp._engines.phases import link_phases
from neatmp._scenario.setup import DSS_OPTION_BYTES, TCP_HEADER_BYTES, UDP_HEADER_BYTES, Setup
from neatmp._scenario.workload import MEASURES as MEASURES
from neatmp._scenario.workload import own_fields

_LEAST_DELAY_MS = 1e-6  # keeps T / d finite on a path without any delay


@dataclass(frozen=True, slots=True)
class PathResult:
    name: str
    goodput_mbps: float  # duplicates included
    bytes_sent: int
    rtt_ms: float
    retransmissions: int


@dataclass(frozen=True, slots=True, eq=False)
class Samples:
    """Each packet's or object's latency. Those past the first `delivered` count with their age at the end."""

    written_ms: NDArray[np.float64]
    latency_ms: NDArray[np.float64]
    delivered: int


@dataclass(frozen=True, slots=True)
class Result:
    """docs/commands.md defines the fields. Every number is finite. Equality ignores CPU time and samples."""

    scenario: str
    scheduler: str
    engine: str
    seed: int
    goodput_mbps: float
    total_mbps: float
    delay_ms: float
    fairness: float
    value: float
    latency_p50_ms: float
    latency_p95_ms: float
    on_time_share: float | None  # None without a deadline
    cost: float
    paths: tuple[PathResult, ...]
    cross_mbps: tuple[float, ...]
    warnings: tuple[str, ...]
    packets: int
    cpu_seconds: float = field(compare=False)
    samples: Samples | None = field(default=None, compare=False, repr=False)
    own: Mapping[str, float] = field(default_factory=dict, hash=False)  # the workload's own fields
    extra_share: float = 0.0

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> float:
            if name == "own" or name not in self.own:
                raise AttributeError(name)
            return self.own[name]

    def to_json(self) -> dict[str, Any]:
        return {
            "scenario": self.scenario,
            "scheduler": self.scheduler,
            "engine": self.engine,
            "seed": self.seed,
            **{name: getattr(self, name) for name in MEASURES},
            **self.own,
            "paths": [{name: getattr(path, name) for name in PathResult.__slots__} for path in self.paths],
            "cross": [{"goodput_mbps": goodput} for goodput in self.cross_mbps],
            "warnings": list(self.warnings),
            "packets": self.packets,
            "cpu_seconds": self.cpu_seconds,
        }


def make_result(
    counters: Counters,
    setup: Setup,
    *,
    scenario: str,
    scheduler: str,
    engine: str,
    keep_samples: bool = False,
    own: Mapping[str, float] | None = None,
) -> Result:
    """`own` stands for the workload's own fields, where the counters lack the samples to compute them from."""
    mbps_per_byte = 8e3 / setup.duration_ns
    goodput_mbps = counters["bytes_delivered"] * mbps_per_byte
    cross_mbps = tuple(flow["bytes_delivered"] * mbps_per_byte for flow in counters["cross"])
    total_mbps = goodput_mbps + sum(cross_mbps)
    delay_ms = max(_mean_delay_ms(counters, setup), _LEAST_DELAY_MS)
    subflows = len(setup.paths)
    fairness = _jain([goodput_mbps / subflows] * subflows + list(cross_mbps))

    samples = Samples(counters["written_ms"], counters["latency_ms"], counters["samples_delivered"])
    # A run in which nothing was even written has waited for all of its length.
    ordered_ms = np.sort(samples.latency_ms) if len(samples.latency_ms) else np.array([setup.duration_ns / 1e6])
    sent_bytes = sum(flow["bytes_sent"] for flow in counters["paths"])
    return Result(
        scenario=scenario,
        scheduler=scheduler,
        engine=engine,
        seed=setup.seed,
        goodput_mbps=goodput_mbps,
        total_mbps=total_mbps,
        delay_ms=delay_ms,
        fairness=fairness,
        value=total_mbps / delay_ms * fairness,
        latency_p50_ms=quantile(ordered_ms, 0.5),
        latency_p95_ms=quantile(ordered_ms, 0.95),
        on_time_share=_on_time_share(samples, setup.workload.deadline_ns),
        cost=_cost(counters, setup),
        extra_share=max(0.0, 1 - counters["bytes_delivered"] / sent_bytes) if sent_bytes else 0.0,
        paths=tuple(
            PathResult(
                path.name,
                flow["bytes_delivered"] * mbps_per_byte,
                flow["bytes_sent"],
                flow["rtt_ms"],
                flow["retransmissions"],
            )
            for path, flow in zip(setup.paths, counters["paths"], strict=True)
        ),
        cross_mbps=cross_mbps,
        warnings=tuple(counters["warnings"]),
        packets=sum(flow["packets_arrived"] for flow in counters["paths"] + counters["cross"]),
        cpu_seconds=counters["cpu_seconds"],
        samples=samples if keep_samples else None,
        own=_own_fields(counters, setup) if own is None else own,
    )


def quantile(ordered: NDArray[np.float64], share: float) -> float:
    """What `numpy.quantile` gives, for values that are sorted already, in a small part of its time."""
    position = share * (len(ordered) - 1)
    below = int(position)
    low, high = ordered.item(below), ordered.item(min(below + 1, len(ordered) - 1))
    return low + (high - low) * (position - below)


def _jain(rates: Sequence[float]) -> float:
    squares = sum(rate * rate for rate in rates)
    return min(1.0, sum(rates) ** 2 / (len(rates) * squares)) if squares else 1.0


def _mean_delay_ms(counters: Counters, setup: Setup) -> float:
    """The one-way delay, averaged over the connection's subflows and then over connections."""

    def flow_delay_ms(flow: FlowCounters, links: Sequence[int], header_bytes: int) -> float:
        if flow["packets_arrived"]:
            return flow["delay_sum_ms"] / flow["packets_arrived"]
        return sum(_empty_delay_ns(setup, link, setup.mss + header_bytes) for link in links) / 1e6

    subflows_ms = [
        flow_delay_ms(flow, path.links, TCP_HEADER_BYTES + DSS_OPTION_BYTES)
        for flow, path in zip(counters["paths"], setup.paths, strict=True)
    ]
    cross_ms = [
        flow_delay_ms(flow, cross.links, TCP_HEADER_BYTES if cross.udp_rate_bps is None else UDP_HEADER_BYTES)
        for flow, cross in zip(counters["cross"], setup.cross, strict=True)
    ]
    return (sum(subflows_ms) / len(subflows_ms) + sum(cross_ms)) / (1 + len(cross_ms))


def _empty_delay_ns(setup: Setup, link: int, packet_bytes: int) -> float:
    """How long a lone packet takes to cross a link, averaged over the run. An outage keeps the rate before it."""
    weighted, since_ns, rate_bps = 0.0, 0, 0.0
    for end_ns, phase_bps, delay_ns in link_phases(setup)[link][["end_ns", "rate_bps", "delay_ns"]].tolist():
        until_ns, rate_bps = min(end_ns, setup.duration_ns), phase_bps or rate_bps
        weighted += (delay_ns + (packet_bytes * 8e9 / rate_bps if rate_bps else 0)) * (until_ns - since_ns)
        since_ns = until_ns
    return weighted / setup.duration_ns


def _on_time_share(samples: Samples, deadline_ns: int | None) -> float | None:
    """An object that is still on its way at the end, with time to spare, is neither on time nor late."""
    if deadline_ns is None:
        return None
    within = samples.latency_ms <= deadline_ns / 1e6
    on_time = int(np.count_nonzero(within[: samples.delivered]))
    decided = len(within) - int(np.count_nonzero(within[samples.delivered :]))
    return on_time / decided if decided else 0.0


def _own_fields(counters: Counters, setup: Setup) -> dict[str, float]:
    if not own_fields(type(setup.workload)):
        return {}
    delivered_ms = (counters["written_ms"] + counters["latency_ms"])[: counters["samples_delivered"]]
    delivered_ns = (delivered_ms * 1e6).round().astype(np.int64).tolist()
    return measure(setup, delivered_ns, counters["bytes_delivered"], setup.duration_ns)


def _cost(counters: Counters, setup: Setup) -> float:
    spent = sum(path.cost * flow["bytes_sent"] for path, flow in zip(setup.paths, counters["paths"], strict=True))
    if counters["bytes_delivered"]:
        return spent / counters["bytes_delivered"]
    return float(max(spent, *(path.cost for path in setup.paths)))  # sending nothing must not look free
