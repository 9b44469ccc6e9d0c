"""Members must behave inside a meta scheduler as they do alone."""

import random
from dataclasses import replace

import pytest
from support.translator import Replay, announcer, connect, program, pushes, random_genome, random_state, subflow, wire

from neatmp._errors import InputError
from neatmp._files import shipped
from neatmp._progmp import Packet, check
from neatmp._program import Program, load_scheduler
from neatmp.translator import DoesNotFit, make_model, translate
from neatmp.translator.member import Member

SEND = "SUBFLOWS.GET(0).PUSH(Q.POP());"


def switch(*pool, memory=False, **options):
    """A meta scheduler whose member is the one that the packet's tag names."""
    model = make_model("meta", ["tag"], pool, **options)
    # Output i is the tangent of tag^2 at i, plus 1.
    links = [link for i in range(len(pool)) for link in (("tag", i, 2 * i / 8), ("bias", i, (1 - i * i) / 8))]
    remembers = [("bias", "h1", 1), ("h1", "h1", 0.5), ("h1", 0, 0.001)] * memory
    return Program(model.name, translate(wire(model, *links, *remembers), model))


def run_tagged(machine, tags):
    prints = []
    for tag in tags:
        machine.q = [Packet(user=tag)]
        prints += machine.run().prints
    return prints


def trace(source, tag=0):
    """What a program does over a fixed series of states, each with a packet to send and room for it."""
    rng, replay, done = random.Random(5), Replay(source), []
    for step in range(150):
        state = random_state(rng) | {"tag": tag}
        state["subflows"][0] |= {"SKBS_IN_FLIGHT": 0, "PACKETS_IN_FLIGHT": 0, "QUEUED": 0}
        machine = replay.enter(state)
        machine.now_ms = 10 * step
        machine.rq = [Packet(seq=99, sent_on=rng.sample(range(1, 5), 2))] * (rng.random() < 0.2)
        run = machine.run()
        done.append(([(action.kind, action.subflow, action.seq) for action in run.actions], run.prints))
    return done


def fully_inlined(member):
    prepared = Member(member)
    return f"SCHEDULER inlined;\n{prepared.text({}, len(prepared.inlinings), [])}"


@pytest.mark.parametrize("name", shipped("scheduler"))
def test_a_shipped_scheduler_is_the_same_in_a_pool_and_without_its_variables(name):
    member = load_scheduler(name)
    alone = trace(member.source, tag=1)
    assert trace(switch(load_scheduler("min_rtt_30"), member, memory=True, extended=True).source, tag=1) == alone
    assert trace(fully_inlined(member), tag=1) == alone


@pytest.mark.parametrize(
    "body",
    [
        'VAR old = R1; SET(R1, R1 + 1); PRINT("%u", old);',
        'VAR old = R1; VAR older = old + 1; SET(R1, R1 + 1); PRINT("%u", older);',
        'VAR old = R1; FOREACH (VAR s IN SUBFLOWS) { PRINT("%u", old); SET(R1, R1 + 1); }',
        'VAR old = R1; IF (SUBFLOWS.COUNT > 1) { SET(R1, R1 + 1); } PRINT("%u", old);',
        'VAR s = SUBFLOWS.GET(0); VAR old = s.USER; s.SET_USER(s.USER + 1); PRINT("%u", old);',
        f'VAR length = Q.COUNT; VAR head = Q.TOP; {SEND} PRINT("%u", length + head.USER);',
        'VAR coin = RANDOM % 9; PRINT("%u", coin + 9 - coin);',
        'VAR s = SUBFLOWS.GET(0); VAR own = s.ID; PRINT("%u", SUBFLOWS.FILTER(s => s.ID < own).COUNT);',
        'VAR a = Q.COUNT; VAR b = a + 1; IF (b > 1) { VAR a = 70; PRINT("%u", b * a); }',
        'VAR sum = Q.COUNT + 1; VAR few = !(sum > 3); IF (!few) { PRINT("%u", 100 - sum); }',
        f'VAR n5 = 3; VAR tag = 4; VAR n1000 = 5; {SEND} PRINT("%u", n5 + tag + n1000);',
        "SUBFLOWS.GET(RANDOM % SUBFLOWS.COUNT).PUSH(Q.POP());",
        "SUBFLOWS.GET(0).PUSH(Q.GET(RANDOM % 3));",
        "SUBFLOWS.GET(0).PUSH(Q.FILTER(p => RANDOM % 1 == 0).POP());",
        "",
        'STATE tag, n5; SET(tag, tag + 1); VAR old = tag; SET(tag, tag * 2 % 99); PRINT("%u", old + n5);',
        f'SUBFLOW_STATE n; VAR s = SUBFLOWS.GET(0); VAR old = s.n; SET(s.n, s.n + 2); {SEND} PRINT("%u", old);',
        'VAR s = SUBFLOWS.GET(0); SET(s.USER3, s.USER3 + 1); PRINT("%u", s.USER3);',
        f'VAR one = R1; DEF tag(s) = s.ID + R1 + one; SET(R1, R1 + 1); {SEND} PRINT("%u", tag(SUBFLOWS.GET(0)));',
        "DEF coin(s) = RANDOM % 2 == 0; SUBFLOWS.FILTER(s => coin(s)).GET(0).PUSH(Q.POP());",
        f'STATE previous_n1000; SET(previous_n1000, previous_n1000 + 1); {SEND} PRINT("%u", previous_n1000);',
    ],
)
def test_rewriting_keeps_the_meaning(body):
    member = program(body)
    alone = trace(member.source, tag=1)
    assert trace(fully_inlined(member), tag=1) == alone
    assert trace(switch(announcer(0), member, memory=True).source, tag=1) == alone


