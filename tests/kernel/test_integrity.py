import pytest
from support.kernel import call

from neatmp._files import shipped
from neatmp._program import load_scheduler

pytestmark = pytest.mark.kernel

ONE_SUBFLOW = {"single_path"}
WITH_OFFLOAD = ("min_rtt", "redundant", "universal")


@pytest.mark.parametrize(
    ("name", "offload"), [*((name, False) for name in shipped("scheduler")), *((name, True) for name in WITH_OFFLOAD)]
)
def test_stream_survives_loss_outages_and_address_changes(name, offload):
    """The guest compares the checksums. A path that the program uses in the plain run must be used after a fault."""
    result = call("integrity", "transfers", load_scheduler(name).source, name not in ONE_SUBFLOW, offload)
    assert result["counters"]["dropped_unsent"] == result["counters"]["step_limits"] == 0
    assert result["plain"]["packets"] > 20
    for fault, outcome in result["faults"].items():
        assert outcome["survived"], fault
        assert outcome["packets"] > 20, fault
        assert set(result["plain"]["used"]) <= set(outcome["used"]), fault
