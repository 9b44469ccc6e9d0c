import runpy

import pytest

from neatmp._files import PACKAGE, shipped
from neatmp._scenario import load_scenarios, shipped_traces

MS = 10**6


@pytest.mark.parametrize("name", shipped("scenario"))
def test_each_has_a_summary_and_loads_without_warnings(name):
    for scenario in load_scenarios(name):
        assert scenario.file.read_text().startswith("# ")
        assert scenario.warnings == ()


@pytest.mark.parametrize(
    ("name", "top", "bottom", "hops", "shared_hops", "loss", "queue"),
    [
        ("simple_2_flow", (10e6, 5), (10e6, 1), 2, [0, 1], 0.01, 50),
        ("simple_2_flow_deep", (10e6, 5), (10e6, 1), 2, [0, 1], 0, 100),
        ("ddumbbell_1", (10e6, 2), (1e6, 20), 3, [1], 0.01, 50),
        ("ddumbbell_2", (10e6, 5), (10e6, 1), 3, [1], 0.01, 50),
        ("ddumbbell_3", (10e6, 5), (10e6, 1), 3, [1], 0.01, 50),
    ],
)
def test_the_thesis_networks(name, top, bottom, hops, shared_hops, loss, queue):
    setup = load_scenarios(name)[0].draw(1)
    assert (setup.duration_ns, setup.congestion_control) == (8000 * MS, "reno")
    for path, cross, (rate_bps, delay_ms) in zip(setup.paths, setup.cross, (top, bottom), strict=True):
        assert [hop for hop in range(hops) if path.links[hop] == cross.links[hop]] == shared_hops
        for links in ([setup.links[index] for index in flow.links] for flow in (path, cross)):
            assert {(k.rate_bps, k.delay_ns, k.queue_packets) for k in links} == {(rate_bps, delay_ms * MS, queue)}
            assert [link.loss for link in links] == [0] * (hops - 1) + [loss]


def test_the_whole_bottom_of_ddumbbell_3_changes_at_half_time():
    setup = load_scenarios("ddumbbell_3")[0].draw(1)
    assert {change.link for change in setup.link_changes} == {*setup.paths[1].links, *setup.cross[1].links}
    assert {(c.at_ns, c.rate_bps, c.delay_ns, c.loss) for c in setup.link_changes} == {(4000 * MS, 3e6, 25 * MS, None)}


@pytest.mark.parametrize("name", ["synthetic_wifi", "synthetic_lte"])
def test_the_traces_are_what_their_generator_writes(name):
    generator = runpy.run_path(str(PACKAGE / "scenarios" / "make_traces.py"))
    assert shipped_traces()[name].read_text() == generator["log_text"](name)
