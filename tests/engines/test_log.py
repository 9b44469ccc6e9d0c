"""A log has limits, and a run stops as soon as it reaches one or cannot write."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from support.physics import path, read_log, setup_of
from support.runs import SIMULATORS, program
from support.scenario import make_scenario

from neatmp._engines import Job, find_engine, run_job
from neatmp._engines.catalog.mininet import runtime
from neatmp._engines.log import Log
from neatmp._errors import RunError

ENGINES = [*SIMULATORS, pytest.param("mininet", marks=pytest.mark.kernel)]
MIB = 1 << 20
AN_HOUR = replace(setup_of(1, 'send_buffer = "200kB"', path("a")), duration_ns=3600 * 10**9)
SEND = "VAR s = SUBFLOWS.GET(0); IF (!Q.EMPTY AND s.CWND > s.SKBS_IN_FLIGHT + s.QUEUED) { s.PUSH(Q.POP()); }"
LINE = f'PRINT("{"x" * 60} %u", R1);'


def job(engine, statements, log, paths=1, **fields):
    scenario = make_scenario("\n".join(['duration = "0.3s"', *(path(f"p{number}") for number in range(paths))]))
    return Job(engine, scenario, program(statements), 5, log=log, **fields)


def run_for_an_hour(engine, statements, file, **limits):
    log = replace(Log.of_run(file, "s", AN_HOUR), **limits)
    find_engine(engine).simulate(AN_HOUR, program(statements).source, log)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("action", [LINE, "DROP(Q.TOP);"])
def test_a_loop_that_fills_the_log_is_stopped(engine, action, tmp_path):
    with pytest.raises(RunError, match="reached its limit, which is 33,554,432 bytes plus 3,072 for each run"):
        run_for_an_hour(engine, f"FOREACH (VAR p IN Q) {{ {action * 5} }} {SEND}", tmp_path / "log")
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 36 * MIB


@pytest.mark.parametrize("engine", ENGINES)
def test_one_run_of_the_scheduler_that_passes_the_limit_is_not_written(engine, tmp_path):
    nested = f"FOREACH (VAR p IN Q) {{ FOREACH (VAR q IN Q) {{ {LINE} }} }}"  # 142 x 142 x 65 bytes
    with pytest.raises(RunError, match=r"the log reached .* limit"):
        run_for_an_hour(engine, nested, tmp_path / "log", allowance_bytes=MIB)
    assert not any(file.stat().st_size for file in tmp_path.iterdir())


@pytest.mark.parametrize("engine", ENGINES)
def test_a_job_may_write_exactly_its_limit(engine, tmp_path):
    run_job(job(engine, SEND, tmp_path / "free"))
    whole = (tmp_path / "free").read_bytes()
    run_job(job(engine, SEND, tmp_path / "exact", max_log_bytes=len(whole)))
    assert (tmp_path / "exact").read_bytes() == whole
    with pytest.raises(RunError, match=f"{len(whole) - 1:,} in all"):
        run_job(job(engine, SEND, tmp_path / "short", max_log_bytes=len(whole) - 1))


@pytest.mark.parametrize("engine", ENGINES)
def test_an_ordinary_log_of_eight_paths_needs_no_allowance(engine, tmp_path):
    setup = job(engine, SEND, None, paths=8).scenario.draw(1)
    log = replace(Log.of_run(tmp_path / "log", "s", setup), allowance_bytes=0)
    find_engine(engine).simulate(setup, program(20 * LINE + SEND).source, log)
    assert len(read_log(log.file)[-1]["subflows"]) == 8


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("engine", ENGINES)
def test_a_failed_write_stops_the_run_with_its_cause(engine):
    """A simulator that went on would reach the limit. The guest's log is written only once it has ended."""
    with pytest.raises(RunError, match="cannot write the log /dev/full: No space left on device"):
        run_job(job(engine, SEND, Path("/dev/full"), max_log_bytes=MIB if engine == "mininet" else 50_000))


@pytest.mark.parametrize("engine", ENGINES)
def test_each_line_names_its_run_and_a_long_print_is_cut_between_characters(engine, tmp_path):
    running = job(engine, f'PRINT("%s%s%s%s", "{"é" * 30}");', tmp_path / "\udcff log")
    run_job(running)
    first = json.loads(running.log.read_bytes().decode().splitlines()[0])
    assert list(first.items())[:3] == [("scenario", running.scenario.name), ("seed", 5), ("time_ms", first["time_ms"])]
    assert first["prints"] == ["é" * 95]  # of 191 bytes


def test_a_kernel_trace_that_is_not_utf8_is_an_error(tmp_path):
    (tmp_path / "zero_ns").write_text("0")
    (tmp_path / "trace").write_bytes(b'{"time_ms":-1}\n{"time_ms":1,"prints":["\xc3"]}\n')
    with pytest.raises(RunError, match=r"line 2 of the kernel's trace is damaged: .*0xc3"):
        runtime.append_log(AN_HOUR, tmp_path, Log.of_run(tmp_path / "log", "s", AN_HOUR))
