"""Worked examples of the language's rules, at each level of compilation."""

import pytest

from neatmp._progmp import Machine, Packet, Subflow

NONE = "SUBFLOWS.GET(9)"
UNKNOWN = "(1 / 0 < 1)"

VALUES = {
    "2 + 3 * 4 - 10 / 3 % 2": 13,
    "10 - 3 - 2": 5,
    "10 -| 3 * 2 + 1": 5,
    "R1 + 3 -| 4 + 1": 1,
    "CURRENT_TIME_MS -| 2": 3,
    "3 -| 1 / 0": None,
    "MIN(R1 + 7, 3, 5) * MAX(2, R1, R1 + 4)": 12,
    "MAX(CURRENT_TIME_MS, R1 + 6)": 6,
    "MIN(0, 1 / 0)": None,
    "0 - 1": 2**32 - 1,
    "65536 * 65537": 65536,
    "4294967297": 1,
    "4294967295 / 7": 613566756,
    "(R1 + 4294967295) / 7": 613566756,
    "(R1 + 4294967295) % 1000000000": 294967295,
    "(R1 + 4294967294) % 4294967295": 4294967294,
    "1 / 0": None,
    "1 % R1": None,
    "1 / 0 * 0": None,
    "1 == 1 OR 1 == 0 AND 1 == 0": 1,
    "!Q.EMPTY AND !(1 > 2)": 1,
    UNKNOWN: None,
    f"!{UNKNOWN}": None,
    f"{UNKNOWN} == NULL": 1,
    f"{UNKNOWN} AND TRUE": 0,
    f"{UNKNOWN} OR {UNKNOWN}": 0,
    f"{UNKNOWN} OR TRUE": 1,
    "1 / 0 == 2 / 0": 1,
    "1 / 0 == 4294967295": 0,
    "1 / 0 != 1": 1,
    "NULL == NULL": 1,
    "Q == NULL": 0,
    f"{NONE}.RTT": None,
    f"{NONE}.IS_BACKUP": None,
    f"Q.TOP.SENT_ON({NONE})": None,
    "SUBFLOWS.GET(0).HAS_WINDOW_FOR(RQ.TOP)": None,
    "SUBFLOWS.GET(0).ID": 3,
    "SUBFLOWS.GET(1 / 0).ID": None,
    "SUBFLOWS.GET(0).RTT_MS": 30,
    "SUBFLOWS.MIN(s => s.RTT).ID": 2,
    "SUBFLOWS.MAX(s => 0).ID": 3,
    "SUBFLOWS.MAX(s => s.CWND).ID": 1,
    "SUBFLOWS.FILTER(s => s.ID == 1).MIN(s => s.CWND) == NULL": 1,
    "SUBFLOWS.MIN(s => 6 / (3 - s.ID)).ID": 1,
    "SUBFLOWS.SUM(s => 6 / (3 - s.ID))": 9,
    "SUBFLOWS.FILTER(s => 6 / (3 - s.ID) > 0).COUNT": 2,
    "SUBFLOWS.FILTER(s => FALSE).SUM(s => 1)": 0,
    "SUBFLOWS.SUM(s => SUBFLOWS.FILTER(t => t.RTT < s.RTT).COUNT)": 2,
    "SUBFLOWS.SUM(s => s.CWND) > 4294967295": 1,
    "SUBFLOWS.SUM(s => s.CWND) + 0": 19,
    "CURRENT_TIME_MS > 4294967295": 1,
    "CURRENT_TIME_MS * 1 > 5": 0,
    "Q.FILTER(p => p.PSH).TOP.LENGTH": 7,
    "Q.GET(1).USER": 5,
    "Q.GET(3).SEQ": None,
    "QU.FILTER(p => p.SENT_ON_ALL).COUNT": 1,
    "QU.TOP.SENT_ON_ALL_SUBFLOWS AND RQ.IS_EMPTY": 1,
    "QU.TOP.SENT_TIME": 77,
    "Q.GET(1).PSH OR FALSE": 1,
    "FALSE OR QU.GET(1).SENT_ON(SUBFLOWS.GET(1))": 1,
    "SUBFLOWS.GET(1) == SUBFLOWS.MIN(s => s.RTT)": 1,
    "Q.TOP != Q.GET(1)": 1,
}


