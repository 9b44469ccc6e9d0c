"""The connection layer, which both simulators share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.runs import logged, run

from neatmp._files import shipped

PATHS = """
    [[path]]
    name = "near"
    rate = "10Mbit"
    delay = "10ms"
    [[path]]
    name = "far"
    rate = "10Mbit"
    delay = "30ms"
"""
BULK = 'duration = "3s"\n' + PATHS
OUTAGE = BULK + '[[event]]\nat = "1s"\nlinks = ["near"]\nloss = "100%"\n'
OPEN = "SUBFLOWS.FILTER(s => s.CWND > s.SKBS_IN_FLIGHT + s.QUEUED).MIN(s => s.RTT)"


def pushes(log):
    return [(entry["time_ms"], action) for entry in log for action in entry["actions"] if action["action"] == "push"]


def test_the_second_subflow_joins_later_and_is_listed_first(tmp_path):
    _, log = logged(BULK, "min_rtt", tmp_path)
    assert [subflow["path"] for subflow in log[0]["subflows"]] == ["near"]
    joined = next(entry for entry in log if len(entry["subflows"]) == 2)
    assert [(subflow["path"], subflow["ID"]) for subflow in joined["subflows"]] == [("far", 2), ("near", 1)]
    assert joined["time_ms"] == pytest.approx(20 + 2 * 60, abs=1)


def test_a_timeout_hides_the_subflow_and_fills_rq(tmp_path):
    result, log = logged(OUTAGE, "min_rtt", tmp_path)
    first = next(entry for entry in log if entry["queues"]["RQ"])
    assert 1200 < first["time_ms"] < 1700
    assert [subflow["path"] for subflow in first["subflows"]] == ["far"]
    assert log[-1]["queues"]["RQ"] == 0
    assert result.goodput_mbps > 9


def test_without_reinjection_an_outage_blocks_delivery():
    result = run(OUTAGE, f"{OPEN}.PUSH(Q.POP());")
    assert result.goodput_mbps < 20 / 3


def test_nothing_is_sent_beyond_the_receive_window(tmp_path):
    _, log = logged('receive_buffer = "28000B"\n' + BULK, "min_rtt", tmp_path)
    assert max(entry["queues"]["QU"] for entry in log) == 20


def test_q_and_qu_together_fill_the_send_buffer(tmp_path):
    _, log = logged('send_buffer = "70000B"\n' + BULK, "min_rtt", tmp_path)
    assert {entry["queues"]["Q"] + entry["queues"]["QU"] for entry in log} == {50}


def test_objects_are_cut_into_packets_with_their_tags(tmp_path):
    workload = '[workload]\ntype = "objects"\nsize = "3000B"\ninterval = "1s"\ntags = [4, 7]\n'
    result, log = logged(BULK + workload, "min_rtt", tmp_path)
    sent = [(action["length"], action["tag"]) for _, action in pushes(log)]
    assert sent == [(length, tag) for tag in (4, 7, 4) for length in (1400, 1400, 200)]
    transmission_ms = (3000 + 3 * 76) * 8 / 10e3
    assert result.samples.latency_ms == pytest.approx([10 + transmission_ms] * 3, abs=0.01)


def test_data_that_waits_for_the_send_buffer_counts_from_when_it_was_due():
    workload = '[workload]\ntype = "stream"\nrate = "40Mbit"\n'
    result = run('send_buffer = "256KiB"\n' + BULK + workload)
    samples = result.samples
    assert samples.written_ms[-1] == pytest.approx(3000, abs=1)
    assert samples.latency_ms[samples.delivered - 1] > 1400  # under half of the data gets through
    assert samples.latency_ms[samples.delivered :] == pytest.approx(3000 - samples.written_ms[samples.delivered :])


def test_an_idle_program_is_polled_every_10_ms_and_warned_of(tmp_path):
    result, log = logged(BULK, "RETURN;", tmp_path)
    assert np.diff([entry["time_ms"] for entry in log[-100:]]) == pytest.approx([10] * 99)
    assert result.goodput_mbps == 0
    assert result.warnings == ("stalled: sent nothing for 3000 ms while data waited and a subflow was idle",)


def test_a_run_that_only_changes_state_is_repeated_five_times(tmp_path):
    _, log = logged(BULK, "SET(R1, R1 + 1);", tmp_path)
    assert [entry["registers"][0] for entry in log if entry["time_ms"] == 0] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("statements", "warning"),
    [
        ("DROP(Q.POP());", "dropped unsent data"),
        ("SUBFLOWS.GET(0).PUSH(Q.TOP);", "pushed more onto one subflow"),
        (f"SET(R1, R1 - 1);\n{OPEN}.PUSH(Q.POP());", "wrapped an integer on line 2"),
    ],
)
def test_faults_are_named(statements, warning):
    assert any(text.startswith(warning) for text in run(BULK, statements).warnings)


def test_packets_popped_from_the_middle_of_q_arrive_in_order():
    odd_first = f"""
        VAR odd = Q.FILTER(p => p.SEQ / 1400 % 2 == 1 AND p.SEQ < Q.TOP.SEQ + 14000);
        IF (odd.EMPTY) {{ {OPEN}.PUSH(Q.POP()); }} ELSE {{ {OPEN}.PUSH(odd.POP()); }}
    """
    small = 'send_buffer = "280000B"\n' + BULK
    result = run(small, odd_first)
    assert result.warnings == ()
    assert result.goodput_mbps == pytest.approx(run(small).goodput_mbps, rel=0.15)


def test_logging_changes_no_result(tmp_path):
    lossy = BULK + 'loss = "2%"\n'
    by_rate = "SUBFLOWS.FILTER(s => s.CWND > s.SKBS_IN_FLIGHT + s.QUEUED).MAX(s => s.BW_OUT_ACK).PUSH(Q.POP());"
    assert logged(lossy, by_rate, tmp_path)[0] == run(lossy, by_rate)


@given(
    scheduler=st.sampled_from(sorted(shipped("scheduler"))),
    control=st.sampled_from(["reno", "cubic", "bbr", "lia", "olia", "balia", "wvegas", "cmpbbr"]),
    links=st.lists(
        st.tuples(st.integers(1, 20), st.integers(1, 80), st.sampled_from([0, 1, 10]), st.integers(2, 100)),
        min_size=1,
        max_size=8,
    ),
    receive_kib=st.sampled_from([16, 256, 4096]),
    seed=st.integers(1, 1000),
)
def test_on_any_network_bytes_are_conserved(scheduler, control, links, receive_kib, seed):
    text = f'duration = "3s"\ncongestion_control = "{control}"\nreceive_buffer = "{receive_kib}KiB"\n'
    for index, (rate, delay, loss, queue) in enumerate(links):
        text += f'[[path]]\nname = "p{index}"\nrate = "{rate}Mbit"\ndelay = "{delay}ms"\n'
        text += f'loss = "{loss}%"\nqueue = {queue}\n'
    result = run(text, scheduler, seed=seed)
    assert 0 < result.goodput_mbps <= sum(path.goodput_mbps for path in result.paths) + 1e-9
    for path, (rate, *_) in zip(result.paths, links, strict=True):
        assert path.goodput_mbps <= min(rate * 1400 / 1476, path.bytes_sent * 8 / 3e6) + 1e-9
    delivered_at = (result.samples.written_ms + result.samples.latency_ms)[: result.samples.delivered]
    assert np.all(np.diff(delivered_at) > -1e-9)
    assert not [text for text in result.warnings if not text.startswith(("stalled", "read SIGNAL"))]


def test_a_program_that_always_meets_the_step_limit_is_stopped():
    loops = "".join(f"FOREACH (VAR s{depth} IN SUBFLOWS) {{" for depth in range(22))
    statements = f"{OPEN}.PUSH(Q.POP()); {loops} SET(R1, R1 + 1); {'}' * 22}"
    warnings = run(f'duration = "60s"\n{PATHS}', statements).warnings
    assert "hit the step limit 500 times, and was not run again" in warnings
