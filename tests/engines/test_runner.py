"""The local runner and its supervised workers."""

import operator
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from support.cli import TWO_PATHS, Faulty, children_of, is_running, made_up_result, wait_until
from support.runner import Guest, run_notebook
from support.scenario import make_scenario

from neatmp import evolve
from neatmp._engines import Job, local, open_runner, run_job
from neatmp._engines.backlog import Backlog
from neatmp._engines.engine import Limits
from neatmp._engines.registry import find_engine
from neatmp._engines.simulator import BASE_CPU_SECONDS
from neatmp._errors import InputError, RunError
from neatmp._program import load_scheduler

SCENARIO = make_scenario(TWO_PATHS)
MIN_RTT = load_scheduler("min_rtt")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and F_SETSIG")


def jobs_on(scenario, count=40, engine="fast"):
    return [Job(engine, scenario, MIN_RTT, seed) for seed in range(count)]


@pytest.fixture(scope="module")
def expected():
    return [run_job(job) for job in jobs_on(SCENARIO)]


@pytest.fixture(scope="module")
def runner():
    with open_runner(1) as runner:
        yield runner


def test_results_are_in_order_and_the_same_for_any_number_of_workers(runner, expected):
    other = make_scenario(TWO_PATHS, overrides={"lte.delay": "50ms"})
    mixed = [job for pair in zip(jobs_on(SCENARIO), jobs_on(other), strict=True) for job in pair]
    arrived = []
    with open_runner(3) as three:
        results = three.run(mixed, arrived.append)
    assert results[::2] == expected != results[1::2]
    assert results == runner.run(mixed)
    assert len(arrived) == len(mixed)
    assert runner.run([]) == []


def test_workers_share_out_a_function_and_the_parent_makes_up_for_any_that_fail(runner):
    assert runner.map(operator.call, [os.getpid]) != [os.getpid()]
    [worker] = runner.map(operator.call, [os.getpid])
    os.kill(worker, signal.SIGKILL)
    assert runner.map(abs, range(-9, 0)) == list(range(9, 0, -1))
    with pytest.raises(ValueError, match="'x'"):
        runner.map(int, ["1", "x"])


def test_a_large_generation_is_the_same_when_the_workers_write_its_programs():
    sizes = {"population": 32, "generations": 2, "seeds": 1, "final_seeds": 2, "floor": 0}
    one, two = (evolve(scenarios=SCENARIO, mode="meta", engine="fast", jobs=jobs, **sizes) for jobs in (1, 2))
    assert (one.history, one.winner.source) == (two.history, two.winner.source)


@pytest.mark.ns3
def test_ns3_results_do_not_depend_on_what_a_worker_ran_before(runner):
    jobs = jobs_on(SCENARIO, 3, "ns3")
    assert runner.run(jobs) == runner.run(jobs[::-1])[::-1]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash", "crashed: Segmentation fault"),
        ("exit", "crashed: exit status 0"),
        ("raise", "failed: RuntimeError: queue underflow"),
        ("spin", "hung"),
        ("killed", "was killed each time"),
        pytest.param("block", "hung", marks=linux_only),
    ],
)
def test_a_fault_in_mid_batch_names_its_job(runner, monkeypatch, fault, message):
    monkeypatch.setattr(local, "CHECK_SECONDS", 0.02)
    with pytest.raises(RunError, match=f"min_rtt on test with seed 7 in fast {message}"):
        runner.run(jobs_on(Faulty(SCENARIO, fault, 7)))


@pytest.mark.parametrize(
    "fault", ["killed", pytest.param("stopped", marks=linux_only), pytest.param("leak", marks=linux_only)]
)
def test_a_worker_is_replaced_and_no_result_changes(runner, expected, monkeypatch, tmp_path, fault):
    monkeypatch.setattr(local, "CHECK_SECONDS", 0.02)
    marker, arrived = tmp_path / "pid", []
    assert runner.run(jobs_on(Faulty(SCENARIO, fault, 7, marker)), arrived.append) == expected
    assert len(arrived) == len(expected)
    assert not is_running(int(marker.read_text()))


