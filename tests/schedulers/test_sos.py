"""SOS against equations 4.3, 4.5 and 4.11 of Fahmi's thesis, in floating point and by trying every split."""

import math
import random
from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from support.translator import connect, pushes, subflow

import neatmp
from neatmp._progmp import Packet
from neatmp._program import load_scheduler


@dataclass
class Link:
    """Times are in milliseconds. The RTT's range is from `rtt_min` to two deviations above its mean."""

    rtt_min: float
    rtt: float
    deviation: float
    cwnd: int
    mean: float
    low: float
    high: float

    def bound(self, packets, paths, gamma):
        windows, rest = divmod(packets, self.cwnd)
        hoeffding = gamma * math.sqrt(-math.log(0.05 / paths) / 2)
        whole = windows * self.rtt + hoeffding * (self.rtt + 2 * self.deviation - self.rtt_min) * math.sqrt(windows)
        part = rest * self.mean + hoeffding * (self.high - self.low) * math.sqrt(rest)
        return self.rtt_min / 2 + whole + part if packets else 0

    def subflow(self, number):
        """One that has measured these delays over 4000 packets."""
        state = {
            "RTT_MIN": 8000 * self.rtt_min,
            "RTT_MDEV": 8000 * self.deviation,
            "USER2": 8192 * round(4000 * self.mean) + 4000,
            "USER3": 65536 * round(self.high * 62.5) + round(self.low * 62.5),
        }
        return subflow(number, self.rtt, self.cwnd, **state)


def best_split(links, packets, gamma):
    heads = product(range(packets + 1), repeat=len(links) - 1)
    splits = [(*head, packets - sum(head)) for head in heads if sum(head) <= packets]
    return min(splits, key=lambda split: max(x.bound(n, len(links), gamma) for x, n in zip(links, split, strict=True)))


def sent_before_any_ack(links, packets, spec):
    """The numbers of the packets that each link gets."""
    subflows = [link.subflow(number) for number, link in enumerate(links, 1)]
    machine = connect(load_scheduler(spec).source, *subflows, queued=packets)
    sent = [[] for _ in links]
    while (run := machine.run()).actions:
        assert not run.wrapped_line
        action = run.actions[-1]  # after any probe
        sent[action.subflow - 1].append(action.seq // 1400)
        subflows[action.subflow - 1]["QUEUED"] += 1
    return sent


ERRATIC = Link(20, 20, 0, 500, mean=1, low=0, high=8)
STEADY = Link(40, 40, 0, 500, mean=2, low=1.6, high=2.4)
NARROW = Link(20, 22, 1, 10, mean=0.5, low=0.4, high=0.8)
FAR = Link(200, 200, 0, 500, mean=1, low=0, high=1.6)


@pytest.mark.parametrize(("spec", "gamma"), [("sos", 1), ("sos:R1=12", 2.4)])
@pytest.mark.parametrize("packets", [1, 5, 35, 70, 150])
@pytest.mark.parametrize("links", [(ERRATIC, STEADY), (NARROW, FAR), (NARROW, ERRATIC, STEADY)])
def test_splits_an_object_as_the_paper_does(links, packets, spec, gamma):
    """What exceeds a link's window waits in Q for it."""
    expected = [min(share, link.cwnd) for share, link in zip(best_split(links, packets, gamma), links, strict=True)]
    assert [len(each) for each in sent_before_any_ack(links, packets, spec)] == pytest.approx(expected, abs=1)


def test_each_object_in_q_gets_its_own_split():
    _, far = sent_before_any_ack((NARROW, FAR), 400, "sos")
    for first_object in (20, 70, 150):
        share = sum(number < first_object for number in far)
        assert share == pytest.approx(best_split((NARROW, FAR), first_object, 1)[1], abs=1)


def test_measures_the_delays_between_acks_without_the_senders_pauses():
    """Flights of 50 packets leave while the last ACK of the one before is still to come."""
    rng, path = random.Random(1), subflow(1, 400, cwnd=100)
    machine = connect(load_scheduler("sos").source, path, queued=0)
    delays_ms, events, left_ms = [], [], 60_000  # the program's clock wraps at 65,536
    for _ in range(60):
        flight = [2 + round(rng.gammavariate(2, 1.5)) for _ in range(50)]
        acks_ms = left_ms + 400 + np.cumsum(flight)
        events += [(left_ms, 50), *((int(ms), -1) for ms in acks_ms)]
        delays_ms, left_ms = delays_ms + flight, int(acks_ms[-1]) - 1
    for machine.now_ms, change in sorted(events):
        sent = [Packet(sent_on=[1], sent_time=machine.now_ms) for _ in range(change)]
        machine.qu = machine.qu + sent if sent else machine.qu[1:]
        path["PACKETS_IN_FLIGHT"] += change
        assert pushes(machine) == []
    assert divmod(path["USER2"], 8192) == (sum(delays_ms), 3000)
    assert path["USER3"] // 65536 / 62.5 == pytest.approx(np.percentile(delays_ms, 95), rel=0.2)


def test_fits_in_a_pool_beside_the_meter():
    small = {"population": 3, "generations": 1, "seeds": 1, "final_seeds": 2, "floor": 0, "jobs": 1, "engine": "fast"}
    result = neatmp.evolve(
        scenarios="wifi_lte[duration=1s]", pool=["sos:R1=12", "min_rtt_50"], inputs=["primary_queue_delay"], **small
    )
    assert all(f"SET_USER{number}(" in result.winner.source for number in range(1, 4))
    assert "SUBFLOW_STATE held, pace_us, progress_ms, sample_ms, sample_count;" in result.winner.source
