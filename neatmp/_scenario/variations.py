"""What changes a link between its events: traces of delay and loss, bursts of loss, and the links' models.

Each becomes steps over one run. They depend on the seed alone, so every engine and scheduler meets the same ones, and
a longer run begins as a shorter one does.
"""

import random
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from neatmp._scenario import train
from neatmp._scenario.limits import MIN_RATE_BPS
from neatmp._scenario.series import Series
from neatmp._scenario.setup import Bursts, LinkSetup, PathSetup, Setup, Starlink, Variation
from neatmp._scenario.units import MICROSECOND, MILLISECOND, SECOND

# docs/links.md has the sources. The pause stands for the spike of latency that was measured at a handover.
_SLOT_NS = 15 * SECOND
_PAUSE_NS = (30 * MILLISECOND, 50 * MILLISECOND)

Steps = tuple[Sequence[int] | NDArray[np.int64], Sequence[float] | NDArray[np.float64]]  # starts from 0, and values


def draw_variations(template: Setup, seed: int, trace_start_ns: int) -> tuple[Variation, ...]:
    found = []
    for index, link in enumerate(template.links):
        for setting, (starts_ns, values), is_endless in _steps(link, seed, trace_start_ns, template.duration_ns):
            until_ns = None if is_endless else first_change_ns(template, index, setting)
            found.append(Variation(index, setting, np.asarray(starts_ns), np.asarray(values), until_ns))
    return tuple(found)


def draw_signal(template: Setup, path: PathSetup, seed: int, trace_start_ns: int) -> Variation | None:
    """That of the one link on the path that has any."""
    for index in path.links:
        link, steps = template.links[index], None
        if link.signal:
            steps = _unrolled(link.signal, trace_start_ns, template.duration_ns)
        elif link.train_behind_m is not None:
            scans = list(train.scans(seed, link.train_behind_m, template.duration_ns))
            starts_ns = [0] + [scan.at_ns + scan.handover_ns for scan in scans[1:]]
            steps = starts_ns, [float(scan.rssi_dbm) for scan in scans]
        if steps:
            return Variation(index, "signal", np.asarray(steps[0]), np.asarray(steps[1]), None)
    return None


def first_change_ns(setup: Setup, link: int, setting: str) -> int | None:
    changes = (each for each in setup.link_changes if each.link == link and getattr(each, setting, None) is not None)
    return next((change.at_ns for change in changes), None)


def expected_steps(link: LinkSetup, duration_ns: int) -> float:
    """A trace counts in whole loops, because a run may fall on its busiest part."""
    traces = (series for series in (link.delay_trace, link.loss_trace, link.signal) if series)
    steps = sum(len(series.starts_ns) * -(-duration_ns // series.period_ns) for series in traces)
    return steps + (2 * duration_ns / (link.bursts.length_ns + link.bursts.gap_ns) if link.bursts else 0)


def _steps(link: LinkSetup, seed: int, trace_start_ns: int, duration_ns: int) -> Iterator[tuple[str, Steps, bool]]:
    """Each setting that varies, its steps, and whether they go on after an event has set it."""
    delays = link.delay_trace and _unrolled(link.delay_trace, trace_start_ns, duration_ns)
    if link.starlink:
        rates, delays = _slots(link.starlink, random.Random(f"{seed}/link/{link.name}/starlink"), duration_ns)
        yield "rate_bps", rates, False
    if delays:
        yield "delay_ns", delays, False
        if link.return_delay_varies:
            yield "return_delay_ns", delays, False
    if link.loss_trace:
        yield "loss", _unrolled(link.loss_trace, trace_start_ns, duration_ns), False
    if link.train_behind_m is not None:
        yield "loss", _handovers(train.scans(seed, link.train_behind_m, duration_ns)), True
    if link.bursts:
        yield "loss", _bursts(link.bursts, random.Random(f"{seed}/link/{link.name}/bursts"), duration_ns), True


def _unrolled(series: Series, start_ns: int, duration_ns: int) -> Steps:
    loops_ns = np.arange(-(start_ns % series.period_ns), duration_ns, series.period_ns)
    starts_ns = np.add.outer(loops_ns, series.starts_ns).ravel()
    played = np.arange(starts_ns.searchsorted(0, "right") - 1, starts_ns.searchsorted(duration_ns))
    return np.maximum(starts_ns[played], 0), series.values[played % len(series.values)]


def _bursts(bursts: Bursts, chance: random.Random, duration_ns: int) -> Steps:
    """Both states last an exponential time. Whole microseconds hide the last bits of a platform's logarithm."""
    is_bad = chance.random() < bursts.length_ns / (bursts.length_ns + bursts.gap_ns)
    starts_ns, losses, now_ns = [], [], 0
    while now_ns < duration_ns:
        starts_ns.append(now_ns)
        losses.append(bursts.loss if is_bad else 0.0)
        now_ns += MICROSECOND * round(chance.expovariate(MICROSECOND / (bursts.length_ns if is_bad else bursts.gap_ns)))
        is_bad = not is_bad
    return starts_ns, losses


def _handovers(scans: Iterator[train.Scan]) -> Steps:
    """What a radio sends during one is lost, and so is what waits for it."""
    starts_ns, losses = [0], [0.0]
    for scan in scans:
        if scan.handover_ns:
            starts_ns += [max(scan.at_ns, 0), max(scan.at_ns + scan.handover_ns, 0)]
            losses += [1.0, 0.0]
    return starts_ns, losses


def _slots(starlink: Starlink, chance: random.Random, duration_ns: int) -> tuple[Steps, Steps]:
    """The rates and the delays. A slot begins with a pause, and the run begins anywhere in one."""
    slots_ns = range(-round(chance.uniform(0, _SLOT_NS - 1)), duration_ns, _SLOT_NS)
    starts_ns, rates_bps, delays_ns = list[int](), list[float](), list[float]()
    for slot_ns in slots_ns:
        starts_ns += [max(slot_ns, 0), max(slot_ns + round(chance.uniform(*_PAUSE_NS)), 0)]
        rates_bps += [0, max(chance.uniform(*starlink.rate_bps), MIN_RATE_BPS)]
        delays_ns.append(round(chance.uniform(*starlink.delay_ns)))
    return (starts_ns, rates_bps), (starts_ns[::2], delays_ns)
