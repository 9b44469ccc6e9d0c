"""One meaning everywhere: the same probe programs must read the same values in every engine.

A script is a list of steps. A step waits for its condition, then runs its statements and prints its probes, in one run
of the program. The expected values follow from the scenario and from the language's definition.
"""

import json
import re
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import pytest
from support.physics import MSS, SUBFLOW_PAYLOAD_SHARE, path, simulate, table
from support.scenario import make_setup

ENGINES = [
    pytest.param("fast"),
    pytest.param("ns3", marks=pytest.mark.ns3),
    pytest.param("mininet", marks=pytest.mark.kernel),
]
NULL = None
ZERO_DELAY = 2**31


class Probe(NamedTuple):
    expression: str
    expected: bool | int | range | None


def about(value, margin):
    return range(value - margin, value + margin + 1)


def step(condition, *items):
    """Items are statements, and (expression, expected) pairs."""
    return condition, [item if isinstance(item, str) else Probe(*item) for item in items]


# R3 counts the steps, and R4 holds the time of the first run.
PRELUDE = """SCHEDULER probe;
VAR near = SUBFLOWS.FILTER(s => s.ID == 1).GET(0);
VAR far = SUBFLOWS.FILTER(s => s.ID == 2).GET(0);
VAR nobody = SUBFLOWS.GET(9);
IF (R4 == 0) { SET(R4, CURRENT_TIME_MS); }
VAR ms = CURRENT_TIME_MS - R4;
"""

# `near` has a round trip of 40 ms and `far` one of 100 ms. Each second brings packets of 1400, 1400 and 700 bytes.
NETWORK = """
    duration = "3s"
    receive_buffer = "28000B"
    [[path]]
    name = "near"
    rate = "100Mbit"
    delay = "10ms"
    return_delay = "30ms"
    [[path]]
    name = "far"
    rate = "100Mbit"
    delay = "50ms"
    backup = true
    cost = 2.5
    [workload]
    type = "objects"
    size = "3500B"
    interval = "1s"
    tags = [3, 7]
    end_register = "R2"
    registers = { R1 = 11 }
"""

FRESH_SUBFLOWS = [
    ("SUBFLOWS.COUNT", 2),
    ("SUBFLOWS.EMPTY", False),
    ("near.COST", 0),
    ("far.COST", 2500),
    ("SUBFLOWS.GET(0).ID", 2),
    ("SUBFLOWS.GET(1).ID", 1),
    ("near.IS_BACKUP", False),
    ("far.IS_BACKUP", True),
    ("near.RTT", about(320_000, 400)),
    ("near.RTT_MS", 40),
    ("far.RTT_MS", 100),
    ("near.RTT_MIN", about(320_000, 400)),
    ("near.RTT_MDEV", about(160_000, 400)),  # half the first sample (RFC 6298)
    ("near.RTT_VAR", 200_000),
    ("near.CWND", 10),
    ("near.SSTHRESH", 2**31 - 1),
    ("near.SKBS_IN_FLIGHT", 0),
    ("near.PACKETS_IN_FLIGHT", 0),
    ("near.QUEUED", 0),
    ("near.LOST_SKBS", 0),
    ("near.LOSSY", False),
    ("near.THROTTLED", False),
    ("near.USER", 0),
    ("near.BW_OUT_SEND", 0),
    ("near.BW_OUT_ACK", 0),
    ("near.HAS_WINDOW_FOR(Q.TOP)", True),
    ("SEND_WINDOW", 28_000),
]
FRESH_QUEUES = [
    ("R1", 11),
    ("R2", 1),
    ("Q.COUNT", 3),
    ("Q.EMPTY", False),
    ("QU.EMPTY", True),
    ("RQ.COUNT", 0),
    ("Q.TOP.LENGTH", 1400),
    ("Q.GET(2).LENGTH", 700),
    ("Q.GET(2).SEQ", 2800),
    ("Q.TOP.PSH", False),
    ("Q.GET(2).PSH", True),
    ("Q.TOP.USER", 3),
    ("Q.TOP.SENT_TIME", 0),
    ("Q.TOP.SENT_ON(near)", False),
    ("Q.TOP.SENT_ON_ALL", False),
    ("Q.FILTER(p => p.LENGTH == 1400).COUNT", 2),
    ("Q.FILTER(p => p.PSH).TOP.LENGTH", 700),
]
LISTS_AND_INTEGERS = [
    ("SUBFLOWS.MIN(s => s.RTT).ID", 1),
    ("SUBFLOWS.MAX(s => s.RTT).ID", 2),
    ("SUBFLOWS.MIN(s => s.CWND).ID", 2),  # a tie goes to the earliest
    ("SUBFLOWS.SUM(s => s.CWND)", 20),
    ("SUBFLOWS.FILTER(s => s.ID > 2).SUM(s => s.CWND)", 0),
    ("R1 / 4", 2),
    ("R1 % 4", 3),
    ("RANDOM != RANDOM", True),
]
NULL_RULES = [
    ("nobody.RTT", NULL),
    ("nobody.RTT + 1", NULL),
    ("R1 / R5", NULL),
    ("R1 % R5", NULL),
    ("Q.GET(3).LENGTH", NULL),
    ("RQ.TOP.SEQ", NULL),
    ("SUBFLOWS.FILTER(s => s.ID > 2).MIN(s => s.RTT).ID", NULL),
    ("SUBFLOWS.MIN(s => 1 / (2 - s.ID)).ID", 1),
    ("SUBFLOWS.SUM(s => 6 / (s.ID - 1))", 6),
    ("SUBFLOWS.FILTER(s => s.RTT > nobody.RTT).COUNT", 0),
    ("nobody.RTT < 1", False),
    ("!(nobody.RTT < 1)", False),
    ("nobody.RTT == RQ.TOP.SEQ", True),
    ("nobody.RTT != 0", True),
    ("nobody.IS_BACKUP OR far.IS_BACKUP", True),
    ("!(nobody.IS_BACKUP AND far.IS_BACKUP)", True),
    ("Q.TOP.SENT_ON(nobody) == NULL", True),
    ("near.HAS_WINDOW_FOR(RQ.TOP) == NULL", True),
    "SET(R1, nobody.RTT); near.SET_USER(5); near.SET_USER(nobody.RTT);",
    "nobody.PUSH(Q.POP()); near.PUSH(RQ.POP()); DROP(RQ.POP());",
    ("R1", 11),
    ("near.USER", 5),
    ("Q.COUNT", 3),
]

