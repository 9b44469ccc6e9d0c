"""Single decisions on either side of a threshold, worked out by hand from the papers' formulas."""

import pytest
from support.translator import connect, pushes, subflow

from neatmp._progmp import Packet
from neatmp._program import load_scheduler


def start(name, *subflows, **options):
    return connect(load_scheduler(name).source, *subflows, **options)


@pytest.mark.parametrize(("queued", "deviation_ms", "sent"), [(1, 0, []), (88, 0, []), (92, 0, [2]), (92, 10, [])])
def test_ecf_waits_while_the_fast_subflow_finishes_sooner(queued, deviation_ms, sent):
    """(1 + k / 10) x 10 ms is below 100 ms up to k = 90."""
    slow = subflow(2, 100, RTT_MDEV=8000 * deviation_ms)
    assert pushes(start("ecf", subflow(1, 10, in_flight=10), slow, queued=queued)) == sent


def test_ecf_keeps_waiting_for_a_quarter_longer():
    machine = start("ecf", subflow(1, 10, in_flight=10), subflow(2, 100))
    for queued, sent in [(80, []), (112, []), (118, [2]), (112, [2])]:
        machine.q = [Packet(seq=1400 * number) for number in range(queued)]
        assert pushes(machine) == sent


@pytest.mark.parametrize(("window_packets", "sent"), [(72, []), (80, [2])])
def test_blest_needs_room_for_all_that_the_fast_subflow_will_send(window_packets, sent):
    """r = 5, so X = (10 + 2) x 5 = 60; 1.2 X and the slow subflow's 3 + 1 packets make 76."""
    fast = subflow(1, 10)
    machine = start("blest", fast, subflow(2, 50, in_flight=3))
    assert pushes(machine) == [1]
    fast["SKBS_IN_FLIGHT"] = fast["PACKETS_IN_FLIGHT"] = 10
    machine.send_window = 1400 * (window_packets - len(machine.qu))
    assert pushes(machine) == sent


@pytest.mark.parametrize(("threshold", "window_packets"), [(2**31 - 1, 760), (29, 196)])
def test_blest_expects_slow_start_to_double_the_fast_window(threshold, window_packets):
    """With r = 5, X is 10 (2^6 - 1) in the first slow start, and (30 + 2) x 5 on the way to a threshold of 29."""
    for spare_packets, sent in [(-10, []), (10, [2])]:
        fast = subflow(1, 10, SSTHRESH=threshold)
        machine = start("blest", fast, subflow(2, 50, in_flight=3))
        assert pushes(machine) == [1]
        fast["SKBS_IN_FLIGHT"] = fast["PACKETS_IN_FLIGHT"] = 10
        machine.send_window = 1400 * (window_packets + spare_packets)
        assert pushes(machine) == sent


def blocked(name, slow, queued=5):
    machine = start(name, subflow(1, 10), slow, queued=queued)
    machine.qu, machine.send_window, machine.now_ms = [Packet(seq=7, sent_on=[2])], 1399, 5000
    return machine


@pytest.mark.parametrize("name", ["min_rtt", "ecf", "blest", "llhd", "sos", "sos_approximate", "sttf"])
@pytest.mark.parametrize(("rtt_ms", "cwnd", "repeated"), [(41, 10, [1]), (40, 10, []), (20, 4, [1])])
@pytest.mark.parametrize("queued", [0, 5])
def test_a_blocking_packet_is_repeated_if_its_subflow_is_4_times_as_slow_or_has_a_window_of_4(
    name, rtt_ms, cwnd, repeated, queued
):
    run = blocked(name, subflow(2, rtt_ms, cwnd, in_flight=1), queued).run()
    assert [(action.subflow, action.seq) for action in run.actions] == [(each, 7) for each in repeated]
    assert run.penalized == ([] if name in ("sos", "sos_approximate", "sttf") else [2])


def test_a_penalty_comes_once_in_a_fast_round_trip_and_not_in_recovery():
    machine = blocked("min_rtt", subflow(2, 30, in_flight=5))
    for machine.now_ms, penalized in [(5000, [2]), (5010, []), (5011, [2])]:
        assert machine.run().penalized == penalized
    assert blocked("min_rtt", subflow(2, 30, in_flight=5, PACKETS_IN_FLIGHT=3)).run().penalized == []


