import pytest
from support.kernel import call

from neatmp._files import shipped
from neatmp._program import load_scheduler

pytestmark = pytest.mark.kernel

IN_USE_BYTES = 20_000  # in 2 s, of a possible 250,000
ONE_PATH_WHILE_IT_WORKS = {"single_path"}


@pytest.mark.parametrize("name", shipped("scheduler"))
def test_stream_survives_loss_outages_and_address_changes(name):
    """The guest compares the checksums. A path that the program fills in the plain run must be used after a fault."""
    result = call("integrity", "transfers", load_scheduler(name).source)
    cases = result["cases"]
    assert result["counters"]["dropped_unsent"] == result["counters"]["step_limits"] == 0
    uses_both = min(cases["loss"]["after"]["paths"]) > IN_USE_BYTES
    for label, phases in cases.items():
        assert phases["after"]["delivered"] > IN_USE_BYTES, label
        if uses_both and label != "loss":
            assert phases["during"]["delivered"] > 0, label
            assert min(phases["after"]["paths"]) > IN_USE_BYTES, label
    assert uses_both or name in ONE_PATH_WHILE_IT_WORKS, cases["loss"]
