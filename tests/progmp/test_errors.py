"""What loads, and what the compiler says about what doesn't. In the examples, ^ marks the place of the error."""

import pytest

from neatmp._progmp import CompileError, Machine, check, dump


def refusal(source, portable=False):
    with pytest.raises(CompileError) as raised:
        check(source, portable=portable)
    return raised.value


def assert_refused(marked, words, portable):
    before = marked[: marked.index("^")]
    error = refusal(marked.replace("^", ""), portable)
    assert (error.line, error.column) == (before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1)
    assert words in f"{error.cause}: {error.fix}"
    assert error.fix


WRONG = {
    "^/* open": "never ends",
    "/* é */ ^é": "outside ASCII",
    "^\0": "control character",
    "/* ^\0 */": "control character",
    "IF (Q.EMPTY ^&& RQ.EMPTY) { RETURN; }": "write AND",
    "^# note": "/* ... */",
    "SET(R1, ^1.5);": "no fractions",
    "SET(R1, ^-1);": "unsigned",
    f"VAR ^{'x' * 64} = 1;": "at most 63",
    f'PRINT(^"{"x" * 64}");': "at most 63",
    'PRINT(^"two\nlines");': "doesn't end",
    r'PRINT("a^\"b");': "unknown escape",
    'PRINT("%u %u", 1^, 2);': "one value",
    "PRINT(^1);": "needs a string",
    "SET(R1, 1)^\nSET(R2, 1);": "add ';'",
    "SET(R5 ^== 0);": "SET(R1, value)",
    "SET(^R0, 1);": "not a register",
    "SET(R1, ^R33);": "not a register",
    "VAR x = 1; SET(^x, 2);": "never changes",
    "R1 ^= 2;": "no assignment",
    "IF (R1 == 1) ^RETURN;": "braces",
    "IF (R1 == 1) ^{ }": "may not be empty",
    "IF (R1 == 1) ^{ RETURN;": "never ends",
    "IF (R1 ^= 1) { RETURN; }": "compare with ==",
    "IF (R1 == 1 ^and R2 == 1) { RETURN; }": "did you mean AND?",
    "IF (^R1) { RETURN; }": "needs a boolean",
    "IF (!^!Q.EMPTY) { RETURN; }": "!(!x)",
    "IF (!^R1 == 1) { RETURN; }": "needs a boolean",
    "IF (^NULL == Q.TOP) { RETURN; }": "on the right",
    "IF (^1 < 2 < 3) { RETURN; }": "needs an integer",
    "IF (^Q.TOP == SUBFLOWS.GET(0)) { RETURN; }": "needs an integer",
    "^if (Q.EMPTY) { RETURN; }": "did you mean IF?",
    "^ELSE { RETURN; }": "block of an IF",
    "^}": "remove it",
    "^VOID(1);": "measurement builds",
    "RETURN; ^SET(R1, 1);": "no statement may follow",
    "IF (Q.EMPTY) { RETURN; } ELSE IF (RQ.EMPTY) { RETURN; } ELSE { RETURN; } ^RETURN;": "no statement may follow",
    "FOREACH (VAR s IN SUBFLOWS) { RETURN; } ^RETURN;": "FOREACH whose body",
    "FOREACH (VAR s IN ^R1) { RETURN; }": "needs a list",
    "FOREACH (^s IN SUBFLOWS) { RETURN; }": "add 'VAR'",
    "FOREACH (VAR s IN SUBFLOWS) { VAR ^s = 1; }": "already declared",
    "VAR x = 1;\nVAR ^x = 2;": "on line 2",
    "VAR ^IN = 1;": "reserved",
    "VAR x = 1; IF (x == 1) { VAR x = ^x + 1; }": "own initialiser",
    "IF (Q.EMPTY) { VAR x = 1; } SET(R1, ^x);": "unknown name 'x'",
    "VAR fastest = 1; SET(R1, ^fatsest);": "did you mean fastest?",
    "VAR x = ^SUBFLOW;": "did you mean SUBFLOWS?",
    "VAR x = SUBFLOWS.MIN(s => s.^rtt);": "did you mean RTT?",
    "VAR x = SUBFLOWS.MIN(s => ^RTT);": "belongs to a subflow",
    "VAR x = SUBFLOWS.MIN(^RTT);": "needs a lambda",
    "VAR x = SUBFLOWS.FILTER(s => ^s.RTT);": "needs a boolean",
    "VAR x = SUBFLOWS.^TOP;": "GET(0)",
    "VAR x = Q.^MIN(p => p.SEQ);": "list of subflows",
    "VAR x = Q.COUNT^();": "is a property",
    "VAR p = Q.^POP();": "whole argument",
    "DROP((Q.^POP()));": "whole argument",
    "SET(R1, Q.^POP().SEQ);": "whole argument",
    "IF (QU.FILTER(p => SUBFLOWS.GET(0).HAS_WINDOW_FOR(Q.^POP())).EMPTY) { RETURN; }": "whole argument",
    "^Q.POP();": "DROP(queue.POP())",
    "DROP(^NULL);": "needs a packet",
    "^SUBFLOWS.PUSH(Q.TOP);": "needs a subflow",
    "SUBFLOWS.GET(0).^push(Q.TOP);": "did you mean PUSH?",
    "VAR x = " + "SUBFLOWS.SUM(s => " * 10 + "SUBFLOWS.SUM(^s => 1" + ")" * 11 + ";": "more than 10",
    "VAR x = " + "(" * 100 + "^(1" + ")" * 101 + ";": "more than 100",
    "IF (R1 == 0) {" * 100 + "IF (R1 == 0) ^{ RETURN;" + "}" * 101: "more than 100",
}


