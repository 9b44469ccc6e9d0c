"""Each action of the full policy, on a mock connection, with weights whose effect can be worked out by hand."""

import random

import pytest
from support.translator import Replay, connect, extreme_state, pushes, random_state, subflow, wire

from neatmp._errors import InputError
from neatmp._progmp import Packet
from neatmp.translator import DoesNotFit, make_model, translate
from neatmp.translator.model import WAIT
from neatmp.translator.policies.full import OUTPUTS
from neatmp.translator.reference import Evaluator

MODEL = make_model("full")
BY_RTT = ("base_ms", "arrival", 1)


def genome(*links):
    return wire(MODEL, *((a, OUTPUTS.index(b) if b in OUTPUTS else b, *rest) for a, b, *rest in links))


def two_paths(*links, near=(), far=(), queued=10):
    """RTTs of 20 and 60 ms, and a millisecond for each packet."""
    usual = {"PACE_US": 1000}
    paths = subflow(1, 20, **usual | dict(near)), subflow(2, 60, **usual | dict(far))
    return connect(translate(genome(BY_RTT, *links), MODEL), *paths, queued=queued)


@pytest.mark.parametrize(("held", "chosen"), [(39, 1), (41, 2)])
def test_a_packet_goes_where_it_arrives_first(held, chosen):
    assert pushes(two_paths(("queue_ms", "arrival", 1), near={"cwnd": 99, "in_flight": held})) == [chosen]


@pytest.mark.parametrize(("queued", "chosen"), [(39, []), (41, [2])])
def test_it_waits_for_a_full_subflow_that_would_still_be_sooner(queued, chosen):
    assert pushes(two_paths(("drain_ms", "wait", 1), near={"in_flight": 10}, queued=queued)) == chosen


@pytest.mark.parametrize(("limit", "held", "chosen"), [(0.25, 5, 1), (0.25, 6, 2), (0, 1, 1), (0, 2, 2)])
def test_a_limit_closes_a_subflow_but_leaves_it_two_packets(limit, held, chosen):
    links = ("held", "limit", 1), ("bias", "limit", -limit), ("bias", "wait", 8)
    assert pushes(two_paths(*links, near={"in_flight": held})) == [chosen]


@pytest.mark.parametrize(("idle_ms", "chosen"), [(400, [1]), (600, [2, 1])])
def test_an_idle_subflow_gets_a_copy(idle_ms, chosen):
    assert pushes(two_paths(("idleness", "copy", 1), ("bias", "copy", -0.5), far={"IDLE_MS": idle_ms})) == chosen


def test_while_no_data_waits_the_newest_packet_is_copied():
    machine = two_paths(("bias", "copy", 1), ("waiting", "copy", -2), queued=0)
    machine.qu = [Packet(seq=1, sent_on=[1]), Packet(seq=2, sent_on=[1]), Packet(seq=3, sent_on=[1, 2])]
    assert [(action.subflow, action.seq) for action in machine.run().actions] == [(2, 2)]
    machine.q = [Packet(seq=4)]
    assert pushes(machine) == [1]


@pytest.mark.parametrize(("oldest_ms", "rescued"), [(69, []), (71, [(2, 1400)])])
def test_an_overdue_packet_is_rescued_and_a_timer_watches_the_others(oldest_ms, rescued):
    machine = two_paths(("overdue_ms", "risk", 1), ("bias", "patience", 0.5), near={"OLDEST_MS": oldest_ms}, queued=0)
    machine.qu = [Packet(seq=0, sent_on=[1], acked_on=[1]), Packet(seq=1400, sent_on=[1])]
    run = machine.run()
    assert [(action.subflow, action.seq) for action in run.actions] == rescued
    assert run.wake_after_ms == (None if rescued else 5)


@pytest.mark.parametrize("mark", [{"IS_BACKUP": 1}, {"COST": 1000}])
@pytest.mark.parametrize(("age_ms", "chosen"), [(50, 2), (70, 1)])
def test_a_costly_subflow_is_spent_only_on_an_old_packet(mark, age_ms, chosen):
    machine = two_paths(("bias", "reserve", 1), ("age_ms", "reserve", -1), near=mark)
    machine.q = [Packet(age_ms=age_ms)]
    assert pushes(machine) == [chosen]


def test_a_timed_out_packet_goes_first_even_without_any_weight():
    machine = connect(translate(genome(), MODEL), subflow(1), subflow(2))
    machine.qu = machine.rq = [Packet(seq=7, sent_on=[2])]
    assert [(action.subflow, action.seq) for action in machine.run().actions] == [(1, 7)]


def random_network(rng):
    names = ["bias", *(sensor.name for sensor in MODEL.sensors)]
    ends = [(name, output) for output in ("arrival", "wait", "limit", "reserve", "h1") for name in rng.sample(names, 4)]
    return genome(*((*pair, round(rng.uniform(-1, 4), 2)) for pair in [*ends, ("h1", "arrival")]))


def test_the_program_chooses_as_the_network_does_and_never_wraps():
    rng, compared = random.Random(1), []
    for network in (random_network(rng) for _ in range(12)):
        replay, reference = Replay(translate(network, MODEL)), Evaluator(network, MODEL)
        assert not any(replay.enter(extreme_state(rng)).run().wrapped_line for _ in range(10))
        for state in (random_state(rng) | {"send_window": 10**6} for _ in range(40)):
            decision = reference.decide(state)
            if MODEL.has_choice(state, False) and decision.margin > 1e-3:
                compared.append(decision.choice)
                assert pushes(replay.enter(state)) == [decision.choice] * (decision.choice != WAIT)
    assert 20 < compared.count(WAIT) < len(compared) - 100


def test_it_has_neither_a_memory_nor_a_meter():
    with pytest.raises(DoesNotFit, match="recurrent"):
        translate(wire(MODEL, ("held", 0, 1), (0, 1, 1, True)), MODEL)
    with pytest.raises(InputError, match="use queue_ms"):
        make_model("full", [*MODEL.inputs, "queue_delay"])
