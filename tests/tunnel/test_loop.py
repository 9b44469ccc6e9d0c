"""Record on links whose rates are known, learn from the record as it is, and replace the program."""

import json
import os
import shutil

import pandas
import pytest
from support.kernel import TWO_PATHS
from support.tunnel import PROGRAM

import neatmp
from neatmp._kernel import guest

pytestmark = pytest.mark.kernel

CAPACITY_MBPS = {"wlan0": 4, "wwan0": 2}
STARTED = f"""{TWO_PATHS}
ip route add default via 198.51.100.1 metric 700
tc qdisc change dev wlan0 root netem rate 4mbit delay 20ms limit 40
tc qdisc change dev wwan0 root netem rate 2mbit delay 40ms limit 40
ip link set wlan0 gso_max_segs 1
ip link set wwan0 gso_max_segs 1
server="ip netns exec receiver"
{PROGRAM} key /run/key
$server {PROGRAM} serve --listen 203.0.113.1:4433 --key /run/key --allow 127.0.0.1:9000 --control /run/server &
$server socat -u TCP-LISTEN:9000,fork,reuseaddr CREATE:received &
sleep 1
{PROGRAM} connect 203.0.113.1:4433 --key /run/key --path wlan0 wwan0 --forward 9000:127.0.0.1:9000 --record records &
client=$!
sleep 1
"""


def in_guest(folder, script):
    finished = guest.run(["sh", "-ec", STARTED + script], cwd=folder, seed=1)
    assert finished.status == 0, finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An upload fills both paths for 4 s. Then a trickle of 0.3 Mbit/s fills neither, for 6 s."""
    folder = tmp_path_factory.mktemp("loop")
    (folder / "upload").write_bytes(os.urandom(2_800_000))
    trickle = "for i in $(seq 24); do head -c 9000 upload; sleep 0.25; done"
    in_guest(folder, f"(cat upload; sleep 4; {trickle}) | socat -u - TCP:127.0.0.1:9000\nkill $client; wait $client")
    return folder


@pytest.mark.parametrize("path", CAPACITY_MBPS)
def test_a_path_that_is_not_full_is_marked_and_keeps_its_capacity(folder, path):
    rows = pandas.read_csv(folder / f"records/session-1-{path}.csv").set_index("time_s")
    busy, quiet = rows.loc[1.5:3.5], rows.loc[5:]
    assert busy.full.all()
    assert busy.capacity_mbps.mean() == pytest.approx(CAPACITY_MBPS[path], rel=0.05)
    assert not quiet.full.any()
    assert quiet.sent_mbps.mean() < 0.4
    assert list(quiet.capacity_mbps) == pytest.approx([CAPACITY_MBPS[path]] * len(quiet), rel=0.2)


def test_the_recorded_scenario_carries_what_the_links_do(folder, tmp_path):
    """It has the application's writes, whose place a bulk flow takes here."""
    paths, workload = (folder / "records/session-1.toml").read_text().split("[workload]")
    assert "frames" in workload
    bulk = shutil.copytree(folder / "records", tmp_path / "records") / "session-1.toml"
    bulk.write_text(paths)
    [run] = neatmp.simulate(bulk, "min_rtt", seeds=1, jobs=1)
    assert run.goodput_mbps == pytest.approx(6 * 1406 / 1514, rel=0.1)


def test_a_devices_path_returns_from_its_new_address_in_the_middle_of_an_upload(folder, tmp_path):
    shutil.copy(folder / "upload", tmp_path)
    script = f"""socat -u OPEN:upload TCP:127.0.0.1:9000 &
        sleep 1; ip address del 192.0.2.10/24 dev wlan0
        ip address add 192.0.2.11/24 dev wlan0; ip route add default via 192.0.2.1
        sleep 30; {PROGRAM} status --json"""
    [session] = json.loads(in_guest(tmp_path, script))["sessions"]
    assert [path["local"].partition(":")[0] for path in session["paths"]] == ["192.0.2.11", "198.51.100.10"]
    assert (tmp_path / "received").read_bytes() == (folder / "upload").read_bytes()


def test_what_evolve_learns_from_the_record_replaces_the_program_in_the_middle_of_an_upload(folder):
    sizes = {"population": 4, "generations": 1, "seeds": 1, "final_seeds": 2, "jobs": 1, "mode": "meta"}
    run = neatmp.evolve(scenarios=folder / "records/*.toml", objective="latency", engine="fast", floor=0, **sizes)
    run.winner.save(folder / "winner.progmp")
    script = f"""socat -u OPEN:upload TCP:127.0.0.1:9000 &
        sleep 1; {PROGRAM} status --json >before.json; {PROGRAM} set --scheduler winner.progmp
        sleep 30; {PROGRAM} status --json >after.json"""
    in_guest(folder, script)
    before, after = (json.loads((folder / f"{name}.json").read_text()) for name in ("before", "after"))
    assert (before["program"], after["program"]) == ("min_rtt", "learned")
    assert 0 < before["sessions"][0]["acknowledged_bytes"] < 1_000_000
    assert (folder / "received").read_bytes() == (folder / "upload").read_bytes()
