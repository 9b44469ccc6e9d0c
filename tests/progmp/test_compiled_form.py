"""What the optimiser promises, and what lets the same sources run in a kernel."""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from neatmp._progmp import Machine, dump

ROOT = Path(__file__).resolve().parents[2]
SOURCES = sorted((ROOT / "progmp").glob("*.c"))
HAS_NATIVE_CODE = (sys.platform, platform.machine()) == ("linux", "x86_64")


def operations(statements, optimise=True):
    return re.findall(r"^\d+: (\w+)", dump(f"SCHEDULER s; {statements}", optimise=optimise), re.MULTILINE)


def test_constants_are_folded_through_variables_and_branches():
    statements = "VAR a = 6 * 7; IF (a > 50) { SET(R1, 1); } ELSE { SET(R2, a / 2); }"
    assert operations(statements) == ["SET", "HALT"]
    assert "MULTIPLY" in operations(statements, optimise=False)


def test_a_neuron_takes_one_instruction_for_each_link():
    found = operations("SET(R3, (70 + R1 * 5 - R2 * 3 -| 9) / 256);")
    assert found == ["REGISTER", "ADD_PRODUCT", "REGISTER", "SUBTRACT_PRODUCT", "MONUS", "SHIFT", "SET", "HALT"]


@pytest.mark.parametrize("name", ["meta2", "meta_triple", "static_neat"])
def test_each_relu_of_a_shipped_portable_program_is_fused(name):
    source = (ROOT / "learned" / f"{name}.progmp").read_text()
    relus = source.count(") % 1000000000")
    assert relus >= 2
    assert len(re.findall(r"RECTIFY v\d+ 1000000000", dump(source))) == relus
    assert len(re.findall(r"REMAINDER .*1000000000", dump(source, optimise=False))) == 2 * relus
    assert not re.search(r"REMAINDER .*1000000000", dump(source))


@pytest.mark.parametrize(
    ("packets", "seeks"),
    [
        ("QU.FILTER(p => !p.SENT_ON(s))", True),
        ("QU.FILTER(p => p.LENGTH > 9 AND !p.ACKED)", True),
        ("QU.FILTER(p => !p.PSH).FILTER(p => (!p.SENT_ON(s)) AND p.SEQ + 1 > RANDOM)", True),
        ("QU.FILTER(p => RANDOM > 9 AND !p.SENT_ON(s))", False),  # it draws for every packet
        ("QU.FILTER(p => p.PSH OR !p.SENT_ON(s))", False),
        ("QU.FILTER(p => !Q.TOP.SENT_ON(s))", False),
        ("RQ.FILTER(p => !p.SENT_ON(s))", False),
    ],
)
def test_the_host_passes_over_the_packets_that_a_subflow_has_carried(packets, seeks):
    assert ("SEEK_FIRST" in operations(f"FOREACH (VAR s IN SUBFLOWS) {{ s.PUSH({packets}.TOP); }}")) == seeks


def test_a_def_is_computed_once_while_its_state_stands():
    twice = "DEF f(s) = s.USER * 3; VAR s = SUBFLOWS.GET(0); IF (f(s) > 1) {{ {} SET(R1, f(s)); }}"
    assert [operations(twice.format(between)).count("MULTIPLY") for between in ("", "s.SET_USER(1);")] == [1, 2]


def test_filters_join_the_loop_that_uses_them():
    found = operations("SUBFLOWS.FILTER(s => !s.LOSSY).FILTER(s => s.CWND > 1).MIN(s => s.RTT).PUSH(Q.POP());")
    assert found.count("NEXT_SUBFLOW") == 1


def test_a_repeated_search_is_done_once():
    ratio = "SUBFLOWS.MIN(s => s.RTT).{0} / SUBFLOWS.MAX(t => t.RTT).{0}"
    found = operations(f"VAR a = {ratio.format('RTT')}; VAR b = {ratio.format('CWND')}; SET(R1, a + b);")
    assert (found.count("LOWEST"), found.count("HIGHEST")) == (1, 1)


def test_a_packet_list_is_copied_only_if_it_could_change():
    declaration = "VAR big = QU.FILTER(p => p.LENGTH > 9);"
    assert "SAVE_PACKET" not in operations(
        f"{declaration} IF (!RQ.EMPTY) {{ DROP(RQ.POP()); RETURN; }} DROP(big.POP());"
    )
    assert "SAVE_PACKET" in operations(f"{declaration} DROP(QU.POP()); DROP(big.TOP);")


def test_a_seek_leaves_nothing_for_its_conditions_to_test():
    found = operations("FOREACH (VAR s IN SUBFLOWS) { s.PUSH(QU.FILTER(p => !p.SENT_ON(s) AND !p.ACKED).TOP); }")
    assert "SEEK_FIRST" in found
    assert not {"SENT_ON", "PACKET_PROPERTY"} & set(found)


def test_long_chains(load):
    branches = " ELSE ".join(f"IF (R1 == {n}) {{ SET(R2, {n} + R3); }}" for n in range(3000))
    machine = load(f"{branches} SET(R4, R1{' + R1' * 9999}); SET(R5, Q{'.FILTER(p => TRUE)' * 1000}.COUNT);")
    machine.registers = [2999]
    machine.run()
    assert machine.registers[:5] == [2999, 2999, 0, 29_990_000, 3]


def test_machine_code_is_the_default_where_it_exists():
    assert Machine("SCHEDULER s;").is_native == HAS_NATIVE_CODE
    assert not Machine("SCHEDULER s;", native=False).is_native


WITHOUT_EXECUTABLE_MEMORY = """
import ctypes, sys
from neatmp._progmp import Machine
PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, [REFUSE_EXEC_GAIN, 0, 0, 0])):
    sys.exit(77)
machine = Machine('SCHEDULER s; PRINT("%u", R1 + 7);')
print(machine.is_native, machine.run().prints)
"""


@pytest.mark.skipif(not HAS_NATIVE_CODE, reason="this platform always interprets")
def test_the_interpreter_takes_over_when_executable_memory_is_refused():
    child = subprocess.run([sys.executable, "-c", WITHOUT_EXECUTABLE_MEMORY], capture_output=True, text=True)
    if child.returncode == 77:
        pytest.skip("this kernel cannot refuse executable memory")
    assert child.stdout == "False ['7']\n", child.stderr


@pytest.mark.skipif(not HAS_NATIVE_CODE or not shutil.which("gcc"), reason="needs gcc on x86-64 Linux")
def test_the_sources_are_freestanding_and_need_little_stack(tmp_path):
    flags = ["-O1", "-ffreestanding", "-fno-pic", "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-mgeneral-regs-only"]
    subprocess.run(["gcc", *flags, "-Werror=stack-usage=512", "-r", "-o", tmp_path / "all.o", *SOURCES], check=True)
    undefined = subprocess.run(["nm", "-uj", tmp_path / "all.o"], capture_output=True, text=True, check=True)
    assert set(undefined.stdout.split()) <= {"memcpy", "memset"}
