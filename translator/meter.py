"""What a program has to remember of a subflow to know its pace. templates/meter.progmp.j2 is the same in ProgMP.

The smoothed RTT shows a queue only a round trip after it has formed, and a window says little about a path's rate. The
meter times the acknowledgements instead. A quick sample proves that the path is that quick, so it counts half. A slow
one may only mean that there was little to send, so it counts an eighth, and only while the RTT shows a queue.
"""

from dataclasses import dataclass, replace

from neatmp.translator.expression import ATOM
from neatmp.translator.parsing import parse
from neatmp.translator.words import CLOCK, SUBFLOW, LoggedSubflow, LogLine, attribute, scope_of

STATE = ("held", "pace_us", "progress_ms", "sample_ms", "sample_count")

FIRST_US = 1500  # per packet, until the first sample: about 8 Mbit/s
SLOWEST_US = 100_000
SAMPLE_PACKETS, SAMPLE_MS = 2, 8  # the least of each, since the clock counts milliseconds; a flight's end cuts it short
STANDING_US = 3000  # a queue stands if the RTT is this far above 9/8 of its lowest
CLOCK_MS, MOST_COUNTED = 1_000_000, 65_536  # these keep its sums within 32 bits

HELD = parse("s.PACKETS_IN_FLIGHT + s.QUEUED")
NOW_MS = replace(CLOCK % CLOCK_MS, form="meter_ms", precedence=ATOM)  # which the template declares
PACE_US = attribute(SUBFLOW, "pace_us").within(0, SLOWEST_US)
SILENT_MS = (NOW_MS + CLOCK_MS - attribute(SUBFLOW, "progress_ms").within(0, CLOCK_MS - 1)) % CLOCK_MS


@dataclass
class _Reading:
    held: int = 0
    pace_us: int = FIRST_US
    progress_ms: int = 0
    sample_began_ms: int | None = None  # at the first acknowledgement of a flight, or the end of the last sample
    sample_packets: int = 0

    def update(self, subflow: LoggedSubflow, held: int, now_ms: int) -> None:
        before, self.held = self.held, held
        if not before:
            self.progress_ms, self.sample_began_ms = now_ms, None
        elif self.held < before:
            self.progress_ms = now_ms
            self.sample_packets += before - self.held
            if self.sample_began_ms is not None:
                span_ms = now_ms - self.sample_began_ms
                if self.sample_packets < SAMPLE_PACKETS or (span_ms < SAMPLE_MS and self.held >= 2):
                    return
                self._weigh((span_ms * 1000 + 500) // self.sample_packets, subflow)
            self.sample_began_ms, self.sample_packets = now_ms, 0

    def _weigh(self, sample_us: int, subflow: LoggedSubflow) -> None:
        if sample_us < self.pace_us:
            self.pace_us = (self.pace_us + sample_us) // 2 + 1
        elif sample_us < SLOWEST_US and subflow["RTT"] // 8 > subflow["RTT_MIN"] // 64 * 9 + STANDING_US:
            self.pace_us = (7 * self.pace_us + min(sample_us, 4 * self.pace_us)) // 8


class Meter:
    """One connection's meter, for the reference. It has to see every run."""

    def __init__(self) -> None:
        self._readings: dict[int, _Reading] = {}

    def observe(self, line: LogLine) -> LogLine:
        """The line, with the state that the inputs read. It may be another program's."""
        subflows = []
        for subflow in line["subflows"]:
            reading = self._readings.setdefault(subflow["ID"], _Reading())
            reading.update(subflow, HELD.value(scope_of(line, subflow)), int(line["time_ms"]))
            subflows.append({**subflow, "pace_us": reading.pace_us, "progress_ms": reading.progress_ms % CLOCK_MS})
        return {**line, "subflows": subflows}
