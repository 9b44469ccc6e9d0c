"""The 14 ways in which the thesis's translator wrote something other than the network that was scored."""

import pytest
from support.translator import announcer, connect, pushes, subflow, wire

from neatmp._genome import load_genome
from neatmp._progmp import Packet
from neatmp.translator import make_model, original_model, translate

DOUBLE = original_model("double")
META = original_model("meta", [announcer(0), announcer(1)])


def chosen(links, *subflows, model=DOUBLE, runs=1):
    return pushes(connect(translate(wire(model, *links), model), *subflows), runs)


def node_values(source, nodes, *subflows):
    """Prints the nodes before the program chooses, and divides by the scale in their comments."""
    lines = source.split("/* ")
    scales = [float(next(part for part in lines if f"VAR {node} =" in part).split()[0]) for node in nodes]
    prints = "".join(f'PRINT("%u", {node});' for node in nodes)
    machine = connect(source.replace("IF (!RQ.EMPTY)", f"{prints} IF (!RQ.EMPTY)"), *subflows)
    while True:
        yield [int(text) / scale for text, scale in zip(machine.run().prints, scales, strict=True)]


@pytest.fixture
def listing(samples):
    return load_genome(samples / "genomes" / "thesis_input2.txt")


def test_the_thesis_example(listing):
    source = translate(listing, DOUBLE)
    assert next(node_values(source, ["n9", "n10"], subflow(1), subflow(2))) == pytest.approx([42.35, 9.64], abs=0.1)
    assert pushes(connect(source, subflow(1), subflow(2))) == [1]
    lossy = node_values(source, ["n13"], subflow(1, LOST_SKBS=1), subflow(2))
    assert [next(lossy)[0] for _ in range(3)] == pytest.approx([2.85, 6.02, 9.54], abs=0.02)
    exact = translate(listing, original_model("double", extended=True))
    subflows = subflow(1, RTT_MDEV=16_000), subflow(2, RTT_MDEV=16_000)
    assert next(node_values(exact, ["slot2_score"], *subflows)) == pytest.approx([5.26], abs=0.1)


def test_1_a_layer_gains_nothing():
    links = [("slot1_rtt_ms", 0, 1), ("slot2_rtt_ms", "h1", 1), ("h1", "h2", 1), ("h2", 1, 1)]
    assert chosen(links, subflow(1, 21), subflow(2, 20)) == [1]
    assert chosen(links, subflow(1, 20), subflow(2, 21)) == [2]


def test_2_a_loop_that_gains_saturates():
    links = [("slot1_lost_packets", "h1", 2.85), ("h1", "h1", 1.11), ("h1", 1, 1), ("slot1_rtt_ms", 0, 0.5)]
    # h1 runs 2.85, 6.01, 9.52, 13.4 ... against 10.
    assert chosen(links, subflow(1, LOST_SKBS=1), subflow(2), runs=200) == [1] * 3 + [2] * 197


@pytest.mark.parametrize(("first", "second"), [(0.49, 0.496565), (0.008, 0.009)])
def test_3_weights_keep_their_digits(first, second):
    assert chosen([("slot1_rtt_ms", 0, first), ("slot2_rtt_ms", 1, second)], subflow(1), subflow(2)) == [2]


def test_4_the_first_decision_is_settled():
    links = [("h2", 1, 1), ("h1", "h2", 1), ("slot2_cwnd_packets", "h1", 2), ("slot1_cwnd_packets", 0, 1)]
    assert chosen(links, subflow(1), subflow(2)) == [2]


def test_5_the_window_counts_segments():
    links = [("slot1_rtt_ms", 0, 1), ("slot2_cwnd_packets", 1, 1)]
    assert chosen(links, subflow(1, 20), subflow(2, cwnd=19)) == [1]
    assert chosen(links, subflow(1, 20), subflow(2, cwnd=21)) == [2]


