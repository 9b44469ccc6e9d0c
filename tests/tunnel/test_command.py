"""`neatmp tunnel`, which hands over to the program, and `doctor`'s line for it."""

import subprocess
import sys

import pytest
from support.cli import neatmp


def typed(*words):
    command = [sys.executable, "-m", "neatmp", "tunnel", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_help_the_messages_and_the_status_are_the_programs(tmp_path):
    assert "--listen" in typed("serve", "--help").stdout
    refused = typed("key", tmp_path)
    assert (refused.returncode, "never overwritten" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "name"), [(["--scheduler", "tap_portable:R1=750"], "tap"), (["--scheduler=ecf_v1"], "ecf")]
)
def test_an_earlier_form_is_known_by_its_name(rig, words, name):
    server = rig.serve("--allow", rig.target().place)
    assert typed("set", *words, "--control", rig.folder / "1.sock").returncode == 0
    assert server.status()["program"] == name


def test_doctor_names_the_program_or_what_to_install(monkeypatch):
    assert "/neatmp-tunnel\n" in neatmp("doctor").stdout
    for module in ("doctor", "tunnel"):
        monkeypatch.setattr(f"neatmp._cli.{module}.tunnel_program", lambda: None)
    doctor, command = neatmp("doctor"), neatmp("tunnel", "status")
    assert (doctor.status, command.status) == (0, 1)
    assert "tunnel   missing" in doctor.stdout
    assert "libevent-dev" in command.stderr
