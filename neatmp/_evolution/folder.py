"""A run's folder: its lock, its checkpoints and the names of its files."""

import errno
import fcntl
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from neatmp._errors import InputError, RunError, Warnings
from neatmp._evolution.checkpoint import Checkpoint, Damaged, dump_checkpoint, parse_checkpoint
from neatmp._files import read_text, write_atomically
from neatmp._outputs import make_folder

CHECKPOINTS = ("checkpoint.json", "checkpoint.previous.json")
POPULATION = "population.txt"
RESULTS = "results"
FRONT, SIZES = "front", "sizes"
REPORT = "report.html"
MAX_CHECKPOINT_BYTES = 1 << 30

_WINNER = ("winner.genome", "winner.progmp")
_NEAREST = ("nearest.genome", "nearest.progmp")
_PROGRESS = ("run.json", "history.csv", "best.genome", "best.progmp", POPULATION)
_OUTPUTS = (*CHECKPOINTS, *_PROGRESS, *_WINNER, *_NEAREST, FRONT, SIZES, RESULTS, REPORT)


class RunFolder:
    def __init__(self, path: Path, warnings: Warnings) -> None:
        self.path, self._warnings = path, warnings
        self._last_checkpoint: str | None = None

    @property
    def as_start(self) -> str:
        return f'`start="{self.path / POPULATION}"`'

    def refuse_run(self) -> None:
        """Refuse a folder with files that a new run would replace."""
        if found := next((name for name in _OUTPUTS if self._has(name)), None):
            fix = "add `resume=True` to go on with it, or " if self.has_checkpoint() else ""
            raise InputError(f"the folder already holds a run ({found})", f"{fix}choose another `out=`", self.path)

    def has_checkpoint(self) -> bool:
        return any(map(self._has, CHECKPOINTS))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder, and hold it. The system releases the lock however the process ends."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = (self.path / ".lock").open("a")
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise RunError(f"cannot write {self.path}: {error.strerror}") from None
            raise InputError(
                f"cannot be a run's folder: {error.strerror}", "choose another `out=`", self.path
            ) from None
        with lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                fix = "wait for it to end, or choose another `out=`"
                raise InputError("another run is using this folder", fix, self.path) from None
            except OSError:
                self._warnings.add(f"{self.path} cannot be locked on this file system; start no second run in it")
            yield

    def load(self) -> Checkpoint:
        """The newest checkpoint that is whole."""
        faults = []
        for name in filter(self._has, CHECKPOINTS):
            path = self.path / name
            try:
                text = _read_checkpoint(path)
                checkpoint = parse_checkpoint(text, path)
            except Damaged as fault:
                faults.append(f"{name} is damaged: {fault}")
                continue
            if faults:
                self._warnings.add(f"{faults[0]}; resuming from {name}, after generation {len(checkpoint.history)}")
            self._last_checkpoint = text
            return checkpoint
        raise InputError(
            "; ".join(faults),
            f"restore a copy, or begin a new run from its genomes with {self.as_start}",
            self.path,
        )

    def save(self, checkpoint: Checkpoint) -> None:
        text = dump_checkpoint(checkpoint)
        if self._last_checkpoint is not None:
            self.write(CHECKPOINTS[1], self._last_checkpoint)
        self.write(CHECKPOINTS[0], text)
        self._last_checkpoint = text

    def write(self, name: str, content: str | bytes) -> None:
        write_atomically(self.subfolder(str(Path(name).parent)) / Path(name).name, content)

    def subfolder(self, name: str) -> Path:
        return make_folder(self.path / name)

    def set_winner_aside(self) -> None:
        """An extended run that ends without a winner must not seem to have one."""
        earlier = list(filter(self._has, _WINNER))
        for name in earlier:
            (self.path / name).replace(self.path / name.replace("winner", "earlier"))
        (self.path / REPORT).unlink(missing_ok=True)
        if earlier and self._has(RESULTS):
            shutil.rmtree(self.path / f"earlier.{RESULTS}", ignore_errors=True)
            (self.path / RESULTS).replace(self.path / f"earlier.{RESULTS}")

    def forget_choice(self) -> None:
        """Remove the nearest program, the front and the sizes of an earlier selection."""
        for name in _NEAREST:
            (self.path / name).unlink(missing_ok=True)
        for file in (*(self.path / FRONT).glob("*"), *(self.path / SIZES).glob("*")):
            if re.fullmatch(r"\d+\.(progmp|genome)|(front|sizes)\.csv", file.name):
                file.unlink()

    def _has(self, name: str) -> bool:
        try:
            return (self.path / name).exists()
        except OSError:  # `locked` says what is wrong with the folder
            return False


def _read_checkpoint(path: Path) -> str:
    try:
        return read_text(path, MAX_CHECKPOINT_BYTES)
    except InputError as error:  # a power cut can leave a file of zeros
        raise Damaged(error.cause) from None
