"""Running one command inside a freshly booted guest kernel. kernel/guest/init.c is the other side."""

import os
import re
import select
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from neatmp._errors import InputError, RunError
from neatmp._files import PACKAGE
from neatmp._kernel import build
from neatmp._kernel.sources import KERNEL

DEFAULT_LIMIT_S = 600.0
START_TIME_NS = 1_700_000_000 * 10**9

_POLL_S = 0.05
_LOG_TAIL_LINES = 40
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_GUESTS_OWN = (Path("/proc"), Path("/sys"), Path("/dev"))
_NEVER_SHARED = (Path("/"), Path("/run"))
_HIDDEN = (Path("/tmp"), Path("/run"), Path("/dev/shm"))
_KERNEL_FAULT = re.compile(
    r"^(?:WARNING: |BUG: |Oops|Kernel panic|kernel BUG|general protection|rcu: INFO|INFO: |=+\s*$).*", re.MULTILINE
)


@dataclass(frozen=True)
class Finished:
    status: int  # the command's; 128 + N after signal N
    stdout: str  # empty if passed through
    stderr: str
    log: str  # the kernel's
    cpu_seconds: float  # of the whole guest, on the host


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder, to exchange files with a guest as its `cwd`."""
    with tempfile.TemporaryDirectory(prefix="neatmp-") as folder:
        yield Path(folder).resolve()


def run(
    command: Sequence[str | Path],
    *,
    real_time: bool = False,
    seed: int | None = None,
    limit_s: float = DEFAULT_LIMIT_S,
    cwd: Path | None = None,
    writable: Sequence[Path] = (),
    readable: Sequence[Path] = (),
    env: Mapping[str, str] | None = None,
    memory_mb: int = 512,
    passthrough: bool = False,
    flavour: build.Flavour = build.UML,
) -> Finished:
    """Boot, run `command` as the guest's root, and power off. Builds the kernel if need be.

    The guest sees the host's files read-only, under its own /tmp and /run. `cwd` (by default the caller's folder)
    and `writable` can be written. `readable` and this Python environment stay visible even under /tmp.
    Raises RunError if the guest dies, outlasts `limit_s` of the host's time, or logs an oops or a warning.
    """
    if not command:
        raise InputError("there is no command to run", "name one after `--`")
    image = build.build(flavour)
    job = _job(command, (cwd or Path.cwd()).resolve(), writable, readable, env or {})
    with scratch() as control:
        (control / "job").write_bytes(job)
        (control / "init").symlink_to(image.with_name("init"))
        for name in ("stdout", "stderr"):
            (control / name).touch()
        emulator = _qemu(image, memory_mb) if flavour is build.QEMU else _uml(image, memory_mb, real_time)
        environment = {"PATH": _SYSTEM_PATH, "HOME": ".", "TMPDIR": _memory_folder(memory_mb)}
        if seed is not None:
            environment["UML_SEED"] = str(seed)
        in_time, cpu_seconds = _supervise(emulator, environment, control, limit_s, passthrough)

        log, status = _read(control / "log").replace("\r", ""), _read(control / "status").strip()
        stdout, stderr = ("", "") if passthrough else (_read(control / "stdout"), _read(control / "stderr"))
    if fault := _KERNEL_FAULT.search(log):
        report = "\n".join(log[fault.start() :].splitlines()[: 4 * _LOG_TAIL_LINES])
        raise RunError(f"the guest kernel reported a fault:\n{report}")
    if not in_time:
        hint = "" if real_time else " (in virtual time, a busy loop stops the clock)"
        raise RunError(f"the guest was stopped at its time limit of {limit_s:g} s{hint}.{_last_words(log, stderr)}")
    if not status:
        raise RunError(f"the guest died before the command ended.{_last_words(log, stderr)}")
    return Finished(int(status), stdout, stderr, log, cpu_seconds)


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="backslashreplace") if path.exists() else ""


def _last_words(log: str, stderr: str) -> str:
    parts = {"The end of its log": log, "The end of the command's error output": stderr}
    return "".join(
        f"\n{title}:\n" + "\n".join(text.splitlines()[-_LOG_TAIL_LINES:]) for title, text in parts.items() if text
    )


def _job(
    command: Sequence[str | Path], cwd: Path, writable: Sequence[Path], readable: Sequence[Path], env: Mapping[str, str]
) -> bytes:
    python = map(Path, (sys.prefix, sys.base_prefix, str(PACKAGE.parent), *sys.path))
    modes = {folder: "r" for folder in (path.resolve() for path in (*python, *readable)) if _is_hidden(folder)}
    for folder in (cwd, *(path.resolve() for path in writable)):
        if _is_hidden(folder) or not (folder in _NEVER_SHARED or any(map(folder.is_relative_to, _GUESTS_OWN))):
            modes = {other: mode for other, mode in modes.items() if not other.is_relative_to(folder)} | {folder: "w"}
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{_SYSTEM_PATH}",
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        **env,
    }
    entries = [f"{mode}{folder}" for folder, mode in sorted(modes.items()) if folder.is_dir()]
    entries += [f"d{cwd}", *(f"e{name}={value}" for name, value in variables.items())]
    entries += [f"a{argument}" for argument in command]
    return b"".join(os.fsencode(entry) + b"\0" for entry in entries)


def _is_hidden(folder: Path) -> bool:
    return any(parent in _HIDDEN for parent in folder.parents)


def _memory_folder(memory_mb: int) -> str:
    """User Mode Linux keeps its memory in an executable file. A container's /dev/shm is often too small or noexec."""
    with suppress(OSError):
        status = os.statvfs("/dev/shm")
        if not status.f_flag & os.ST_NOEXEC and status.f_bavail * status.f_frsize > 4 * (memory_mb << 20):
            return "/dev/shm"
    return "."


