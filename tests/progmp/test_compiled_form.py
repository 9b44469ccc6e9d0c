"""What the optimiser promises, and what lets the same sources run in a kernel."""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from neatmp._progmp import Machine, dump

SOURCES = sorted((Path(__file__).resolve().parents[2] / "progmp").glob("*.c"))
HAS_NATIVE_CODE = (sys.platform, platform.machine()) == ("linux", "x86_64")


def operations(statements, optimise=True):
    return re.findall(r"^\d+: (\w+)", dump(f"SCHEDULER s; {statements}", optimise=optimise), re.MULTILINE)


def test_constants_are_folded_through_variables_and_branches():
    statements = "VAR a = 6 * 7; IF (a > 50) { SET(R1, 1); } ELSE { SET(R2, a / 2); }"
    assert operations(statements) == ["SET", "HALT"]
    assert "MULTIPLY" in operations(statements, optimise=False)


def test_a_neuron_takes_one_instruction_for_each_link():
    found = operations("VAR x = 1073741824 + R1 * 5 - R2 * 3; SET(R3, (x / 1073741824) * (x % 1073741824) / 256);")
    assert found == ["REGISTER", "ADD_PRODUCT", "REGISTER", "SUBTRACT_PRODUCT", "RECTIFY", "SHIFT", "SET", "HALT"]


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
