"""What the project adds to Linux: the runtime, the coupled congestion controls, and the patch that hooks them in."""

import difflib
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from neatmp._files import PACKAGE

KERNEL = PACKAGE / "kernel"
RUNTIME_FOLDER = "net/mptcp/rbs"
COUPLED_FOLDER = "net/mptcp/coupled"
TESTBED_FOLDER = "net/testbed"
ADDED_FOLDERS = (RUNTIME_FOLDER, COUPLED_FOLDER, TESTBED_FOLDER)


def added_files() -> dict[str, bytes]:
    """The new files, by their path in a Linux tree."""
    runtime = _placed(RUNTIME_FOLDER, KERNEL.glob("rbs/*.[ch]"))
    runtime |= _placed(f"{RUNTIME_FOLDER}/progmp", PACKAGE.glob("progmp/*.[ch]"))
    flags = f"ccflags-y += -I$(src)/rbs\nCFLAGS_rbs/module.o += -DPROGMP_INTERFACE='\"{interface()}\"'\n"
    runtime[f"{RUNTIME_FOLDER}/Makefile"] = _makefile(runtime, flags)
    coupled = _placed(COUPLED_FOLDER, KERNEL.glob("coupled/*.[ch]"))
    coupled[f"{COUPLED_FOLDER}/Makefile"] = _makefile(coupled)
    return runtime | coupled


def _placed(folder: str, paths: Iterable[Path]) -> dict[str, bytes]:
    return {f"{folder}/{path.name}": path.read_bytes() for path in sorted(paths)}


def _makefile(files: Iterable[str], flags: str = "") -> bytes:
    """For net/mptcp/Makefile to include."""
    stems = [name.removeprefix("net/mptcp/").removesuffix(".c") for name in files if name.endswith(".c")]
    objects = "".join(f"mptcp-y += {stem}.o\n" for stem in stems)
    return f"# SPDX-License-Identifier: GPL-2.0-or-later\n{flags}\n{objects}".encode()


def interface() -> str:
    """What must be equal in a program's C and in the host that runs it. progmp/CMakeLists.txt computes it too."""
    return hashlib.sha256((PACKAGE / "progmp" / "progmp.h").read_bytes()).hexdigest()[:16]


def testbed_files() -> dict[str, bytes]:
    """What only the guest has, for the mininet engine."""
    return _placed(TESTBED_FOLDER, [*KERNEL.glob("testbed/*.[ch]"), *KERNEL.glob("testbed/Makefile")])


def patched_paths(patch: str) -> list[str]:
    """The existing files that a patch changes."""
    return re.findall(r"^--- a/(\S+)", patch, re.MULTILINE)


def user_patch() -> str:
    """One patch, for `patch -p1` or `git apply`, that gives a Linux 6.12 tree all but the testbed."""
    parts = [(KERNEL / "hooks.patch").read_text(encoding="utf-8")]
    for name, content in added_files().items():
        parts += difflib.unified_diff([], content.decode().splitlines(keepends=True), "/dev/null", f"b/{name}")
    return "".join(parts)