CALM = [
    step(
        "TRUE",
        *FRESH_SUBFLOWS,
        *FRESH_QUEUES,
        *LISTS_AND_INTEGERS,
        *NULL_RULES,
        "near.PUSH(Q.POP());",
        ("Q.COUNT", 2),  # POP acts at once, and PUSH after the run
        ("QU.COUNT", 1),
        ("QU.TOP.SENT_ON(near)", False),
        ("near.SKBS_IN_FLIGHT + near.QUEUED", 0),
    ),
    step(
        "TRUE",
        ("ms", 0),
        ("QU.TOP.SENT_ON(near)", True),
        ("QU.TOP.SENT_ON(far)", False),
        ("QU.TOP.SENT_ON_ALL", False),
        ("QU.TOP.SENT_TIME - R4", 0),
        ("near.SKBS_IN_FLIGHT", 1),
        ("near.PACKETS_IN_FLIGHT", 1),
        ("near.BW_OUT_SEND", about(1400, 2)),
        ("SEND_WINDOW", 26_600),
        ("near.USER", 5),
        ("far.USER", 0),
        "far.PUSH(QU.TOP); near.PUSH(Q.TOP);",
    ),
    step(
        "TRUE",
        ("QU.TOP.SENT_ON_ALL", True),
        ("Q.COUNT", 2),  # PUSH removes nothing
        ("Q.TOP.SENT_ON(near)", True),
        "near.PUSH(Q.FILTER(p => p.PSH).POP());",
        ("Q.COUNT", 1),
        ("Q.TOP.LENGTH", 1400),
        ("QU.COUNT", 1),
        "DROP(Q.POP());",
        ("Q.EMPTY", True),
        ("QU.COUNT", 3),
        "DROP(QU.POP());",
        ("QU.COUNT", 2),
        ("QU.GET(1).LENGTH", 700),
    ),
    step(
        "QU.EMPTY",  # an ACK runs the program even with Q empty
        ("ms", about(40, 1)),
        ("near.SKBS_IN_FLIGHT", 0),
        ("far.SKBS_IN_FLIGHT", 1),
        ("near.DELAY_OUT", about(ZERO_DELAY + 10, 1)),
        ("near.DELAY_IN", about(ZERO_DELAY + 30, 1)),
        ("near.BW_OUT_SEND", about(3360, 10)),  # 3500 x (1 - 0.04)
        ("near.BW_OUT_ACK", about(3500, 10)),
        ("SEND_WINDOW", 28_000),
    ),
    step("!Q.EMPTY", ("ms", 1000), ("Q.TOP.USER", 7), "far.PUSH(Q.TOP);" * 20),
    step(
        "TRUE",
        ("far.SKBS_IN_FLIGHT", 10),  # PUSH ignores CWND
        ("far.QUEUED", 10),
        ("far.HAS_WINDOW_FOR(Q.TOP)", False),  # 20 packets fill the receive window
        ("near.HAS_WINDOW_FOR(Q.TOP)", True),
    ),
    step("R1 == 12", ("ms", 1025)),  # setting a register runs the program
    step(
        "QU.EMPTY",
        "SET(R5, near.CWND); PENALIZE(near); PENALIZE(near); PENALIZE(nobody);",
        ("near.CWND == R5", True),  # PENALIZE acts after the run, once
    ),
    step("TRUE", ("near.CWND == R5 / 2", True), ("near.SSTHRESH", 2**31 - 1), ("far.CWND >= 10", True)),
]

