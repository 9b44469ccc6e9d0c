"""An underground line with Wi-Fi along the track, as the radios of one train meet it. docs/signals.md has sources."""

import itertools
import math
import random
from collections.abc import Iterator
from typing import NamedTuple

from neatmp._scenario.units import MILLISECOND, SECOND

LENGTH_M = 150.0  # from the first radio to the last

_SPACING_M, _SPACING_SPREAD_M = 100.0, 15.0  # of the access points
_RUN_M, _SPEED_M_PER_S, _STOP_S = (600, 1200), (7, 10), (30, 60)
_ACCELERATION_M_PER_S2 = 1.0
_LONGEST_LEAD_S = 180  # a run begins anywhere in the first so many seconds of a trip
_NEAREST_M, _STRONGEST_DBM, _DB_PER_DECADE, _NOISE_DB = 5.0, -40.0, 35.0, 2.0
_LEAVES_AT_DBM, _LEAVES_SPREAD_DB = -80.0, 2.0
_HANDOVER_MS = (40, 200)


class Scan(NamedTuple):
    """A radio scans once a second. A handover begins with the scan that causes it, so only earlier ones warn of it."""

    at_ns: int
    rssi_dbm: int  # of the access point that it goes on with, known once the handover is over
    handover_ns: int  # 0 if it stays


def scans(seed: int, behind_m: float, duration_ns: int) -> Iterator[Scan]:
    """Those of the radio that is so far behind the front, from the last one before the run."""
    chance = random.Random(f"{seed}/train/radio/{behind_m}")
    lead_s = random.Random(f"{seed}/train/lead").randint(1, _LONGEST_LEAD_S)
    times_ns = range(-lead_s * SECOND + MILLISECOND * chance.randrange(1000), duration_ns, SECOND)
    attached, leaves_at_dbm = round(-behind_m / _SPACING_M), _LEAVES_AT_DBM
    for at_ns, front_m in zip(times_ns, _trip(random.Random(f"{seed}/train/trip")), strict=False):
        place_m, noise_db, handover_ns = front_m - behind_m, chance.gauss(0, _NOISE_DB), 0
        here_dbm, ahead_dbm = (_rssi_dbm(place_m - _site_m(seed, each)) for each in (attached, attached + 1))
        if here_dbm + noise_db < leaves_at_dbm and ahead_dbm > here_dbm:
            attached, here_dbm = attached + 1, ahead_dbm
            leaves_at_dbm = chance.gauss(_LEAVES_AT_DBM, _LEAVES_SPREAD_DB)
            handover_ns = MILLISECOND * chance.randint(*_HANDOVER_MS)
        if at_ns > -SECOND:
            yield Scan(at_ns, round(here_dbm + noise_db), handover_ns)


def _trip(chance: random.Random) -> Iterator[float]:
    """The place of the train's front at each second, from station to station."""
    place_m = 0.0
    while True:
        station_m, cruise, speed = place_m + chance.uniform(*_RUN_M), chance.uniform(*_SPEED_M_PER_S), 0.0
        while place_m < station_m:
            braking = math.sqrt(2 * _ACCELERATION_M_PER_S2 * (station_m - place_m))
            speed = min(speed + _ACCELERATION_M_PER_S2, cruise, braking)
            place_m += speed
            yield place_m
        yield from itertools.repeat(place_m, chance.randint(*_STOP_S))


def _site_m(seed: int, number: int) -> float:
    return number * _SPACING_M + random.Random(f"{seed}/train/site/{number}").uniform(-1, 1) * _SPACING_SPREAD_M


def _rssi_dbm(offset_m: float) -> float:
    return _STRONGEST_DBM - _DB_PER_DECADE * math.log10(max(abs(offset_m), _NEAREST_M) / _NEAREST_M)
