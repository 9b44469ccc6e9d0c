"""`evolve --copies`."""

from pathlib import Path

import pytest
from support.cli import neatmp
from support.evolution import evolve, winner_of

from neatmp._evolution.settings import load_settings
from neatmp._genome import load_genome
from neatmp.translator import load_model, translate

FIXTURES = Path(__file__).parents[1] / "fixtures/v1"
TINY = {"population": 4, "generations": 1, "floor": 0}


def model_of(run):
    return load_model(load_genome(run / "winner.genome"), run / "winner.genome")


def test_a_run_resumes_without_the_flag_and_its_winner_translates_without_flags(tmp_path):
    evolve(tmp_path, "--copies", **TINY | {"generations": 2, "out": "unbroken"})
    evolve(tmp_path, "--copies", **TINY)
    evolve(tmp_path, "--resume", **TINY | {"generations": 2})
    run = tmp_path / "run"
    assert winner_of(run) == winner_of(tmp_path / "unbroken")
    model = model_of(run)
    assert (model.mode, model.output_names, model.dialect) == ("static", ["score", "copy"], "extended")
    assert translate(load_genome(run / "winner.genome"), model) == (run / "winner.progmp").read_text()
    assert neatmp("check", run / "winner.genome", run / "winner.progmp").status == 0


def test_a_run_cannot_gain_copies_as_it_resumes(tmp_path):
    evolve(tmp_path, mode="static", inputs="queue", **TINY)
    assert "--copies" in evolve(tmp_path, "--resume", "--copies", status=2, **TINY).stderr


@pytest.mark.parametrize("flags", [{}, {"inputs": "rtt lost cwnd"}, {"inputs": "rtt lost cwnd", "mode": "static"}])
def test_a_start_genome_brings_its_copy_output(tmp_path, flags):
    evolve(tmp_path, start=FIXTURES / "copies.genome", **TINY | flags)
    model = model_of(tmp_path / "run")
    assert model.copies
    assert model.inputs[1:] == tuple(flags.get("inputs", "base_delay queue_delay silence").split())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"mode": "meta"}, "leaves copies to its pool"),
        ({"config": "meta2"}, "leaves copies to its pool"),
        ({"pool": "min_rtt redundant"}, "no pool"),
        ({"start": FIXTURES / "learned.genome"}, "has no copy output"),
    ],
)
def test_what_does_not_go_with_copies_is_refused(tmp_path, flags, message):
    assert message in evolve(tmp_path, "--copies", status=2, **flags).stderr
    assert not (tmp_path / "run").exists()


def test_another_mode_sets_a_configs_copies_aside(tmp_path):
    config = tmp_path / "my.toml"
    config.write_text('mode = "static"\ncopies = true\n')
    assert load_settings(str(config), {"copies": None}).config.copies
    assert not load_settings(str(config), {"mode": "meta"}).config.copies


def test_for_cost_the_network_sees_the_backup_flag(tmp_path):
    evolve(tmp_path, "--copies", objective="cost", **TINY)
    assert "is_backup" in model_of(tmp_path / "run").inputs
