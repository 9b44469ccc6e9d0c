"""A sweep of DASH video: its networks, its bad sweeps, and bitrate against stalling."""

import csv
import runpy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support.cli import made_up_result, neatmp

import neatmp as api
from neatmp._engines import PathResult
from neatmp._files import PACKAGE
from neatmp._program import load_scheduler
from neatmp.eval import compare, make_cases
from neatmp.eval.trade_off import configurations, format_front, undominated

NETWORKS = PACKAGE / "scenarios" / "dash_study"


def test_the_networks_have_the_published_means_and_variances():
    log_text = runpy.run_path(str(NETWORKS / "make_traces.py"))["log_text"]
    assert len(list(NETWORKS.glob("*.csv"))) == 20
    for mean in (0.8, 2, 5, 7.5, 10):
        for variance in (0, 0.8, 2, 5):
            file = NETWORKS / f"{mean}_{variance}.csv"
            totals = np.loadtxt(file, delimiter=",", skiprows=1)[:, 1:].sum(axis=1)
            assert (totals.mean(), totals.var()) == pytest.approx((mean, variance), abs=0.002)
            assert file.read_text() == log_text(mean, variance)


def test_equal_points_share_the_front_and_a_tie_in_one_measure_does_not():
    assert undominated([(1, 5), (2, 4), (2, 4), (2, 3), (1, 4), (3, 1)]) == [True, True, True, False, False, True]


def test_a_configuration_is_averaged_over_the_networks():
    """The rate-based player has the higher bitrate on one network, but the lower on average."""
    cases = make_cases("dash", None, {"workload.player": ["rate", "bola"], "lte.queue": [10, 20]})
    mbps = {("rate", 10): 1, ("rate", 20): 4, ("bola", 10): 3, ("bola", 20): 3}

    def result(job):
        setup = job.scenario.template
        bitrate = mbps[setup.workload.player, setup.links[1].queue_packets] + job.seed
        own = dict.fromkeys(setup.workload.fields, 1.0) | {"bitrate_mbps": bitrate}
        paths = tuple(PathResult(name, 1, 1, 1, 0) for name in job.scenario.path_names)
        return made_up_result(scheduler=job.program.label, seed=job.seed, own=own, paths=paths)

    runner = SimpleNamespace(run=lambda jobs, on_done=None: list(map(result, jobs)))
    comparison = compare(runner, "fast", cases, [load_scheduler("min_rtt")], [0, 2])
    rate, bola = configurations(comparison)
    assert (rate.settings, rate.on_front, bola.on_front) == ({"player": "rate"}, False, True)
    mean = rate.fields["bitrate_mbps"]
    assert (mean.estimate, mean.high) == pytest.approx((3.5, 3.5 + 12.706), abs=0.001)  # Student's t for two seeds
    assert format_front(comparison).splitlines()[-1].split()[:4] == ["1", "min_rtt", "bola", "4.00"]
    assert format_front(replace(comparison, cases=make_cases("dash"))) == ""


def test_the_command_prints_the_front_and_draws_it(tmp_path):
    sweep = ("--sweep", "workload.player=dashjs,shaka", "--sweep", "duration=20s", "--sweep", "workload.buffer=1s")
    flags = ("--schedulers", "min_rtt", "--seeds", 1, "--jobs", 1, "--no-alone", "--out", "out")
    finished = neatmp("compare", "--scenarios", "dash_study[id=2_0]", *sweep, *flags, cwd=tmp_path)
    assert finished.status == 0, finished.stderr
    assert "no other beats" in finished.stdout
    assert "wifi alone" not in finished.stdout
    assert "stalling MOS" in (tmp_path / "out/report.html").read_text()
    with (tmp_path / "out/figures/trade-off.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["player"], row["buffer"]) for row in rows] == [("dashjs", "1s"), ("shaka", "1s")]


@pytest.mark.parametrize(
    ("sweep", "words"),
    [
        ({"player": ["bola"]}, "write workload.player"),
        ({"scheduler": ["ecf"]}, "each runs on every combination"),
        ({"workload.player": ["bola", "bolo"]}, "workload.player=bolo"),
        (
            {"workload.player": ["bola", "rate"], "workload.segment": ["6s"]},
            "two segments of 6 s for the player 'rate'",
        ),
    ],
)
def test_a_bad_sweep_says_what_to_change(sweep, words):
    with pytest.raises(api.InputError, match=words):
        api.compare("dash", ["min_rtt"], sweep=sweep)


def test_values_that_change_nothing_get_a_warning():
    sweep = {"lte.delay": ["5ms", "9ms"], "*.delay": ["20ms"], "workload.player": ["rate", "bola"]}
    [warning] = api.compare("dash", ["min_rtt"], sweep=sweep, seeds=1, alone=False, jobs=1).warnings
    assert "'lte.delay' changes nothing" in warning
