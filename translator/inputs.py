"""The built-in inputs. One more is one more entry in `BASIC`, which also makes it known with each prefix."""

from functools import cache

from neatmp.translator import meter
from neatmp.translator.arithmetic import ONE, at_most, excess, saturating, share, smaller
from neatmp.translator.expression import Expression, Variable, binary, literal
from neatmp.translator.parsing import parse
from neatmp.translator.sensor import Sensor, in_group
from neatmp.translator.times import TIMES
from neatmp.translator.words import SEGMENT_BYTES, SEND_WINDOW, SUBFLOW, SUBFLOWS, attribute, over, register

MAX_UNSCALED = 4000  # milliseconds or packets, for the inputs in the thesis's units
_RTT_VAR_FLOOR_US = 200_000
_MAX_RATE_CWND = 2000
_LEAST_DELAY_UNIT_MS = 10
_MOST_DELAY_UNITS = 4
_MOST_PACKETS = 4000  # times the slowest pace, this still fits 32 bits
_MOST_SILENCE_MS = 100_000

_RTT, _RTT_MIN, _DEVIATION = parse("s.RTT"), parse("s.RTT_MIN"), parse("s.RTT_MDEV")
_CWND, _LOST, _USED = parse("s.CWND"), parse("s.LOST_SKBS"), parse("s.SKBS_IN_FLIGHT + s.QUEUED")
_WAITING, _UNACKED = parse("Q.COUNT"), parse("QU.COUNT")
_FREE = excess(_CWND, _USED)
_ROOM = SEND_WINDOW // SEGMENT_BYTES
_FULL = at_most(excess(meter.HELD + 1, _CWND), 1)
_DELAY_UNIT_MS = Variable("delay_unit_ms", parse("SUBFLOWS.MAX(o => o.RTT_MIN).RTT_MIN") // 8000 + _LEAST_DELAY_UNIT_MS)
_SENDABLE = Variable("sendable", smaller(at_most(_WAITING, _MOST_PACKETS), _ROOM))


@cache
def slot(index: int) -> Variable:
    """A positional network's subflow: non-backup ones come first, and then the oldest."""
    precedes = "o.ID < s.ID AND (s.IS_BACKUP OR !o.IS_BACKUP) OR s.IS_BACKUP AND !o.IS_BACKUP"
    return _group(f"slot{index + 1}", f"SUBFLOWS.FILTER(o => {precedes}).COUNT == {index}")


def _group(name: str, test: str) -> Variable:
    """The list of the one subflow that passes the test, if any does."""
    return Variable(name, parse(f"SUBFLOWS.FILTER(s => {test})").within(0, 1))


def _extreme(which: str, name: str) -> Expression:
    return parse(f"SUBFLOWS.{which}(o => o.{name}).{name}")


def _over_least(name: str, time: Expression) -> Expression:
    """The lowest of a time over the subflows, as a share of `time`. MIN passes over the largest integer, hence / 2."""
    return share(parse(f"SUBFLOWS.MIN(o => o.{name} / 2).{name}") // 8 + 1, time // 8 + 1)


def _time_ratio(name: str) -> Expression:
    return _over_least(name, _extreme("MAX", name))


def _rate(subflow: Variable) -> Expression:
    """Tenths of a packet per second, and never 0."""
    return at_most(attribute(subflow, "CWND"), _MAX_RATE_CWND) * 1_000_000 // (attribute(subflow, "RTT") // 80 + 1) + 1


def _extreme_rate(which: str) -> Expression:
    each, other = Variable("t"), Variable("o")
    rate = _rate(other)
    wins = binary(attribute(each, "ID"), "==", attribute(over(SUBFLOWS, which, other, rate), "ID"))
    return over(over(SUBFLOWS, "FILTER", each, wins).within(1, 1), "SUM", other, rate).within(rate.low, rate.high)


def _unscaled(name: str, what: str, value: Expression) -> Sensor:
    return Sensor(name, what, at_most(value, MAX_UNSCALED), scale=1)


def _delay(name: str, what: str, time_us: Expression) -> Sensor:
    """The delays are linear and share a unit, so that a weighted sum of them is a time too."""
    return Sensor(name, what, at_most(time_us * (ONE // 1000) // _DELAY_UNIT_MS, _MOST_DELAY_UNITS * ONE))


def _signal(name: str, what: str, decibels: str, unit_db: int) -> Sensor:
    """SUM turns the NULL of a path without a signal into 0, which is no cause for concern."""
    own = parse(f"SUBFLOWS.FILTER(o => o.ID == s.ID).SUM(o => MIN({decibels}, {5 * unit_db}))")
    return Sensor(name, f"{what}; 1 at {unit_db} dB", own.within(0, 5 * unit_db), unit_db)


def _register_sensors(number: int) -> list[Sensor]:
    value, what = register(f"R{number}"), f"the application's R{number}"
    small = at_most(at_most(value // 8, 1) * 8 + value % 8, 8).or_extended(at_most(value, 8))
    return [
        Sensor(f"r{number}", f"{what}, as a flag or a small number", small, scale=1),
        Sensor(f"r{number}_large", f"{what}; 0.5 at 1000", saturating(value // 2, 500)),
    ]


SIGNALS = (
    _signal("signal_weakness", "how far its signal is below -60 dBm", "140 -| o.SIGNAL", 20),
    _signal("signal_fall", "how far its signal has fallen in the last seconds", "200 -| o.SIGNAL_TREND", 10),
)

BASIC = (
    Sensor("bias", "always 1", literal(1), scale=1),
    Sensor("rtt_ratio", "the lowest RTT / the highest", _time_ratio("RTT")),
    Sensor("rtt_var_ratio", "the lowest RTT_VAR / the highest; nearly always 1", _time_ratio("RTT_VAR")),
    Sensor("rtt_dev_ratio", "the lowest mean deviation of the RTT / the highest", _time_ratio("RTT_MDEV")),
    Sensor(
        "cwnd_ratio",
        "the smallest congestion window / the largest",
        share(_extreme("MIN", "CWND"), _extreme("MAX", "CWND")),
    ),
    Sensor("rate_ratio", "the lowest CWND / RTT over the highest", share(_extreme_rate("MIN"), _extreme_rate("MAX"))),
    Sensor("subflows", "the number of usable subflows", parse("SUBFLOWS.COUNT"), scale=1),
    Sensor("queue", "Q's length; 0.5 at 4 packets", saturating(_WAITING, 4)),
    Sensor("backlog", "Q's length; 0.5 at 128 packets", saturating(_WAITING, 128)),
    Sensor("unacked", "QU's length; 0.5 at 32 packets", saturating(_UNACKED, 32)),
    Sensor("send_window", "the free share of the peer's receive window", share(_ROOM, _ROOM + _UNACKED + 1)),
    # SUM turns the NULL of an empty Q into 0.
    Sensor("tag", "the next packet's tag", at_most(parse("SUBFLOWS.SUM(o => Q.TOP.USER) / SUBFLOWS.COUNT"), 8), 1),
    Sensor("rtt", "smoothed RTT; 0.5 at 50 ms", saturating(_RTT // 8, 50_000)),
    Sensor("cwnd", "congestion window; 0.5 at 16 packets", saturating(_CWND, 16)),
    Sensor("in_flight", "packets in flight or queued on the subflow; 0.5 at 16", saturating(_USED, 16)),
    Sensor("lost", "packets now marked lost; 0.5 at 1", saturating(_LOST, 1)),
    Sensor("window_free", "the free share of the window", share(_FREE, _CWND)),
    Sensor("window_open", "1 if the window has room", at_most(_FREE, 1), scale=1),
    Sensor("rtt_relative", "the lowest RTT / this subflow's", _over_least("RTT", _RTT)),
    Sensor("rate_relative", "this subflow's CWND / RTT over the highest", share(_rate(SUBFLOW), _extreme_rate("MAX"))),
    Sensor(
        "queueing",
        "the share of the RTT that is above RTT_MIN",
        share(excess(_RTT // 16, _RTT_MIN // 16), _RTT // 16 + 1),
    ),
    Sensor(
        "rtt_dev",
        "the RTT's mean deviation; 0.5 at a quarter of the RTT",
        share(_DEVIATION // 8, _DEVIATION // 8 + _RTT // 32 + 1),
    ),
    Sensor("queue_windows", "Q's length; 0.5 at one congestion window", share(_WAITING, _WAITING + _CWND)),
    Sensor(
        "is_backup",
        "1 for a backup subflow",
        parse("SUBFLOWS.FILTER(o => o.ID == s.ID AND o.IS_BACKUP).COUNT").within(0, 1),
        scale=1,
    ),
    _unscaled("lost_packets", "packets now marked lost", _LOST),
    _unscaled("rtt_ms", "smoothed RTT in whole ms", _RTT // 8000),
    _unscaled(
        "rtt_var_ms",
        "the RTT's mean deviation in whole ms above 50, which is where RTT_VAR leaves its floor",
        excess(parse("s.RTT_VAR") // 4000, literal(_RTT_VAR_FLOOR_US // 4000)),
    ),
    _unscaled("rtt_dev_ms", "the RTT's mean deviation in whole ms", _DEVIATION // 8000),
    _unscaled("cwnd_packets", "congestion window in packets", _CWND),
    _unscaled("in_flight_packets", "packets in flight or queued on the subflow", _USED),
    _delay("base_delay", "half its lowest RTT", _RTT_MIN // 16),
    _delay(
        "queue_delay",
        "how long a packet would queue behind the subflow's own",
        excess(at_most(meter.HELD, _MOST_PACKETS) * meter.PACE_US, _RTT_MIN // 8),
    ),
    _delay(
        "window_delay",
        "if its window is full, how long it would need for all that waits and fits the peer's window",
        at_most(_RTT // 8 // _CWND, meter.SLOWEST_US) * _SENDABLE * _FULL,
    ),
    _delay(
        "silence",
        "how long its next acknowledgement is overdue",
        at_most(excess(meter.SILENT_MS, _RTT // 8000), _MOST_SILENCE_MS) * 1000 * at_most(meter.HELD, 1),
    ),
    Sensor("window_full", "1 if the window is full, as Linux counts", _FULL, scale=1),
    *(sensor for number in range(1, 7) for sensor in _register_sensors(number)),
    *TIMES,
    *SIGNALS,
)

GROUPS = {
    _group(name, f"s.ID == SUBFLOWS{choice}(o => o.RTT).ID"): description
    for name, choice, description in (
        ("fastest", ".MIN", "the lowest RTT"),
        ("slowest", ".MAX", "the highest RTT"),
        ("primary", ".FILTER(o => !o.IS_BACKUP).MIN", "the fastest that is no backup"),
        ("backup", ".FILTER(o => o.IS_BACKUP).MIN", "the fastest backup"),
    )
}

_PREFIXED = [in_group(sensor, group) for group in GROUPS for sensor in BASIC if sensor.per_subflow]
INPUTS = {sensor.name: sensor for sensor in (*BASIC, *_PREFIXED)}
