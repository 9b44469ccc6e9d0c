"""A path's signal: from logs and arrays, in windows, and on the generated train line."""

import itertools
import statistics

import numpy as np
import pytest
from support.scenario import make_scenario

import neatmp
from neatmp._scenario import train

SECOND = 10**9
LOG = "time_s,rate_mbps,RSRP,RSRQ\n0,5,-,-9\n1,6,-90,-9\n2,7,-,-9\n3,8,,-9\n4,9,-101.4,-9\n5,9,-101,-9\n"
PATH = 'duration = "6s"\n[[path]]\nname = "lte"\ndelay = "9ms"\n'
LOGGED = PATH + 'trace = "log.csv"\ntrace_column = "rate_mbps"\n'


def steps(scenario, seed=1):
    signal = scenario.draw(seed).paths[0].signal
    return dict(zip((signal.starts_ns / SECOND).tolist(), signal.values.tolist(), strict=True))


def logged(folder, keys, log=LOG, top=""):
    (folder / "log.csv").write_text(log, encoding="utf-8")
    return make_scenario(top + LOGGED + keys, folder)


@pytest.mark.parametrize(
    "log",
    [
        LOG,
        LOG.replace(",", ";").replace(".", ","),
        LOG.replace("RSRP", "rsrp (dBm)"),
        LOG.replace("-90", "-90 dBm").replace("-101,", "\u2212101,"),
        "A drive\n\n" + LOG.replace(",-,", ",n/a,").replace("\n", "\r\n"),
    ],
)
def test_a_gap_keeps_the_last_reading(tmp_path, log):
    assert steps(logged(tmp_path, 'signal_column = "RSRP"', log)) == {0: -90, 4: -101}


def test_a_file_of_its_own_and_arrays_give_the_same(tmp_path):
    (tmp_path / "radio.csv").write_text("time,rssi\n0,-90\n4,-101\n5,-101\n")
    assert steps(logged(tmp_path, 'signal = "radio.csv"')) == {0: -90, 4: -101}
    arrays = range(6), [np.nan, -90, np.nan, np.nan, -101.4, -101]
    by_column = {"trace": tmp_path / "log.csv", "trace_column": "rate_mbps", "signal_column": "RSRP"}
    for keys in ({"rate": "1Mbit", "signal": arrays}, by_column):
        assert steps(neatmp.Scenario(duration="6s", paths=[neatmp.Path(delay="9ms", **keys)])) == {0: -90, 4: -101}


def test_a_setting_of_the_rates_takes_the_signal_along_or_leaves_it(tmp_path):
    (other := tmp_path / "other.csv").write_text(LOG.replace("-90", "-60"))
    keys = {"trace": tmp_path / "log.csv", "signal_column": "RSRP", "delay": "9ms"}
    from_file = logged(tmp_path, 'signal_column = "RSRP"')
    for scenario in (from_file, neatmp.Scenario(duration="6s", paths=[neatmp.Path("lte", **keys)])):
        assert steps(scenario.with_settings({"lte.trace": str(other)})) == {0: -60, 4: -101}
        assert steps(scenario.with_settings({"lte.rate": "3Mbit"})) == {0: -90, 4: -101}


def test_it_starts_and_loops_with_the_rates(tmp_path):
    assert steps(logged(tmp_path, 'signal_column = "RSRP"', top='trace_start = "3s"\n')) == {0: -90, 1: -101, 3: -90}


@pytest.mark.parametrize(
    ("keys", "log", "message"),
    [
        ('signal = "log.csv"', LOG, "the signal could be in 'RSRP', 'RSRQ'"),
        ('signal = "RSRP"', LOG, 'write signal_column = "RSRP"'),
        ('signal_column = "RSSI"', LOG, "there is no column 'RSSI'"),
        ('signal_column = "RSRP"', LOG.replace("-90", "2147483647"), "2147483647 is not from -200 to 200"),
        ('signal_column = "RSRP"', LOG.replace("-90", "weak"), "'weak' is not a number"),
        ('signal_column = "RSRQ"', LOG.replace("-9\n", "-\n"), "'RSRQ' has no values"),
    ],
)
def test_a_bad_signal_is_refused(tmp_path, keys, log, message):
    with pytest.raises(neatmp.InputError, match=message):
        logged(tmp_path, keys, log)


def test_a_path_has_one_signal():
    radios = [neatmp.Link(name, model="train") for name in "ab"]
    with pytest.raises(neatmp.InputError, match="crosses 'a' and 'b'"):
        neatmp.Scenario(duration="1s", links=radios, paths=[neatmp.Path(links=["a", "b"])])
    with pytest.raises(neatmp.InputError, match="has a signal already"):
        neatmp.Path(model="train", signal=([0, 1], [-50, -60]))


def test_a_long_gap_in_the_signal_costs_no_window(tmp_path):
    rows = "".join(f"{second},5,{-70 - second if second < 8 or second > 21 else '-'},0\n" for second in range(24))
    logged(tmp_path, "", LOG.splitlines()[0] + "\n" + rows)
    (tmp_path / "drive.toml").write_text(LOGGED + 'signal_column = "RSRP"')
    windows = neatmp.cut(tmp_path / "drive.toml", out=tmp_path / "windows.toml")
    assert [steps(window) for window in windows[1:]] == [{0: -76, 1: -77}, {0: -77}, {0: -77, 4: -92, 5: -93}]


def test_the_train_hands_over_as_the_measured_one_did():
    """Fahmi, 6.2: at about -80 dBm, for 40 to 200 ms, and after about 12 s on the move."""
    scans = list(train.scans(1, 0, 1800 * SECOND))
    handovers = [scan for scan in scans if scan.handover_ns]
    assert 40e6 <= min(scan.handover_ns for scan in handovers) < max(scan.handover_ns for scan in handovers) <= 200e6
    stays_s = np.diff([scan.at_ns for scan in handovers]) / SECOND
    assert statistics.median(stays_s) == pytest.approx(12, abs=2)
    assert max(stays_s) > 45
    before = [earlier.rssi_dbm for earlier, scan in itertools.pairwise(scans) if scan.handover_ns]
    assert statistics.median(before) == pytest.approx(-78, abs=2)
    assert list(train.scans(1, 0, 60 * SECOND)) == [scan for scan in scans if scan.at_ns < 60 * SECOND]
