"""The cursors that pass over what a subflow has carried give what a scan gives, however long QU is."""

import pytest
from support.physics import path, simulate
from support.scenario import make_setup

import neatmp
from neatmp._library import lasting_text
from neatmp._progmp import dump
from neatmp._program import load_scheduler

ENGINES = ["fast", pytest.param("mininet", marks=pytest.mark.kernel)]
LOSSY = f"""duration = "2s"
{path("near", "4Mbit", "5ms", loss="3%")}
{path("far", "2Mbit", "30ms", loss="3%")}
{path("third", "1Mbit", "15ms")}
[workload]
type = "objects"
size = "20kB"
interval = "40ms"
"""
CONDITIONS = ["!p.SENT_ON(s)", "!p.ACKED", "!p.ACKED AND !p.SENT_ON(s)", "!p.SENT_ON(s) AND p.SEQ % 3 == 0"]
# The optimiser does not look into an OR. Popping from the middle of Q and from QU leaves holes in both.
CHECKS = "".join(
    f"""IF (QU.FILTER(p => {condition}).{member} != QU.FILTER(p => {condition} OR FALSE).{member}) {{
        PRINT("differs");
    }}"""
    for condition in CONDITIONS
    for member in ("TOP", "COUNT", "LAST")
)
CHECKER = f"""SCHEDULER checker;
FOREACH (VAR s IN SUBFLOWS) {{ {CHECKS} }}
IF (!QU.FILTER(p => p.ACKED).EMPTY) {{ PRINT("acked"); }}
VAR open = SUBFLOWS.FILTER(s => s.CWND > s.PACKETS_IN_FLIGHT + s.QUEUED);
VAR any = open.GET(RANDOM % open.COUNT);
IF (any == NULL) {{ RETURN; }}
IF (RANDOM % 9 == 0) {{ DROP(QU.FILTER(p => p.ACKED).POP()); }}
IF (Q.COUNT > 1 AND RANDOM % 5 == 0) {{
    any.PUSH(Q.FILTER(p => p != Q.TOP).POP());
}} ELSE IF (!Q.EMPTY) {{
    any.PUSH(Q.POP());
}} ELSE IF (RANDOM % 3 > 0) {{
    any.PUSH(QU.FILTER(p => !p.SENT_ON(any)).LAST);
}} ELSE {{
    any.PUSH(QU.FILTER(p => !p.SENT_ON(any)).GET(RANDOM % 2));
}}"""


@pytest.mark.parametrize("engine", ENGINES)
def test_a_seek_finds_what_a_scan_finds(engine, tmp_path):
    assert dump(CHECKER).count("SEEK_FIRST") == 2 * len(CONDITIONS) + 2
    assert dump(CHECKER).count("SEEK_LAST") == len(CONDITIONS)
    simulate(engine, make_setup(LOSSY), CHECKER, tmp_path / "log")
    log = (tmp_path / "log").read_text()
    assert log.count('"acked"') > 100
    assert '"differs"' not in log


def test_every_packet_is_copied_with_10_000_in_flight():
    paths = [neatmp.Path(name, rate="3Gbit", delay="50ms", queue=50_000) for name in ("first", "second")]
    stream = neatmp.Objects(size="140kB", interval="1ms")
    buffers = {"send_buffer": "128MiB", "receive_buffer": "128MiB"}
    scenario = neatmp.Scenario(duration="3s", congestion_control="reno", paths=paths, workload=stream, **buffers)
    [run] = neatmp.simulate(scenario, "redundant_if_q_empty", seeds=1, jobs=1)
    delivered = run.goodput_mbps * 3e6 / 8 / 1400
    assert delivered > 280_000
    assert run.packets - delivered > 150_000  # all that were written after slow start
    assert not run.warnings


def test_a_checkpoint_from_before_the_limit_was_lifted_still_knows_the_scheduler():
    assert "QU.COUNT <= 4096" in lasting_text(load_scheduler("redundant_if_q_empty"))
    assert "PACKETS_IN_FLIGHT" in lasting_text(load_scheduler("redundant_if_q_empty"))
    for name in ("redundant_if_q_empty_portable", "min_rtt"):
        assert lasting_text(load_scheduler(name)) == load_scheduler(name).source