# `near` loses everything for the first 600 ms.
OUTAGE = [
    step("TRUE", "near.PUSH(Q.POP());" * 3),
    step(
        "near == NULL",
        ("ms", range(240, 360)),  # a timeout of 40 + 200 ms, perhaps after a tail loss probe
        ("SUBFLOWS.COUNT", 1),
        ("RQ.COUNT", 3),
        ("QU.COUNT", 3),
        ("RQ.TOP.SEQ == QU.TOP.SEQ", True),
        ("RQ.GET(2).LENGTH", 700),
        ("RQ.TOP.USER", 3),
        ("RQ.TOP.SENT_ON(far)", False),
        ("Q.COUNT", 0),
        "far.PUSH(RQ.POP());",
        ("RQ.COUNT", 2),
        ("QU.COUNT", 3),
    ),
    step("TRUE", ("QU.TOP.SENT_ON_ALL", True), ("RQ.TOP.SENT_ON_ALL", False), "far.PUSH(QU.GET(1));"),
    step("QU.COUNT == 1", ("RQ.COUNT", 1), ("RQ.TOP.LENGTH", 700)),  # acknowledged data leaves RQ
    step(
        "near != NULL",
        ("ms", range(740, 900)),  # the second timeout's retransmission gets through
        ("SUBFLOWS.GET(1).ID", 1),
        ("near.LOSSY", True),
        ("near.LOST_SKBS", 2),
        ("near.SKBS_IN_FLIGHT", 2),
        ("near.SSTHRESH", 5),
        ("near.CWND", 2),
    ),
]

# The first and third packet go on `near`, and the second on `far`.
TIMED = [
    step("TRUE", ("Q.TOP.AGE_MS", 0), "near.PUSH(Q.POP()); WAKE_AFTER(7); WAKE_AFTER(9); WAKE_AFTER(nobody.RTT);"),
    step(
        "ms > 0",
        ("ms", about(7, 1)),
        ("Q.TOP.AGE_MS", 7),
        ("near.OLDEST_MS", about(7, 1)),
        ("near.QUIET_MS", about(7, 1)),
        ("far.OLDEST_MS + far.QUIET_MS", 0),
        ("near.LAST_RTT_MS", 40),
        ("near.PACE_US", 1000),
        "far.PUSH(Q.POP()); near.PUSH(Q.POP()); WAKE_AFTER(20);",
    ),
    step("TRUE", "WAKE_AFTER(500);"),  # the earlier request stands
    step("ms > 10", ("QU.TOP.AGE_MS", 27), ("near.QUIET_MS", about(27, 1)), ("far.QUIET_MS", about(20, 1))),
    step(
        "near.SKBS_IN_FLIGHT == 1",
        ("ms", about(40, 1)),
        ("near.OLDEST_MS", about(33, 1)),
        ("near.QUIET_MS + near.IDLE_MS", 0),
        ("near.LAST_RTT_MS", 40),
        ("QU.FILTER(p => p.ACKED).COUNT", 0),
    ),
    step(
        "near.SKBS_IN_FLIGHT == 0",
        ("near.OLDEST_MS + near.QUIET_MS", 0),
        ("far.OLDEST_MS == far.QUIET_MS AND far.QUIET_MS >= 39", True),
        ("QU.GET(1).ACKED_ON(near) AND QU.GET(1).ACKED", True),
        ("QU.GET(1).ACKED_ON(far) OR QU.TOP.ACKED", False),
        ("QU.FILTER(p => !p.ACKED).COUNT", 1),
        ("QU.FILTER(p => !p.SENT_ON(far)).TOP.SEQ", 2800),
        ("QU.FILTER(p => !p.SENT_ON(far) AND !p.ACKED).TOP.SEQ", NULL),
        ("QU.FILTER(p => !p.ACKED AND !p.SENT_ON(near)).TOP.SEQ", 1400),
    ),
    step("!Q.EMPTY", ("ms", 1000), ("Q.TOP.AGE_MS", 0), ("far.IDLE_MS", about(893, 1)), ("near.PACE_US", 1000)),
]

