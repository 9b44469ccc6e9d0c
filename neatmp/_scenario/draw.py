"""How a seed turns a scenario's template into a setup."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from neatmp._scenario.limits import MIN_RATE_BPS
from neatmp._scenario.schema import Range
from neatmp._scenario.setup import (
    DSS_OPTION_BYTES,
    TCP_HEADER_BYTES,
    CrossSetup,
    LinkSetup,
    PathSetup,
    Setup,
    Variation,
)
from neatmp._scenario.units import MILLISECOND, SECOND
from neatmp._scenario.variations import draw_signal, draw_variations

CROSS_START_JITTER_NS = 50 * MILLISECOND


@dataclass(frozen=True)
class LinkRange:
    """Fields of one link that take the same drawn value: a delay's range is also that of an unset return delay."""

    link: int
    fields: tuple[str, ...]
    ends: Range


def draw_setup(template: Setup, ranges: tuple[LinkRange, ...], trace_start: Range, seed: int) -> Setup:
    trace_start_ns = round(_uniform(seed, "trace_start", *trace_start))
    variations = draw_variations(template, seed, trace_start_ns)
    links = _draw_links(template, ranges, variations, seed)
    paths = template.paths
    if any(link.has_signal for link in links):
        paths = tuple(replace(path, signal=draw_signal(template, path, seed, trace_start_ns)) for path in paths)
    return replace(
        template,
        seed=seed,
        trace_start_ns=trace_start_ns,
        links=links,
        paths=_with_join_times(paths, links),
        cross=_draw_cross(template, seed),
        variations=variations,
    )


def with_sized_queue(link: LinkSetup, mss: int) -> LinkSetup:
    """A queue in bytes or in time holds at least one full packet."""
    if not link.queue_bytes and not link.queue_ns:
        return link
    full_bytes = mss + TCP_HEADER_BYTES + DSS_OPTION_BYTES
    limit_bytes = round(link.rate_bps * link.queue_ns / (8 * SECOND)) if link.queue_ns else link.queue_bytes
    return replace(link, queue_bytes=max(limit_bytes, full_bytes), queue_packets=max(limit_bytes // full_bytes, 1))


def _draw_links(
    template: Setup, ranges: tuple[LinkRange, ...], variations: tuple[Variation, ...], seed: int
) -> tuple[LinkSetup, ...]:
    drawn: dict[int, dict[str, Any]] = {}
    for variation in variations:
        if variation.setting.endswith("delay_ns"):  # the handshakes meet the first
            drawn.setdefault(variation.link, {})[variation.setting] = int(variation.values[0])
    links = list(template.links)
    for each in ranges:
        field = each.fields[0]
        value = _uniform(seed, f"link/{links[each.link].name}/{field}", *each.ends)
        if field == "rate_bps":
            value = max(value, MIN_RATE_BPS)
        elif field.endswith("_ns"):
            value = round(value)
        drawn.setdefault(each.link, {}).update(dict.fromkeys(each.fields, value))
    for index, values in drawn.items():
        links[index] = with_sized_queue(replace(links[index], **values), template.mss)
    return tuple(links)


def _draw_cross(template: Setup, seed: int) -> tuple[CrossSetup, ...]:
    """A flow is known by its links, so that adding another flow does not move its start."""
    seen: Counter[str] = Counter()
    flows = []
    for flow in template.cross:
        route = ",".join(template.links[index].name for index in flow.links)
        late_ns = round(_uniform(seed, f"cross/{route}/{seen[route]}", 0, CROSS_START_JITTER_NS))
        flows.append(replace(flow, start_ns=min(flow.start_ns + late_ns, flow.stop_ns)))
        seen[route] += 1
    return tuple(flows)


def _uniform(seed: int, key: str, low: float, high: float) -> float:
    """A hash and exactly rounded arithmetic, which no platform or library version changes."""
    bits = int.from_bytes(hashlib.sha256(f"{seed}/{key}".encode()).digest()[:8], "big") >> 11
    return low + (high - low) * (bits / 2**53)


def _with_join_times(paths: tuple[PathSetup, ...], links: tuple[LinkSetup, ...]) -> tuple[PathSetup, ...]:
    if any(link.trace or link.delay_trace or link.loss_trace for link in links):
        return paths

    def round_trip_ns(path: PathSetup) -> int:
        return sum(links[index].delay_ns + links[index].return_delay_ns for index in path.links)

    first, *others = paths
    return (first, *(replace(path, join_ns=round_trip_ns(first) + 2 * round_trip_ns(path)) for path in others))