@pytest.mark.parametrize("portable", [True, False])
@pytest.mark.parametrize(("statements", "words"), WRONG.items(), ids=[text[:50].replace("\0", "") for text in WRONG])
def test_wrong_in_both_dialects(statements, words, portable):
    assert_refused(f"SCHEDULER s;\n{statements}", words, portable)


@pytest.mark.parametrize("marked", ["^", "^RETURN;", "SCHEDULER ^1st;", "SCHEDULER min^-rtt;", "^scheduler s;"])
def test_wrong_header(marked):
    assert_refused(marked, "expected", portable=False)


def variables(count):
    return "".join(f"VAR v{number} = {number};" for number in range(count))


EXTENDED_MEMBERS = [
    "PACKETS_IN_FLIGHT",
    "IS_THROTTLED",
    "IS_LOSSY",
    "DELAY_OUT_ESTIMATOR",
    "RTT_MDEV",
    "RTT_MIN",
    "USER1",
    *["OLDEST_MS", "QUIET_MS", "IDLE_MS", "LAST_RTT_MS", "PACE_US"],
]
EXTENDED = [
    "^// note",
    *[f"VAR x = ^{name};" for name in ["TRUE", "FALSE", "SEND_WINDOW", "R7", "R32"]],
    *[f"VAR x = SUBFLOWS.GET(0).^{name};" for name in EXTENDED_MEMBERS],
    *[f"VAR x = {owner}.^IS_EMPTY;" for owner in ["Q", "SUBFLOWS"]],
    *[f"VAR x = Q.TOP.^{name};" for name in ["SENT_TIME", "AGE_MS", "ACKED", "SENT_ON_ALL_SUBFLOWS"]],
    *[f"VAR x = {value} ^== {value};" for value in ["Q.EMPTY", "Q.TOP", "SUBFLOWS.GET(0)"]],
    "SET(^R7, 1);",
    "SUBFLOWS.GET(0).^SET_USER8(1);",
    "VAR x = SUBFLOWS.GET(0).^COST;",
    "^PENALIZE(SUBFLOWS.GET(0));",
    *["^WAKE_AFTER(1);", "^STATE a;", "^SUBFLOW_STATE a;", "^DEF f(s) = 1;"],
    *["VAR x = ^MIN(1, 2);", "VAR x = 2 ^-| 1;", "VAR x = Q.TOP.^ACKED_ON(SUBFLOWS.GET(0));"],
    variables(24) + "^VAR x = 1;",
    variables(23) + "^FOREACH (VAR s IN SUBFLOWS) { RETURN; }",
    f"IF (Q.EMPTY) {{ {variables(24)} }} ^VAR x = 1;",
]


@pytest.mark.parametrize("statements", EXTENDED, ids=lambda text: text[-40:])
def test_extended_features_are_named_as_such(statements):
    check(f"SCHEDULER s; {statements}".replace("^", ""))
    assert_refused(f"SCHEDULER s; {statements}", "the extended dialect", portable=True)


@pytest.mark.parametrize(
    "statements",
    [
        "",
        variables(22) + "FOREACH (VAR s IN SUBFLOWS.FILTER(t => !t.LOSSY)) { s.PUSH(Q.TOP); }",
        "IF (Q.EMPTY) { RETURN; } ELSE IF (RQ.EMPTY) { RETURN; } RETURN;",
        f'VAR {"X" * 62}1 = "{"x" * 62}\\n"; VAR nothing = NULL; PRINT({"X" * 62}1, nothing);',
        "VAR x = " + "SUBFLOWS.SUM(s => " * 10 + "s.BW_OUT_ACK" + ")" * 10 + ";",
        "VAR DEF = SUBFLOWS.GET(0); VAR MIN = Q.TOP; VAR WAKE_AFTER = DEF; DEF.PUSH(MIN); WAKE_AFTER.PUSH(MIN);",
        "VAR COUNT = 1; (SUBFLOWS . GET ( COUNT )) . PUSH ( Q . POP ( ) ) ;",
    ],
    ids=lambda text: text[-40:],
)
def test_portable_programs_load(statements):
    assert Machine(f"SCHEDULER s; {statements}", portable=True).name == "s"


