"""Where the tunnel's program is. It is built from tunnel/ with the package, if its libraries are there."""

import importlib.util
from pathlib import Path

NOT_BUILT = "neatmp was installed without the tunnel, which needs Linux. Install these, and then neatmp again"
GET_LIBRARIES = "sudo apt install libssl-dev libevent-dev libcli11-dev nlohmann-json3-dev"


def tunnel_program() -> Path | None:
    """It lies beside the native modules, which an editable install keeps apart from the Python files."""
    module = importlib.util.find_spec("neatmp._progmp")
    assert module
    assert module.origin
    file = Path(module.origin).with_name("neatmp-tunnel")
    return file if file.is_file() else None
