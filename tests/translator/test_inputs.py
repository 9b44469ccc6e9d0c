"""Each input's value in one state that is worked by hand, and a user's own inputs."""

import random

import pytest
from support.cli import neatmp
from support.translator import WORD, Replay, connect, extreme_state, program, pushes, random_state, subflow, wire

from neatmp._errors import InputError
from neatmp._program import Program
from neatmp.translator import INPUTS, Input, genome_comment, make_model, translate
from neatmp.translator.inputs import BASIC
from neatmp.translator.own_inputs import find_sensors
from neatmp.translator.times import TIMES
from neatmp.translator.words import scope_of

MS = 8000
SLOW = {"ID": 2, "RTT": 100 * MS, "RTT_MIN": 40 * MS, "RTT_MDEV": 25 * MS, "RTT_VAR": 400_000, "IS_BACKUP": 1}
SLOW |= {"CWND": 48, "SKBS_IN_FLIGHT": 32, "PACKETS_IN_FLIGHT": 44, "QUEUED": 4, "LOST_SKBS": 3}
SLOW |= {"pace_us": 2000, "progress_ms": 825}  # 175 ms without progress
SLOW |= {"LAST_RTT_MS": 70, "QUIET_MS": 90, "OLDEST_MS": 120, "IDLE_MS": 250, "PACE_US": 3000, "COST": 0}
SLOW |= {"SIGNAL": 200 - 90, "SIGNAL_TREND": 200 - 4}
FAST = {"PACE_US": 500, "ID": 1, "RTT": 25 * MS, "RTT_MIN": 20 * MS, "RTT_MDEV": 5 * MS, "RTT_VAR": 200_000, "CWND": 24}
STATE = {
    "time_ms": 1000,
    "subflows": [SLOW, dict.fromkeys(SLOW, 0) | FAST],
    "queues": {"Q": 12, "QU": 32, "RQ": 0},
    "registers": [5, 3000, 0, 1, 9, 1000],
    "send_window": 99 * 1400,
    "tag": 3,
    "age_ms": 35,
}
# Where it matters, for the slow subflow. The delays' unit is 40 + 10 ms.
WORKED = {
    **{"bias": 1, "subflows": 2, "tag": 3, "rtt_ratio": 1 / 4, "rtt_var_ratio": 1 / 2, "rtt_dev_ratio": 1 / 5},
    **{"cwnd_ratio": 1 / 2, "rate_ratio": 480 / 960, "rate_relative": 480 / 960, "rtt_relative": 1 / 4},
    **{"queue": 12 / 16, "backlog": 12 / 140, "unacked": 1 / 2, "send_window": 99 / 132, "queue_windows": 12 / 60},
    **{"rtt": 100 / 150, "cwnd": 48 / 64, "in_flight": 36 / 52, "lost": 3 / 4, "queueing": 60 / 100, "rtt_dev": 1 / 2},
    **{"window_free": 12 / 48, "window_open": 1, "window_full": 1, "is_backup": 1, "lost_packets": 3},
    **{"rtt_ms": 100, "rtt_var_ms": 50, "rtt_dev_ms": 25, "cwnd_packets": 48, "in_flight_packets": 36},
    **{"base_delay": 20 / 50, "queue_delay": (96 - 40) / 50, "window_delay": 25 / 50, "silence": (175 - 100) / 50},
    **{"base_ms": 0.4, "bloat_ms": 0.6, "lag_ms": 0.3, "jitter_ms": 0.25, "silence_ms": 0.5, "overdue_ms": 0.8},
    **{"queue_ms": (48 * 3 - 40) / 100, "drain_ms": 0.36, "rounds_ms": 0.25, "age_ms": 0.35, "idleness": 0.25},
    **{"held": 48 / 20, "slowness": 0.5, "surplus": 0, "waiting": 1, "blocked": 0, "costly": 1},
    **{"signal_weakness": 30 / 20, "signal_fall": 4 / 10},
    **{"r1": 5, "r2": 8, "r3": 0, "r4": 1, "r5": 8, "r6": 8},
    **{"r1_large": 0.005, "r2_large": 3 / 4, "r3_large": 0, "r4_large": 0.001, "r5_large": 0.009, "r6_large": 1 / 2},
    **{"fastest_rtt_ms": 25, "slowest_rtt_ms": 100, "primary_cwnd_packets": 24, "backup_cwnd_packets": 48},
    **{"fastest_window_full": 0, "fastest_window_delay": 0, "fastest_silence": 0, "fastest_is_backup": 0},
}
OWN = {
    "SUBFLOWS.MAX(o => o.RTT).RTT_MS - SUBFLOWS.MIN(o => o.RTT).RTT_MS; half=25": 75 / 100,
    "s.RTT - s.RTT_MIN; half=480000": 1 / 2,
    "s.RTT_MIN - s.RTT": 0,
    "s.QUEUED - s.CWND": 0,
    "50 - s.CWND": 2,
    "s.CWND * 1000 / s.RTT_MS; limit=600": 480 / 600,
    "s.CWND; limit=10": 1,
    "s.RTT": 4000,
    "s.CWND / R3 + 7": 0,
    "5 - 4 % R3": 0,
    "s.CWND / R3 - s.RTT + 7": 0,
    "(R1 / R3) % 1 + R1": 0,
    "Q.COUNT - (R1 / R3) % 1": 0,
    "SUBFLOWS.GET(2).CWND + 7": 0,
    "SUBFLOWS.SUM(s => 12 / s.LOST_SKBS)": 4,
    "SUBFLOWS.SUM(once => once.RTT - once.RTT_MIN) / 8000": 65,
    "SUBFLOWS.FILTER(o => o != s AND o.RTT < s.RTT).COUNT": 1,
    "s.IS_BACKUP AND !(Q.EMPTY OR RQ.COUNT > 0)": 1,
    "!(1 / R3 > 0)": 0,
    "SUBFLOWS.GET(5) == NULL": 1,
    "Q.TOP.USER + R7 + SEND_WINDOW / 1400": 102,
    "MIN(s.CWND, 50, Q.COUNT) + MAX(s.QUEUED -| 9, 2)": 14,
    "MAX(s.CWND, 1 / R3)": 0,
    "CURRENT_TIME_MS; half=3000": 1 / 4,
}


