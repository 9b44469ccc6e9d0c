import pytest
from support.translator import connect, subflow

from neatmp._errors import InputError
from neatmp._program import load_scheduler

SOURCE = """/* Prints its settings.
 *
 * @register R1 = 1000  a rate
 * @register R2  a flag
 */
SCHEDULER settings;
/* R1 in a comment */
PRINT("R1 %u", R1); PRINT("R2 %u", R2); PRINT("R3 %u", R3);
SET( /* own */ R4, R4 + 1);
"""


@pytest.fixture
def load(tmp_path):
    def load(constants="", source=SOURCE):
        (tmp_path / "settings.progmp").write_bytes(source.encode())
        return load_scheduler(f"settings.progmp{constants}", tmp_path)

    return load


def printed(program, *registers):
    machine = connect(program.source, subflow(1))
    machine.registers = list(registers)
    run = machine.run()
    assert run.wrapped_line is None
    return [int(line.split()[1]) for line in run.prints]


@pytest.mark.parametrize(("register", "read"), [(0, 1000), (1, 1), (2, 2), (2**32 - 1, 2**32 - 1)])
def test_a_default_holds_until_the_application_sets_the_register(load, register, read):
    assert printed(load(), register, 5) == [read, 5, 0]


@pytest.mark.parametrize("constants", [":R1=0,R3=9", ":R1=0:R3=9", ":r1 = 0, R3 = 9"])
def test_constants_are_written_in(load, constants):
    program = load(constants)
    assert printed(program, 7, 7, 7) == [0, 7, 9]
    assert program.application_registers == {"R2"}
    assert program.source.count("\n") == SOURCE.count("\n")
    assert "/* R1 in a comment */" in program.source


@pytest.mark.parametrize("constants", ["", ":R1=5"])
def test_loading_a_loaded_program_changes_nothing(load, constants):
    once = load(constants).source
    assert load(source=once).source == once


def test_header(load):
    program = load(source="\ufeff" + SOURCE.replace("\n", "\r\n"))
    assert (program.name, program.summary) == ("settings", "Prints its settings.")
    assert program.application_registers == {"R1", "R2", "R3"}
    assert program.source == load().source


@pytest.mark.parametrize(
    ("constants", "cause"),
    [
        (":R4=1", "sets R4"),
        (":R5=1", "never reads R5"),
        (":R1=-1", "not a register's constant"),
        (":R1=1.5", "not a register's constant"),
        (":R1=", "not a register's constant"),
        (":R1=4294967296", "not a register's constant"),
        (":rate=1", "not a register's constant"),
        (":R1=1,R1=2", "twice"),
    ],
)
def test_wrong_constants(load, constants, cause):
    with pytest.raises(InputError, match=cause):
        load(constants)


@pytest.mark.parametrize(
    ("old", "new", "line"), [("= 1000", "= fast", 3), ("R2  a", "R99  a", 4), ("R4 + 1", "R4 +", 9), (SOURCE, "", 1)]
)
def test_a_wrong_file_names_its_line(load, old, new, line):
    with pytest.raises(InputError) as error:
        load(source=SOURCE.replace(old, new))
    assert (error.value.file.name, error.value.line) == ("settings.progmp", line)


def test_the_stock_scheduler_has_no_text():
    assert load_scheduler("linux_default").is_stock
    assert not load_scheduler("min_rtt").is_stock
