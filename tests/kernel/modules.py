"""Programs as modules, in the full guest: `make -C kernel test-modules`."""

import pytest
from support.kernel import call

import neatmp
from neatmp._kernel import build
from neatmp._kernel.sources import interface

MINE = """SCHEDULER mine;
PRINT("says %u", 7);
IF (!Q.EMPTY) { SUBFLOWS.FILTER(s => s.CWND > s.SKBS_IN_FLIGHT + s.QUEUED).MIN(s => s.RTT).PUSH(Q.POP()); }"""


def module_of(text, path):
    path.write_text(text)
    return build.module(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, text = tmp_path_factory.mktemp("modules"), neatmp.Scheduler(source=MINE).to_c()
    mine = module_of(text, folder / "mine.c").read_bytes()
    module_of(text.replace(interface(), "0" * 16), folder / "other_patch.c")
    module_of(neatmp.Scheduler("universal").to_c(), folder / "universal.c")
    (folder / "other_release.ko").write_bytes(mine.replace(b"vermagic=6.12", b"vermagic=6.11"))
    return folder


def in_guest(folder, function, *arguments):
    return call("modules", function, str(folder), *arguments, flavour=build.FULL, readable=[folder])


def test_a_module_takes_over_an_open_connection_and_stays_until_its_program_goes(folder):
    assert in_guest(folder, "take_over", MINE) == {"prints": ["says 7"], "unloading": ["EAGAIN", None]}


def test_a_learned_program_delivers_a_stream_as_a_module(folder):
    counters = in_guest(folder, "deliver", neatmp.Scheduler("universal").source)
    assert counters["native"] == 1
    assert counters["pushes"] > 100


def test_a_module_that_does_not_fit_is_refused_with_the_reason(folder):
    refusals = in_guest(folder, "refusals", MINE)
    wanted = [
        ("ENODATA", "its program is not loaded"),
        ("ESTALE", "another text of the program"),
        ("ENOEXEC", "another version of the ProgMP patch"),
        ("ENOEXEC", "version magic '6.11"),
    ]
    for (error, log), (wanted_error, reason) in zip(refusals, wanted, strict=True):
        assert error == wanted_error
        assert reason in log