@pytest.mark.parametrize(("threshold", "skipped"), [(5, 11 + 12 + 13 + 14), (2**31 - 1, 20 + 40 + 80 + 160)])
def test_sttf_gives_the_slow_subflow_the_first_packet_that_it_delivers_sooner(threshold, skipped):
    """The slow one delivers after 50 ms. The full one's next rounds do after 15, 25, 35 and 45."""
    subflows = subflow(1, 10, in_flight=10, SSTHRESH=threshold), subflow(2, 100)
    assert pushes(start("sttf", *subflows, queued=skipped)) == []
    [action] = start("sttf", *subflows, queued=skipped + 5).run().actions
    assert (action.subflow, action.seq) == (2, 1400 * skipped)


def test_the_model_of_linux_fills_the_buffer_that_drains_soonest_in_bursts_of_64_kb():
    """6 packets at 10 per 10 ms are gone before 4 at 10 per 20 ms. Linux takes no notice of a full window."""
    quick, slow = subflow(1, 10, in_flight=6), subflow(2, 20, in_flight=4)
    machine = start("linux_model", quick, slow)
    assert pushes(machine) == [1]
    quick["QUEUED"] = 10
    assert pushes(machine, 47) == [1] * 46 + [2]


@pytest.mark.parametrize(("beta_thousandths", "sent"), [(1, [2]), (700, [2]), (800, [1]), (10000, [1])])
def test_llhd_trades_goodput_against_rtt(beta_thousandths, sent):
    """0.25 + 2 beta passes 1 + beta at beta = 0.75."""
    subflows = subflow(1, 20, BW_OUT_ACK=250_000), subflow(2, 40, BW_OUT_ACK=1_000_000)
    assert pushes(start(f"llhd:R1={beta_thousandths}", *subflows)) == sent


@pytest.mark.parametrize(("queued", "sent"), [(40, []), (50, [2])])
def test_approximate_sos_uses_the_slow_subflow_for_what_the_fast_one_cannot_deliver_in_time(queued, sent):
    """The slow one delivers at 50 + 10 ms. By then the fast one has done 5.5 windows, 45 packets of them new."""
    assert pushes(start("sos_approximate", subflow(1, 10, in_flight=10), subflow(2, 100), queued=queued)) == sent


@pytest.mark.parametrize(("kib", "tag", "sent"), [(64, 8, []), (64, 16, []), (64, 17, [2]), (1, 10, []), (1, 11, [2])])
def test_boost_lets_only_a_long_flow_leave_the_full_home_subflow(kib, tag, sent):
    """A length of 17 bits is at least 64 KiB."""
    machine = start(f"boost:R1={kib}", subflow(1, 10, in_flight=10), subflow(2, 50))
    machine.q = [Packet(user=tag)]
    assert pushes(machine) == sent


def test_boost_counts_an_untagged_flow_itself_and_starts_again_after_a_pause():
    """Three packets of 1,400 bytes pass 4 KiB. The home stays the home, though the other's RTT becomes lower."""
    home, other = subflow(1, 10), subflow(2, 50)
    machine = start("boost:R1=4", home, other)
    assert pushes(machine) == [1]
    other["RTT"] = home["RTT"] // 2
    assert pushes(machine, 3) == [1, 1, 2]
    machine.qu, other["SKBS_IN_FLIGHT"], other["PACKETS_IN_FLIGHT"] = [], 10, 10
    assert pushes(machine) == []


def test_round_robin_gives_each_subflow_its_quota():
    subflows = subflow(1), subflow(2, in_flight=10), subflow(5)
    assert pushes(start("round_robin_quota:R1=3", *subflows), 8) == [1, 1, 1, 5, 5, 5, 1, 1]
    assert pushes(start("round_robin_quota:R1=3,R3=1", *subflows), 8) == [1, 1, 1]


def test_min_rtt_backup_passes_over_a_recovering_subflow_but_not_for_a_backup():
    recovering = subflow(1, 10, LOSSY=1)
    assert pushes(start("min_rtt_backup", recovering, subflow(2, 50))) == [2]
    assert pushes(start("min_rtt_backup", recovering, subflow(2, 50, IS_BACKUP=1))) == []
