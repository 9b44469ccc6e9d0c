"""How each DASH player picks its next bitrate. docs/workloads.md has the formulas and their sources."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, harmonic_mean
from typing import ClassVar

import numpy as np

from neatmp._scenario.units import SECOND


@dataclass(frozen=True)
class Playback:
    """What stays the same throughout a run."""

    bitrates: Sequence[float]  # rising, in bit/s
    segment_ns: int
    full_ns: int  # the player asks only while it holds this much video or less
    ramp_ns: tuple[int, int]  # where BBA-0's map leaves the lowest bitrate, and where it reaches the highest

    def highest_within(self, rate_bps: float) -> float:
        return max((each for each in self.bitrates if each <= rate_bps), default=self.bitrates[0])


@dataclass(frozen=True)
class Fetch:
    """The segment that arrived last, and the player as it asks for the next."""

    bitrate: float
    throughput_bps: float
    took_ns: int
    now_ns: int
    held_ns: int


class BitrateRule:
    """One serves one run."""

    buffer_is_target: ClassVar[bool] = False  # whether it asks while it holds less, so that a segment may overshoot

    def __init__(self, playback: Playback) -> None:
        self.playback = playback

    def choose(self, last: Fetch) -> float:
        raise NotImplementedError

    def _in_time_bps(self, last: Fetch) -> float:
        """The most that would arrive before the buffer is empty.

        dash.js gives up a segment that is going to be late, under either of its rules. A request here is final, so
        those rules avoid making one.
        """
        return last.throughput_bps * last.held_ns / self.playback.segment_ns


class HarmonicRule(BitrateRule):
    def __init__(self, playback: Playback) -> None:
        super().__init__(playback)
        self._recent_bps = deque[float](maxlen=5)

    def choose(self, last: Fetch) -> float:
        self._recent_bps.append(last.throughput_bps)
        return self.playback.highest_within(harmonic_mean(self._recent_bps))


class BbaRule(BitrateRule):
    """BBA-0: the bitrate stays until the buffer's map reaches one of its neighbours."""

    def choose(self, last: Fetch) -> float:
        bitrates = self.playback.bitrates
        mapped = float(np.interp(last.held_ns, self.playback.ramp_ns, (bitrates[0], bitrates[-1])))
        if mapped > last.bitrate:
            return self.playback.highest_within(mapped)
        return min(each for each in bitrates if each >= mapped)


class DashJsRule(BitrateRule):
    buffer_is_target = True
    _SAFETY = 0.9

    def __init__(self, playback: Playback) -> None:
        super().__init__(playback)
        self._recent_bps = deque[float](maxlen=4)

    def choose(self, last: Fetch) -> float:
        self._recent_bps.append(last.throughput_bps)
        return self.playback.highest_within(min(self._SAFETY * fmean(self._recent_bps), self._in_time_bps(last)))


class ShakaRule(BitrateRule):
    """The lower of a quick and a slow average, so that it falls early and rises late."""

    buffer_is_target = True
    _SAFETY = 0.95
    _HALF_LIVES_NS = np.array([2, 5]) * SECOND  # of time spent fetching
    _CHOICE_EVERY_NS = 8 * SECOND

    def __init__(self, playback: Playback) -> None:
        super().__init__(playback)
        self._sums_bps, self._weights = np.zeros(2), np.zeros(2)
        self._next_choice_ns = 0

    def choose(self, last: Fetch) -> float:
        kept = 0.5 ** (last.took_ns / self._HALF_LIVES_NS)
        self._sums_bps = kept * self._sums_bps + (1 - kept) * last.throughput_bps
        self._weights = kept * self._weights + (1 - kept)
        if last.now_ns < self._next_choice_ns:
            return last.bitrate
        self._next_choice_ns = last.now_ns + self._CHOICE_EVERY_NS
        return self.playback.highest_within(self._SAFETY * float(min(self._sums_bps / self._weights)))


class BolaRule(BitrateRule):
    """Spiteri et al.: the bitrate with the highest (V (utility + gamma p) - buffer) / size."""

    buffer_is_target = True
    _GAMMA_P = 5

    def choose(self, last: Fetch) -> float:
        playback = self.playback
        worth = {each: math.log(each / playback.bitrates[0]) + self._GAMMA_P for each in playback.bitrates}
        v_ns = playback.full_ns / worth[playback.bitrates[-1]]
        best = max(playback.bitrates, key=lambda each: (v_ns * worth[each] - last.held_ns) / each)
        sustained_bps = max(last.bitrate, last.throughput_bps)
        return playback.highest_within(min(best, sustained_bps, self._in_time_bps(last)))


RULES: dict[str, type[BitrateRule]] = {
    "buffer": BbaRule,
    "rate": HarmonicRule,
    "bola": BolaRule,
    "dashjs": DashJsRule,
    "shaka": ShakaRule,
}
