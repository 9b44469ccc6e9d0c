"""What users report of other tools, where an engine's own tests don't cover it already.

test_physics.py has, for both simulators, the return to a restored path, the idle backup, the queue that outlasts a
link change and the tiny loss rate. tests/mininet/test_engine.py has the last three for the kernel.
"""

import pytest
from support.physics import MSS, SUBFLOW_PAYLOAD_SHARE, bulk_mbps_between, path, read_log, run, table
from support.runs import SIMULATORS

KERNEL = pytest.param("mininet", marks=pytest.mark.kernel)
OUTAGES = {"dropping": ({"loss": "100%"}, {"loss": "0%"}), "holding": ({"rate": "0Mbit"}, {"rate": "3Mbit"})}


def outage(kind, start, end):
    down, up = OUTAGES[kind]
    return table("event", at=start, links=["a"], **down), table("event", at=end, links=["a"], **up)


@pytest.mark.kernel
@pytest.mark.parametrize("kind", OUTAGES)
def test_a_download_returns_to_a_restored_path_in_the_kernel(kind):
    paths = path("a", "3Mbit", queue=15), path("b", "2Mbit", "15ms", queue=15)
    counters = run("mininet", 10, *paths, *outage(kind, "2s", "4s"))
    assert bulk_mbps_between(counters, 3, 4) == pytest.approx(2 * SUBFLOW_PAYLOAD_SHARE, rel=0.15)
    assert bulk_mbps_between(counters, 7, 10) == pytest.approx(5 * SUBFLOW_PAYLOAD_SHARE, rel=0.1)


@pytest.mark.parametrize("engine", [*SIMULATORS, KERNEL])
@pytest.mark.parametrize("kind", OUTAGES)
def test_the_metered_path_is_left_again_once_the_free_one_is_back(engine, kind, tmp_path):
    paths = path("a", "3Mbit"), path("b", "3Mbit", "2ms", backup=True, cost=1.0)
    log = tmp_path / "log.jsonl"
    run(engine, 6, *paths, *outage(kind, "1s", "2s"), table("workload", type="stream", rate="1Mbit"), log=log)
    pushes = [
        (record["time_ms"], action["path"])
        for record in read_log(log)
        for action in record["actions"]
        if "path" in action
    ]
    metered_ms = [time_ms for time_ms, name in pushes if name == "b"]
    assert 1200 < min(metered_ms) < 1500  # the first timeout
    assert 1900 < max(metered_ms) < 3500  # at the latest, the third
    assert pushes[-1][0] > 5900


@pytest.mark.kernel
def test_a_change_of_rate_and_delay_keeps_the_queue_in_the_kernel():
    # The whole initial window is queued at time 0. The link stops in the middle of the third packet.
    stop = table("event", at="30ms", links=["a"], rate="0Mbit")
    resume = table("event", at="40ms", links=["a"], rate="2Mbit", delay="60ms")
    workload = table("workload", type="objects", size=f"{10 * MSS}B", interval="1000s")
    counters = run("mininet", 1, path("a", "1Mbit", "50ms"), stop, resume, workload)
    left_bits = 10 * 8 * MSS / SUBFLOW_PAYLOAD_SHARE - 30_000
    assert counters["paths"][0]["retransmissions"] == 0
    assert counters["latency_ms"][0] == pytest.approx(40 + left_bits / 2e3 + 60, abs=1)