SCRIPTS = {
    "timed": (TIMED, ""),
    "calm": (CALM, '[[event]]\nat = "1025ms"\nregisters = { R1 = 12 }'),
    "outage": (
        OUTAGE,
        '[[event]]\nat = "0s"\nlinks = ["near"]\nloss = "100%"\n[[event]]\nat = "600ms"\nlinks = ["near"]\nloss = "0%"',
    ),
}


def statement(item, label):
    if isinstance(item, str):
        return item
    if isinstance(item.expected, bool):
        return f'IF ({item.expression}) {{ PRINT("{label} 1"); }} ELSE {{ PRINT("{label} 0"); }}'
    return f'IF (({item.expression}) == NULL) {{ PRINT("{label} NULL"); }} PRINT("{label} %u", {item.expression});'


def program(steps):
    lines = [PRELUDE]
    for number, (condition, items) in enumerate(steps):
        lines.append(f"IF (R3 == {number} AND ({condition})) {{")
        lines += [statement(item, f"{number}.{index}") for index, item in enumerate(items)]
        lines.append(f"SET(R3, {number + 1}); RETURN; }}")
    return "\n".join(lines)


@pytest.fixture(scope="module", params=ENGINES)
def run(request, tmp_path_factory):
    """Runs a program once on this engine, with both subflows there from the start. Gives the counters and the log."""
    done = {}

    def run_once(source, events=""):
        if source not in done:
            setup = make_setup(NETWORK + events)
            setup = replace(setup, paths=tuple(replace(each, join_ns=0) for each in setup.paths))
            log = tmp_path_factory.mktemp("probe") / "log.jsonl"
            counters = simulate(request.param, setup, source, log)
            done[source] = counters, [json.loads(line) for line in log.read_text().splitlines()]
        return done[source]

    return run_once


@pytest.mark.parametrize("script", SCRIPTS)
def test_probes_read_what_the_language_defines(run, script):
    steps, events = SCRIPTS[script]
    _, log = run(program(steps), events)
    printed = dict(text.split() for record in log for text in record["prints"])
    wrong = []
    for number, (_, items) in enumerate(steps):
        for index, probe in enumerate(items):
            if isinstance(probe, str):
                continue
            text = printed.get(f"{number}.{index}", "never reached")
            value = int(text) if text.isdigit() else {"NULL": NULL}.get(text, text)
            if value not in (probe.expected if isinstance(probe.expected, range) else [probe.expected]):
                wrong.append(f"step {number}: {probe.expression} is {text}, not {probe.expected}")
    assert not wrong, "\n".join(wrong)


def test_the_log_shows_state_before_a_run_and_registers_after_it(run):
    source = program(CALM)
    counters, log = run(source, SCRIPTS["calm"][1])
    first = log[0]
    assert first["time_ms"] < 0.1
    assert [(subflow["path"], subflow["ID"], subflow["USER"]) for subflow in first["subflows"]] == [
        ("far", 2, 0),
        ("near", 1, 0),
    ]
    assert (first["queues"], first["send_window"]) == ({"Q": 3, "QU": 0, "RQ": 0}, 28_000)
    assert (first["registers"][:3], len(first["registers"])) == ([11, 1, 1], 6)
    line = source.splitlines().index("near.PUSH(Q.POP());") + 1
    assert first["actions"] == [{"action": "push", "line": line, "path": "near", "seq": 0, "length": 1400, "tag": 3}]
    assert not [warning for warning in counters["warnings"] if not warning.startswith("stalled")]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("rate_mbps", [0.5, 8])
def test_the_pace_is_a_packets_time_on_the_link_and_the_log_names_state(engine, rate_mbps, tmp_path):
    source = """SCHEDULER paced; STATE runs; SUBFLOW_STATE slowest;
    VAR only = SUBFLOWS.FILTER(s => s.PACKETS_IN_FLIGHT + s.QUEUED < 8).GET(0);
    IF (only != NULL) { SET(runs, 9); SET(only.slowest, 4); only.PUSH(Q.POP()); }"""
    setup = make_setup(f'duration = "1s"\n{path("only", f"{rate_mbps}Mbit", "1ms")}')
    simulate(engine, setup, source, tmp_path / "log")
    last = json.loads((tmp_path / "log").read_text().splitlines()[-1])
    [only] = last["subflows"]
    packet_us = 8 * MSS / SUBFLOW_PAYLOAD_SHARE / rate_mbps
    assert only["PACE_US"] == pytest.approx(packet_us, rel=0.02)
    assert only["LAST_RTT_MS"] == pytest.approx(7.5 * packet_us / 1000, rel=0.1)  # it keeps 8 packets under way
    assert (last["state"], only["state"]) == ({"runs": 9}, {"slowest": 4})
    assert 0 < last["age_ms"] <= last["time_ms"]


