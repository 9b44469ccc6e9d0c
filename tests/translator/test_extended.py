"""An extended program is for people to read, and decides as the portable one does."""

import random
import re
from dataclasses import replace

import pytest
from support.translator import (
    Replay,
    announcer,
    connect,
    extreme_state,
    models,
    random_genome,
    random_states,
    subflow,
    wire,
)

from neatmp._program import Program
from neatmp.translator import make_model, translate

MODELS = models()
PORTABLE = {name: model for name, model in MODELS.items() if model.dialect == "portable"}


def decisions(source, model, states):
    replay = Replay(source, model.resources.pool.application_registers)
    runs = [replay.enter(state).run() for state in states]
    return [([action.subflow for action in run.actions], run.prints) for run in runs]


def declared(source):
    return re.findall(r"(?m)^(?:VAR|DEF) (\w+)", source)


@pytest.mark.parametrize("name", PORTABLE)
def test_both_dialects_decide_alike(name):
    portable, rng = PORTABLE[name], random.Random(5)
    states = random_states(rng, 50) + [extreme_state(rng) for _ in range(15)]
    for number in range(6):
        genome = random_genome(portable, rng, hidden=number, recurrent=number % 2)
        first, second = (translate(genome, model) for model in (portable, replace(portable, extended=True)))
        assert decisions(first, portable, states) == decisions(second, portable, states)


@pytest.mark.parametrize("name", MODELS)
def test_no_scaffolding_and_no_numbered_state(name):
    model = replace(MODELS[name], extended=True)
    inputs = [(sensor.name, "h1", 1) for sensor in model.sensors]
    outputs = [link for n in range(len(model.output_names)) for link in (("h1", n, 1), (inputs[0][0], n, -0.1))]
    source = translate(wire(model, *inputs, ("h1", "h1", 0.5), *outputs), model)
    assert "previous_" in source
    assert not re.search(r"% 1000000000|1000000000 %|USER\d|SET_USER|SET\(R\d", source)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"mode": "static"}, ["score", "wait"]),
        ({"mode": "static", "copies": True}, ["score", "copy"]),
        ({"mode": "static", "slots": 2}, ["slot1_score", "slot2_score", "wait"]),
        ({"pool": [announcer(7)] * 2}, ["member1_member7", "member2_member7"]),
        ({}, ["min_rtt_50", "round_robin"]),
    ],
)
def test_outputs_have_their_names(options, names):
    model = make_model(inputs=["queue"], extended=True, **options)
    source = translate(wire(model, *(("queue", output, 1 + output) for output in range(len(names)))), model)
    assert [name for name in declared(source) if name in names] == names
    assert not re.search(r"\bn\d+\b", source)


def test_a_members_name_may_be_anything():
    names = ["Q", "R1", "queue", "n7", "fastest", "twin", "twin", "previous_twin", "MIN"]
    pool = [Program(name, f'SCHEDULER {name}; VAR twin = 7; PRINT("%u", twin + {n});') for n, name in enumerate(names)]
    model = make_model("meta", ["queue", "fastest_rtt"], pool, extended=True)
    for winner in range(len(names)):
        links = [link for n in range(len(names)) for link in (("queue", n, 0.1), ("fastest_rtt", n, 0.1), (n, n, 0.1))]
        source = translate(wire(model, *links, ("bias", winner, 1)), model)
        assert connect(source, subflow(1)).run().prints == [str(7 + winner)]


@pytest.mark.parametrize("extended", [False, True])
@pytest.mark.parametrize(
    "idle",
    [
        [("cwnd_ratio", "h1", 1), ("bias", "h1", -2), ("h1", 1, 1e-3)],  # never above 0
        [("cwnd_ratio", 1, 1e-12)],  # rounds to 0
        [("cwnd_ratio", "h1", 1), ("h1", "h1", 0.5), ("h1", 1, 1e-13)],  # with a memory
    ],
)
def test_what_has_no_effect_is_left_out(idle, extended):
    model, links = make_model(extended=extended), [("rtt_ratio", 1, 1), ("bias", 0, 0.5)]
    assert translate(wire(model, *links, *idle), model) == translate(wire(model, *links), model)


def test_a_member_whose_output_is_never_positive_is_left_out_with_the_network():
    model = make_model()
    source = translate(wire(model, ("rtt_ratio", 1, 1), ("bias", 1, -1.5), ("cwnd_ratio", 0, 1)), model)
    assert "which the network always chooses" in source
    assert not {"rtt_ratio", "cwnd_ratio"} & set(declared(source))
