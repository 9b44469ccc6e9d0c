"""The shortcuts of the x86-64 code: slots in registers, products for quotients, and no check within a bound."""

import random

import pytest

from neatmp._progmp import Machine, Packet, Subflow

LARGEST = 2**32 - 1


def run(statements, *registers):
    machine = Machine(f"SCHEDULER s; {statements}")
    machine.subflows = [Subflow(ID=2, CWND=20), Subflow(ID=1, CWND=10)]
    machine.q = [Packet(seq=1, length=7)]
    machine.registers = list(registers)
    return machine.run(), machine.registers


@pytest.mark.parametrize("most", [5000, 2**20, 2**31, LARGEST])
def test_division_by_a_constant_is_exact_up_to_the_bound(most):
    draw = random.Random(most)
    for divisor in [3, 7, 10, 1000, 1400, 8000, 10**9, LARGEST, *(draw.randrange(3, 2**bits) for bits in range(3, 33))]:
        multiple = most // divisor * divisor
        for value in (most, multiple, max(multiple - 1, 0)):
            _, registers = run(f"VAR n = MIN(R1, {most}); SET(R2, n / {divisor}); SET(R3, n % {divisor});", value)
            assert tuple(registers[1:3]) == divmod(value, divisor)


@pytest.mark.parametrize(
    ("expression", "last_that_fits"),
    [
        ("R1 * 1000", LARGEST // 1000),
        ("MIN(R1, 65536) * MIN(R1, 65536)", 65535),
        ("MIN(R1, 100) + 4294967196", 99),
        ("4294967000 + MIN(R1, 3) * 100", 2),
        ("R1 / 1000 * 1001", LARGEST // 1001 * 1000 + 999),
        ("R1 % 6 * 858993460", 4),
        ("MAX(MIN(R1, 5), 2) * 858993460", 4),
        ("SUBFLOWS.SUM(s => MIN(R1, 2)) * 1073741824", 1),
    ],
)
def test_a_wrap_is_seen_at_the_edge_of_a_bound(expression, last_that_fits):
    lines = [run(f"SET(R2, {expression});", last_that_fits + extra)[0].wrapped_line for extra in (0, 1)]
    assert lines == [None, 1]


def test_more_values_than_registers_outlive_loops_and_calls():
    values = "".join(f"VAR v{n} = R1 + {n};" for n in range(30))
    weighted = " + ".join(f"v{n} * {n + 1}" for n in range(30))
    _, registers = run(
        f"{values} FOREACH (VAR s IN SUBFLOWS) {{ SET(R2, R2 + Q.TOP.LENGTH * s.CWND + {weighted}); }}", 5
    )
    assert registers[1] == 7 * 30 + 2 * sum((5 + n) * (n + 1) for n in range(30))
