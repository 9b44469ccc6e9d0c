"""Building a guest kernel into a cache that several checkouts and processes may share."""

import fcntl
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from neatmp._errors import InputError, RunError
from neatmp._kernel import sources, tree

KEEP_UNUSED_S = 30 * 24 * 3600

_PACKAGE_OF_TOOL = {
    "gcc": "gcc",
    "make": "make",
    "flex": "flex",
    "bison": "bison",
    "bc": "bc",
    "patch": "patch",
    "xz": "xz-utils",
}

# The version string feeds the kernel's random generator, so it must not depend on who built it, or when.
_IDENTITY = {
    "KBUILD_BUILD_USER": "neatmp",
    "KBUILD_BUILD_HOST": "neatmp",
    "KBUILD_BUILD_VERSION": "1",
    "KBUILD_BUILD_TIMESTAMP": "Thu Jan 1 00:00:00 UTC 1970",
}


@dataclass(frozen=True)
class Flavour:
    name: str  # of its folder of objects
    configs: tuple[str, ...]  # in kernel/guest/
    arch: str
    targets: tuple[str, ...]
    image: str


UML = Flavour("uml", ("common", "uml"), "um", ("linux",), "linux")
FULL = Flavour("full", ("common", "uml", "full"), "um", ("linux", "modules"), "linux")
QEMU = Flavour("qemu", ("common", "qemu"), "x86_64", ("bzImage",), "arch/x86/boot/bzImage")


@dataclass(frozen=True)
class _Inputs:
    """Everything that a kernel is made from, read once so that the digest describes what is compiled."""

    patch: str
    added: dict[str, bytes]
    config: bytes
    init: bytes

    @classmethod
    def read(cls, flavour: Flavour) -> "_Inputs":
        guest = sources.KERNEL / "guest"
        patches = [*sources.KERNEL.glob("*.patch"), *sorted(guest.glob("*.patch"))]
        return cls(
            "".join(path.read_text(encoding="utf-8") for path in patches),
            sources.added_files() | sources.testbed_files(),
            b"".join((guest / f"{name}.config").read_bytes() for name in flavour.configs),
            (guest / "init.c").read_bytes(),
        )

    def image(self) -> Path:
        digest = hashlib.sha256(repr((self, tree.tarball_stamp())).encode()).hexdigest()
        return cache_folder() / "built" / digest[:16] / "linux"


def cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "neatmp" / "kernel"


def missing_packages() -> list[str]:
    """The Debian packages that a build needs and this machine lacks."""
    missing = [package for tool, package in _PACKAGE_OF_TOOL.items() if shutil.which(tool) is None]
    return missing if tree.TARBALL.is_file() else [tree.NAME, *missing]


def built(flavour: Flavour = UML) -> Path | None:
    """The kernel that matches the project's sources and Debian's, if the cache has it."""
    if not tree.TARBALL.is_file():
        return None
    image = _Inputs.read(flavour).image()
    return image if image.is_file() else None


def build(flavour: Flavour = UML, jobs: int | None = None) -> Path:
    """The kernel, built first if need be. The guest's `init` lies beside it."""
    if image := built(flavour):
        return image
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise RunError("the guest kernel is User Mode Linux, which runs only on x86-64 Linux")
    if missing := missing_packages():
        raise RunError(f"the kernel cannot be built yet\n  fix: sudo apt install {' '.join(missing)}")
    inputs = _Inputs.read(flavour)
    image = inputs.image()
    try:
        with _locked(cache_folder()) as lock_fd:
            if not image.is_file():
                _compile(flavour, inputs, jobs or len(os.sched_getaffinity(0)), lock_fd)
                _forget_unused(image.parents[1])
    except OSError as error:
        fix = "make room there (it takes 2 GB), or set XDG_CACHE_HOME to another folder"
        raise RunError(f"cannot build the kernel in {cache_folder()}: {error.strerror}\n  fix: {fix}") from None
    return image