def test_a_worker_killed_while_idle_is_replaced(expected):
    before = set(children_of(os.getpid()))
    with open_runner(1) as runner:
        runner.run(jobs_on(SCENARIO, 1))
        [worker] = set(children_of(os.getpid())) - before
        os.kill(worker, signal.SIGKILL)
        assert runner.run(jobs_on(SCENARIO)) == expected
    assert set(children_of(os.getpid())) == before


def test_a_scenario_is_sent_to_a_worker_once(runner, monkeypatch):
    scenario, sent = make_scenario(TWO_PATHS), []
    monkeypatch.setattr(type(scenario), "__getstate__", lambda self: sent.append(self) or vars(self), raising=False)
    runner.run(jobs_on(scenario))
    runner.run(jobs_on(scenario))
    assert len(sent) == 1


def test_an_engines_output_stays_off_stdout(capfd):
    with open_runner(1) as runner:
        runner.run(jobs_on(Faulty(SCENARIO, "chatter", 0), 1))
    assert capfd.readouterr() == ("", "an engine's own output\n")


SCRIPT = """
import sys
from pathlib import Path
from support.cli import TWO_PATHS, Faulty
from support.scenario import make_scenario
from neatmp._engines import Job, open_runner
from neatmp._program import load_scheduler

print("started", flush=True)
scenario = Faulty(make_scenario(TWO_PATHS), "spin_for_long", 1, Path(sys.argv[1]))
with open_runner(1) as runner:
    runner.run([Job("fast", scenario, load_scheduler("min_rtt"), 1)])
"""


@linux_only
def test_a_busy_worker_dies_with_its_parent_whose_script_it_never_ran(tmp_path):
    script, marker = tmp_path / "script.py", tmp_path / "pid"
    script.write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(
        [sys.executable, script, marker], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as parent:
        try:
            worker = int(wait_until(lambda: marker.exists() and marker.read_text()))
        finally:
            parent.kill()
        wait_until(lambda: not is_running(worker), seconds=BASE_CPU_SECONDS / 2)
        assert parent.stdout.read() == "started\n"


def test_the_hang_limit_grows_with_the_job():
    def allowance(**overrides):
        setup = make_scenario(TWO_PATHS, overrides=overrides).draw(1)
        return find_engine("fast").limits(setup).cpu_seconds - BASE_CPU_SECONDS

    assert allowance(duration="100s") == pytest.approx(100 * allowance())
    assert allowance(**{"wifi.rate": "4Gbit"}) > 100 * allowance()


def test_slow_jobs_go_first_and_alone_and_batches_shrink_to_one():
    quick, slow, seconds = jobs_on(SCENARIO, 1000), jobs_on(SCENARIO, 3, "ns3"), {}
    for job, cpu_seconds in ((quick[0], 0.005), (slow[0], 1.0)):
        trial = Backlog([job], seconds, batch_seconds=0.1)
        trial.finish(trial.take(workers=2), [made_up_result(cpu_seconds=cpu_seconds)])
    backlog, batches = Backlog(quick + slow, seconds, batch_seconds=0.1), []
    while backlog:
        batches.append(backlog.take(workers=2).indices)
    assert batches[:3] == [[1000], [1001], [1002]]
    assert (len(batches[3]), len(batches[-1])) == (19, 1)
    assert sorted(index for batch in batches for index in batch) == list(range(1003))


@pytest.mark.parametrize("jobs", [-1, 0, 1025])
@pytest.mark.parametrize("dask", [None, "no address"])
def test_a_number_of_workers_out_of_range_is_refused(jobs, dask):
    with pytest.raises(InputError, match=f"`jobs=` is {jobs}"), open_runner(jobs, dask):
        pass


def test_no_more_workers_start_than_there_is_work_for():
    before = set(children_of(os.getpid()))
    with open_runner(1024) as runner:
        assert set(children_of(os.getpid())) == before
        runner.run(jobs_on(SCENARIO, 1))
        assert len(set(children_of(os.getpid())) - before) == 1


def test_a_runner_works_after_an_interrupt_and_from_threads_that_end(runner, expected):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runner.run(jobs_on(SCENARIO)[::-1], interrupt)
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(runner.run, [jobs_on(SCENARIO)] * 2)) == [expected] * 2
    assert runner.run(jobs_on(SCENARIO)) == expected


