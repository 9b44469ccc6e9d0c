"""A program as C, in user space. test_random_programs.py checks its meaning, and kernel/modules.py the kernel."""

import pytest
from support.cli import TWO_PATHS, neatmp
from support.precompiled import build_library

from neatmp._kernel.sources import interface
from neatmp._progmp import CompileError, Machine, Packet
from neatmp._program import load_scheduler

SEVEN = "SCHEDULER mine; SET(R1, 7);"


@pytest.fixture
def listed(tmp_path, monkeypatch):
    """Builds a library, and adds it to NEATMP_PRECOMPILED."""
    paths = []

    def add(source, **options):
        paths.append(str(build_library(source, tmp_path / f"{len(paths)}.so", **options)))
        monkeypatch.setenv("NEATMP_PRECOMPILED", ":".join(paths))

    return add


def first_register(source):
    machine = Machine(source)
    machine.run()
    return machine.registers[0]


def test_the_library_of_a_programs_name_does_its_runs(listed):
    listed("SCHEDULER another;")
    listed(SEVEN, edit=lambda text: text.replace(")7ULL", ")8ULL"))
    assert first_register(SEVEN) == first_register(f"{SEVEN} /* a remark */") == 8
    assert first_register(SEVEN.replace("mine", "unlisted")) == 7


@pytest.mark.parametrize(
    "statements",
    [
        "FOREACH (VAR a IN QU) { FOREACH (VAR b IN QU) { SET(R1, R1 + 1); } }",
        "VAR all = QU; DROP(QU.POP()); SET(R1, all.COUNT);",
    ],
)
def test_a_run_is_cut_short_where_the_interpreter_cuts_it(listed, statements):
    listed(source := f"SCHEDULER long; {statements}")
    machines = [Machine(source), Machine(source, native=False)]
    for machine in machines:
        machine.qu = [Packet(seq=seq) for seq in range(16385)]
        assert machine.run().step_limit
    assert machines[0].registers == machines[1].registers


def test_a_library_that_does_not_fit_is_refused_with_the_reason(listed, tmp_path, monkeypatch):
    listed(SEVEN)
    with pytest.raises(CompileError, match=r"0\.so was built from another text"):
        Machine(SEVEN.replace("7", "9"))
    listed("SCHEDULER old;", edit=lambda text: text.replace(interface(), "0" * 16))
    with pytest.raises(CompileError, match=r"1\.so was built for another version"):
        Machine("SCHEDULER old;")
    monkeypatch.setenv("NEATMP_PRECOMPILED", str(tmp_path / "absent.so"))
    with pytest.raises(CompileError, match=r"absent\.so cannot be loaded"):
        Machine(SEVEN)


def test_a_simulation_is_the_same_with_a_library_and_refuses_a_stale_one(listed, tmp_path):
    (tmp_path / "two.toml").write_text(TWO_PATHS)
    (tmp_path / "changed.progmp").write_text("SCHEDULER min_rtt; SUBFLOWS.GET(0).PUSH(Q.POP());")

    def simulate(scheduler):
        return neatmp("simulate", "two.toml", "--scheduler", scheduler, "--engine", "fast", "--seeds", 1, cwd=tmp_path)

    before = simulate("min_rtt")
    listed(load_scheduler("min_rtt").source)
    assert (before.status, simulate("min_rtt").stdout) == (0, before.stdout)
    refused = simulate("changed.progmp")
    assert refused.status == 2
    assert "was built from another text of this program" in refused.stderr


def test_translate_writes_c_only_of_a_program_and_only_to_a_c_file(tmp_path):
    assert neatmp("translate", "--c", "tap:R1=5", "-o", "tap.c", cwd=tmp_path).status == 0
    assert (tmp_path / "tap.c").read_text() == neatmp("translate", "--c", "tap:R1=5").stdout
    for words in (["linux_default"], ["tap", "-o", "tap.progmp"], ["tap", "--extended"]):
        assert neatmp("translate", "--c", *words, cwd=tmp_path).status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["tap.c"]
