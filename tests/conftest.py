import importlib.util
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# A shell's background jobs ignore Ctrl-C, and would pass that on to the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("ns3") and importlib.util.find_spec("neatmp._ns3") is None:
        pytest.skip("this platform has no ns3 engine")


@pytest.fixture(scope="session")
def samples():
    """Real files of other projects, which may not be redistributed. They are looked for beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("the sample files are not here")
    return folder
