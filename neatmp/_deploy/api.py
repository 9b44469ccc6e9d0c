"""ProgMP's application interface. It needs only the standard library, so this file can be copied to any machine."""

# Without pathlib, whose import would slow the start of every Mininet run.
# ruff: noqa: PTH112, PTH123

import errno
import os
import re
import socket
import struct

FOLDER = "/proc/net/mptcp_net/rbs"

_COST_OPTION, _SIGNAL_OPTION = 47, 48
_SPACE = r"(?:\s|/\*(?:[^*]|\*(?!/))*\*/|//[^\n]*\n)"
_DECLARATION = rf"\ufeff?{_SPACE}*SCHEDULER\b{_SPACE}*(\w+)\b(?![\udc80-\udc9f\udca1-\udcff])"  # no stray byte


def _require_progmp() -> None:
    """Later kernels give options 44 to 48 other meanings, so setting one blindly would change TCP's timers."""
    if not os.path.isdir(FOLDER):
        raise FileNotFoundError(errno.ENOENT, "this kernel has no ProgMP", FOLDER)


def _write(file: str, text: str) -> None:
    """The kernel takes one write as one program or name, so nothing may buffer it."""
    _require_progmp()
    descriptor = os.open(f"{FOLDER}/{file}", os.O_WRONLY)
    try:
        os.write(descriptor, text.encode(errors="surrogateescape"))
    finally:
        os.close(descriptor)


def _set_option(sock: socket.socket, option: int, payload: bytes) -> None:
    _require_progmp()
    sock.setsockopt(socket.IPPROTO_TCP, option, payload)


def split_at_name(source: str) -> tuple[str, str, str]:
    """The text before the program's name, the name, and the text after it."""
    declaration = re.match(_DECLARATION, source, re.ASCII)
    if declaration is None:
        raise ValueError("a ProgMP program begins with 'SCHEDULER name;'")
    return source[: declaration.start(1)], declaration[1], source[declaration.end(1) :]


def declared_name(source: str) -> str:
    return split_at_name(source)[1]


def renamed(source: str, name: str) -> str:
    before, _, after = split_at_name(source)
    return before + name + after


def loaded_names() -> list[str]:
    _require_progmp()
    with open(f"{FOLDER}/schedulers", encoding="utf-8") as listing:
        return re.findall(r"^\s*\w+:\s+(\w+)\s*$", listing.read(), re.MULTILINE)


class ProgMp:
    """Loads schedulers (as root), and steers a connected Multipath TCP socket's scheduler. Failures raise OSError."""

    @staticmethod
    def loadScheduler(source: str) -> str:
        """Load a program from its text, and return its name."""
        name = declared_name(source)
        _write("schedulers", source.lstrip("\ufeff"))
        if name not in loaded_names():  # the original kernel reports success for a program that it refused
            raise OSError(errno.EINVAL, f"the kernel refused the scheduler '{name}': see dmesg")
        return name

    @staticmethod
    def getSchedulerName(file: str | os.PathLike[str]) -> str:
        """The name that the program in this file declares."""
        with open(file, encoding="utf-8", errors="surrogateescape") as program:  # a comment may hold any bytes
            return declared_name(program.read())

    @staticmethod
    def setDefaultScheduler(name: str) -> None:
        """Choose the program for new connections."""
        _write("default", name)

    @staticmethod
    def removeScheduler(name: str) -> None:
        """Unload a program. The kernel refuses while it is the default or in use."""
        if name not in loaded_names():
            raise FileNotFoundError(errno.ENOENT, f"no scheduler '{name}' is loaded")
        _write(f"{name}/delete", "1")

    @staticmethod
    def setScheduler(sock: socket.socket, name: str) -> None:
        """Switch this connection to a loaded program; "" is the default one."""
        _set_option(sock, ProgMp.MPTCP_RBS_SCHEDULER(), name.encode())

    @staticmethod
    def setRegister(sock: socket.socket, index: int, value: int) -> None:
        """Set one of this connection's registers; `ProgMp.R1()` is index 0."""
        if not (0 <= index < 2**32 and 0 <= value < 2**32):
            raise OSError(errno.EINVAL, "a register's index and value are unsigned 32-bit integers")
        _set_option(sock, ProgMp.MPTCP_RBS_REGISTER(), struct.pack("II", index, value))

    @staticmethod
    def setUser(sock: socket.socket, value: int) -> None:
        """Tag the packets of later writes, from 0 to 31. A program reads the tag as the packet's USER."""
        if not 0 <= value <= 32:
            raise OSError(errno.EINVAL, "a tag is from 0 to 31")
        _set_option(sock, ProgMp.MPTCP_RBS_SKB_PROPERTIES(), struct.pack("i", value))

    @staticmethod
    def setCost(sock: socket.socket, subflow_id: int, cost: int) -> None:
        """Set the COST of the subflow with this ID, from 1 to 64, which need not have joined. The original lacks it."""
        if not (1 <= subflow_id <= 64 and 0 <= cost < 2**32):
            raise OSError(errno.EINVAL, "a subflow's ID is from 1 to 64, and its cost an unsigned 32-bit integer")
        _set_option(sock, _COST_OPTION, struct.pack("II", subflow_id, cost))

    @staticmethod
    def setSignal(sock: socket.socket, subflow_id: int, reading: int) -> None:
        """Give the subflow with this ID a reading of its signal, such as -67 for so many dBm. The original lacks it."""
        if not (1 <= subflow_id <= 64 and -200 <= reading <= 200):
            raise OSError(errno.EINVAL, "a subflow's ID is from 1 to 64, and a reading from -200 to 200")
        _set_option(sock, _SIGNAL_OPTION, struct.pack("Ii", subflow_id, reading))

    @staticmethod
    def isMultipath() -> None:
        """Does nothing, as in the original."""

    @staticmethod
    def MPTCP_RBS_SCHEDULER() -> int:
        return 44

    @staticmethod
    def MPTCP_RBS_REGISTER() -> int:
        return 45

    @staticmethod
    def MPTCP_RBS_SKB_PROPERTIES() -> int:
        return 46

    @staticmethod
    def R1() -> int:
        return 0

    @staticmethod
    def R2() -> int:
        return 1

    @staticmethod
    def R3() -> int:
        return 2

    @staticmethod
    def R4() -> int:
        return 3

    @staticmethod
    def R5() -> int:
        return 4

    @staticmethod
    def R6() -> int:
        return 5


ProgMP = ProgMp
