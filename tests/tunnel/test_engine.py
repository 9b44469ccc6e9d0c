"""The tunnel engine: what it refuses, and its results against closed forms and against `mininet`."""

import numpy as np
import pytest
from support.runs import run
from support.scenario import make_setup

import neatmp
from neatmp._engines.catalog.tunnel import ENGINE as tunnel

TWO_PATHS = """
    [[path]]
    name = "near"
    rate = "4Mbit"
    delay = "10ms"
    queue = 20
    [[path]]
    name = "far"
    rate = "2Mbit"
    delay = "30ms"
    queue = 20
"""
OBJECTS = '[workload]\ntype = "objects"\nsize = "7000B"\ninterval = "200ms"\n'
PACKET_BYTES = 1400 + 42 + 52


@pytest.mark.parametrize(
    ("top", "more", "named"),
    [
        ('congestion_control = "olia"', "", "tunnel engine lacks the congestion control 'olia'"),
        ('send_buffer = "100MiB"', "", "send_buffer of 4 KiB to 64 MiB"),
        ("", '[[event]]\nat = "1s"\nlinks = ["far"]\nbackup = true', "backup flag"),
        ("", '[[event]]\nat = "1s"\nregisters = { R1 = 5 }', "a register"),
    ],
)
def test_what_it_cannot_run_is_refused_by_name(top, more, named):
    with pytest.raises(neatmp.InputError, match=named):
        tunnel.check(make_setup(f'duration = "2s"\n{top}{TWO_PATHS}{more}'))


def test_it_has_no_stock_scheduler_and_no_log(tmp_path):
    with pytest.raises(neatmp.InputError, match="tunnel engine does not have"):
        neatmp.simulate("wifi_lte", "linux_default", engine="tunnel")
    with pytest.raises(neatmp.Error, match="keeps no log"):
        run(f'duration = "1s"{TWO_PATHS}', engine="tunnel", log=tmp_path / "log")


@pytest.mark.kernel
def test_a_bulk_flow_fills_both_paths_and_a_seed_repeats():
    first, second = (run(f'duration = "3s"{TWO_PATHS}', engine="tunnel") for _ in range(2))
    assert first.goodput_mbps == pytest.approx(6 * 1400 / PACKET_BYTES, rel=0.05)
    assert first == second


@pytest.mark.kernel
def test_an_object_takes_its_packets_time_and_the_delay_and_no_handshake_is_counted():
    result = run(f'duration = "2s"{TWO_PATHS}{OBJECTS}', "single_path:R1=2", "tunnel")
    assert np.median(result.samples.latency_ms) == pytest.approx(30 + 5 * PACKET_BYTES * 8 / 2000, abs=0.5)
    assert result.paths[0].bytes_sent < 100
    assert result.paths[1].bytes_sent == pytest.approx(10 * 5 * (1400 + 42), abs=100)


@pytest.mark.kernel
def test_the_program_sees_the_scenarios_flags_costs_and_registers():
    """It sends nothing unless all are right."""
    program = """IF (R1 == 7 AND R2 == 1 AND Q.TOP.USER == 0) {
        SUBFLOWS.FILTER(s => s.ID == 2 AND s.IS_BACKUP AND s.COST == 1500).GET(0).PUSH(Q.POP());
    }"""
    keys = 'registers = { R1 = 7 }\nend_register = "R2"\ntags = [3]'
    result = run(f'duration = "1s"{TWO_PATHS}backup = true\ncost = 1.5\n{OBJECTS}{keys}', program, "tunnel")
    assert result.latency_p95_ms < 70
    assert result.cost == pytest.approx(1.5 * 1442 / 1400, rel=0.01)
    assert ["cannot tag" in warning for warning in result.warnings] == [True]


@pytest.mark.kernel
def test_a_path_that_is_closed_in_an_outage_returns_and_is_counted_on():
    outage = "".join(
        f'[[event]]\nat = "{at}"\nlinks = ["near"]\nloss = "{loss}"\n' for at, loss in (("2s", "100%"), ("14s", "0%"))
    )
    result = run(f'duration = "30s"{TWO_PATHS}{outage}{OBJECTS}', "min_rtt", "tunnel")
    assert result.samples.delivered == 150
    assert np.median(result.samples.latency_ms[-20:]) < 30
    assert sum(path.goodput_mbps for path in result.paths) == pytest.approx(result.goodput_mbps * 1.03, rel=0.03)


@pytest.mark.kernel
def test_a_page_that_reacts_to_deliveries_loads_as_in_mininet():
    """On one path, since mininet's second would join later."""
    page = """[workload]
        type = "web_page"
        objects = [{ name = "a", size = "30kB" }, { name = "b", size = "30kB", after = ["a"] }]"""
    text = f'duration = "1s"{TWO_PATHS}{page}'
    ours, theirs = (run(text, "single_path", engine) for engine in ("tunnel", "mininet"))
    assert ours.completion_ms == pytest.approx(theirs.completion_ms, rel=0.03)


@pytest.mark.kernel
def test_a_search_is_validated_through_the_tunnel():
    sizes = {"evaluations": 4, "final_seeds": 2, "engine": "fast"}
    problem = neatmp.Problem("wifi_lte[duration=200ms]", jobs=1)
    trials = neatmp.tune(problem, "tap", ranges={"R1": (500, 5000)}, validate="tunnel", **sizes).trials
    assert set(trials["training_tunnel"].to_frame("runs").engine) == {"tunnel"}
