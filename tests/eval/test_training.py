"""Overlap between a test and what a program was trained on."""

import pytest
from support.scenario import make_scenario

from neatmp.eval import Training


@pytest.fixture
def playing(tmp_path):
    def scenario(start_s, file="walk.csv", first_mbps=1):
        rows = "".join(f"{second},{first_mbps + second % 7}\n" for second in range(100))
        (tmp_path / file).write_text("time_s,Mbit/s\n" + rows)
        text = f'duration = "10s"\ntrace_start = "{start_s}s"\n[[path]]\nname = "a"\ntrace = "{file}"\ndelay = "5ms"'
        return make_scenario(text, tmp_path)

    return scenario


def test_the_record_survives_a_header(playing):
    training = Training.of([playing(95), playing(20)], [*range(100, 200), *range(300, 320, 2)])
    assert list(training.stretches_ms.values()) == [((0, 5000), (20_000, 30_000), (95_000, 100_000))]
    assert Training.read("/*\n" + "".join(f" * {line}\n" for line in training.lines()) + " */") == training


def test_many_traces_take_eight_lines():
    training = Training(((1, 2),), {f"{number:012x}": ((0, 20_000),) for number in range(300)})
    assert len(training.lines()) == 1 + 8
    assert Training.read("\n".join(training.lines())) == training


def test_a_record_of_the_first_format_is_read():
    training = Training.read("/* training seeds: 5-7, 9\n * training trace 0123456789ab, ms: 0-1500 */")
    assert training == Training(((5, 8), (9, 10)), {"0123456789ab": ((0, 1500),)})


def test_seeds(playing):
    training = Training.of([], range(5, 100))
    [warning] = training.overlaps("winner", [playing(0)], range(1, 11))
    assert "winner was trained on 6 of these 10 seeds" in warning
    assert training.overlaps("winner", [playing(0)], range(100, 110)) == []


def test_stretches_of_a_trace_under_any_file_name(playing):
    training = Training.of([playing(0)], [1000])
    [warning] = training.overlaps("winner", [playing(6, "renamed.csv")], [1])
    assert "4 s of the 10 s" in warning
    assert "3 s of the 10 s" in training.overlaps("winner", [playing(93)], [1])[0]
    assert training.overlaps("winner", [playing(10), playing(0, "other.csv", first_mbps=2)], [1]) == []


@pytest.mark.parametrize(
    ("names", "subject"),
    [("aa", "a"), ("abcd", "each of a, b, c and d"), ("abcde", "each of a, b, c and 2 more scenarios")],
)
def test_scenarios_with_the_same_overlap_share_a_warning(playing, names, subject):
    scenarios = [playing(6).renamed(name) for name in names]
    scenarios.insert(1, playing(8).renamed("later"))
    same, other = Training.of([playing(0)], [1000]).overlaps("winner", scenarios, [1])
    assert f"4 s of the 10 s of trace that {subject} plays," in same
    assert "2 s of the 10 s of trace that later plays," in other