def test_workers_follow_the_folder_and_the_import_path(runner, expected, tmp_path, monkeypatch):
    runner.run(jobs_on(SCENARIO, 1))
    (tmp_path / "late.py").write_text("from support.cli import Faulty\nclass Late(Faulty): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    runner.run(jobs_on(__import__("late").Late(SCENARIO, "chatter", 0, Path("pid")), 1))
    Path("pid").unlink()
    (tmp_path / "here").rmdir()
    assert runner.run(jobs_on(SCENARIO)) == expected


def test_a_scenario_that_cannot_travel_is_named(runner):
    class Unreadable:
        def __reduce__(self):
            return int, ("seven",)

    with pytest.raises(InputError, match=r"scenario test cannot be sent to a worker: .*generator"):
        runner.run(jobs_on(Faulty(SCENARIO, (each for each in ()), -1)))
    with pytest.raises(RunError, match=r"cannot load a scenario: ValueError: .*seven"):
        runner.run(jobs_on(Faulty(SCENARIO, Unreadable(), -1)))


def test_a_guest_may_sleep_until_its_limit_and_cleans_up_when_stopped(tmp_path, monkeypatch):
    def interrupt():
        if (tmp_path / "second").exists():
            raise KeyboardInterrupt

    monkeypatch.setattr(local, "CHECK_SECONDS", 0.02)
    monkeypatch.setattr(Job, "limits", lambda _: Limits(wall_seconds=1, clean_up_seconds=60))
    runner = local.LocalRunner(1, interrupt)
    with pytest.raises(RunError, match="hung: it took far more time"):
        runner.run(jobs_on(Guest(SCENARIO, "", 1, tmp_path / "first"), 1))
    with pytest.raises(KeyboardInterrupt):
        runner.run(jobs_on(Guest(SCENARIO, "", 3600, tmp_path / "second"), 1))
    assert not (tmp_path / "second").exists()


def test_a_class_from_stdin_travels_and_open_runners_end_quietly():
    assert run_notebook(dask=None) == (0, "mine\n", "")


def test_logs_are_joined_in_order_as_they_arrive_and_a_retry_adds_nothing(tmp_path, monkeypatch):
    def logged(scenario, name):
        return [replace(job, log=tmp_path / name) for job in jobs_on(scenario, 12)]

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for job in logged(SCENARIO, "expected"):
        run_job(job)
    leftovers = []
    with open_runner(2) as runner:
        jobs = logged(Faulty(SCENARIO, "killed", 5, tmp_path / "pid"), "joined")
        runner.run(jobs, lambda _: leftovers.append(list(tmp_path.glob("neatmp-*/*"))))
    assert (tmp_path / "joined").read_bytes() == (tmp_path / "expected").read_bytes()
    assert leftovers[-1] == list(tmp_path.glob("neatmp-*")) == []


@linux_only
def test_a_failed_write_of_the_log_stops_the_other_jobs(runner, tmp_path):
    jobs = jobs_on(Faulty(SCENARIO, "chatter", 39, tmp_path / "last"))
    with pytest.raises(RunError, match="cannot write /dev/full: No space left"):
        runner.run([replace(job, log=Path("/dev/full")) for job in jobs])
    assert not (tmp_path / "last").exists()
