"""Coded objects, of which any packets will do, and the scheduler that sends spare ones."""

import numpy as np
import pytest
from support.physics import path, read_log, run, setup_of, table

import neatmp
from neatmp._engines import find_engine
from neatmp._scenario import setup as wire

PACKET_BITS = 8 * (1400 + wire.TCP_HEADER_BYTES + wire.DSS_OPTION_BYTES)
EVERYWHERE = "SCHEDULER all; IF (!Q.EMPTY) { FOREACH (VAR s IN SUBFLOWS) { s.PUSH(Q.TOP); } DROP(Q.POP()); }"


def every(milliseconds, name):
    """A path that takes so long for each packet, and 1 ms to cross."""
    return path(name, f"{PACKET_BITS * 1000 // milliseconds}bit", "1ms", queue=500)


def objects(size, coded=True, **keys):
    return table("workload", type="objects", size=f"{size}B", interval="500ms", coded=coded, **keys)


@pytest.mark.parametrize("engine", ["fast", "ns3"])
@pytest.mark.parametrize(("coded", "latency_ms"), [(False, 1 + 5 * 2), (True, 1 + 6)])
def test_an_object_is_complete_once_enough_packets_have_arrived_on_all_paths(engine, coded, latency_ms):
    """The paths deliver after 2, 4, 6 and after 3, 6 ms."""
    counters = run(engine, 2, every(2, "a"), every(3, "b"), objects(5 * 1400, coded), scheduler=EVERYWHERE)
    assert counters["latency_ms"][1:] == pytest.approx(latency_ms, abs=0.01)
    assert counters["bytes_delivered"] == 4 * 5 * 1400


def test_short_packets_do_not_stand_for_full_ones():
    tails = "SCHEDULER tails; VAR s = SUBFLOWS.GET(0); IF (Q.COUNT == 2) { s.PUSH(Q.LAST); s.PUSH(Q.LAST); }"
    counters = run("fast", 0.4, every(2, "a"), objects(1410), scheduler=tails + "s.PUSH(Q.POP());")
    assert counters["latency_ms"][0] == pytest.approx(1 + 2 * (1 + 2 * (10 + 76) / 1476), abs=0.01)


def test_an_object_waits_until_all_of_it_fits_the_send_buffer():
    """Or spare packets could complete one that has not been written."""
    thrice = "SCHEDULER thrice; VAR s = SUBFLOWS.GET(0); s.PUSH(Q.TOP); s.PUSH(Q.TOP); s.PUSH(Q.POP());"
    counters = run("fast", 5, 'send_buffer = "14kB"', every(60, "a"), objects(8400), scheduler=thrice)
    assert counters["bytes_delivered"] // 8400 == counters["samples_delivered"] > 3


@pytest.mark.parametrize("engine", ["mininet", "tunnel"])
def test_the_other_engines_refuse_them_by_name(engine):
    with pytest.raises(neatmp.InputError, match=f"the {engine} engine cannot send coded objects"):
        find_engine(engine).check(setup_of(1, every(2, "a"), objects(1400)))


def test_an_object_must_fit_the_buffers():
    with pytest.raises(neatmp.InputError, match="must fit into both buffers"):
        setup_of(1, 'receive_buffer = "64kB"', every(2, "a"), objects(64_001))


def best_split(packets, means, margins):
    """Equation 4.7 of Fahmi's thesis, by trying every split."""
    splits = np.stack([np.arange(packets + 1), packets - np.arange(packets + 1)], axis=1)
    return splits[(splits * means + np.sqrt(splits) * margins).max(axis=1).argmin()]


@pytest.mark.parametrize("packets", [1, 10, 100])
@pytest.mark.parametrize("percent", [0, 40, 100])
def test_sos_red_sends_what_the_thesis_says(packets, percent, tmp_path):
    means, spreads = np.array([1000, 1200]), np.array([5000, 400])
    told = "[workload.registers]\nR3 = 1000\nR4 = 5000\nR5 = 1200\nR6 = 400"
    parts = every(1, "a"), every(1, "b"), objects(packets * 1400), told
    run("fast", 0.9, *parts, scheduler=f"sos_red:R1={percent}", log=tmp_path / "log")
    lines = [line for line in read_log(tmp_path / "log") if line["time_ms"] >= 500]
    pushes = [action["path"] for line in lines for action in line["actions"]]
    margins = np.sqrt(np.log(2 / 0.05) / 2) * spreads
    lucky = np.where(np.eye(2), percent / 100, 1)
    assert [pushes.count(name) for name in "ab"] == [best_split(packets, means, margins * lucky[i])[i] for i in (0, 1)]