def paces_us_after_a_fade(engine, rate, log):
    """The program keeps 16 packets under way until the fade at 1 to 2 s, and after it one, which gives no sample."""
    source = """SCHEDULER faded; IF (R4 == 0) { SET(R4, CURRENT_TIME_MS); }
    VAR only = SUBFLOWS.FILTER(s => s.PACKETS_IN_FLIGHT + s.QUEUED < 16 AND CURRENT_TIME_MS - R4 < 1900
        OR s.PACKETS_IN_FLIGHT + s.QUEUED == 0).GET(0);
    IF (only != NULL) { only.PUSH(Q.POP()); }"""
    events = [table("event", at=at, links=["only"], rate=each) for at, each in (("1s", rate), ("2s", "8Mbit"))]
    simulate(engine, make_setup("\n".join(['duration = "4s"', path("only", "8Mbit", "5ms"), *events])), source, log)
    return [each["PACE_US"] for line in map(json.loads, log.read_text().splitlines()) for each in line["subflows"]]


@pytest.mark.parametrize("engine", ENGINES)
def test_after_a_fade_a_single_packets_round_trip_bounds_the_pace(engine, tmp_path):
    paces_us = paces_us_after_a_fade(engine, "150kbit", tmp_path / "log")
    assert max(paces_us) > 70_000
    assert paces_us[-1] == pytest.approx(11_500, rel=0.05)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_outage_with_a_timeout_is_no_sample_of_the_pace(engine, tmp_path):
    assert max(paces_us_after_a_fade(engine, "0Mbit", tmp_path / "log")) < 3000


def test_a_delayed_acknowledgement_is_not_taken_for_a_slow_pace(tmp_path):
    """While the far path's data is missing, the near one's odd packets wait for the next burst or for the ACK timer."""
    paths = "\n".join([path("near", "50Mbit", "5ms"), path("far", "50Mbit", "30ms")])
    setup = make_setup(f'duration = "3s"\nreceive_buffer = "128KiB"\n{paths}')
    source = """SCHEDULER both; VAR open = SUBFLOWS.FILTER(s => s.CWND > s.PACKETS_IN_FLIGHT + s.QUEUED);
    VAR best = open.MIN(s => s.RTT_MIN_MS + s.PACKETS_IN_FLIGHT * s.PACE_US / 100);
    IF (best.HAS_WINDOW_FOR(Q.TOP)) { best.PUSH(Q.POP()); }"""
    simulate("fast", setup, source, tmp_path / "log")
    lines = map(json.loads, (tmp_path / "log").read_text().splitlines())
    paces_us = [each["PACE_US"] for line in lines if line["time_ms"] > 1000 for each in line["subflows"]]
    assert max(paces_us) < 1.2 * 8 * MSS / SUBFLOW_PAYLOAD_SHARE / 50


FAULTY = """SCHEDULER faulty;
SET(R3, R3 + 1);
IF (R3 == 100) { DROP(Q.POP()); }
IF (R3 == 101) { SET(R5, R1 - 12); }
"""


def test_a_run_that_only_changes_state_is_made_five_times_and_again_every_10_ms(run):
    _, log = run(FAULTY)
    times_ms = [record["time_ms"] for record in log if 100 < record["time_ms"] < 900]
    gaps_ms = [later - earlier for earlier, later in pairwise(times_ms)]
    assert [gap > 1 for gap in gaps_ms[:300]] == [False, False, False, False, True] * 60
    pauses_ms = sorted(gap for gap in gaps_ms if gap > 1)  # Linux's retransmission timer cuts a few short
    assert pauses_ms[10:] == pytest.approx([10] * len(pauses_ms[10:]), abs=0.1)


def test_integers_wrap_and_faults_are_named(run):
    counters, log = run(FAULTY)
    assert log[-1]["registers"][4] == 2**32 - 1
    stalled, *others = counters["warnings"]
    assert re.match("stalled: sent nothing for (29[89].|3000) ms", stalled)
    assert others == ["dropped unsent data: 1 packets left Q without a PUSH", "wrapped an integer on line 4"]
    assert counters["bytes_delivered"] == 0