def both_values(sensor, state):
    """In the virtual machine and in floating point, and whether a sum wrapped."""
    machine = Replay(sensor.probe, [f"R{number}" for number in range(1, 7)]).enter(state)
    run = machine.run()
    exact = sensor.expression.value(scope_of(state, state["subflows"][0]))
    return [int(run.prints[0]) / sensor.scale, exact / sensor.scale], run.wrapped_line is not None


@pytest.mark.parametrize("name", dict.fromkeys([*(sensor.name for sensor in BASIC), *WORKED]))
def test_a_built_in_input_has_its_worked_value(name):
    assert both_values(INPUTS[name], STATE) == (pytest.approx([WORKED[name]] * 2, abs=1.1e-3), False)


def test_an_own_input_may_read_ages():
    [sensor] = find_sensors(["late=Q.TOP.AGE_MS + s.OLDEST_MS + s.PACE_US / 1000"])
    state = STATE | {"age_ms": 30, "subflows": [SLOW | {"OLDEST_MS": 8, "PACE_US": 2000}]}
    assert both_values(sensor, state) == ([40, 40], False)


@pytest.mark.parametrize("spec", [*(sensor.name for sensor in BASIC), *(f"mine={recipe}" for recipe in OWN)])
def test_an_input_is_the_same_integer_in_both_dialects(spec):
    [sensor], rng = find_sensors([spec]), random.Random(2)
    plain = sensor.probe
    for expression in [sensor.expression, *(each.definition for each in sensor.shared)]:
        plain = plain.replace(expression.text, expression.written({}, extended=True))
    assert "% 1000000000" not in plain
    replays = [Replay(source, sensor.registers - {"R7"}) for source in (sensor.probe, plain)]
    for state in [STATE, *(make_state(rng) for make_state in [random_state, extreme_state] * 10)]:
        first, second = (replay.enter(state).run().prints for replay in replays)
        assert first == second


def test_an_inputs_needs_follow_from_its_expression():
    delays = {"base_delay", "queue_delay", "window_delay", "silence"}
    others = {"rtt_dev_ratio", "send_window", "queueing", "rtt_dev", "rtt_dev_ms", "window_full"}
    others |= {sensor.name for sensor in TIMES} | {"signal_weakness", "signal_fall"}
    assert {sensor.name for sensor in BASIC if not sensor.is_portable} == delays | others
    assert {sensor.name for sensor in BASIC if sensor.is_metered} == {"queue_delay", "silence"}


@pytest.mark.parametrize("recipe", OWN)
def test_an_own_input_has_its_worked_value_and_stays_in_range(recipe):
    [sensor], rng = find_sensors([f"mine={recipe}"]), random.Random(1)
    assert both_values(sensor, STATE) == (pytest.approx([OWN[recipe]] * 2, abs=1e-3), False)
    for make_state in [random_state, extreme_state] * 15:
        (integer, exact), wrapped = both_values(sensor, make_state(rng))
        assert integer == pytest.approx(exact, abs=1e-3)
        assert 0 <= integer <= sensor.limit
        assert not wrapped or make_state is extreme_state


def test_a_product_wraps_as_in_any_program_and_a_difference_never():
    product, difference = find_sensors(["a=R1 * R2; limit=100", "b=R2 - R1; limit=100"])
    state = STATE | {"registers": [2**31 + 5, 2, 0, 0, 0, 0]}
    assert both_values(product, state) == ([0.1, 0.1], True)
    assert both_values(difference, state) == ([0, 0], False)
    assert both_values(difference, STATE | {"registers": [WORD - 7, WORD, 0, 0, 0, 0]}) == ([0.07, 0.07], False)


