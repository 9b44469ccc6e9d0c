"""What a network can see, by name."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from neatmp._errors import InputError
from neatmp._files import suggest
from neatmp.translator.arithmetic import Integer, at_most, excess, literal, saturating, share
from neatmp.translator.delays import delay_inputs
from neatmp.translator.sensor import SEGMENT_BYTES, Group, Input, Measure, State, Subflow, packet_count, word

MAX_SUBFLOWS = 16
MAX_UNSCALED = 4000  # milliseconds or packets, for the inputs in the thesis's units
_RTT_VAR_FLOOR_US = 200_000
_MAX_RATE_CWND = 2000


def slot(index: int) -> Group:
    """A positional network's subflow: non-backup ones come first, and then the oldest."""
    precedes = "o.ID < s.ID AND (s.IS_BACKUP OR !o.IS_BACKUP) OR s.IS_BACKUP AND !o.IS_BACKUP"
    return Group(
        f"slot{index + 1}",
        f"SUBFLOWS.FILTER(s => SUBFLOWS.FILTER(o => {precedes}).COUNT == {index})",
        lambda state: sorted(state["subflows"], key=lambda s: (s["IS_BACKUP"], s["ID"]))[index : index + 1],
    )


def find_input(name: str) -> Input:
    if name.lower() not in INPUTS:
        raise InputError(f"there is no input '{name}'", suggest(name, INPUTS, f"choose among {', '.join(_BASIC)}"))
    return INPUTS[name.lower()]


def _microseconds(text: str) -> Integer:
    """Never 0, so that it can divide."""
    return word(text) // 8 + 1


def _rate(subflow: str) -> Integer:
    """Tenths of a packet per second."""
    return (
        at_most(packet_count(f"{subflow}.CWND"), _MAX_RATE_CWND) * 1_000_000 // (word(f"{subflow}.RTT") // 80 + 1) + 1
    )


