"""The meter, and the delay inputs that read it."""

import random
import re
from collections import Counter

import pytest
from support.physics import MSS, SUBFLOW_PAYLOAD_SHARE, path
from support.runs import logged
from support.translator import (
    METER_SLOTS,
    Replay,
    agreement,
    announcer,
    extreme_state,
    models,
    program,
    random_genome,
    random_states,
    subflow,
    wire,
)

from neatmp._errors import InputError
from neatmp._program import Program
from neatmp.translator import DoesNotFit, make_model, translate
from neatmp.translator.meter import CLOCK_MS, Meter
from neatmp.translator.pool import USER_SLOTS
from neatmp.translator.reference import Evaluator

SLOTS = METER_SLOTS.values()
METERED = {name: model for name, model in models().items() if model.resources.is_metered}
MODEL = make_model("static", ["queue_delay", "silence"])
GENOME = wire(MODEL, ("bias", 0, 9), ("queue_delay", 0, -1), ("silence", 0, -1))
SOURCE = translate(GENOME, MODEL)
# The same, but it prints each subflow's pace after the meter's work.
TELLING = SOURCE.replace("\nIF (Q.EMPTY", 'FOREACH (VAR t IN SUBFLOWS) { PRINT("%u", t.pace_us); } IF (Q.EMPTY', 1)
STATEMENTS = TELLING.partition("SCHEDULER learned;")[2]

OUTAGE = f"""duration = "2s"
{path("wifi", "3Mbit", loss="2%")}
{path("lte", "2Mbit", "25ms")}
[workload]
type = "objects"
size = "30kB"
interval = "100ms"
[[event]]
at = "0.6s"
links = ["wifi"]
loss = "100%"
[[event]]
at = "1s"
links = ["wifi"]
loss = "2%"
"""


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    _, log = logged(OUTAGE, STATEMENTS, tmp_path_factory.mktemp("outage"))
    assert any(s["PACKETS_IN_FLIGHT"] != s["SKBS_IN_FLIGHT"] for state in log for s in state["subflows"])
    return [state for state in log if state["subflows"]]


@pytest.mark.parametrize("control", ["cubic", "bbr"])
@pytest.mark.parametrize(("rate_mbps", "duration_s", "tolerance"), [(0.5, 6, 0.03), (4, 1, 0.04), (50, 0.15, 0.1)])
def test_the_pace_is_a_packets_time_on_the_link(control, rate_mbps, duration_s, tolerance, tmp_path):
    text = f'duration = "{duration_s}s"\ncongestion_control = "{control}"\n{path("only", f"{rate_mbps}Mbit")}'
    _, log = logged(text, STATEMENTS, tmp_path)
    packet_bytes = MSS / SUBFLOW_PAYLOAD_SHARE
    assert int(log[-1]["prints"][0]) == pytest.approx(8 * packet_bytes / rate_mbps, rel=tolerance)


def test_the_reference_has_the_programs_pace_in_every_simulated_run(recording):
    meter, paces = Meter(), set()
    for state in recording:
        for reading, printed in zip(meter.observe(state)["subflows"], map(int, state["prints"]), strict=True):
            assert printed in (0, reading["pace_us"])  # 0 until the subflow has held a packet
            paces.add(printed)
    assert len(paces) > 20


def test_the_reference_has_the_programs_readings_as_the_clock_turns_over():
    meter, replay = Meter(), Replay(SOURCE)
    states = random_states(random.Random(1), 600)
    assert states[0]["time_ms"] < CLOCK_MS < states[-1]["time_ms"]
    for state in states:
        machine = replay.enter(state)
        machine.run()
        for reading, mock in zip(meter.observe(state)["subflows"], machine.subflows, strict=True):
            if mock["USER8"]:
                assert (mock["USER7"], mock["USER6"]) == (reading["pace_us"], reading["progress_ms"])


