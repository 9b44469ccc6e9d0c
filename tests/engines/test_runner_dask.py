"""The cluster runner, against a real scheduler and workers on loopback."""

import operator
import os
import socket
import threading
from contextlib import closing

import pytest
from support.cli import TWO_PATHS, Cluster, Faulty, children_of, is_running, neatmp, wait_until
from support.runner import run_notebook
from support.scenario import make_scenario

from neatmp._engines import Job, open_runner, run_job
from neatmp._errors import RunError
from neatmp._program import load_scheduler

pytest.importorskip("distributed")

SCENARIO = make_scenario(TWO_PATHS)
OLDER = "import neatmp\nneatmp.__version__ = '0.0.1'\n"
WITHOUT_NS3 = "import sys\nsys.modules['neatmp._ns3'] = None\n"


def jobs_on(scenario, count=40, engine="fast"):
    program = load_scheduler("min_rtt")
    return [Job(engine, scenario, program, seed) for seed in range(count)]


@pytest.fixture
def cluster(tmp_path):
    with closing(Cluster(tmp_path)) as cluster:
        yield cluster


def test_a_cluster_gives_the_local_results_without_a_shared_disk(cluster, tmp_path):
    worker = cluster.add_worker("one", threads=2)
    (tmp_path / "log.csv").write_text("time_s,Mbit/s\n0,4\n0.5,1\n1,3\n")
    (tmp_path / "net.toml").write_text(TWO_PATHS.replace('rate = "4Mbit"', 'trace = "log.csv"'))
    (tmp_path / "goal.py").write_text("def score(result):\n    return result.goodput_mbps\n")
    command = [
        "compare",
        "--scenarios",
        "net.toml",
        "--schedulers",
        "min_rtt",
        "redundant",
        "--objective",
        "goal.py:score",
        "--json",
    ]
    remote = neatmp(*command, "--dask", cluster.address, cwd=tmp_path)
    assert remote.json["summary"] == neatmp(*command, "--jobs", 1, cwd=tmp_path).json["summary"]
    wait_until(lambda: not children_of(worker.pid))

    with open_runner(dask=cluster.address) as runner:
        with pytest.raises(RunError, match=r"on Dask worker one .* with seed 7 in fast crashed"):
            runner.run(jobs_on(Faulty(SCENARIO, "crash", 7)))
        assert worker.poll() is None
        assert os.getpid() not in runner.map(operator.call, [os.getpid] * 8)
        cluster.scheduler.kill()
        with pytest.raises(RunError, match="lost the connection to the Dask scheduler"):
            runner.run(jobs_on(SCENARIO))


def test_a_notebook_and_an_interrupt_leave_no_process_behind(cluster, tmp_path):
    worker = cluster.add_worker("one", threads=2)
    assert run_notebook(cluster.address) == (0, "mine\n", "")
    wait_until(lambda: not children_of(worker.pid))

    def interrupt(_):
        wait_until(lambda: marker.exists() and marker.read_text())
        raise KeyboardInterrupt

    marker = tmp_path / "pid"
    with open_runner(dask=cluster.address) as runner:
        with pytest.raises(KeyboardInterrupt):
            runner.run(jobs_on(Faulty(SCENARIO, "await_death", 1, marker), 2), interrupt)
        wait_until(lambda: not is_running(int(marker.read_text())))
        assert runner.run(jobs_on(SCENARIO, 3)) == [run_job(job) for job in jobs_on(SCENARIO, 3)]


def test_an_unexpected_error_is_not_called_a_lost_connection(cluster, monkeypatch):
    def older(*_, **__):
        raise TypeError("identity() got an unexpected keyword argument 'n_workers'")

    with open_runner(dask=cluster.address) as runner, monkeypatch.context() as patch:
        patch.setattr("distributed.Client.sync", older)
        with pytest.raises(RunError, match=r"Dask failed: TypeError: identity\(\) got an unexpected"):
            runner.run(jobs_on(SCENARIO))


@pytest.mark.ns3
def test_workers_come_and_go(cluster, tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("NEATMP_DASK_WAIT", "1")
    expected = [run_job(job) for job in jobs_on(SCENARIO)]
    with open_runner(dask=cluster.address) as runner:
        with pytest.raises(RunError, match="has had no workers for 1 s"):
            runner.run(jobs_on(SCENARIO))
        assert "has no workers; waiting" in caplog.text

        lacking = cluster.add_worker("lacking", WITHOUT_NS3)
        with pytest.raises(RunError, match=r"worker lacking .* is refused: it cannot run the ns3 engine"):
            runner.run(jobs_on(SCENARIO, 1, "ns3"))

        marker, later = tmp_path / "pid", {}

        def replace_the_busy_worker():
            wait_until(lambda: marker.exists() and marker.read_text())
            later["old"], later["new"] = cluster.add_worker("old", OLDER), cluster.add_worker("new")
            wait_until(lambda: "worker old" in caplog.text)
            lacking.kill()

        outsider = threading.Thread(target=replace_the_busy_worker)
        outsider.start()
        try:
            assert runner.run(jobs_on(Faulty(SCENARIO, "await_death", 7, marker))) == expected
        finally:
            outsider.join()
        assert children_of(later["old"].pid) == []
        wait_until(lambda: not is_running(int(marker.read_text())))

        [in_ns3] = jobs_on(SCENARIO, 1, "ns3")
        assert runner.run([in_ns3]) == [run_job(in_ns3)]

        later["new"].kill()
        with pytest.raises(RunError, match=r"worker old .* is refused: it has neatmp version 0\.0\.1"):
            runner.run(jobs_on(SCENARIO))


def test_an_address_with_no_scheduler(monkeypatch):
    monkeypatch.setattr("neatmp._engines.cluster.CONNECT_SECONDS", 0.3)
    command = ["compare", "--scenarios", "ddumbbell_1", "--schedulers", "min_rtt", "--dask"]
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        finished = neatmp(*command, f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert finished.status == 1
    assert "cannot reach a Dask scheduler" in finished.stderr
    assert [neatmp(*command, address).status for address in ("", "8786", "tcp://127.0.0.1:99999")] == [2, 2, 2]
