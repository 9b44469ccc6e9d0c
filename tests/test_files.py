import errno
import os
import stat

import pytest

from neatmp._errors import RunError
from neatmp._files import write_atomically


def test_a_linked_file_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    real, link = tmp_path / "elsewhere/real", tmp_path / "link"
    real.parent.mkdir()
    link.symlink_to("elsewhere/real")
    write_atomically(link, "old")
    real.chmod(0o600)

    def full_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        with pytest.raises(RunError, match="No space left"):
            write_atomically(link, "new")
    assert (real.read_text(), list(real.parent.iterdir())) == ("old", [real])

    write_atomically(link, "new")
    assert (link.is_symlink(), real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (True, "new", 0o600)


def test_a_redirected_descriptor_keeps_what_was_written_before(tmp_path):
    """As in `-o /dev/stdout >> file`."""
    with (tmp_path / "file").open("a") as file:
        print("before", file=file, flush=True)
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{file.fileno()}")
        write_atomically(tmp_path / "stdout", "output\n")
        print("after", file=file)
    assert (tmp_path / "file").read_text() == "before\noutput\nafter\n"


def test_a_loop_of_links_is_reported(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(RunError, match="symbolic links"):
        write_atomically(tmp_path / "loop", "text")