@pytest.mark.parametrize("name", METERED)
def test_same_choice_as_floating_point_on_recorded_states(name, recording):
    model, rng, counts = METERED[name], random.Random(2), Counter()
    for number in range(2):
        counts += agreement(random_genome(model, rng, hidden=3 * number, recurrent=number), model, recording)
    assert counts["same"] > 500
    assert counts["different"] <= 0.002 * counts["same"]
    assert not counts["wrapped"]


def test_silence_is_the_time_past_the_rtt_in_units_of_the_longest_path():
    quiet, idle = subflow(1, rtt_ms=20, in_flight=3), subflow(2, rtt_ms=90)
    names = ("ID", "RTT", "RTT_MIN", "CWND", "SKBS_IN_FLIGHT", "PACKETS_IN_FLIGHT", "QUEUED")
    state = {"subflows": [{name: each[name] for name in names} for each in (quiet, idle)]}
    network = Evaluator(GENOME, MODEL)
    silences = [network.decide(state | {"time_ms": now}).inputs[:, 1].tolist() for now in (0, 20, 170, 9000)]
    assert silences == [[0, 0], [0, 0], [1.5, 0], [4, 0]]


@pytest.mark.parametrize("name", METERED)
def test_no_count_and_no_time_makes_it_wrap(name):
    model, rng = METERED[name], random.Random(3)
    for number in range(3):
        replay = Replay(translate(random_genome(model, rng, hidden=number, recurrent=1), model))
        assert not any(replay.enter(extreme_state(rng)).run().wrapped_line for _ in range(200))


def hoarder(count):
    """A member that counts its runs in so many slots, starting with those that the meter uses."""
    slots = USER_SLOTS[::-1][:count]
    steps = "".join(
        f'VAR {slot.lower()} = s.{slot} + 1; s.SET_{slot}({slot.lower()}); PRINT("%u", s.{slot});' for slot in slots
    )
    return program(f"VAR s = SUBFLOWS.GET(0); VAR meter_ms = 7; {steps}", "hoarder")


def test_a_pool_and_the_meter_keep_to_their_own_slots():
    count = len(USER_SLOTS) - len(SLOTS)
    model = make_model("meta", ["fastest_silence"], [hoarder(count), announcer(1)])
    together = Replay(translate(wire(model, ("bias", 0, 5), ("fastest_silence", 1, 1)), model))
    alone, runs = Replay(SOURCE), 0
    for state in random_states(random.Random(4), 200):
        state["subflows"] = [state["subflows"][0] | {"ID": 1}]
        if prints := together.enter(state).run().prints:
            runs += 1
            assert prints == [str(runs)] * count
        alone.enter(state).run()
        [ours], [theirs] = together.machine.subflows, alone.machine.subflows
        assert [ours[slot] for slot in SLOTS] == [theirs[slot] for slot in SLOTS]
    assert runs > 100


def test_a_networks_memory_has_the_slots_that_the_meter_leaves():
    def remembering(count):
        nodes = [f"h{number}" for number in range(count)]
        return wire(MODEL, *(link for h in nodes for link in (("silence", h, 1), (h, h, 0.5, True), (h, 0, 1))))

    count = len(USER_SLOTS) - len(SLOTS)
    assert len(set(re.findall(r"SET\(s.previous_\w+", translate(remembering(count), MODEL)))) == count
    with pytest.raises(DoesNotFit, match=f"room for {count}"):
        translate(remembering(count + 1), MODEL)


@pytest.mark.parametrize("member", [hoarder(len(USER_SLOTS) - len(SLOTS) + 1), Program("metered", SOURCE)])
def test_a_pool_that_needs_the_meters_slots_is_refused(member):
    assert make_model("meta", ["fastest_base_delay"], [member, announcer(1)]).dialect == "extended"
    with pytest.raises(InputError, match="run out of USER slots"):
        make_model("meta", ["fastest_silence"], [member, announcer(1)])
