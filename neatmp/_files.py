"""Finding, reading and writing the user's files and the shipped ones."""

import codecs
import difflib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from neatmp._errors import InputError, RunError

Kind = Literal["scenario", "scheduler", "config", "genome", "parameter file"]

PACKAGE = Path(__file__).parent
MAX_FILE_BYTES = 64 << 20

_SHIPPED: dict[Kind, tuple[str, ...]] = {
    "scenario": ("scenarios/**/*.toml",),
    "scheduler": ("schedulers/*.progmp", "learned/*.progmp"),
    "config": ("configs/*.toml",),
    "genome": ("learned/*.genome", "configs/*.genome"),
    "parameter file": ("configs/*.ne",),
}


def shipped(kind: Kind) -> dict[str, Path]:
    """The shipped files of one kind, by name."""
    return {path.stem: path for pattern in _SHIPPED[kind] for path in sorted(PACKAGE.glob(pattern))}


def suggest(word: str, choices: Iterable[str], otherwise: str) -> str:
    """A fix for a misspelt word: the nearest choice, if one is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f"did you mean '{by_lower_case[near[0]]}'?" if near else otherwise


def locate(kind: Kind, name: str, base: Path = Path()) -> Path:
    """The file that `name` stands for: a path relative to `base`, or else a shipped file."""
    path = base / os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return path
    known = shipped(kind)
    for stem, candidate in known.items():
        if name in (stem, candidate.name):
            return candidate
    raise InputError(
        f"'{name}' is neither a file nor a shipped {kind}",
        suggest(name, known, "check the path, or see `neatmp list`"),
    )


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """A text file's content with LF line ends, whichever line ends and byte-order mark it was saved with."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", "check the path and its permissions", path) from None
    if len(data) > max_bytes:
        raise InputError(f"the file is larger than the limit of {max_bytes:,} bytes", "shorten or split it", path)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError("this is not a text file", "save it as UTF-8 text, uncompressed", path, line)
    return text


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace a file, so that a crash or a full disk leaves the old content whole."""
    data = content.encode() if isinstance(content, str) else content
    partial = path.with_name(f".{path.name}.partial")
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout, which must not be replaced
            path.write_bytes(data)
            return
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if os.path.lexists(partial):
            partial.unlink()
        raise RunError(f"cannot write {path}: {error.strerror}") from None
