"""The integer program against the floating-point network, and at the ends of 32 bits."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.translator import (
    WORD,
    Replay,
    agreement,
    connect,
    extreme_state,
    models,
    random_genome,
    random_state,
    random_states,
    subflow,
    wire,
)

from neatmp._neat import Network
from neatmp._progmp import check
from neatmp.translator import INPUTS, DoesNotFit, make_model, translate
from neatmp.translator.arithmetic import MAX_EXCESS, Integer, excess, times
from neatmp.translator.reference import Evaluator

MODELS = models()


def probe(item):
    """A program that prints the input, for the newest subflow. The caller sets what the meter would have stored."""
    variables = [*([(item.group.name, item.group.expression)] if item.group else []), *item.shared]
    meter = "VAR meter_ms = CURRENT_TIME_MS % 1000000;" * item.metered
    declared = "".join(f"VAR {name} = {value};" for name, value in variables)
    return f'SCHEDULER probe; {meter} {declared} VAR s = SUBFLOWS.GET(0); PRINT("%u", {item.expression.text});'


@pytest.mark.parametrize("name", INPUTS)
def test_an_input_matches_its_formula_and_stays_in_range(name):
    item, rng = INPUTS[name], random.Random(1)
    check(probe(item), portable=not item.extended)
    replay = Replay(probe(item), [item.register] if item.register else [])
    for _ in range(40):
        state = random_state(rng) | {"time_ms": 5000}
        machine = replay.enter(state)
        for logged, mock in zip(state["subflows"], machine.subflows, strict=True):
            logged |= {"pace_us": rng.choice((12, 1500, 100_000)), "silent_ms": int(2 ** rng.uniform(0, 12))}
            mock["USER7"], mock["USER6"] = logged["pace_us"], 5000 - logged["silent_ms"]
        [printed] = machine.run().prints
        assert int(printed) / item.scale == pytest.approx(float(item.measure(state["subflows"][0], state)), abs=2e-3)
        machine = replay.enter(extreme_state(rng))
        for mock in machine.subflows:
            mock["USER7"], mock["USER6"] = rng.choice((0, 100_000, WORD)), rng.choice((0, 999_999, WORD))
        run = machine.run()
        assert run.wrapped_line is None
        assert 0 <= int(run.prints[0]) <= item.expression.high


@given(st.integers(0, MAX_EXCESS), st.integers(0, 3 * 10**9))
def test_excess_is_relu(plus, minus):
    text = excess(Integer("R1", 0, MAX_EXCESS), Integer("R2", 0, 3 * 10**9)).text
    machine = connect(f'SCHEDULER relu; PRINT("%u", {text});')
    machine.registers = [plus, minus]
    assert machine.run().prints == [str(max(0, plus - minus))]


@given(st.floats(1e-7, 2))
def test_times_is_close(factor):
    product = times(Integer("x", MAX_EXCESS, MAX_EXCESS), factor, 1e-4)
    assert product.high == pytest.approx(MAX_EXCESS * factor, rel=2e-4, abs=1)


@pytest.mark.parametrize("build", [lambda x: x + 1, lambda x: x * 2, lambda x: x - 1])
def test_an_expression_that_could_wrap_cannot_be_built(build):
    with pytest.raises(DoesNotFit):
        build(Integer("R1", 0, WORD))


@pytest.mark.parametrize("name", MODELS)
def test_same_choice_as_floating_point(name):
    model, rng, counts = MODELS[name], random.Random(2), Counter()
    states = random_states(rng, 75)
    for number in range(24):
        genome = random_genome(model, rng, hidden=number % 6, recurrent=number % 2)
        counts += agreement(genome, model, states)
    assert counts["same"] > 1000
    assert counts["different"] <= 0.01 * counts["same"]
    assert not counts["wrapped"]
    assert bool(counts["copied"]) == model.copies


@pytest.mark.parametrize("name", MODELS)
def test_no_wrap_at_the_extremes(name):
    """Registers too: an application may have written to those that hold the network's memory."""
    model, rng = MODELS[name], random.Random(3)
    for number in range(12):
        source = translate(random_genome(model, rng, hidden=number % 6, recurrent=1), model)
        replay = Replay(source, [f"R{n}" for n in range(1, 7)] if number % 2 else [])
        assert not any(replay.enter(extreme_state(rng)).run().wrapped_line for _ in range(40))


def test_the_reference_agrees_with_neats_own_network():
    model, rng = MODELS["meta, default"], random.Random(4)
    genome = random_genome(model, rng, hidden=4, recurrent=3)
    ours, theirs = Evaluator(genome, model), Network(genome)
    for _ in range(2):
        decision = ours.decide(random_state(rng))
        assert decision.outputs[0] == pytest.approx(theirs.step(decision.inputs[0].tolist()))
        assert decision.outputs == pytest.approx(ours.outputs(decision.inputs))
        ours.advance()


@pytest.mark.parametrize("weight", [1e12, 1e308])
def test_a_range_too_wide_for_32_bits_does_not_fit(weight):
    model = make_model()
    with pytest.raises(DoesNotFit, match="range"):
        translate(wire(model, ("rtt_ratio", "h1", weight), ("h1", 1, weight)), model)


def test_vanishing_weights_are_harmless():
    model = make_model()
    genome = wire(model, ("rtt_ratio", "h1", 1e-300), ("h1", "h1", 0.5), ("h1", 1, 1e-300), ("bias", 0, 1))
    assert connect(translate(genome, model), subflow(1)).run().actions
