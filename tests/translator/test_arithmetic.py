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
from neatmp.translator import INPUTS, DoesNotFit, make_model, translate
from neatmp.translator.arithmetic import MAX_EXCESS, at_most, excess, times
from neatmp.translator.expression import literal
from neatmp.translator.reference import Evaluator
from neatmp.translator.words import register, scope_of

MODELS = models()


@pytest.mark.parametrize("name", INPUTS)
def test_an_input_matches_its_formula_and_stays_in_range(name):
    item, rng = INPUTS[name], random.Random(1)
    replay = Replay(item.probe, item.registers)
    for _ in range(40):
        state = random_state(rng) | {"time_ms": 5000}
        for logged in state["subflows"]:
            logged |= {"pace_us": rng.choice((12, 1500, 100_000)), "progress_ms": 5000 - int(2 ** rng.uniform(0, 12))}
        [printed] = replay.enter(state).run().prints
        value = item.expression.value(scope_of(state, state["subflows"][0]))
        assert int(printed) == pytest.approx(value, abs=2e-3 * item.scale)
        state = extreme_state(rng)
        for logged in state["subflows"]:
            logged |= {"pace_us": rng.choice((0, 100_000)), "progress_ms": rng.choice((0, 999_999))}
        run = replay.enter(state).run()
        assert run.wrapped_line is None
        assert 0 <= int(run.prints[0]) <= item.expression.high


@given(st.integers(0, MAX_EXCESS), st.integers(0, 3 * 10**9))
def test_excess_is_relu(plus, minus):
    text = excess(register("R1").within(0, MAX_EXCESS), register("R2").within(0, 3 * 10**9)).text
    machine = connect(f'SCHEDULER relu; PRINT("%u", {text});')
    machine.registers = [plus, minus]
    assert machine.run().prints == [str(max(0, plus - minus))]


@given(st.integers(0, WORD) | st.integers(0, 20), st.integers(1, MAX_EXCESS) | st.integers(1, 20))
def test_at_most_is_the_minimum_of_any_integer(value, limit):
    machine = connect(f'SCHEDULER least; PRINT("%u", {at_most(register("R1"), limit).text});')
    machine.registers = [value]
    run = machine.run()
    assert (run.prints, run.wrapped_line) == ([str(min(value, limit))], None)


@given(st.floats(1e-7, 2))
def test_times_is_close(factor):
    product = times(literal(MAX_EXCESS), factor, 1e-4)
    assert product.high == pytest.approx(MAX_EXCESS * factor, rel=2e-4, abs=1)


@pytest.mark.parametrize("build", [lambda x: x + 1, lambda x: x * 2, lambda x: x - 1])
def test_an_expression_that_could_wrap_cannot_be_built(build):
    with pytest.raises(DoesNotFit):
        build(register("R1"))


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


@pytest.mark.parametrize("name", MODELS)
def test_the_reference_agrees_with_neats_own_network(name):
    model, rng = MODELS[name], random.Random(4)
    for hidden in range(6):
        genome = random_genome(model, rng, hidden, recurrent=hidden % 4)
        decision = Evaluator(genome, model).decide(random_state(rng))
        for inputs, outputs in zip(decision.inputs, decision.outputs, strict=True):
            assert outputs == pytest.approx(Network(genome).step(inputs.tolist()))


def test_the_references_memory_agrees_with_neats_own_network():
    model, rng = MODELS["meta, default"], random.Random(4)
    genome = random_genome(model, rng, hidden=4, recurrent=3)
    ours, theirs = Evaluator(genome, model), Network(genome)
    for _ in range(2):
        decision = ours.decide(random_state(rng))
        assert decision.outputs[0] == pytest.approx(theirs.step(decision.inputs[0].tolist()))
        assert decision.outputs == pytest.approx(ours.outputs(decision.inputs, decision.memory))
        ours.advance()
    assert decision.memory.any()


@pytest.mark.parametrize("weight", [1e12, 1e308])
def test_a_range_too_wide_for_32_bits_does_not_fit(weight):
    model = make_model()
    with pytest.raises(DoesNotFit, match="range"):
        translate(wire(model, ("rtt_ratio", "h1", weight), ("h1", 1, weight)), model)


def test_vanishing_weights_are_harmless():
    model = make_model()
    genome = wire(model, ("rtt_ratio", "h1", 1e-300), ("h1", "h1", 0.5), ("h1", 1, 1e-300), ("bias", 0, 1))
    assert connect(translate(genome, model), subflow(1)).run().actions
