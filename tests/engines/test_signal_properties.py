"""What programs see of a signal in each engine, and what they make of it."""

import numpy as np
import pytest
from support.physics import read_log, simulate

import neatmp

SIMULATORS = ["fast", "ns3"]
WITH_LOGS = [*SIMULATORS, pytest.param("mininet", marks=pytest.mark.kernel)]
MISSED = "read SIGNAL on a path where nothing had set it, and got NULL"
STRONGEST = "SCHEDULER strongest; SUBFLOWS.MAX(s => s.SIGNAL).PUSH(Q.POP());"


def scenario(duration, *signals):
    paths = [neatmp.Path(rate="10Mbit", delay="2ms", signal=signal) for signal in signals]
    return neatmp.Scenario(duration=duration, paths=paths, workload=neatmp.Objects(size="1kB", interval="250ms"))


@pytest.mark.parametrize("engine", WITH_LOGS)
def test_a_change_fades_from_the_trend_in_three_seconds(engine, tmp_path):
    setup = scenario("6s", ([0, 0.999, 2.499, 9], [-60, -72, -68, -68]), None).draw(1)
    source = """SCHEDULER printer; VAR s = SUBFLOWS.MIN(o => o.ID);
        IF (!Q.EMPTY) { PRINT("%u", s.SIGNAL); PRINT("%u", s.SIGNAL_TREND); s.PUSH(Q.POP()); }
        FOREACH (VAR o IN SUBFLOWS.FILTER(o => o.ID == 2 AND (o.SIGNAL != NULL OR o.SIGNAL_TREND >= 0))) {
            PRINT("no");
        }
    """
    assert simulate(engine, setup, source, tmp_path / "log")["warnings"] == [MISSED]
    seen = {round(line["time_ms"]): line["prints"] for line in read_log(tmp_path / "log") if line["prints"]}
    assert len(seen) == 24
    # -12 at 1 s. Half of that is left at 2.5 s, and +4 makes it -2.
    expected = {0: (140, 200), 750: (140, 200), 1000: (128, 188), 1750: (128, 191), 2500: (132, 198)}
    for time_ms, values in (expected | {4000: (132, 199), 5500: (132, 200)}).items():
        assert seen[time_ms] == list(map(str, values)), time_ms


@pytest.mark.parametrize("engine", [*WITH_LOGS, pytest.param("tunnel", marks=pytest.mark.kernel)])
def test_a_program_follows_the_stronger_signal(engine):
    setup = scenario("3s", ([0, 0.9, 3], [-50, -80, -80]), ([0, 3], [-70, -70])).draw(1)
    counters = simulate(engine, setup, STRONGEST)
    assert [path["bytes_sent"] // 1000 for path in counters["paths"]] == [4, 8]
    assert not counters["warnings"]


def test_only_a_program_that_reads_the_signal_misses_it(tmp_path):
    setup = scenario("1s", None).draw(1)
    assert MISSED in simulate("fast", setup, STRONGEST)["warnings"]
    assert not simulate("fast", setup, STRONGEST.replace("SIGNAL", "ID"), tmp_path / "log")["warnings"]


def test_foreseeing_keeps_most_of_the_gain_of_copying_everything_with_few_copies():
    never, always, smart = (
        neatmp.simulate("train", f"smart_replication{constants}", seeds=10, jobs=1).to_frame()
        for constants in (":R1=100", ":R1=0", "")
    )
    late = [1 - np.mean(runs.on_time_share) for runs in (never, always, smart)]
    assert late[0] - late[2] > 0.8 * (late[0] - late[1]) > 0.005
    assert np.mean(always.extra_share) == pytest.approx(0.5, abs=0.02)
    assert np.mean(never.extra_share) < 0.01 < np.mean(smart.extra_share) < 0.25
