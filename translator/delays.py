"""Inputs for the parts of the time that a packet would take on a subflow.

They are linear and share a unit, so that a weighted sum of them is a time too.
"""

from neatmp.translator import meter
from neatmp.translator.arithmetic import ONE, Integer, at_most, excess
from neatmp.translator.sensor import SEGMENT_BYTES, Input, Measure, State, Subflow, packet_count, word

_LEAST_UNIT_MS = 10
_MOST_UNITS = 4
_MOST_PACKETS = 4000  # times the slowest pace, this still fits 32 bits
_MOST_SILENCE_MS = 100_000

_HELD = packet_count("s.PACKETS_IN_FLIGHT") + packet_count("s.QUEUED")
_UNIT_MS = word("SUBFLOWS.MAX(o => o.RTT_MIN).RTT_MIN") // 8000 + _LEAST_UNIT_MS
_FULL = at_most(excess(_HELD + 1, packet_count("s.CWND")), 1)
HAS_ROOM = at_most(excess(packet_count("s.CWND"), _HELD), 1)


def delay_inputs() -> list[Input]:
    return [
        _delay("base_delay", "half its lowest RTT", word("s.RTT_MIN") // 16, lambda s, _: s["RTT_MIN"] / 16),
        _queue_delay(),
        _window_delay(),
        _silence(),
        Input(
            "window_full",
            "1 if the window is full, as Linux counts",
            _FULL,
            lambda s, _: _held(s) >= s["CWND"],
            scale=1,
            per_subflow=True,
            extended=True,
        ),
    ]


def _held(s: Subflow) -> int:
    return int(s["PACKETS_IN_FLIGHT"] + s["QUEUED"])


def _delay(
    name: str, what: str, time_us: Integer, measure_us: Measure, *shared: tuple[str, str], metered: bool = False
) -> Input:
    def in_units(s: Subflow, state: State) -> float:
        unit_ms = max(o["RTT_MIN"] for o in state["subflows"]) // 8000 + _LEAST_UNIT_MS
        return float(min(measure_us(s, state) / 1000 / unit_ms, _MOST_UNITS))

    value = at_most(time_us * (ONE // 1000) // _UNIT_MS.named("delay_unit_ms"), _MOST_UNITS * ONE)
    variables = (("delay_unit_ms", _UNIT_MS.text), *shared)
    return Input(name, what, value, in_units, per_subflow=True, extended=True, shared=variables, metered=metered)


def _queue_delay() -> Input:
    pace_us = word("s.USER7") % (meter.SLOWEST_US + 1)
    return _delay(
        "queue_delay",
        "how long a packet would queue behind the subflow's own",
        excess(at_most(_HELD, _MOST_PACKETS) * pace_us, word("s.RTT_MIN") // 8),
        lambda s, _: max(0, min(_held(s), _MOST_PACKETS) * s["pace_us"] - s["RTT_MIN"] // 8),
        metered=True,
    )


def _window_delay() -> Input:
    def measure_us(s: Subflow, state: State) -> float:
        packets = min(state["queues"]["Q"], state.get("send_window", 0) // SEGMENT_BYTES, _MOST_PACKETS)
        return float(packets * min(s["RTT"] // 8 // s["CWND"], meter.SLOWEST_US) * (_held(s) >= s["CWND"]))

    waiting = at_most(packet_count("Q.COUNT"), _MOST_PACKETS)
    beyond_window = excess(waiting, word("SEND_WINDOW") // SEGMENT_BYTES)
    turn_us = at_most(word("s.RTT") // 8 // packet_count("s.CWND", 1), meter.SLOWEST_US)
    return _delay(
        "window_delay",
        "if its window is full, how long it would need for all that waits and fits the peer's window",
        turn_us * waiting.named("sendable") * _FULL,
        measure_us,
        ("sendable", f"{waiting.text} - {beyond_window.operand}"),
    )


def _silence() -> Input:
    def measure_us(s: Subflow, _: State) -> float:
        return float(min(max(0, s["silent_ms"] - s["RTT"] // 8000), _MOST_SILENCE_MS) * 1000 * min(_held(s), 1))

    now_ms, last_ms = Integer("meter_ms", 0, meter.CLOCK_MS - 1), word("s.USER6") % meter.CLOCK_MS
    overdue_ms = excess((now_ms + meter.CLOCK_MS - last_ms) % meter.CLOCK_MS, word("s.RTT") // 8000)
    time_us = at_most(overdue_ms, _MOST_SILENCE_MS) * 1000 * at_most(_HELD, 1)
    return _delay("silence", "how long its next acknowledgement is overdue", time_us, measure_us, metered=True)
