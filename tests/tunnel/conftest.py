import pytest
from support.tunnel import Rig


@pytest.fixture
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("t")) as rig:  # a short name, for the control sockets
        yield rig
