from pathlib import Path

import pytest

from neatmp._errors import InputError
from neatmp._genome import load_params
from neatmp._neat import Params

RENAMED = {"weigh_mut_power": "weight_mut_power", "compat_threshold": "compat_thresh"}


def load(tmp_path, text):
    (tmp_path / "my.ne").write_bytes(text.encode())
    return load_params("my.ne", tmp_path)


def test_version_1_fills_its_gaps_with_the_shipped_values():
    params = load_params(Path(__file__).parents[1] / "fixtures/v1/small.ne")
    assert params.to_dict() == load_params("p2nv").to_dict() | {"pop_size": 50, "weight_mut_power": 0.75}
    assert Params.from_text(params.to_text()).to_dict() == params.to_dict()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffcompat_thresh 2.5\r\n\r\n pop_size\t40 ",
        "# mine\nPOP_SIZE = 40.0\ncompat_threshold: 25e-1 /* wide */",
        "pop_size 40\nlog_level info\ncompat_thresh 2.5\n",
    ],
)
def test_values_go_by_name_in_any_layout(tmp_path, text):
    assert load(tmp_path, text).to_dict() == Params().to_dict() | {"pop_size": 40, "compat_thresh": 2.5}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("popsize 40", "did you mean 'pop_size'"),
        ("pop_size 1", "from 2 to 100000"),
        ("pop_size 40.5", "whole number"),
        ("pop_size many", "not a finite number"),
        ("pop_size", "exactly one value"),
        ("mate_only_prob 20", "from 0 to 1"),
        ("weigh_mut_power 2", "already set on line 1"),
        ("version 2", "upgrade"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, line, message):
    with pytest.raises(InputError, match=message) as raised:
        load(tmp_path, f"weight_mut_power 1\n{line}\n")
    assert raised.value.line == 2


def test_a_file_of_something_else_is_refused(tmp_path):
    with pytest.raises(InputError, match="no NEAT parameter"):
        load(tmp_path, "colour blue\n")


def test_other_projects_files(samples):
    paths = list((samples / "params").iterdir())
    assert len(paths) >= 6
    for path in paths:
        params = load_params(path)
        written = {
            RENAMED.get(name, name): value for name, value in map(str.split, filter(None, path.read_text().split("\n")))
        }
        ours = {name: float(value) for name, value in written.items() if name not in params.ignored}
        assert len(ours) >= 30
        assert params.to_dict() == Params().to_dict() | ours


@pytest.mark.parametrize(("shipped", "original"), [("xor", "neat_test.ne"), ("p2nv", "thesis_p2nv.ne")])
def test_what_we_write_is_right_for_a_reader_that_goes_by_position(samples, shipped, original):
    expected = (samples / "params" / original).read_text().split()[1::2]
    assert list(map(float, load_params(shipped).to_text().split()[1::2])) == list(map(float, expected))
