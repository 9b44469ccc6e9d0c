"""The names of the shipped schedulers, and the earlier form that each has beside its full strength.

That form is the text of the first release, byte for byte: stored genomes translate with it, and checkpoints hold its
digest. It is the library's file with the portable count of a window's room, unless schedulers/v1/ has its own.
"""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from neatmp._files import PACKAGE, read_text, shipped

if TYPE_CHECKING:
    from neatmp._program import Program

VERSION = 2  # in version 1, a plain name meant the earlier form

_NEVER_PORTABLE = ("ecf", "blest", "sos")
_LIMIT_LIFTED = ("redundant_if_q_empty", "selective_compensating")  # schedulers/v1/ has the text with the limit
_SINCE_VERSION_2 = ("sttf", "linux_model", "sos_approximate", "boost", "sos_red", "smart_replication")


@cache
def earlier_names() -> dict[str, str]:
    """By plain name."""
    names = (name for name, file in shipped("scheduler").items() if file.parent.name == "schedulers")
    return {n: n + ("_v1" if n in _NEVER_PORTABLE else "_portable") for n in names if n not in _SINCE_VERSION_2}


def plain_name(name: str) -> str | None:
    """That of the scheduler whose earlier form this names."""
    return next((plain for plain, earlier in earlier_names().items() if earlier == name), None)


def library_files() -> dict[str, Path]:
    """The file behind each shipped name, the earlier forms' included."""
    files, kept = shipped("scheduler"), {file.stem: file for file in PACKAGE.glob("schedulers/v1/*.progmp")}
    return files | {earlier: kept.get(name, files[name]) for name, earlier in earlier_names().items()}


def earlier_text(text: str) -> str:
    counted = text.replace("PACKETS_IN_FLIGHT", "SKBS_IN_FLIGHT")
    return counted.replace("@respects_cwnd SKBS_IN_FLIGHT", "@respects_cwnd")


def lasting_text(program: "Program") -> str:
    """The text whose digest a checkpoint holds. A library scheduler that has only lost a limit keeps its digest."""
    if program.label in _LIMIT_LIFTED and program.path == library_files()[program.label]:
        return read_text(library_files()[earlier_names()[program.label]])
    return program.source


def as_in_version_1(spec: str, base: Path) -> str:
    """What a stored file of that version meant by a scheduler's name. The user's own file comes first, as ever."""
    name, colon, constants = spec.partition(":")
    earlier = (earlier_names() | {"universal": "universal_v1"}).get(name, name)
    return spec if os.path.isfile(base / name) else earlier + colon + constants  # noqa: PTH113