def module(source: Path) -> Path:
    """Builds a C file as a module for the full guest, and puts that beside it."""
    if source.suffix != ".c" or not source.is_file():
        raise InputError("there is no such C file", "write one with `neatmp translate --c SCHEDULER -o FILE.c`", source)
    if not re.fullmatch(r"\w{1,55}", source.stem, re.ASCII):
        raise InputError("a module's name has at most 55 letters, digits and underscores", "rename the file", source)
    build(FULL)
    cache, result = cache_folder(), source.with_suffix(".ko")
    with _locked(cache) as lock_fd, tempfile.TemporaryDirectory(dir=cache) as name:
        folder = Path(name)
        shutil.copy(source, folder)
        (folder / "Kbuild").write_text(f"obj-m += {source.stem}.o\n")
        make = ["make", "-C", str(cache / FULL.name), f"ARCH={FULL.arch}", f"M={folder}", "modules"]
        (log := cache / "module.log").write_text("")
        _run(make, log, lock_fd, "the module")
        shutil.copy(folder / result.name, result)
    return result


@contextmanager
def _locked(cache: Path) -> Iterator[int]:
    """Child processes inherit the lock, so a make that outlives its caller still keeps other builds out."""
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another kernel build", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def _compile(flavour: Flavour, inputs: _Inputs, jobs: int, lock_fd: int) -> None:
    cache = cache_folder()
    linux = tree.Tree(cache)
    objects = cache / flavour.name
    log = cache / f"{flavour.name}.log"
    first = not linux.is_current() or not (objects / flavour.image).exists()
    print(f"Building the kernel{', about 10 CPU minutes' if first else ''} (log: {log})", file=sys.stderr)
    if not linux.is_current():
        linux.unpack([cache / each.name for each in (UML, FULL, QEMU)], lock_fd)
    linux.update(inputs.patch, inputs.added)

    config, init, unfinished = objects / "wanted.config", objects / "guest-init.c", objects / "unfinished"
    tree.write_if_changed(config, inputs.config)
    tree.write_if_changed(init, inputs.init)
    if unfinished.exists():
        _remove_half_written(objects)
    unfinished.touch()

    image = inputs.image()
    staging = cache / "staging"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    make = ["make", "-C", str(linux.path), f"ARCH={flavour.arch}", f"O={objects}"]
    log.write_text("")
    _run([*make, f"KCONFIG_ALLCONFIG={config}", "allnoconfig"], log, lock_fd)
    _run([*make, f"-j{jobs}", *flavour.targets], log, lock_fd)
    _run(["gcc", "-O2", "-Wall", "-o", str(staging / "init"), str(init)], log, lock_fd)
    unfinished.unlink()

    shutil.copy(objects / flavour.image, staging / image.name)
    shutil.rmtree(image.parent, ignore_errors=True)
    image.parents[1].mkdir(exist_ok=True)
    staging.rename(image.parent)


def _run(command: list[str], log: Path, lock_fd: int, what: str = "the kernel") -> None:
    """The environment is bare, because a caller's MAKEFLAGS, CC or KCFLAGS would change the kernel unseen."""
    environment = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ} | _IDENTITY
    with log.open("a") as file:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file, pass_fds=[lock_fd]
        )
    if done.returncode:
        tail = "\n".join(log.read_text(errors="backslashreplace").splitlines()[-30:])
        raise RunError(f"{what} did not build. The end of {log}:\n{tail}")


def _remove_half_written(objects: Path) -> None:
    """Kbuild writes .NAME.cmd after NAME is complete, but make would trust a newer NAME that a kill cut short."""
    for path in [*objects.rglob("*.[oa]"), *objects.glob("vmlinux")]:
        record = path.with_name(f".{path.name}.cmd")
        if not record.exists() or record.stat().st_mtime_ns < path.stat().st_mtime_ns:
            path.unlink()


def _forget_unused(kernels: Path) -> None:
    for image in kernels.glob("*/linux"):
        if time.time() - image.stat().st_atime > KEEP_UNUSED_S:
            shutil.rmtree(image.parent)
