"""Debian's Linux sources, unpacked once in the cache and kept in step with the project's changes."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from neatmp._errors import RunError
from neatmp._kernel.sources import ADDED_FOLDERS, patched_paths

NAME = "linux-source-6.12"
TARBALL = Path(f"/usr/src/{NAME}.tar.xz")


def tarball_stamp() -> str:
    """Changes whenever Debian's package does."""
    status = TARBALL.stat()
    return f"{status.st_size} {int(status.st_mtime)}"


def write_if_changed(path: Path, content: bytes) -> bool:
    """Leave a file that is right untouched, so that make does not compile it again."""
    if path.is_file() and path.read_bytes() == content:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
    return True


class Tree:
    """The unpacked sources. Only the holder of the cache's lock may change them."""

    def __init__(self, cache: Path) -> None:
        self.path = cache / NAME
        self._originals = cache / "originals"
        self._stamp = cache / "unpacked"

    def is_current(self) -> bool:
        return self.path.is_dir() and self._stamp.is_file() and self._stamp.read_text() == tarball_stamp()

    def unpack(self, stale: Iterable[Path], lock_fd: int) -> None:
        """Start again from the tarball. `stale` are the folders of objects compiled from the old tree."""
        self._stamp.unlink(missing_ok=True)
        for folder in (self.path, self._originals, *stale):
            shutil.rmtree(folder, ignore_errors=True)
        command = ["tar", "--no-same-owner", "-xf", str(TARBALL)]
        done = subprocess.run(command, cwd=self.path.parent, capture_output=True, text=True, pass_fds=[lock_fd])
        if done.returncode:
            raise RunError(f"cannot unpack {TARBALL} into {self.path.parent}:\n{done.stderr[-500:]}")
        write_if_changed(self._stamp, tarball_stamp().encode())

    def update(self, patch: str, added: Mapping[str, bytes]) -> None:
        """Make the tree equal to Debian's with this patch and these files, whatever it held before."""
        for name in patched_paths(patch):
            if not (self._originals / name).exists():
                write_if_changed(self._originals / name, (self.path / name).read_bytes())
        wanted = {**self._patched_originals(patch), **added}
        for path in [path for folder in ADDED_FOLDERS for path in self.path.glob(f"{folder}/**/*")]:
            if path.is_file() and str(path.relative_to(self.path)) not in wanted:
                path.unlink()
        for name, content in wanted.items():
            write_if_changed(self.path / name, content)

    def _patched_originals(self, patch: str) -> dict[str, bytes]:
        """Every file that any patch has touched, as this patch leaves it."""
        names = [path.relative_to(self._originals) for path in self._originals.rglob("*") if path.is_file()]
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(self._originals, folder, dirs_exist_ok=True)
            command = ["patch", "-p1", "--batch", "--forward", "--silent"]
            done = subprocess.run(command, cwd=folder, input=patch, capture_output=True, text=True)
            if done.returncode:
                raise RunError(f"the patch does not fit this release of {NAME}:\n{done.stdout}{done.stderr}")
            return {str(name): (folder / name).read_bytes() for name in names if name.suffix != ".partial"}
