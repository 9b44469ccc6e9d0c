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
    fast["SKBS_IN_FLIGHT"] = 10
    machine.send_window = 1400 * (window_packets - len(machine.qu))
    assert pushes(machine) == sent


@pytest.mark.parametrize(("beta_thousandths", "sent"), [(1, [2]), (700, [2]), (800, [1]), (10000, [1])])
def test_llhd_trades_goodput_against_rtt(beta_thousandths, sent):
    """0.25 + 2 beta passes 1 + beta at beta = 0.75."""
    subflows = subflow(1, 20, BW_OUT_ACK=250_000), subflow(2, 40, BW_OUT_ACK=1_000_000)
    assert pushes(start(f"llhd:R1={beta_thousandths}", *subflows)) == sent


@pytest.mark.parametrize(("queued", "sent"), [(40, []), (50, [2])])
def test_sos_uses_the_slow_subflow_for_what_the_fast_one_cannot_deliver_in_time(queued, sent):
    """The slow one delivers at 50 + 10 ms. By then the fast one has done 5.5 windows, 45 packets of them new."""
    assert pushes(start("sos", subflow(1, 10, in_flight=10), subflow(2, 100), queued=queued)) == sent


def test_round_robin_gives_each_subflow_its_quota():
    subflows = subflow(1), subflow(2, in_flight=10), subflow(5)
    assert pushes(start("round_robin_quota:R1=3", *subflows), 8) == [1, 1, 1, 5, 5, 5, 1, 1]
    assert pushes(start("round_robin_quota:R1=3,R3=1", *subflows), 8) == [1, 1, 1]


def test_min_rtt_backup_passes_over_a_recovering_subflow_but_not_for_a_backup():
    recovering = subflow(1, 10, LOSSY=1)
    assert pushes(start("min_rtt_backup", recovering, subflow(2, 50))) == [2]
    assert pushes(start("min_rtt_backup", recovering, subflow(2, 50, IS_BACKUP=1))) == []
