"""`neatmp doctor`."""

import importlib.metadata
import platform
import sys
from pathlib import Path
from typing import NamedTuple

import typer

from neatmp import __version__
from neatmp._deploy.api import FOLDER as PROC_FOLDER
from neatmp._engines import Job, missing, open_runner, usable_cores
from neatmp._errors import RunError
from neatmp._files import shipped
from neatmp._program import load_scheduler
from neatmp._scenario import load_scenarios
from neatmp.eval.text import wrap


class _Finding(NamedTuple):
    status: str  # "ok", "missing" or "broken"
    detail: str
    remedy: str = ""  # a command, which is never wrapped, so that it can be copied


def command() -> None:
    """Show what is installed, and how to get the rest. Fails only if a simulator that is installed doesn't work."""
    print(f"neatmp {__version__}, Python {platform.python_version()}, {platform.system()} {platform.machine()}")
    print(f"Usable cores: {usable_cores()}\n")
    findings = {
        "fast": _simulator("fast"),
        "ns3": _simulator("ns3"),
        "mininet": _mininet(),
        "dask": _dask(),
        "deploy": _deploy(),
    }
    for name, finding in findings.items():
        opening = f"{name:<9}{finding.status:<9}"
        print("\n".join(wrap(opening + finding.detail, " " * len(opening))))
        if finding.remedy:
            print(" " * len(opening) + finding.remedy)
    if findings["fast"].status != "ok" or findings["ns3"].status == "broken":
        raise typer.Exit(1)


def _simulator(engine: str) -> _Finding:
    if reason := missing(engine):
        return _Finding("missing", reason + ("; use --engine fast" if engine != "fast" else ""))
    [scenario] = load_scenarios(shipped("scenario")["simple_2_flow"], overrides={"duration": "200ms"})
    program = load_scheduler(str(shipped("scheduler")["min_rtt"]))
    try:
        with open_runner(1) as runner:
            [result] = runner.run([Job(engine, scenario, program, 1)])
    except RunError as error:
        return _Finding("broken", f"{error}; install neatmp again")
    if not result.packets:
        return _Finding("broken", "a trial run delivered nothing; install neatmp again")
    return _Finding("ok", f"a trial run delivered {result.packets} packets")


def _mininet() -> _Finding:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return _Finding("missing", "its kernel runs only on x86-64 Linux")
    from neatmp._engines import mininet
    from neatmp._kernel import build

    kernel = build.built()
    packages = mininet.missing_packages() + ([] if kernel else build.missing_packages())
    if packages:
        install = f"sudo apt install {' '.join(packages)}"
        return _Finding(
            "missing", "some Debian packages are needed:", install + " && neatmp kernel build" * (not kernel)
        )
    if kernel is None:
        return _Finding("missing", "the kernel is not built yet:", "neatmp kernel build")
    return _Finding("ok", "Mininet is installed, and the kernel is built")


def _dask() -> _Finding:
    try:
        return _Finding("ok", f"distributed {importlib.metadata.version('distributed')}")
    except importlib.metadata.PackageNotFoundError:
        return _Finding("missing", "needed only for --dask:", "pip install 'dask[distributed]'")


def _deploy() -> _Finding:
    if Path(PROC_FOLDER).is_dir():
        return _Finding("ok", "the running kernel has ProgMP")
    detail = "the running kernel has no ProgMP, which only `neatmp deploy` needs. To patch a Linux 6.12 tree:"
    return _Finding("missing", detail, "neatmp kernel patch -o progmp.patch")
