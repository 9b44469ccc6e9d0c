import pytest
from support.translator import connect, pushes, subflow, wire

from neatmp.translator import make_model, start_genome, translate


@pytest.mark.parametrize("slots", [0, 1, 2, 3])
def test_wait_holds_only_while_something_is_in_flight(slots):
    model = make_model("static", slots=slots)
    source = translate(wire(model, ("bias", 0, 1), ("bias", len(model.output_names) - 1, 2)), model)
    assert pushes(connect(source, subflow(1), subflow(2, in_flight=1))) == []
    assert len(pushes(connect(source, subflow(1), subflow(2)))) == 1


def test_one_network_fits_any_number_of_paths():
    model = make_model("static", ["rtt_relative", "window_open"])
    source = translate(wire(model, ("rtt_relative", 0, 1), ("window_open", 0, 2)), model)
    for count in range(2, 9):
        subflows = [subflow(number, 100 - number, in_flight=10 * (number == count)) for number in range(1, count + 1)]
        assert pushes(connect(source, *subflows)) == [count - 1]


def test_each_subflow_has_its_own_memory():
    model = make_model("static", ["lost_packets"])
    genome = wire(model, ("lost_packets", "h1", 1), ("h1", "h1", 0.5), ("h1", 0, -1), ("bias", 0, 8))
    first, second = subflow(1, LOST_SKBS=1), subflow(2, LOST_SKBS=6)
    machine = connect(translate(genome, model), first, second)
    assert pushes(machine) == [1]
    second["LOST_SKBS"] = 0
    # The first subflow's h1 runs 1.5, 1.75, 1.875, and the second's 3, 1.5, 0.75.
    assert pushes(machine, 3) == [1, 2, 2]


@pytest.mark.parametrize("objective", ["thesis", "goodput", "latency", "cost", "mine.py:score"])
@pytest.mark.parametrize(("mode", "slots"), [("meta", 0), ("static", 0), ("static", 2)])
def test_every_default_is_portable_and_starts_from_zero(mode, slots, objective):
    model = make_model(mode, slots=slots, objective=objective)
    genome = start_genome(model)
    assert model.dialect == "portable"
    assert [gene.weight for gene in genome.genes] == [0] * (len(model.sensors) + 1) * len(model.output_names)
    assert pushes(connect(translate(genome, model), subflow(1))) == [1]
