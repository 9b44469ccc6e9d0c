"""Which engines there are, and which of them this machine can run."""

import importlib
import importlib.util
import sys

from neatmp._engines.counters import Simulate
from neatmp._errors import InputError, RunError
from neatmp._files import suggest

_MODULES = {"fast": "neatmp._fast", "ns3": "neatmp._ns3", "mininet": "neatmp._engines.mininet"}
ENGINES = tuple(_MODULES)


def missing(engine: str) -> str | None:
    """Why an engine cannot run on this machine, or None if it can. No native code is loaded to find out."""
    if engine == "mininet":
        return _mininet_missing()
    if importlib.util.find_spec(_MODULES[engine]) is not None:
        return None
    if engine == "ns3":
        return "neatmp was installed without ns-3, whose wheel needs x86-64 Linux and Python 3.11 to 3.13"
    return "its native module is missing, so neatmp must be installed again"


def check_engine(engine: str, here: bool = True) -> None:
    """Refuse an unknown engine and, unless it will run elsewhere, one that this machine lacks."""
    if engine not in ENGINES:
        raise InputError(f"there is no engine '{engine}'", suggest(engine, ENGINES, f"use one of {', '.join(ENGINES)}"))
    if here and (reason := missing(engine)):
        raise RunError(
            f"the {engine} engine cannot run here: {reason}\n  fix: use --engine fast, or see `neatmp doctor`"
        )


def prepare(engine: str) -> None:
    """Do an engine's one-off work, before several workers all start on it."""
    check_engine(engine)
    if engine == "mininet":
        from neatmp._engines import mininet

        mininet.prepare()


def simulator(engine: str) -> Simulate:
    try:
        simulate: Simulate = importlib.import_module(_MODULES[engine]).simulate
    except ImportError as error:
        raise RunError(f"the {engine} engine cannot be loaded: {error}") from None
    return simulate


def _mininet_missing() -> str | None:
    if sys.platform != "linux":
        return "it needs Linux"
    from neatmp._engines import mininet
    from neatmp._kernel import build

    packages = mininet.missing_packages() + ([] if build.built() else build.missing_packages())
    return f"it needs Debian packages: sudo apt install {' '.join(packages)}" if packages else None
