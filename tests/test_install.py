"""The package works outside the checkout. Each test compiles it anew."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).resolve().parents[1]
UV = shutil.which("uv") or str(Path(sys.executable).with_name("uv"))


def call(*command, cwd):
    done = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_and_evolve(requirement, folder):
    call(UV, "venv", "--python", sys.executable, "env", cwd=folder)
    # From the checkout, whose uv settings spare ns3 the long build of cppyy.
    call(UV, "pip", "install", "--python", folder / "env/bin/python", "-c", "constraints.txt", requirement, cwd=ROOT)
    neatmp = folder / "env/bin/neatmp"
    (folder / "small.toml").write_text(
        'duration = "1s"\n[[path]]\nname = "a"\nrate = "2Mbit"\ndelay = "5ms"\n'
        '[[path]]\nname = "b"\nrate = "1Mbit"\ndelay = "20ms"\n'
    )
    sizes = ["--population", "10", "--generations", "2", "--seeds", "2"]
    call(neatmp, "evolve", "--scenarios", "small.toml", *sizes, "--out", "run", cwd=folder)
    call(neatmp, "check", "run/winner.progmp", cwd=folder)
    call(neatmp, "tunnel", "key", "key", cwd=folder)
    assert "ddumbbell_1" in call(neatmp, "list", cwd=folder)
    [package] = folder.glob("env/lib/*/site-packages/neatmp")
    assert (package / "progmp/progmp.h").is_file()
    assert not (package / "kernel").is_symlink()
    assert any((package / "kernel").rglob("*.patch"))


def test_a_wheel_built_from_the_sdist(tmp_path):
    call("git", "clone", "--quiet", ROOT, "source", cwd=tmp_path)
    call(UV, "build", "-b", "constraints.txt", "--out-dir", tmp_path / "dist", cwd=tmp_path / "source")
    shutil.rmtree(tmp_path / "source")
    [wheel] = tmp_path.glob("dist/*.whl")
    install_and_evolve(wheel, tmp_path)


def test_a_git_url(tmp_path):
    install_and_evolve(f"neatmp @ git+{ROOT.as_uri()}", tmp_path)


def test_the_lowest_versions_that_are_declared(tmp_path):
    """Of every dependency, extra and build requirement. The chosen tests are those that lean on libraries."""
    call(UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    install = (UV, "pip", "install", "--compile-bytecode", "--python", tmp_path / "env/bin/python")
    to_build = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    call(*install, "--resolution", "lowest-direct", "-r", "pyproject.toml", "--all-extras", *to_build, cwd=ROOT)
    (tmp_path / "lowest.txt").write_text(call(UV, "pip", "freeze", "--python", "env/bin/python", cwd=tmp_path))
    call(*install, "-c", tmp_path / "lowest.txt", "--group", "build", "--group", "dev", cwd=ROOT)
    call(*install, "--no-deps", "--no-build-isolation", "-e", ".", cwd=ROOT)
    topics = "cli or report or test_command or test_runner or test_load or frame or cma or tune or gym"
    call(tmp_path / "env/bin/pytest", "-q", "-n", "auto", "-k", topics, ROOT / "tests", cwd=tmp_path)
