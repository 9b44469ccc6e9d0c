"""A POSIX shell script that deploys one program, for a machine without Python."""

import shlex
from pathlib import Path

from neatmp._deploy import api, steps
from neatmp._deploy.differences import either, ignores_backup, trained_on
from neatmp._program import Program


def shell_script(program: Program, *, default: bool) -> str:
    before_name, name, after_name = api.split_at_name(program.source)
    networks = trained_on(program)
    variables = {
        "name": name,
        "copy": steps.copy_name(program.source),
        "make_default": "yes" if default else "no",
        "trained_controls": either([network.congestion_control for network in networks]),
        "trained_paths": either([len(network.paths) for network in networks]),
        "trained_backups": either([sum(network.backup) for network in networks]),
        "ignores_backup": "yes" if ignores_backup(program) else "no",
        "before_name": before_name,
        "after_name": after_name,
    }
    return (
        f"#!/bin/sh\n# Loads the ProgMP scheduler {program.name} into the running kernel. Run it as root.\n\n"
        + "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())
        + "\n"
        + Path(__file__).with_name("steps.sh").read_text(encoding="utf-8")
    )