def _uml(image: Path, memory_mb: int, real_time: bool) -> list[str]:
    """The arguments feed the kernel's random generator, so none of them names a temporary folder."""
    clock = [] if real_time else ["time-travel=inf-cpu", f"time-travel-start={START_TIME_NS}"]
    root = ["root=/dev/root", "rootfstype=hostfs", "rootflags=/", "ro", "init=/proc/self/cwd/init"]
    return [str(image), f"mem={memory_mb}M", "uml_dir=.", "umid=guest", "con=null", "con0=null,fd:1", *root, *clock]


def _qemu(image: Path, memory_mb: int) -> list[str]:
    if (qemu := shutil.which("qemu-system-x86_64")) is None:
        raise RunError("QEMU is missing\n  fix: sudo apt install qemu-system-x86")
    root = "root=root rootfstype=9p rootflags=trans=virtio,msize=262144,cache=loose ro init=/proc/self/cwd/init"
    share = "local,path=/,security_model=none,multidevs=remap,mount_tag="
    return [
        *(qemu, "-accel", "tcg,thread=multi", "-smp", "2,sockets=2", "-m", str(memory_mb), "-no-reboot"),
        *("-nodefaults", "-display", "none", "-serial", "stdio", "-virtfs", f"{share}root", "-virtfs", f"{share}host"),
        *("-kernel", str(image), "-append", f"console=ttyS0 panic=-1 reboot=t {root} -- qemu"),
    ]


def _supervise(
    emulator: list[str], environment: dict[str, str], control: Path, limit_s: float, passthrough: bool
) -> tuple[bool, float]:
    """Returns whether the guest ended in time, and its CPU seconds. None of its processes is left."""
    deadline = time.monotonic() + limit_s
    with ExitStack() as stack:
        streams = {"stdout": sys.stdout, "stderr": sys.stderr} if passthrough else {}
        copies = [(stack.enter_context((control / name).open("rb")), stream) for name, stream in streams.items()]
        log = stack.enter_context((control / "log").open("ab"))
        exited, held = os.pipe()  # the supervisor's stderr, which closes when it exits
        stack.callback(os.close, exited)
        with os.fdopen(held):
            supervisor = subprocess.Popen(
                ["/bin/sh", KERNEL / "guest" / "supervise.sh", *emulator],
                cwd=control,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=held,
                bufsize=0,
                start_new_session=True,
            )
        assert supervisor.stdin is not None
        stack.enter_context(supervisor.stdin)
        ended = False
        try:
            while not ended and time.monotonic() < deadline:
                ended = bool(select.select([exited], [], [], _POLL_S)[0]) and not os.read(exited, 4096)
                for file, stream in copies:
                    shutil.copyfileobj(file, stream.buffer)
                    stream.flush()
        finally:
            with suppress(BrokenPipeError):
                supervisor.stdin.write(b"\n")
            _, supervisor.returncode, usage = os.wait4(supervisor.pid, 0)
    return ended, usage.ru_utime + usage.ru_stime
