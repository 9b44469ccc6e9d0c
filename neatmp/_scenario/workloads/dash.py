"""Video on demand, at a bitrate that the player adapts. docs/workloads.md defines the players and the QoE."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from neatmp._scenario import schema
from neatmp._scenario.limits import MAX_WRITE_BYTES
from neatmp._scenario.setup import WriteSchedule
from neatmp._scenario.units import SECOND, format_time
from neatmp._scenario.workload import Deliveries, Requests, Workload
from neatmp._scenario.workloads.dash_rules import RULES, Fetch, Playback
from neatmp._toml import BadValue

_RATED_CLIP_NS = 30 * SECOND  # the length of the videos that the viewers of Hoßfeld et al. rated


class Dash(Workload):
    """A player that fetches an endless video one segment at a time, and begins to play when it has the first.

    Its results have `qoe`, `bitrate_mbps`, `stall_ms`, `stalls`, `stall_mos`, `switches` and `startup_ms`.

    Args:
        player: "buffer" (the default) picks a bitrate by how much video it holds, and "rate" by recent throughput.
            "bola" follows BOLA, and "dashjs" and "shaka" the throughput rules of dash.js and Shaka Player.
        bitrates: The video's versions, such as `["1Mbit", "4Mbit"]`. The default is six, from 0.3 to 4.3 Mbit/s.
        segment: How long a segment plays. The default is "2s".
        buffer: The most video that the player holds. The default is "30s". For "bola", "dashjs" and "shaka" it is a
            target: they ask whenever they hold no more, and so may exceed it by a segment.
        reservoir: With this much video or less, the buffer-based player takes the lowest bitrate. The default is "5s".
        cushion: With this much more, it takes the highest. The default is "10s". If neither is given, both shrink
            to fit a small buffer.
        end_register: A register, such as "R2", that is 0 while a segment is partly written and 1 once its last byte is.
        registers: What the application sets before its first write, such as `{"R1": 1000}`.
    """

    player: Annotated[str, schema._one_of(*RULES)] = "buffer"
    bitrates: Annotated[
        list[schema.Rate], BeforeValidator(schema._listed), Field(min_length=1, max_length=100), AfterValidator(sorted)
    ] = [300e3, 750e3, 1200e3, 1850e3, 2850e3, 4300e3]  # noqa: RUF012
    segment: Workload.Time = 2 * SECOND
    buffer: Workload.Time = 30 * SECOND
    reservoir: schema.Moment = 5 * SECOND
    cushion: Workload.Time = 10 * SECOND

    fields = ("qoe", "bitrate_mbps", "stall_ms", "switches", "stalls", "startup_ms", "stall_mos")
    objective = "qoe"

    _without = ("deadline",)

    def requests(self, duration_ns: int, mss: int, rng: np.random.Generator) -> Requests:
        rule = RULES[self.player](Playback(self.bitrates, self.segment, self._full_ns, self._ramp_ns))
        bitrate, asked_ns, dry_ns = self.bitrates[0], 0, 0  # dry_ns is when the buffer will be empty
        while True:
            arrived_ns = yield WriteSchedule([asked_ns], self._bytes(bitrate))
            took_ns = arrived_ns - asked_ns
            dry_ns = max(dry_ns, arrived_ns) + self.segment
            asked_ns = max(arrived_ns, dry_ns - self._full_ns)
            throughput_bps = self._bytes(bitrate) * 8 * SECOND / took_ns
            bitrate = rule.choose(Fetch(bitrate, throughput_bps, took_ns, asked_ns, dry_ns - asked_ns))

    def measure(self, run: Deliveries) -> dict[str, float]:
        """Only what has been played by the end counts. A video that never starts has stalled for the whole run."""
        offsets_ns = self.segment * np.arange(len(run.delivered_ns))
        # How far playing is behind the run's clock at each segment, and at the one that is still missing.
        behind_ns = np.maximum.accumulate(
            np.append(run.delivered_ns - offsets_ns, run.end_ns - self.segment * len(offsets_ns))
        )
        shares = ((run.end_ns - offsets_ns - behind_ns[:-1]) / self.segment).clip(0, 1)
        shares = shares[shares > 0]
        mbps = run.sizes_bytes[: len(shares)] * 8e3 / self.segment
        played_mbps, steps_mbps = shares @ mbps, np.abs(np.diff(mbps))
        penalty = steps_mbps.sum() + self.bitrates[-1] / 1e6 * behind_ns[-1] / SECOND
        stalls_ns = np.diff(behind_ns) if len(run.delivered_ns) else behind_ns
        stalls = int(np.count_nonzero(stalls_ns))
        annoyance = (0.15 * stalls_ns.sum() / SECOND + 0.19 * stalls) * _RATED_CLIP_NS / run.end_ns
        return {
            "qoe": (played_mbps - penalty) * self.segment / run.end_ns,
            "bitrate_mbps": played_mbps / (shares.sum() or 1),
            "stall_ms": stalls_ns.sum() / 1e6,
            "stalls": stalls,
            "stall_mos": 1.5 + 3.5 * math.exp(-annoyance),
            "switches": int(np.count_nonzero(steps_mbps)),
            "startup_ms": behind_ns[0] / 1e6,
        }

    def _bytes(self, bitrate: float) -> int:
        return round(bitrate * self.segment / SECOND / 8)

    @property
    def _full_ns(self) -> int:
        return self.buffer if RULES[self.player].buffer_is_target else self.buffer - self.segment

    @property
    def _sets_ramp(self) -> bool:
        return not self._given.keys().isdisjoint(("reservoir", "cushion"))

    @property
    def _ramp_ns(self) -> tuple[int, int]:
        top_ns = self.reservoir + self.cushion
        fitted_ns = top_ns if self._sets_ramp else min(top_ns, self._full_ns)
        return self.reservoir * fitted_ns // top_ns, fitted_ns

    def _prepare(self, find: Callable[[str], Path]) -> None:
        if not 1 <= self._bytes(self.bitrates[0]) <= self._bytes(self.bitrates[-1]) <= MAX_WRITE_BYTES:
            raise BadValue("a segment must have from 1 byte to 1 GiB", "change 'segment' or 'bitrates'", ("segment",))
        if RULES[self.player].buffer_is_target:
            return
        need, least_ns = "two segments", 2 * self.segment
        if self.player == "buffer" and self._sets_ramp:
            need, least_ns = "'reservoir', 'cushion' and one segment", self.reservoir + self.cushion + self.segment
        if self.buffer < least_ns:
            cause = f"'buffer' must hold {need} of {format_time(self.segment)} for the player '{self.player}'"
            others = ", ".join(name for name, rule in RULES.items() if rule.buffer_is_target)
            fix = f"give it {format_time(least_ns)} or more, or take a player that has no such need: {others}"
            raise BadValue(cause, fix, ("buffer",))
