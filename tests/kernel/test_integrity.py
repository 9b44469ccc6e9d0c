import pytest
from support.kernel import call

from neatmp._files import shipped
from neatmp._program import load_scheduler

pytestmark = pytest.mark.kernel

PACKET_BYTES = 1500
ONE_SUBFLOW = {"single_path"}


@pytest.mark.parametrize("name", shipped("scheduler"))
def test_stream_survives_loss_outages_and_address_changes(name):
    """The guest compares the checksums. A path that the program uses in the plain run must be used after a fault."""
    result = call("integrity", "transfers", load_scheduler(name).source, name not in ONE_SUBFLOW)
    assert result["counters"]["dropped_unsent"] == result["counters"]["step_limits"] == 0
    plain = result["cases"].pop("loss")["after"]
    assert plain["delivered"] > 20 * PACKET_BYTES
    used = [path for path, carried in enumerate(plain["paths"]) if carried > PACKET_BYTES]
    for fault, phases in result["cases"].items():
        assert phases["during"]["delivered"] > 0, fault
        assert phases["after"]["delivered"] > 20 * PACKET_BYTES, fault
        assert all(phases["after"]["paths"][path] > PACKET_BYTES for path in used), (fault, phases)
