"""Calls the functions of tests/kernel/inside/ in a guest. NEATMP_TEST_GUEST=qemu picks the kernel with checkers."""

import ast
import json
import os
import sys
from pathlib import Path

from neatmp._kernel import build, guest

TESTS = Path(__file__).resolve().parents[1] / "kernel"
IN_QEMU = os.environ.get("NEATMP_TEST_GUEST") == "qemu"


def call(module, function, *arguments, real_time=False, flavour=build.QEMU if IN_QEMU else build.UML, readable=()):
    """The function's result, which like its arguments must be JSON."""
    with guest.scratch() as folder:
        (folder / "call.json").write_text(json.dumps([module, function, arguments]))
        finished = guest.run(
            [sys.executable, "-S", "-m", "inside"],
            cwd=folder,
            readable=[TESTS, *readable],
            env={"PYTHONPATH": str(TESTS)},
            real_time=real_time,
            seed=1,
            limit_s=3600 if IN_QEMU else 600,
            memory_mb=1024 if IN_QEMU else 512,
            flavour=flavour,
        )
        assert finished.status == 0, finished.stderr
        return json.loads((folder / "result.json").read_text())


def checks_of(module):
    """The names of a module's `check_` functions."""
    tree = ast.parse((TESTS / "inside" / f"{module}.py").read_text())
    return [node.name for node in tree.body if isinstance(node, ast.FunctionDef) and node.name.startswith("check_")]