def counter(name):
    return program(
        f"""VAR s = SUBFLOWS.GET(0);
        SET(R1, R1 + 1); s.SET_USER(s.USER + 10); PRINT("{name} %u", R1 + s.USER);
        IF (R1 < 2) {{ RETURN; }}
        {SEND}""",
        name,
    )


def test_only_the_chosen_member_runs_and_each_keeps_its_own_state():
    meta = switch(counter("a"), counter("b"))
    assert '@dialect "extended"' in meta.header
    assert run_tagged(connect(meta.source, subflow(1)), [0, 0, 1, 0, 1]) == ["a 11", "a 22", "b 11", "a 33", "b 22"]


def test_members_keep_named_state_of_the_same_name_apart():
    named = program(
        """STATE runs; SUBFLOW_STATE tens; DEF sum(s) = runs + s.tens; VAR s = SUBFLOWS.GET(0);
        SET(runs, runs + 1); SET(s.tens, s.tens + 10); PRINT("%u", sum(s));"""
    )
    machine = connect(switch(named, counter("a"), named, memory=True).source, subflow(1))
    assert run_tagged(machine, [0, 0, 2, 1, 0, 2]) == ["11", "22", "11", "a 11", "33", "22"]
    with pytest.raises(InputError, match="run out of USER slots"):
        make_model(pool=[named] * 9 + [counter("a")])
    with pytest.raises(InputError, match="run out of registers"):
        make_model(pool=[program("STATE a, b, c;")] * 9)


def test_meta_in_meta():
    inner = switch(counter("a"), counter("b"), counter("c"), memory=True, name="inner")
    outer = switch(counter("d"), inner, inner, memory=True)
    assert run_tagged(connect(outer.source, subflow(1)), [0, 1, 2, 1, 0]) == ["d 11", "b 11", "c 11", "b 22", "d 22"]


@pytest.mark.parametrize("slots", [0, 2])
def test_a_learned_static_scheduler_is_the_same_two_levels_down(slots):
    model = make_model("static", slots=slots)
    static = Program("static", translate(random_genome(model, random.Random(8), hidden=3, recurrent=1), model))
    nested = switch(announcer(0), switch(load_scheduler("round_robin"), static, memory=True), memory=True)
    alone = trace(static.source, tag=1)
    assert len({tuple(actions) for actions, _ in alone}) > 3
    assert trace(nested.source, tag=1) == alone


def test_eight_extended_members():
    state = "".join(f"VAR v{n} = RANDOM % 1;" for n in range(20)) + "SET(R7, R7 + 1); SET(R8, R8 + R7); // sums\n"
    pool = [program(f'{state} SUBFLOWS.GET(0).SET_USER3(R8); PRINT("%u", SUBFLOWS.GET(0).USER3);') for _ in range(8)]
    machine = connect(switch(*pool, memory=True).source, subflow(1))
    assert run_tagged(machine, [*range(8)] * 3) == ["1"] * 8 + ["3"] * 8 + ["6"] * 8


