"""Each level of compilation against an evaluator that shares only the parser with them."""

import random

import pytest
from support.precompiled import build_library
from support.progmp_evaluator import Connection, Evaluator, Item
from support.progmp_random import EDGES, random_program

from neatmp._progmp import Bytecode, Machine, Packet, Subflow, parse

SLOTS = ["USER", "USER3", "USER8"]
LEVELS = {"unoptimised": {"optimise": False}, "optimised": {"native": False}, "native": {}}


def draw_connection(seed):
    draw = random.Random(seed)

    def numbers(*names):
        return {name: draw.choice(EDGES) for name in names}

    def subflow(number):
        flags = {"IS_BACKUP": draw.random() < 0.4, "HAS_WINDOW_FOR": draw.random() < 0.7}
        return Item({"ID": number, **flags, **numbers("RTT", "CWND", "SIGNAL", *SLOTS)})

    def packet(seq):
        paths = {
            name: draw.sample([1, 2, 3], draw.randint(0, most)) for name, most in [("SENT_ON", 3), ("ACKED_ON", 1)]
        }
        return Item({"SEQ": seq, "PSH": draw.random() < 0.5, **paths, **numbers("LENGTH", "USER", "AGE_MS")})

    return Connection(
        subflows=[subflow(number) for number in range(draw.choice([0, 1, 2, 2, 3, 3, 4]), 0, -1)],
        queues={
            name: [packet(10 * i + j) for j in range(draw.randint(0, 5))] for i, name in enumerate(["Q", "QU", "RQ"], 1)
        },
        registers=[draw.choice(EDGES) for _ in range(32)],
        now_ms=draw.choice([0, 5, 2**32, 2**32 + 7]),
        send_window=draw.choice(EDGES),
    )


def mirror(connection, machine):
    machine.subflows = [
        Subflow(**{name: value for name, value in item.values.items() if name != "HAS_WINDOW_FOR"})
        for item in connection.subflows
    ]
    for subflow, item in zip(machine.subflows, connection.subflows, strict=True):
        subflow.has_window = item.values["HAS_WINDOW_FOR"]
    for name, queue in connection.queues.items():
        packets = [Packet(**{key.lower(): value for key, value in item.values.items()}) for item in queue]
        setattr(machine, name.lower(), packets)
    machine.registers = connection.registers
    machine.now_ms = connection.now_ms
    machine.send_window = connection.send_window
    return machine


def check_program(seed):
    source = random_program(seed)
    tree, connection = parse(source), draw_connection(seed)
    machines = {level: mirror(connection, Machine(source, seed=seed, **flags)) for level, flags in LEVELS.items()}
    evaluator = Evaluator(tree, connection, seed)
    for _ in range(3):
        expected = evaluator.run()
        runs = {level: machine.run() for level, machine in machines.items()}
        for level, run in runs.items():
            machine, context = machines[level], f"seed {seed}, {level}:\n{source}"
            assert (run.prints, run.penalized) == (expected.prints, expected.penalized), context
            assert [(action.subflow, action.seq, action.line) for action in run.actions] == expected.actions, context
            assert (run.changed_state, run.step_limit) == (expected.changed_state, False), context
            assert run.wake_after_ms == min(expected.wakes_ms, default=None), context
            assert machine.registers == connection.registers, context
            for subflow, item in zip(machine.subflows, connection.subflows, strict=True):
                assert [subflow[slot] for slot in SLOTS] == [item.values[slot] for slot in SLOTS], context
            for name, queue in connection.queues.items():
                assert [p.seq for p in getattr(machine, name.lower())] == [p.values["SEQ"] for p in queue], context
        plain, optimised, native = (run.wrapped_line for run in runs.values())
        assert (plain is not None) == expected.wrapped, context
        assert native == optimised, context
        # A packet list that needs no snapshot is filtered later, and only as far as it is used.
        assert optimised == plain or (plain is not None and keeps_packet_list(tree)), context


def keeps_packet_list(node):
    if (node.kind, node.type) in (("var", "packets"), ("foreach", "packet")):
        return True
    return node.kind in ("program", "block", "if", "foreach") and any(map(keeps_packet_list, node.children))


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_every_level_agrees_with_the_evaluator(first):
    for seed in range(first, first + 500):
        check_program(seed)


def test_programs_as_c_agree_with_the_evaluator(tmp_path, monkeypatch):
    """Compiling is slow, so this takes the programs that have an operation which no earlier one has."""
    seen = set()
    for seed in range(2000):
        source = random_program(seed)
        if new := {instruction.operation for instruction in Bytecode(source).code} - seen:
            seen |= new
            monkeypatch.setenv("NEATMP_PRECOMPILED", str(build_library(source, tmp_path / f"{seed}.so")))
            check_program(seed)
    assert len(seen) > 45
