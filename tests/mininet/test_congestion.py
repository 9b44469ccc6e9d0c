"""The kernel's coupled congestion controls against the simulators', which are separate code in floating point."""

from pathlib import Path
from statistics import fmean

import pytest
from support.runs import run

import neatmp

pytestmark = [pytest.mark.kernel, pytest.mark.ns3]

SCENARIOS = Path(__file__).parents[2] / "bench" / "scenarios"
FILL_WINDOWS = str(SCENARIOS / "fill_windows.progmp")
CONTROLS = ["lia", "olia", "balia"]
UNEQUAL_PATHS = """duration = "60s"
[[path]]
rate = "100Mbit"
delay = "20ms"
loss = "1%"
[[path]]
rate = "100Mbit"
delay = "80ms"
loss = "0.25%"
"""


def share(control, engine, scheduler=FILL_WINDOWS, seconds=240):
    scenario = f"{SCENARIOS}/shared_bottleneck.toml[congestion_control={control},duration={seconds}s]"
    [result] = neatmp.simulate(scenario, scheduler, engine=engine)
    return result.goodput_mbps / fmean(flow.goodput_mbps for flow in result.cross)


@pytest.mark.parametrize("control", CONTROLS)
def test_the_share_of_a_bottleneck_is_that_in_ns3(control):
    """The cross flows have the same control, which on plain TCP must be Reno."""
    assert share(control, "mininet") == pytest.approx(share(control, "ns3"), rel=0.15)


def test_subflows_are_coupled_under_linuxs_own_scheduler():
    assert share("lia", "mininet", "linux_default", 60) < 1.4 < share("reno", "mininet", "linux_default", 60)


@pytest.mark.parametrize("control", CONTROLS)
def test_unequal_paths_carry_what_they_do_in_ns3(control):
    """Both engines lose the same packets, and the three controls differ on the far path by a factor of 2 or more."""
    text = f'congestion_control = "{control}"\n{UNEQUAL_PATHS}'
    ours, theirs = (run(text, FILL_WINDOWS, engine).paths for engine in ("mininet", "ns3"))
    assert [path.bytes_sent for path in ours] == pytest.approx([path.bytes_sent for path in theirs], rel=0.1)