def test_an_input_and_its_text_make_the_same_model():
    slack = Input("slack", "s.CWND\n    - s.QUEUED", half=8)
    assert str(slack) == "slack=s.CWND - s.QUEUED; half=8"
    model = make_model("static", [slack, "fastest_slack"])
    assert model.inputs == ("bias", str(slack), f"fastest_{slack}")
    assert model == make_model("static", ["Slack = s.CWND - s.QUEUED ;half = 8", f"fastest_{slack}"])


def test_the_dialect_and_the_registers_follow_from_the_expression():
    assert make_model("static", ["a=s.RTT - R6", "b=s.LOSSY"]).dialect == "portable"
    assert make_model("static", ["a=s.RTT_MIN"]).dialect == "extended"
    model = make_model("static", ["a=R6"], slots=2)
    source = translate(wire(model, ("a", 0, 1), (0, 0, 0.5)), model)
    assert Program("x", source).application_registers == {"R6"}
    assert "SET(R5" in source


def test_a_lambdas_parameter_keeps_its_meaning_in_the_test_for_waiting():
    rank = Input("rank", "SUBFLOWS.FILTER(best => best.RTT > s.RTT).COUNT + SUBFLOWS.SUM(s => s.LOST_SKBS)")
    model = make_model("static", [rank])
    source = translate(wire(model, ("rank", 0, 1), ("bias", 1, 2.5)), model)
    assert pushes(connect(source, subflow(1, 10), subflow(2, 40, in_flight=1, LOST_SKBS=1))) == []
    assert pushes(connect(source, subflow(1, 10), subflow(2, 40, in_flight=1, LOST_SKBS=2))) == [1]


def test_a_members_variable_does_not_hide_an_own_input():
    pool = [program(f'VAR own_x = 0; PRINT("{n}"); SUBFLOWS.GET(own_x).PUSH(Q.POP());', f"m{n}") for n in (0, 1)]
    model = make_model("meta", ["x=Q.COUNT"], pool)
    machine = connect(translate(wire(model, ("bias", 0, 1), ("x", 1, 1, True)), model), subflow(1))
    assert machine.run().prints + machine.run().prints == ["0", "1"]


def test_a_genome_with_an_own_input_needs_no_flags_in_another_process(tmp_path):
    model = make_model("meta", [Input("slowest_speed", "s.CWND * 1000 / s.RTT_MS", half=500)])
    genome = wire(model, ("bias", 0, 0.5), ("slowest_speed", 1, 1))
    (tmp_path / "a.genome").write_text(genome.with_comment(genome_comment(model)).to_text())
    assert neatmp("translate", "a.genome", cwd=tmp_path).stdout == translate(genome, model)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("a=", "expected a value"),
        ("a=s.RTTT", "did you mean RTT"),
        ("a=o.RTT", "'o'"),
        ("a=SUBFLOWS", "needs a number"),
        ("a=Q.POP()", "POP"),
        ("a=RANDOM % 2", "cannot use RANDOM"),
        ("a=s.USER", "belongs to the pool"),
        ("a=Q.TOP.LENGTH", "does not hold the packets"),
        ("a=QU.FILTER(p => p.PSH).COUNT", "does not hold the packets"),
        ("a=s.RTT // 8000", "divide with /"),
        ("a=s.RTT / 0", "always 0"),
        ("a=s.RTT % (3 - 3)", "always 0"),
        ("a=s.RTT + 4294967296", "cannot use 4294967296"),
        ("a=2 + 3", "always 5"),
        ("a=1; SET(R1, 5)", "always 1"),
        ("a=R1; SET(R1, 5)", "is no scaling"),
        ("a=R1; half=0", "is no scaling"),
        ("a=R1; half=1; limit=2", "is no scaling"),
        ("a=R1" + " + R1" * 2000, "more than 200"),
        ("a=R1" + " - R2" * 40, "too many differences"),
        ("rtt=s.RTT", "built-in"),
        ("fastest_queue=s.RTT", "built-in"),
        ("slot1_a=R1", "built-in"),
        ("fastest_a=R1", "never reads s"),
        ("my input=R1", "no name"),
        ("=R1", "no name"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_input_is_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        make_model("static", [spec])


def test_wrong_uses_of_a_right_input_are_refused():
    with pytest.raises(InputError, match="named twice"):
        make_model("static", ["a=R1", "a=R2"])
    with pytest.raises(InputError, match="fastest_a"):
        make_model("meta", ["a=s.RTT"])
    with pytest.raises(InputError, match="one expression"):
        Input("a", "R1; half=3")
    with pytest.raises(InputError, match="`half=`"):
        Input("a", "R1", half=0.5)
