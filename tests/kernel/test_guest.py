"""Booting, talking to and stopping the guest."""

import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support.cli import heed_ctrl_c

from neatmp._errors import RunError
from neatmp._kernel import guest

pytestmark = pytest.mark.kernel

NEATMP = Path(sys.executable).with_name("neatmp")
SPIN = ["sh", "-c", "sleep 1000 & : >started; while :; do :; done"]


def processes_in(folder):
    """Every process of a guest runs in its control folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str((process / "cwd").readlink()).startswith(f"{folder}/"):
                found.append(process.name)
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_command_line_passes_output_status_and_files_through(tmp_path):
    (tmp_path / "in").write_text("a b")
    script = 'cat in; printf "%s" "$1" >out; echo problem >&2; python -c "import neatmp"; exit 7'
    command = [NEATMP, "kernel", "run", "--", "sh", "-c", script, "sh", "--seed 'x'"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (7, "a b", "problem\n")
    assert (tmp_path / "out").read_text() == "--seed 'x'"


def test_the_host_is_read_only_outside_the_named_folders(tmp_path):
    for name in ("cwd", "seen"):
        (tmp_path / name).mkdir()
    script = f"test -d {tmp_path}/seen && ! touch {tmp_path}/seen/x && touch {tmp_path}/y && grep ' / ' /proc/mounts"
    done = guest.run(["sh", "-c", script], cwd=tmp_path / "cwd", readable=[tmp_path / "seen"])
    assert " ro," in done.stdout
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["cwd", "seen"]


def test_missing_command_and_signal_give_a_shells_status():
    assert guest.run(["no-such-command"]).status == 127
    assert guest.run(["sh", "-c", "kill -KILL $$"]).status == 137


def test_a_seed_fixes_time_and_random_numbers():
    def sample(seed):
        with guest.scratch() as folder:
            script = "sleep 3600; date +%s.%N; od -N16 -x /dev/urandom"
            return guest.run(["sh", "-c", script], seed=seed, cwd=folder).stdout

    first = sample(1)
    assert first.startswith(f"{guest.START_TIME_NS // 10**9 + 3600}.")
    assert first == sample(1) != sample(2)


def test_real_time_follows_the_host():
    assert abs(int(guest.run(["date", "+%s"], real_time=True).stdout) - time.time()) < 300


def test_a_kernel_warning_is_an_error():
    with pytest.raises(RunError, match="WARNING: CPU: 0 at made/up"):
        guest.run(["sh", "-c", "echo 'WARNING: CPU: 0 at made/up' >/dev/kmsg"])


def test_a_guest_that_dies_is_reported():
    with pytest.raises(RunError, match=r"(?s)died.*Power down"):
        guest.run([sys.executable, "-c", "import ctypes; ctypes.CDLL(None).reboot(0x4321FEDC)"])


def test_a_hung_guest_is_stopped_with_its_log(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(RunError, match=r"(?s)time limit of 3 s.*The end of its log"):
        guest.run(SPIN, cwd=tmp_path, limit_s=3)
    wait_until(lambda: not processes_in(tmp_path))


@pytest.mark.parametrize("cause", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_the_caller(tmp_path, monkeypatch, cause):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen([NEATMP, "kernel", "run", "--", *SPIN], cwd=tmp_path, preexec_fn=heed_ctrl_c) as caller:
        wait_until((tmp_path / "started").exists)
        assert processes_in(tmp_path)
        caller.send_signal(cause)
    wait_until(lambda: not processes_in(tmp_path) and not list(tmp_path.glob("neatmp-*")))