@pytest.mark.parametrize(("expression", "value"), VALUES.items())
def test_value(load, expression, value):
    assert load(f'PRINT("%u", {expression});').run().prints == ([] if value is None else [str(value)])


def test_each_subflow_property_reads_its_own_field(load):
    stored = (
        "ID RTT RTT_VAR RTT_MDEV RTT_MIN CWND SSTHRESH SKBS_IN_FLIGHT PACKETS_IN_FLIGHT QUEUED LOST_SKBS "
        "DELAY_OUT DELAY_IN BW_OUT_SEND BW_OUT_ACK OLDEST_MS QUIET_MS IDLE_MS LAST_RTT_MS PACE_US USER USER1 USER8"
    )
    values = {name: 8000 * number for number, name in enumerate(stored.split(), 1)} | {"THROTTLED": 1, "LOSSY": 0}
    derived = {"RTT_MDEV_MS": 4, "RTT_MIN_MS": 5, "DELAY_OUT_ESTIMATOR": 96000, "IS_THROTTLED": 1, "IS_LOSSY": 0}
    machine = load("".join(f'PRINT("%u", SUBFLOWS.GET(0).{name});' for name in values | derived))
    machine.subflows = [Subflow(**values)]
    assert machine.run().prints == [str(value) for value in (values | derived).values()]


def test_the_host_is_told_which_properties_to_fill():
    machine = Machine('SCHEDULER s; PRINT("%u", SUBFLOWS.FILTER(s => !s.IS_LOSSY).MIN(s => s.RTT_MS + s.USER));')
    assert machine.properties_read == ["ID", "RTT", "LOSSY"]


SENT = {
    "SUBFLOWS.GET(0).PUSH(Q.POP()); SUBFLOWS.GET(1).PUSH(Q.POP());": ([(3, 0), (2, 1)], [2], [10, 11, 0, 1]),
    "FOREACH (VAR s IN SUBFLOWS) { s.PUSH(Q.TOP); }": ([(3, 0), (2, 0), (1, 0)], [0, 1, 2], [10, 11]),
    f"{NONE}.PUSH(Q.POP());": ([], [0, 1, 2], [10, 11]),
    "SUBFLOWS.GET(0).PUSH(RQ.POP()); DROP(RQ.TOP);": ([], [0, 1, 2], [10, 11]),
    "DROP(QU.FILTER(p => p.SEQ > 10).POP());": ([(None, 11)], [0, 1, 2], [10]),
    "VAR old = Q; DROP(Q.POP()); DROP(old.TOP);": ([(None, 0), (None, 0)], [1, 2], [10, 11, 0]),
    "VAR old = Q; DROP(old.POP()); DROP(old.POP());": ([(None, 0), (None, 0)], [1, 2], [10, 11, 0]),
    "VAR late = Q.FILTER(p => p.SEQ > R1); SET(R1, 1); DROP(late.TOP);": ([(None, 1)], [0, 1, 2], [10, 11]),
    "FOREACH (VAR p IN QU) { DROP(Q.POP()); }": ([(None, 0), (None, 1)], [2], [10, 11, 0, 1]),
    "FOREACH (VAR p IN Q) { DROP(p); RETURN; }": ([(None, 0)], [0, 1, 2], [10, 11]),
    f"IF {UNKNOWN} {{ DROP(Q.TOP); }} ELSE {{ DROP(QU.TOP); }}": ([(None, 10)], [0, 1, 2], [10, 11]),
}


@pytest.mark.parametrize(("statements", "expected"), SENT.items())
def test_actions_and_queues(load, statements, expected):
    machine = load(statements)
    actions = [(action.subflow, action.seq) for action in machine.run().actions]
    assert (actions, [p.seq for p in machine.q], [p.seq for p in machine.qu]) == expected


