"""What the project adds to Linux: the runtime's files, and the patch that hooks them in."""

import difflib
import hashlib
import re

from neatmp._files import PACKAGE

KERNEL = PACKAGE / "kernel"
RUNTIME_FOLDER = "net/mptcp/rbs"
TESTBED_FOLDER = "net/testbed"


def added_files() -> dict[str, bytes]:
    """The new files, by their path in a Linux tree."""
    files = {f"{RUNTIME_FOLDER}/{path.name}": path.read_bytes() for path in sorted(KERNEL.glob("rbs/*.[ch]"))}
    machine = sorted(PACKAGE.glob("progmp/*.[ch]"))
    files |= {f"{RUNTIME_FOLDER}/progmp/{path.name}": path.read_bytes() for path in machine}
    objects = [name.removeprefix("net/mptcp/").removesuffix(".c") + ".o" for name in files if name.endswith(".c")]
    makefile = "# SPDX-License-Identifier: GPL-2.0-or-later\nccflags-y += -I$(src)/rbs\n"
    makefile += f"CFLAGS_rbs/module.o += -DPROGMP_INTERFACE='\"{interface()}\"'\n\n"
    files[f"{RUNTIME_FOLDER}/Makefile"] = (makefile + "".join(f"mptcp-y += {name}\n" for name in objects)).encode()
    return files


def interface() -> str:
    """What must be equal in a program's C and in the host that runs it. progmp/CMakeLists.txt computes it too."""
    return hashlib.sha256((PACKAGE / "progmp" / "progmp.h").read_bytes()).hexdigest()[:16]


def testbed_files() -> dict[str, bytes]:
    """What only the guest has, for the mininet engine."""
    paths = sorted([*KERNEL.glob("testbed/*.[ch]"), *KERNEL.glob("testbed/Makefile")])
    return {f"{TESTBED_FOLDER}/{path.name}": path.read_bytes() for path in paths}


def patched_paths(patch: str) -> list[str]:
    """The existing files that a patch changes."""
    return re.findall(r"^--- a/(\S+)", patch, re.MULTILINE)


def user_patch() -> str:
    """One patch, for `patch -p1` or `git apply`, that gives a Linux 6.12 tree the runtime."""
    parts = [(KERNEL / "hooks.patch").read_text(encoding="utf-8")]
    for name, content in added_files().items():
        parts += difflib.unified_diff([], content.decode().splitlines(keepends=True), "/dev/null", f"b/{name}")
    return "".join(parts)