def names(count):
    return ", ".join(f"v{number}" for number in range(count))


WRONG_EXTENDED = {
    "VAR x = ^MIN(1);": "two integers or more",
    "VAR x = MAX(1, ^TRUE);": "needs an integer",
    "VAR x = MAX(1, ^);": "expected a value",
    "WAKE_AFTER(^Q);": "needs an integer",
    "STATE a ^= 1;": "starts at 0",
    "STATE a, ^;": "expected a name",
    "STATE a; VAR ^a = 1;": "already declared",
    "STATE ^R9;": "has a meaning",
    "SUBFLOW_STATE a, ^a;": "already declared",
    "SUBFLOW_STATE ^RTT;": "a subflow has 'RTT' already",
    "SUBFLOW_STATE a; SET(^a, 1);": "SET(subflow.a, value)",
    "SUBFLOW_STATE pace; VAR x = SUBFLOWS.GET(0).^pase;": "did you mean pace?",
    "IF (TRUE) { SUBFLOW_STATE a; } VAR x = SUBFLOWS.GET(0).^a;": "has no 'a'",
    "SET(^SUBFLOWS.GET(0).CWND, 1);": "cannot write",
    f"STATE {names(26)}, ^last;": "no register is left for 'last'",
    f"STATE {names(26)}, ^last, {names(40).replace('v', 'w')};": "no register is left for 'last'",
    f"STATE {names(25)}, ^last; SET(R9, 1);": "no register is left for 'last'",
    f"SUBFLOW_STATE {names(8)}, ^last; SUBFLOWS.GET(0).SET_USER(1);": "no USER slot is left for 'last'",
    "DEF f(s) = ^f(s);": "uses itself",
    "DEF ^MIN(s) = 1;": "has a meaning",
    "DEF f(s^, t) = 1;": "one subflow",
    "DEF f(s) = ^s;": "an integer or a boolean",
    "DEF f(s) = s.HAS_WINDOW_FOR(Q.^POP());": "whole argument",
    "DEF f(s) = 1; VAR x = f(^1);": "needs a subflow",
    "DEF f(s) = 1; VAR x = ^f;": "f(subflow)",
    "VAR x = ^later(SUBFLOWS.GET(0));": "define it earlier",
    "VAR k = 2; VAR x = ^k(1 + 1);": "operator",
    "DEF f(s) = SUBFLOWS.SUM(t => 1); VAR x = " + "SUBFLOWS.SUM(s => " * 10 + "^f(s)" + ")" * 10 + ";": "more than 10",
}


@pytest.mark.parametrize(("statements", "words"), WRONG_EXTENDED.items(), ids=[text[-40:] for text in WRONG_EXTENDED])
def test_wrong_in_the_extended_dialect(statements, words):
    assert_refused(f"SCHEDULER s;\n{statements}", words, portable=False)


def test_limits_of_size():
    doubling = "".join(f"DEF f{n + 1}(s) = f{n}(s) + f{n}(s);" for n in range(200))
    assert "more than 65535 terms" in refusal(f"SCHEDULER s; DEF f0(s) = s.RTT; {doubling}").cause
    check(f"SCHEDULER s; {variables(1024)}")
    assert "more than 1024 variables" in refusal(f"SCHEDULER s; {variables(1025)}").cause
    check("SCHEDULER s;".ljust(256 * 1024))
    assert "256 KiB" in refusal("SCHEDULER s;".ljust(256 * 1024 + 1)).cause
    assert "65535 values" in refusal(f"SCHEDULER s; SET(R1, R1{'+R2' * 70000});").cause


@pytest.mark.parametrize("newline", ["\r\n", "\r", " \t\n"])
def test_byte_order_marks_and_line_ends_change_nothing(newline):
    source = "SCHEDULER s;\n//*** banner\n/* two\nlines */ SET(R1, 1);\n"
    assert dump("\ufeff" + source.replace("\n", newline)) == dump(source)
    error = refusal("\ufeff" + (source + "  oops").replace("\n", newline))
    assert (error.line, error.column) == (5, 3)
    assert refusal("\ufeffoops").column == 1