def _measured_rate(s: Subflow) -> float:
    return float(min(s["CWND"], _MAX_RATE_CWND) * 1e6 // (s["RTT"] // 80 + 1) + 1)


def _extreme(which: str, name: str) -> str:
    return f"SUBFLOWS.{which}(o => o.{name}).{name}"


def _extreme_rate(which: str) -> Integer:
    key = _rate("o")
    winner = f"SUBFLOWS.{which}(o => {key.text}).ID"
    return key.named(f"SUBFLOWS.FILTER(t => t.ID == {winner}).SUM(o => {key.text})")


def _time_ratio(name: str, key: str, description: str, extended: bool = False) -> Input:
    # MIN passes over the largest integer, so its key is halved.
    least = f"SUBFLOWS.MIN(o => o.{key} / 2).{key}"
    expression = share(_microseconds(least), _microseconds(_extreme("MAX", key)))
    return Input(name, description, expression, _ratio(lambda s: s[key] // 8 + 1), extended=extended)


def _ratio(measure: Callable[[Subflow], float]) -> Measure:
    return lambda _, state: min(map(measure, state["subflows"])) / max(map(measure, state["subflows"]))


def _level(name: str, what: str, value: Integer, half: int, measure: Measure, **options: Any) -> Input:
    def level(s: Subflow, state: State) -> float:
        amount = measure(s, state)
        return amount / (amount + half)

    return Input(name, what, saturating(value, half), level, **options)


def _unscaled(name: str, what: str, value: Integer, measure: Callable[[Subflow], float], **options: Any) -> Input:
    clamped = at_most(value, MAX_UNSCALED)
    return Input(name, what, clamped, lambda s, _: min(measure(s), MAX_UNSCALED), scale=1, **options)


def _free(s: Subflow) -> float:
    return float(max(0, s["CWND"] - s["SKBS_IN_FLIGHT"] - s["QUEUED"]))


def _subflow_inputs() -> list[Input]:
    cwnd, lost, queue = packet_count("s.CWND", 1), packet_count("s.LOST_SKBS"), packet_count("Q.COUNT")
    used = packet_count("s.SKBS_IN_FLIGHT") + packet_count("s.QUEUED")
    free = excess(cwnd, used)
    rtt, deviation = word("s.RTT"), word("s.RTT_MDEV")
    inputs = [
        _level("rtt", "smoothed RTT; 0.5 at 50 ms", rtt // 8, 50_000, lambda s, _: s["RTT"] / 8),
        _level("cwnd", "congestion window; 0.5 at 16 packets", cwnd, 16, lambda s, _: s["CWND"]),
        _level(
            "in_flight",
            "packets in flight or queued on the subflow; 0.5 at 16",
            used,
            16,
            lambda s, _: s["SKBS_IN_FLIGHT"] + s["QUEUED"],
        ),
        _level("lost", "packets now marked lost; 0.5 at 1", lost, 1, lambda s, _: s["LOST_SKBS"]),
        Input("window_free", "the free share of the window", share(free, cwnd), lambda s, _: _free(s) / s["CWND"]),
        Input("window_open", "1 if the window has room", at_most(free, 1), lambda s, _: min(_free(s), 1), scale=1),
        Input(
            "rtt_relative",
            "the lowest RTT / this subflow's",
            share(_microseconds("SUBFLOWS.MIN(o => o.RTT / 2).RTT"), _microseconds("s.RTT")),
            lambda s, state: (min(o["RTT"] for o in state["subflows"]) // 8 + 1) / (s["RTT"] // 8 + 1),
        ),
        Input(
            "rate_relative",
            "this subflow's CWND / RTT over the highest",
            share(_rate("s"), _extreme_rate("MAX")),
            lambda s, state: _measured_rate(s) / max(map(_measured_rate, state["subflows"])),
        ),
        Input(
            "queueing",
            "the share of the RTT that is above RTT_MIN",
            share(excess(rtt // 16, word("s.RTT_MIN") // 16), rtt // 16 + 1),
            lambda s, _: max(0, s["RTT"] - s["RTT_MIN"]) / (s["RTT"] + 16),
            extended=True,
        ),
        Input(
            "rtt_dev",
            "the RTT's mean deviation; 0.5 at a quarter of the RTT",
            share(deviation // 8, deviation // 8 + rtt // 32 + 1),
            lambda s, _: s["RTT_MDEV"] / (s["RTT_MDEV"] + s["RTT"] / 4 + 8),
            extended=True,
        ),
        Input(
            "queue_windows",
            "Q's length; 0.5 at one congestion window",
            share(queue, queue + cwnd),
            lambda s, state: state["queues"]["Q"] / (state["queues"]["Q"] + s["CWND"]),
        ),
        Input(
            "is_backup",
            "1 for a backup subflow",
            Integer("SUBFLOWS.FILTER(o => o.ID == s.ID AND o.IS_BACKUP).COUNT", 0, 1),
            lambda s, _: s["IS_BACKUP"],
            scale=1,
        ),
        _unscaled("lost_packets", "packets now marked lost", lost, lambda s: s["LOST_SKBS"]),
        _unscaled("rtt_ms", "smoothed RTT in whole ms", rtt // 8000, lambda s: s["RTT"] // 8000),
        _unscaled(
            "rtt_var_ms",
            "the RTT's mean deviation in whole ms above 50, which is where RTT_VAR leaves its floor",
            excess(word("s.RTT_VAR") // 4000, literal(_RTT_VAR_FLOOR_US // 4000)),
            lambda s: max(0, s["RTT_VAR"] - _RTT_VAR_FLOOR_US) // 4000,
        ),
        _unscaled(
            "rtt_dev_ms",
            "the RTT's mean deviation in whole ms",
            deviation // 8000,
            lambda s: s["RTT_MDEV"] // 8000,
            extended=True,
        ),
        _unscaled("cwnd_packets", "congestion window in packets", cwnd, lambda s: s["CWND"]),
        _unscaled(
            "in_flight_packets",
            "packets in flight or queued on the subflow",
            used,
            lambda s: s["SKBS_IN_FLIGHT"] + s["QUEUED"],
        ),
    ]
    return [replace(item, per_subflow=True) for item in inputs]


def _connection_inputs() -> list[Input]:
    queue, unacked = packet_count("Q.COUNT"), packet_count("QU.COUNT")
    room = word("SEND_WINDOW") // SEGMENT_BYTES

    def room_share(_: Subflow, state: State) -> float:
        packets = state.get("send_window", 0) // SEGMENT_BYTES
        return float(packets / (packets + state["queues"]["QU"] + 1))

    return [
        Input("bias", "always 1", literal(1), lambda *_: 1, scale=1),
        _time_ratio("rtt_ratio", "RTT", "the lowest RTT / the highest"),
        _time_ratio("rtt_var_ratio", "RTT_VAR", "the lowest RTT_VAR / the highest; nearly always 1"),
        _time_ratio("rtt_dev_ratio", "RTT_MDEV", "the lowest mean deviation of the RTT / the highest", extended=True),
        Input(
            "cwnd_ratio",
            "the smallest congestion window / the largest",
            share(packet_count(_extreme("MIN", "CWND")), packet_count(_extreme("MAX", "CWND"), 1)),
            _ratio(lambda s: s["CWND"]),
        ),
        Input(
            "rate_ratio",
            "the lowest CWND / RTT over the highest",
            share(_extreme_rate("MIN"), _extreme_rate("MAX")),
            _ratio(_measured_rate),
        ),
        Input(
            "subflows",
            "the number of usable subflows",
            Integer("SUBFLOWS.COUNT", 1, MAX_SUBFLOWS),
            lambda _, state: len(state["subflows"]),
            scale=1,
        ),
        _level("queue", "Q's length; 0.5 at 4 packets", queue, 4, lambda _, state: state["queues"]["Q"]),
        _level("backlog", "Q's length; 0.5 at 128 packets", queue, 128, lambda _, state: state["queues"]["Q"]),
        _level("unacked", "QU's length; 0.5 at 32 packets", unacked, 32, lambda _, state: state["queues"]["QU"]),
        Input(
            "send_window",
            "the free share of the peer's receive window",
            share(room, room + unacked + 1),
            room_share,
            extended=True,
        ),
        Input(
            "tag",
            "the next packet's tag",
            # SUM turns the NULL of an empty Q into 0.
            at_most(
                Integer("SUBFLOWS.SUM(o => Q.TOP.USER)", 0, 32 * MAX_SUBFLOWS) // packet_count("SUBFLOWS.COUNT", 1), 8
            ),
            lambda _, state: min(state.get("tag", 0), 8),
            scale=1,
        ),
    ]


def _register_inputs(number: int) -> list[Input]:
    register = f"R{number}"
    value = word(register)
    return [
        Input(
            f"r{number}",
            f"the application's {register}, as a flag or a small number",
            at_most(at_most(value // 8, 1) * 8 + value % 8, 8),
            lambda _, state: min(state["registers"][number - 1], 8),
            scale=1,
            register=register,
        ),
        _level(
            f"r{number}_large",
            f"the application's {register}; 0.5 at 1000",
            value // 2,
            500,
            lambda _, state: state["registers"][number - 1] // 2,
            register=register,
        ),
    ]


def _by_rtt(name: str, description: str, which: str, backup: bool | None = None) -> Group:
    among = {None: "", True: ".FILTER(o => o.IS_BACKUP)", False: ".FILTER(o => !o.IS_BACKUP)"}[backup]

    def find(state: State) -> list[Subflow]:
        subflows = [s for s in state["subflows"] if backup in (None, bool(s["IS_BACKUP"]))]
        return sorted(subflows, key=lambda s: s["RTT"], reverse=which == "MAX")[:1]

    return Group(name, f"SUBFLOWS.FILTER(s => s.ID == SUBFLOWS{among}.{which}(o => o.RTT).ID)", find, description)


GROUPS = (
    _by_rtt("fastest", "the lowest RTT", "MIN"),
    _by_rtt("slowest", "the highest RTT", "MAX"),
    _by_rtt("primary", "the fastest that is no backup", "MIN", backup=False),
    _by_rtt("backup", "the fastest backup", "MIN", backup=True),
)

_BASIC = {
    item.name: item
    for item in (
        *_connection_inputs(),
        *_subflow_inputs(),
        *delay_inputs(),
        *(i for n in range(1, 7) for i in _register_inputs(n)),
    )
}
INPUTS = _BASIC | {
    f"{group.name}_{name}": item.of(group, f"{group.name}_{name}")
    for group in GROUPS
    for name, item in _BASIC.items()
    if item.per_subflow
}