def test_6_the_floor_of_rtt_var_is_no_deviation():
    links = [("slot1_cwnd_packets", 0, 0.25), ("slot2_rtt_var_ms", 1, 1)]
    assert chosen(links, subflow(1), subflow(2, RTT_VAR=200_000)) == [1]
    assert chosen(links, subflow(1), subflow(2, RTT_VAR=212_000)) == [2]
    links[1], exact = ("slot2_rtt_dev_ms", 1, 1), original_model("double", extended=True)
    assert chosen(links, subflow(1), subflow(2, RTT_MDEV=2 * 8000), model=exact) == [1]
    assert chosen(links, subflow(1), subflow(2, RTT_MDEV=3 * 8000), model=exact) == [2]


def test_7_loss_is_what_the_kernel_reports_now():
    first = subflow(1, LOST_SKBS=30)
    genome = wire(DOUBLE, ("slot1_cwnd_packets", 0, 1), ("slot1_lost_packets", 1, 1))
    machine = connect(translate(genome, DOUBLE), first, subflow(2))
    assert pushes(machine) == [2]
    first["LOST_SKBS"] = 0
    assert pushes(machine) == [1]


def test_8_slots_go_by_backup_flag_and_then_age():
    first, second = [("slot1_rtt_ms", 0, 1)], [("slot1_rtt_ms", 1, 1)]
    assert chosen(first, subflow(1), subflow(2)) == [1]
    assert chosen(first, subflow(2, IS_BACKUP=1), subflow(3)) == [3]
    assert chosen(second, subflow(2, IS_BACKUP=1), subflow(3)) == [2]
    assert chosen(second, subflow(1), subflow(2), subflow(3)) == [2]


@pytest.mark.parametrize("layout", ["double", "triple"])
def test_9_one_subflow_is_enough(layout):
    links = [("slot1_rtt_ms", 1, 8), ("slot2_rtt_ms", 0, -8), ("slot1_cwnd_packets", 0, 0.1)]
    assert chosen(links, subflow(5), model=original_model(layout), runs=3) == [5, 5, 5]


def test_10_a_full_window_waits_and_leaves_the_memory_alone():
    genome = wire(DOUBLE, ("slot1_rtt_ms", 0, 1), (0, 0, 0.5))
    run = connect(translate(genome, DOUBLE), subflow(1, in_flight=10), subflow(2)).run()
    assert (run.actions, run.changed_state) == ([], False)


@pytest.mark.parametrize("layout", ["single", "double", "meta"])
def test_11_reinjection_resends_what_is_missing_and_drops_the_rest(layout):
    model = original_model(layout)
    machine = connect(translate(wire(model), model), subflow(1), subflow(2), queued=0)
    machine.rq = [Packet(seq=1, sent_on=[1]), Packet(seq=2, sent_on=[1, 2])]
    actions = machine.run().actions + machine.run().actions
    assert [(action.kind, action.subflow, action.seq) for action in actions] == [("push", 2, 1), ("drop", None, 2)]


@pytest.mark.parametrize(("threshold", "member"), [(0.249, "1"), (0.251, "0")])
def test_12_a_ratio_is_a_fraction(threshold, member):
    genome = wire(META, ("rtt_ratio", 1, 1), ("subflows", 0, threshold / 2))
    assert connect(translate(genome, META), subflow(1, 10), subflow(2, 40)).run().prints == [member]


def test_13_min_rtt_in_a_pool_finds_any_id_and_probes():
    links = [("rtt_ratio", 0, 1), ("rtt_ratio", 1, 0.5)]
    assert chosen(links, subflow(1, 40), subflow(2, 10), model=make_model(), runs=52) == [2] * 50 + [1, 2]


def test_14_every_memory_survives_any_value():
    counters = [link for node in ("h1", "h2", "h3") for link in (("slot1_lost_packets", node, 1), (node, node, 1))]
    genome = wire(DOUBLE, *counters, ("h1", 0, 1), ("h2", 0, 1), ("h3", 0, 1))
    values = node_values(translate(genome, DOUBLE), ["n1000", "n1001", "n1002"], subflow(1, LOST_SKBS=1))
    assert [next(values) for _ in range(8)] == [[count] * 3 for count in range(1, 9)]
