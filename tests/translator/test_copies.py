"""A static network with a copy output."""

from pathlib import Path

import pytest
from support.physics import path, table
from support.runs import logged
from support.translator import announcer, connect, pushes, subflow, wire

from neatmp._errors import InputError
from neatmp._genome import load_genome
from neatmp._progmp import Packet
from neatmp._program import Program
from neatmp.translator import (
    Header,
    TrainedOn,
    genome_comment,
    load_model,
    make_model,
    read_header,
    start_genome,
    translate,
)

FIXTURE = Path(__file__).parents[1] / "fixtures/v1/copies.genome"
MODEL = make_model("static", ["base_delay", "is_backup"], copies=True)
# The shortest path scores best, and all but backups copy.
EAGER = translate(wire(MODEL, ("bias", 0, 1), ("base_delay", 0, -1), ("bias", 1, 1), ("is_backup", 1, -1)), MODEL)


def with_unacked(source, *subflows, carriers=((1,), (1,), (1,)), queued=0):
    machine = connect(source, *subflows, queued=queued)
    machine.qu = [Packet(seq=number + 1, sent_on=list(ids)) for number, ids in enumerate(carriers)]
    return machine


def sent(machine):
    return [(action.subflow, action.seq) for action in machine.run().actions]


def test_the_copy_is_the_newest_packet_that_the_subflow_lacks():
    assert sent(with_unacked(EAGER, subflow(1), subflow(2))) == [(2, 3)]
    assert sent(with_unacked(EAGER, subflow(1), subflow(2), carriers=[[1], [1], [1, 2]])) == [(2, 2)]
    assert sent(with_unacked(EAGER, subflow(1), subflow(2), carriers=[[2], [1, 2]])) == [(1, 1)]
    assert sent(with_unacked(EAGER, subflow(1), subflow(2), carriers=[[1, 2]])) == []


def test_only_a_subflow_whose_output_is_positive_copies():
    assert sent(with_unacked(EAGER, subflow(1), subflow(2), subflow(3, IS_BACKUP=1))) == [(2, 3)]
    assert sent(with_unacked(translate(start_genome(MODEL), MODEL), subflow(1), subflow(2))) == []


def test_no_copy_goes_while_new_data_waits_even_for_a_full_subflow():
    assert sent(with_unacked(EAGER, subflow(1, 10, in_flight=10), subflow(2, 50), queued=1)) == []


@pytest.mark.parametrize(("counts", "has_room"), [((10, 9, 0), True), ((9, 10, 0), False), ((9, 9, 1), False)])
def test_room_is_counted_as_linux_does(counts, has_room):
    second = subflow(2, 10, **dict(zip(("SKBS_IN_FLIGHT", "PACKETS_IN_FLIGHT", "QUEUED"), counts, strict=True)))
    for queued in (0, 1):
        assert pushes(with_unacked(EAGER, subflow(1), second, queued=queued)) == [2] * has_room


@pytest.mark.parametrize("full", [1, 2])
def test_of_equal_scores_one_with_room_wins(full):
    subflows = [subflow(number, in_flight=10 * (number == full)) for number in (1, 2)]
    assert pushes(connect(EAGER, *subflows)) == [3 - full]


def test_a_reinjection_goes_before_a_copy():
    machine = with_unacked(EAGER, subflow(1), subflow(2))
    machine.rq = [Packet(seq=1, sent_on=[1])]
    assert sent(machine) == [(2, 1)]


def test_no_number_of_packets_in_flight_ends_the_copying():
    assert pushes(with_unacked(EAGER, subflow(1), subflow(2), carriers=[[1]] * 20_000)) == [2]


def test_copies_keep_the_rules_in_a_lossy_simulation(tmp_path):
    paths = [path("a", "6Mbit", loss="2%"), path("b", "2Mbit", "20ms", loss="2%"), path("c", "1Mbit", "40ms")]
    text = "\n".join(['duration = "2s"', *paths, table("workload", type="objects", size="40kB", interval="100ms")])
    _, log = logged(text, EAGER.partition("SCHEDULER learned;")[2], tmp_path)
    carriers, copies = {}, 0
    for state in log:
        queues = state["queues"]
        for push in (action for action in state["actions"] if action["action"] == "push"):
            name, seq = push["path"], push["seq"]
            [target] = (s for s in state["subflows"] if s["path"] == name)
            assert target["PACKETS_IN_FLIGHT"] + target["QUEUED"] < target["CWND"]
            assert name not in carriers.get(seq, ())
            if seq in carriers and not queues["RQ"]:
                copies += 1
                assert not queues["Q"]
                assert seq == max(each for each, names in carriers.items() if name not in names)
            carriers.setdefault(seq, set()).add(name)
    assert copies > 100


def test_it_copies_as_a_pool_member():
    model = make_model("meta", ["queue"], [Program("eager", EAGER), announcer(1)])
    source = translate(wire(model, ("bias", 0, 0.1), ("queue", 1, 1)), model)
    assert sent(with_unacked(source, subflow(1), subflow(2))) == [(2, 3)]


def test_a_version_1_genome_still_opens():
    genome = load_genome(FIXTURE)
    model = load_model(genome, FIXTURE)
    assert model.output_names == ["score", "copy"]
    assert genome_comment(model).split() == genome.comment.split()
    source = translate(genome, model)
    assert read_header(Program("x", source)) == Header(
        "extended", (TrainedOn(("wifi", "lte"), (False, True), "cubic"),)
    )
    assert pushes(connect(source, subflow(1, 10), subflow(2, 40))) == [1]
    # At the first pace of 1.5 ms, 50 packets take 35 ms more than the RTT: 0.7 units. It copies below 0.25.
    for held, copiers in ((5, [2]), (50, [])):
        assert pushes(with_unacked(source, subflow(1, 10), subflow(2, 40, cwnd=99, in_flight=held))) == copiers


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("@slots 0", "@slots 2", "@slots does not go with"), ("@wait false", "@wait true", "@wait does not go with")],
)
def test_copies_go_with_no_other_outputs(old, new, cause):
    genome = load_genome(FIXTURE)
    with pytest.raises(InputError, match=cause):
        load_model(genome.with_comment(genome.comment.replace(old, new)))


def test_a_meta_scheduler_has_no_copy_output():
    with pytest.raises(InputError, match="leaves copies to its pool"):
        make_model("meta", copies=True)
