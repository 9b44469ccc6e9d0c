"""Each action of a rule, on a mock connection, and the normal form of a rule set."""

import pytest
from support.translator import connect, pushes, subflow, wire

from neatmp._progmp import Packet
from neatmp.translator import make_model
from neatmp.translator.policies.full import OUTPUTS
from neatmp.translator.rules import RuleSet, program_of_rules, rules_of_network
from neatmp.translator.rules.language import vocabulary_of

MODEL = make_model("full")
IN_FLIGHT = [Packet(seq=seq, sent_on=[1]) for seq in (0, 1400)]


def two_paths(rules, near=(), queued=10, unacknowledged=()):
    """RTTs of 20 and 60 ms, and a millisecond for each packet."""
    paths = subflow(1, 20, PACE_US=1000, **dict(near)), subflow(2, 60, PACE_US=1000)
    machine = connect(program_of_rules(MODEL, rules), *paths, queued=queued)
    machine.qu = list(unacknowledged)
    return machine


@pytest.mark.parametrize(("in_flight", "chosen"), [(9, 1), (10, 2)])
def test_without_rules_a_packet_takes_the_lowest_rtt_that_has_room_whatever_it_costs(in_flight, chosen):
    assert pushes(two_paths("", near={"in_flight": in_flight, "IS_BACKUP": 1})) == [chosen]


@pytest.mark.parametrize(("action", "acted"), [("divert", [2]), ("copy", [2, 1]), ("wait", [])])
@pytest.mark.parametrize("held", [35, 36])
def test_a_rule_acts_on_a_new_packet_once_its_test_holds(action, acted, held):
    rules, near = f"{action}: queue_ms(best) * 2 > base_ms(other) + 10", {"cwnd": 99, "in_flight": held}
    assert pushes(two_paths(rules, near, unacknowledged=IN_FLIGHT)) == (acted if held > 35 else [1])


def test_the_first_rule_that_holds_acts_and_none_waits_on_an_idle_connection():
    assert pushes(two_paths("wait:\ndivert:", unacknowledged=IN_FLIGHT)) == []
    assert pushes(two_paths("divert:\nwait:", unacknowledged=IN_FLIGHT)) == [2]
    assert pushes(two_paths("wait:")) == [1]


@pytest.mark.parametrize(("action", "seq"), [("rescue", 0), ("repeat", 1400)])
@pytest.mark.parametrize("oldest_ms", [70, 71])
def test_an_overdue_packet_is_sent_again_and_a_timer_watches_until_then(action, seq, oldest_ms):
    run = two_paths(f"{action}: overdue_ms(carrier) > 50", {"OLDEST_MS": oldest_ms}, 0, IN_FLIGHT).run()
    done = [(each.subflow, each.seq) for each in run.actions], run.wake_after_ms
    assert done == (([(2, seq)], None) if oldest_ms > 70 else ([], 5))


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("wait: 5 + 3 < age_ms + queue_ms(best)", "wait: age_ms + queue_ms(best) > 8"),
        ("wait: held(best) < 1 AND waiting < 2", "wait: held(best) == 0"),
        ("copy: costly(other) > 1\nrescue:", "rescue: "),
        ("wait: age_ms > 9\nwait: held(best) > 2 AND age_ms > 9", "wait: age_ms > 9"),
    ],
)
def test_rules_that_mean_the_same_have_one_text(text, normal):
    assert RuleSet.from_text(text, vocabulary_of(MODEL)).to_text() == normal


def test_a_networks_sums_become_tests_also_through_a_hidden_node():
    limit, patience = OUTPUTS.index("limit"), OUTPUTS.index("patience")
    links = [("queue_ms", "h1", 4), ("h1", limit, 0.5), ("base_ms", limit, -1), ("bias", limit, -0.6)]
    links += [("silence_ms", OUTPUTS.index("risk"), 1), ("bias", patience, 0.25), ("waiting", patience, 3)]
    assert rules_of_network(wire(MODEL, *links), MODEL, has_costly=False).to_text().split("\n") == [
        "rescue: waiting == 0 AND silence_ms(carrier) > 25",
        "wait: held(best) > 1 AND queue_ms(best) > base_ms(best) / 2 + 30",
    ]