def test_named_state_takes_the_highest_places_that_the_program_does_not_name(load):
    machine = load(
        "STATE a, b; SUBFLOW_STATE c, d; VAR s = SUBFLOWS.GET(0); SET(a, a + 1); SET(b, 2); SET(s.c, s.c + 3);"
        "SET(s.d, 4); IF (a > 0) { STATE a; SUBFLOW_STATE c; SET(a, 5); SET(s.c, 6); } SET(R31, a); SET(s.USER7, s.c);"
    )
    machine.run()
    machine.run()
    assert machine.registers[28:] == [5, 2, 2, 2]
    assert [machine.subflows[0][f"USER{number}"] for number in (5, 6, 7, 8)] == [6, 4, 6, 6]
    assert machine.subflows[1]["USER8"] == 0


DEFINED = {
    "DEF f(s) = s.ID * 10; DEF g(t) = f(t) + SUBFLOWS.SUM(s => f(s));": ("g(SUBFLOWS.GET(1))", "80"),
    "DEF faster(s) = SUBFLOWS.FILTER(o => o.RTT < s.RTT).COUNT;": ("SUBFLOWS.SUM(o => faster(o) * o.ID)", "6"),
    "DEF f(s) = R1 + s.ID; VAR before = f(SUBFLOWS.GET(0)); SET(R1, 10);": ("before + f(SUBFLOWS.GET(0))", "16"),
    "VAR k = 2; DEF f(s) = k; DEF g(k) = f(k) + k.ID;": ("g(SUBFLOWS.GET(0))", "5"),
    "DEF same(s) = s.ID == s.ID;": ("SUBFLOWS.FILTER(o => same(SUBFLOWS.GET(RANDOM % 3))).COUNT", "3"),
    "DEF yes(s) = TRUE;": (f"yes({NONE}) == NULL", "1"),
    "DEF now(s) = CURRENT_TIME_MS;": ("now(SUBFLOWS.GET(0)) + 0 == 5", "1"),
    "VAR MIN = 1; VAR DEF = 2; VAR STATE = SUBFLOWS; STATE.GET(0).SET_USER(4);": ("MIN(MIN, DEF) + DEF", "3"),
}


@pytest.mark.parametrize("statements", DEFINED)
def test_a_def_is_evaluated_where_it_is_used_with_the_names_of_where_it_stands(load, statements):
    expression, printed = DEFINED[statements]
    assert load(f'{statements} PRINT("%u", {expression});').run().prints == [printed]


@pytest.mark.parametrize(
    ("delays", "earliest"), [(["9", "4", "7"], 4), (["R1"], 1), (["1 / 0"], None), (["CURRENT_TIME_MS", "1 / 0"], 5)]
)
def test_the_earliest_wake_stands_and_changes_no_state(load, delays, earliest):
    run = load("".join(f"WAKE_AFTER({delay});" for delay in delays)).run()
    assert (run.wake_after_ms, run.changed_state) == (earliest, False)


def test_registers_and_user_slots_last_and_ignore_null(load):
    machine = load(
        "SET(R32, R32 + 2); SET(R32, 1 / 0); SET(R1, CURRENT_TIME_MS); VAR s = SUBFLOWS.GET(0);"
        "s.SET_USER(s.USER + 1); s.SET_USER(1 / 0); s.SET_USER8(s.USER * 10);"
    )
    machine.run()
    machine.run()
    assert machine.registers == [5, *[0] * 30, 4]
    assert [(s["USER"], s["USER8"]) for s in machine.subflows] == [(2, 20), (0, 0), (0, 0)]


@pytest.mark.parametrize(
    ("statements", "changed"),
    [
        ("SET(R1, 0);", True),
        ("SET(R1, 1 / 0);", True),
        ("SUBFLOWS.GET(0).SET_USER(1 / 0);", True),
        ("DROP(Q.POP());", True),
        (f"{NONE}.SET_USER(1);", False),
        ("DROP(RQ.POP());", False),
        ("SUBFLOWS.GET(0).PUSH(Q.TOP);", False),
    ],
)
def test_what_counts_as_a_change_of_state(load, statements, changed):
    assert load(statements).run().changed_state == changed


