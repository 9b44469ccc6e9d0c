import pytest

from neatmp._progmp import Machine, Packet, Subflow


@pytest.fixture(params=[{"optimise": False}, {"native": False}, {}], ids=["unoptimised", "optimised", "native"])
def load(request):
    """Puts statements on a connection with three subflows, and packets 0-2 in Q, 10-11 in QU and none in RQ."""

    def load(statements):
        machine = Machine(f"SCHEDULER test; {statements}", **request.param)
        machine.subflows = [
            Subflow(ID=3, RTT=240_000, CWND=10, IS_BACKUP=1),
            Subflow(ID=2, RTT=80_000, CWND=10),
            Subflow(ID=1, RTT=80_000, CWND=2**32 - 1),
        ]
        machine.q = [Packet(seq=0), Packet(seq=1, length=7, psh=True, user=5), Packet(seq=2)]
        machine.qu = [Packet(seq=10, sent_on=[1, 2, 3], sent_time=77), Packet(seq=11, sent_on=[2])]
        machine.now_ms = 2**32 + 5
        return machine

    return load
