"""`neatmp doctor`."""

import importlib.metadata
import platform
import subprocess
from pathlib import Path
from typing import NamedTuple

import typer

from neatmp import __version__
from neatmp._deploy.api import FOLDER as PROC_FOLDER
from neatmp._engines import ENGINES, Job, find_engine, open_runner, usable_cores
from neatmp._errors import RunError
from neatmp._files import shipped
from neatmp._program import load_scheduler
from neatmp._scenario import read_scenarios
from neatmp._tunnel import GET_LIBRARIES, NOT_BUILT, tunnel_program
from neatmp.eval.text import wrap


class _Finding(NamedTuple):
    status: str  # "ok", "missing" or "broken"
    detail: str
    remedy: str = ""  # a command or a file, which is never wrapped, so that it can be copied


def command() -> None:
    """Show what is installed, and how to get the rest. Fails only if something that is installed doesn't work."""
    print(f"neatmp {__version__}, Python {platform.python_version()}, {platform.system()} {platform.machine()}")
    print(f"Usable cores: {usable_cores()}\n")
    findings = {name: _engine(name) for name in ENGINES} | {"tunnel": _tunnel(), "dask": _dask(), "deploy": _deploy()}
    for name, finding in findings.items():
        opening = f"{name:<9}{finding.status:<9}"
        print("\n".join(wrap(opening + finding.detail, " " * len(opening))))
        if finding.remedy:
            print(" " * len(opening) + finding.remedy)
    if findings["fast"].status != "ok" or any(finding.status == "broken" for finding in findings.values()):
        raise typer.Exit(1)


def _engine(engine: str) -> _Finding:
    if lack := find_engine(engine).lack():
        return _Finding("missing", lack.reason + ":" * bool(lack.remedy), lack.remedy)
    if find_engine(engine).real_kernel:  # a trial run would have to boot it
        return _Finding("ok", "its packages are installed, and its kernel is built")
    [scenario] = read_scenarios(shipped("scenario")["simple_2_flow"], overrides={"duration": "200ms"})
    program = load_scheduler(str(shipped("scheduler")["min_rtt"]))
    try:
        with open_runner(1) as runner:
            [result] = runner.run([Job(engine, scenario, program, 1)])
    except RunError as error:
        return _Finding("broken", f"{error}; install neatmp again")
    if not result.packets:
        return _Finding("broken", "a trial run delivered nothing; install neatmp again")
    return _Finding("ok", f"a trial run delivered {result.packets} packets")


def _tunnel() -> _Finding:
    """The program is of use without the engine of its name."""
    if (program := tunnel_program()) is None:
        return _Finding("missing", f"{NOT_BUILT}:", GET_LIBRARIES)
    trial = subprocess.run([program, "--help"], capture_output=True, text=True, check=False)
    if trial.returncode:
        return _Finding("broken", f"{trial.stderr.strip()}. Install these, and then neatmp again:", GET_LIBRARIES)
    return _Finding("ok", "as an engine it also needs what mininet needs. Its program is", str(program))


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