@pytest.mark.parametrize(
    ("expression", "line"),
    [
        ("4294967294 + 1 - 4294967295 + 65535 * 65537", None),
        ("CURRENT_TIME_MS - 5", None),
        ("\n4294967295 + 1", 2),
        ("R1\n- 1\n* 1\n+ 5", 2),
        ("1\n+ (R1 + 65536)\n* 65536", 3),
        ("0 - (R1 + 4294967295) * 4294967295", 1),
    ],
)
def test_the_first_wrap_is_reported_with_its_line(load, expression, line):
    assert load(f"SET(R2, {expression});").run().wrapped_line == line


def test_names_are_looked_up_in_the_original_order(load):
    machine = load(
        'VAR x = 1; VAR R1 = 7; VAR Q = 7; IF (x == 1) { VAR x = x == NULL; PRINT("%u", x); } PRINT("%u", x + R1);'
        'PRINT("%u", Q.COUNT); PRINT("%u", SUBFLOWS.SUM(x => x.ID));'
    )
    assert machine.run().prints == ["1", "1", "3", "6"]


@pytest.mark.parametrize("portable", [True, False])
def test_extended_words_never_change_a_portable_program(portable):
    source = "SCHEDULER s; VAR TRUE = 5; VAR R10 = 6; VAR SEND_WINDOW = 2; SET(R1, TRUE * R10 //* c */ SEND_WINDOW);"
    source += "\nVAR PENALIZE = SUBFLOWS.GET(0); PENALIZE.SET_USER(1);"
    machine = Machine(source, portable=portable)
    machine.run()
    assert machine.registers[0] == 15


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (r'"a\tb\\ 100%u"', ["a\tb\\ 100%u"]),
        ('"%d %u %x %X 100%%", 0 - 2', ["-2 4294967294 fffffffe FFFFFFFE 100%"]),
        ('"[%5u|%-5u|%05llu]", 42', ["[   42|42   |00042]"]),
        ('"%n %f %", 1', ["%n %f %"]),
        ('"%s, %u", "é"', ["é, é"]),
        ('"%s", 7', ["7"]),
        ('"%p", SUBFLOWS.GET(0)', ["3"]),
        ('"%u", QU.TOP', ["10"]),
        (f'"%u", {NONE}', ["0"]),
        ('"%u", NULL', ["0"]),
        ('"%u", Q', []),
    ],
)
def test_print(load, arguments, printed):
    assert load(f"PRINT({arguments});").run().prints == printed


@pytest.mark.parametrize(("character", "kept"), [("x", 191), ("é", 95), ("€", 63), ("\U0001f600", 47)])
def test_a_print_is_cut_to_191_bytes_between_characters(load, character, kept):
    assert load(f'PRINT("{"%s" * 20}", "{character * 15}");').run().prints == [character * kept]


def test_several_scans_of_a_full_send_buffer_fit_in_a_run(load):
    scan = "SET(R1, R1 + QU.FILTER(p => SUBFLOWS.FILTER(s => s.CWND > s.QUEUED AND p.SENT_ON(s)).EMPTY).COUNT);"
    machine = load("".join(scan.replace("s.QUEUED", f"s.QUEUED + {n}") for n in range(5)))
    machine.subflows = [Subflow(ID=number, CWND=10) for number in range(8, 0, -1)]
    machine.qu = [Packet(seq=seq) for seq in range(3000)]
    assert not machine.run().step_limit
    assert machine.registers[0] == 15000


def test_a_run_past_the_step_limit_keeps_what_it_did(load):
    machine = load("SET(R1, 1); FOREACH (VAR a IN QU) { FOREACH (VAR b IN QU) { SET(R2, R2 + 1); } } SET(R3, 1);")
    machine.qu = [Packet(seq=seq) for seq in range(3000)]
    assert machine.run().step_limit
    assert machine.registers[0] == 1
    assert 0 < machine.registers[1] < 3000**2
    assert machine.registers[2] == 0


@pytest.mark.parametrize(("packets", "cut_short"), [(16384, False), (16385, True)])
def test_snapshots_hold_16384_packets(load, packets, cut_short):
    machine = load("VAR all = QU; DROP(QU.POP()); SET(R1, all.COUNT);")
    machine.qu = [Packet(seq=seq) for seq in range(packets)]
    assert machine.run().step_limit == cut_short
    assert machine.registers[0] == (0 if cut_short else packets)