def test_application_registers_stay_where_they_are():
    declared = Program("a", '/* @register R6 */ SCHEDULER a; PRINT("%u", R6); SET(R6, 0);')
    meta = switch(declared, program('PRINT("%u", R5);'), counter("c"))
    machine = connect(meta.source, subflow(1))
    machine.registers = [1, 2, 3, 0, 5, 6]
    assert run_tagged(machine, [2, 0, 1]) == ["c 11", "6", "5"]
    assert meta.application_registers == {"R5", "R6"}


def test_each_member_keeps_its_own_constants():
    meta = switch(*map(load_scheduler, ["single_path:R1=3", "single_path:R1=2", "single_path"]))
    machine = connect(meta.source, subflow(1), subflow(2), subflow(3))
    machine.q = [Packet(user=tag) for tag in (0, 1, 2)]
    assert pushes(machine, 3) == [3, 2, 1]


def test_memory_advances_only_with_a_push():
    model = make_model("meta", ["rtt_ratio"], [announcer(0), announcer(1)])
    genome = wire(model, ("bias", 1, 1), (1, 1, 1), ("bias", 0, 2.5))
    only = subflow(1, in_flight=10)
    machine = connect(translate(genome, model), only)
    assert not any(machine.run().changed_state for _ in range(5))
    only["SKBS_IN_FLIGHT"] = 0
    assert [machine.run().prints[0] for _ in range(4)] == ["0", "0", "1", "1"]


def test_a_member_that_resends_runs_with_an_empty_queue():
    machine = connect(switch(*map(load_scheduler, ["redundant", "min_rtt"])).source, subflow(1), subflow(2), queued=0)
    machine.qu = [Packet(sent_on=[1])]
    assert pushes(machine) == [2]


def test_the_thesis_pools_stay_portable_with_hidden_and_recurrent_nodes():
    rng = random.Random(6)
    static_model = make_model("static", ["lost", "rtt", "cwnd", "in_flight"], slots=2, name="static_neat")
    meta2 = make_model("meta", ["rtt_ratio", "rtt_var_ratio", "cwnd_ratio", "subflows"])
    for _ in range(10):
        static = Program("static_neat", translate(random_genome(static_model, rng, 3, 1), static_model))
        for model in (meta2, replace(meta2, pool=(*meta2.pool, static))):
            check(translate(random_genome(model, rng, hidden=5, recurrent=3), model), portable=True)


def test_too_much_memory_does_not_fit_the_portable_dialect():
    model = make_model()
    links = [link for n in range(6) for link in (("bias", f"h{n}", 1), (f"h{n}", f"h{n}", 0.5), (f"h{n}", 1, 1))]
    with pytest.raises(DoesNotFit, match="remember 6 values"):
        translate(wire(model, *links), model)
    assert "STATE previous_n1000, " in translate(wire(model, *links), replace(model, extended=True))


@pytest.mark.parametrize(("mode", "slots"), [("meta", 0), ("static", 0), ("static", 2)])
def test_a_network_that_would_grow_exponentially_when_inlined_does_not_fit(mode, slots):
    model, nodes = make_model(mode, ["queue"], slots=slots), 300
    ladder = [(f"h{n}", f"h{n + step}", 0.5) for n in range(nodes) for step in (1, 2)]
    with pytest.raises(DoesNotFit):
        translate(wire(model, ("queue", "h0", 1), *ladder, (f"h{nodes}", 1, 1)), model)


def test_dead_nodes_leave_no_trace():
    model = make_model()
    links = [("rtt_ratio", 1, 1), ("bias", 0, 0.5)]
    dead = [("cwnd_ratio", "h1", -1), ("h1", 1, 3), ("bias", "h2", 1), ("h3", "h3", 2), ("h3", 0, 1), ("bias", 1, 0)]
    assert translate(wire(model, *links, *dead), model) == translate(wire(model, *links), model)


def test_a_pool_with_too_much_state_is_refused():
    with pytest.raises(InputError, match="run out of USER slots"):
        make_model(pool=[load_scheduler("min_rtt_50")] * 10)
