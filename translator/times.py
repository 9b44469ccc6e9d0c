"""The full policy's inputs. Most are milliseconds, so that a weighted sum of them is a time that people can read."""

from neatmp.translator.arithmetic import at_most, minimum, monus
from neatmp.translator.expression import Expression, Variable
from neatmp.translator.parsing import parse
from neatmp.translator.sensor import Sensor
from neatmp.translator.words import SEGMENT_BYTES

UNIT_MS = 100  # what the network sees as 1

_MOST_MS = 5000
_MOST_PACKETS = 4000  # times the slowest pace, this still fits 32 bits
_HELD = minimum(parse("s.PACKETS_IN_FLIGHT + s.QUEUED"), parse(str(_MOST_PACKETS)))
_PACE_US = parse("s.PACE_US")
_SENDABLE = Variable("ready", parse(f"MIN(Q.COUNT, SEND_WINDOW / {SEGMENT_BYTES}, {_MOST_PACKETS})"))


def _time(name: str, description: str, milliseconds: Expression | str) -> Sensor:
    expression = parse(milliseconds) if isinstance(milliseconds, str) else milliseconds
    return Sensor(name, description, at_most(expression, _MOST_MS), UNIT_MS)


TIMES = (
    _time("base_ms", "its lowest RTT", "s.RTT_MIN_MS"),
    _time("bloat_ms", "how far its smoothed RTT is above the lowest", "s.RTT_MS -| s.RTT_MIN_MS"),
    _time("lag_ms", "how far its last RTT was above the lowest", "s.LAST_RTT_MS -| s.RTT_MIN_MS"),
    _time("jitter_ms", "its RTT's mean deviation", "s.RTT_MDEV_MS"),
    _time("silence_ms", "how long its next acknowledgement is overdue", "s.QUIET_MS -| s.RTT_MIN_MS"),
    _time("overdue_ms", "how long its oldest packet is overdue", "s.OLDEST_MS -| s.RTT_MIN_MS"),
    _time(
        "queue_ms",
        "how long a packet would queue behind those that it holds, at its pace",
        monus(_HELD * _PACE_US // 1000, parse("MIN(s.OLDEST_MS, s.RTT_MIN_MS)")),
    ),
    _time(
        "drain_ms", "how long it would need for all that is ready to send, at its pace", _SENDABLE * _PACE_US // 1000
    ),
    _time(
        "rounds_ms",
        "how long it would need for the part of that which its window has no room for, at one window per RTT",
        monus(_HELD + _SENDABLE, parse("s.CWND")) * parse("s.RTT_MS") // parse("s.CWND"),
    ),
    _time("age_ms", "how long ago the next packet was written", "SUBFLOWS.SUM(o => Q.TOP.AGE_MS) / SUBFLOWS.COUNT"),
    Sensor(
        "idleness", "the time since its last acknowledgement; 1 at a second", parse("MIN(s.IDLE_MS / 10, 500)"), 100
    ),
    Sensor("held", "the packets that it holds, as Linux counts; 1 at 20", _HELD, 20),
    Sensor(
        "slowness",
        "how many times its pace is slower than the quickest, less 1; 1 at 10",
        parse("MIN(s.PACE_US * 10 / SUBFLOWS.MIN(o => o.PACE_US).PACE_US -| 10, 5000)"),
        100,
    ),
    Sensor("surplus", "Q's packets beyond 1000, as in a download; 1 at 10", parse("MIN(Q.COUNT -| 1000, 2000)"), 10),
    Sensor("waiting", "1 if new data waits", parse("MIN(Q.COUNT, 1)"), 1),
    Sensor(
        "blocked", "1 if the peer's window is full, and 0 from 14 kB of room", parse("100 -| SEND_WINDOW / 140"), 100
    ),
    Sensor(
        "costly",
        "1 for a backup subflow, or one with a cost",
        parse("SUBFLOWS.FILTER(o => o.ID == s.ID AND (o.IS_BACKUP OR o.COST > 0)).COUNT").within(0, 1),
        1,
    ),
)
