"""What `universal` is evolved for."""

from neatmp import Record


def score(run: Record) -> float:
    """Goodput over p95 latency, of which a stream can change only the second, with a price on copies and on cost."""
    thrift: float = (1 - run.extra_share) ** 0.05 / (1 + run.cost) ** 8
    return float(run.goodput_mbps / max(run.latency_p95_ms, 1e-6) * thrift)
