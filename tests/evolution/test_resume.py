import errno
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from support.cli import TWO_PATHS, Cluster, neatmp, spawn, wait_until
from support.evolution import arguments, evolve, record_of, winner_of

from neatmp._evolution.checkpoint import parse_checkpoint
from neatmp._evolution.fitness import Goal
from neatmp._files import shipped
from neatmp._genome import load_genome
from neatmp._neat import Population
from neatmp._progmp import check

LONGER = 5


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    evolve(folder, generations=LONGER)
    return folder / "run"


@pytest.fixture(scope="module")
def _shorter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shorter")
    evolve(folder)
    return folder


@pytest.fixture
def shorter(_shorter, tmp_path):
    """A copy of a finished run of three generations."""
    return shutil.copytree(_shorter, tmp_path, dirs_exist_ok=True) / "run"


def assert_same_run(run, unbroken):
    assert winner_of(run) == winner_of(unbroken)
    assert (run / "history.csv").read_text() == (unbroken / "history.csv").read_text()


def test_extending_a_run_equals_the_longer_run_and_needs_no_other_flags(shorter, unbroken):
    assert neatmp("evolve", "--resume", "--out", shorter, "--generations", LONGER, "--jobs", 1).status == 0
    assert_same_run(shorter, unbroken)


def test_a_run_killed_again_and_again_ends_the_same(tmp_path, unbroken):
    for kill_after in ("generation 2/", f"generation {LONGER}/"):
        with spawn(*arguments(tmp_path, "--resume", generations=LONGER), cwd=tmp_path) as process:
            any(kill_after in line for line in process.stderr)
            process.kill()
    evolve(tmp_path, "--resume", generations=LONGER)
    assert_same_run(tmp_path / "run", unbroken)


def test_dask_gives_the_same_winner(tmp_path, unbroken):
    pytest.importorskip("distributed")
    cluster = Cluster(tmp_path)
    try:
        cluster.add_worker("one")
        evolve(tmp_path, generations=LONGER, jobs=None, dask=cluster.address)
    finally:
        cluster.close()
    assert_same_run(tmp_path / "run", unbroken)


def test_a_running_evolution_keeps_others_out_and_ctrl_c_leaves_a_winner(tmp_path):
    with spawn(*arguments(tmp_path, generations=10_000, floor=0), cwd=tmp_path) as process:
        try:
            wait_until((tmp_path / "run/run.json").exists)
            assert "another run is using" in evolve(tmp_path, "--resume", floor=0, status=2).stderr
        finally:
            process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=120)
    assert (process.returncode, record_of(tmp_path / "run")["status"]) == (130, "interrupted")
    assert "Add --resume" in stderr
    assert "Traceback" not in stderr
    program = (tmp_path / "run/winner.progmp").read_text()
    check(program)
    assert "provisional" in program


def test_a_run_is_never_overwritten(shorter):
    before = {path: path.read_bytes() for path in shorter.rglob("*.*")}
    assert "already holds a run" in evolve(shorter.parent, status=2).stderr
    assert before == {path: path.read_bytes() for path in shorter.rglob("*.*")}


def test_changed_settings_and_files_are_refused_by_name(shorter):
    folder = shorter.parent
    finished = evolve(folder, "--resume", seeds=2, pool="min_rtt round_robin", status=2)
    assert "for --pool, --seeds\n" in finished.stderr
    assert "past generation 2" in evolve(folder, "--resume", generations=2, status=2).stderr
    (folder / "net.toml").write_text(TWO_PATHS.replace("4Mbit", "5Mbit"))
    assert "for --scenarios\n" in evolve(folder, "--resume", status=2).stderr
    (folder / "net.toml").write_text("# the same network\n" + TWO_PATHS.replace("4Mbit", "4000 kbit/s"))
    evolve(folder, "--resume")
    assert "no run to resume" in neatmp("evolve", "--resume", "--out", folder / "typo").stderr


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "\0" * 100,
        lambda text: text.replace("gene 1 1", "gene 1 2", 1),
    ],
)
def test_a_damaged_checkpoint_falls_back_on_the_one_before(shorter, unbroken, damage):
    checkpoint = shorter / "checkpoint.json"
    checkpoint.write_text(damage(checkpoint.read_text()))
    assert "checkpoint.json is damaged" in evolve(shorter.parent, "--resume", generations=LONGER).stderr
    assert_same_run(shorter, unbroken)


def test_checkpoints_that_cannot_be_used_are_refused(shorter):
    (shorter / "checkpoint.json").write_text(json.dumps({"version": 3}))
    assert "upgrade neatmp" in evolve(shorter.parent, "--resume", status=2).stderr
    for path in shorter.glob("checkpoint*"):
        path.write_text("[]")
    assert "--start run/population.txt" in evolve(shorter.parent, "--resume", status=2).stderr


@pytest.mark.parametrize("good_writes", [7, 9])
def test_a_full_disk_is_reported_and_the_run_resumes(shorter, unbroken, monkeypatch, good_writes):
    left = iter(range(good_writes))

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert "No space left" in evolve(shorter.parent, "--resume", generations=LONGER, status=1).stderr
    evolve(shorter.parent, "--resume", generations=LONGER)
    assert_same_run(shorter, unbroken)


def test_an_objective_that_fails_keeps_what_was_evolved(tmp_path, unbroken):
    third_seed = record_of(unbroken)["seeds"]["generations"]["first"] + 2
    (tmp_path / "goal.py").write_text(f"def score(result):\n    return 1 / abs(result.seed - {third_seed})\n")
    finished = evolve(tmp_path, objective="goal.py:score", status=2)
    assert "goal.py:2: ZeroDivisionError" in finished.stderr
    assert "keeps the run up to generation 2" in finished.stderr
    check((tmp_path / "run/best.progmp").read_text())
    evolve(tmp_path, start="run/population.txt", out="next", generations=1)


def test_a_version_1_checkpoint_opens():
    path = Path(__file__).parents[1] / "fixtures/v1/run/checkpoint.json"
    state = parse_checkpoint(path.read_text(), path)
    population = Population.from_state(state.optimiser)
    assert (len(state.history), population.generation, len(population.genomes)) == (2, 3, 3)
    assert state.selection.winner.genome in [champion.genome for champion in state.champions] + state.elite


@pytest.mark.parametrize(("version", "name"), [(1, "run"), (1, "random_run"), (2, "run")])
def test_a_stored_run_keeps_its_winner_and_goes_on(tmp_path, version, name):
    run = shutil.copytree(Path(__file__).parents[1] / f"fixtures/v{version}" / name, tmp_path / "run")
    before = parse_checkpoint((run / "checkpoint.json").read_text(), run)
    params = ("--params", "p2nv") * ((version, name) == (1, "run"))  # which that one's settings leave unsaid
    assert neatmp("evolve", "--resume", "--out", ".", "--jobs", 1, *params, cwd=run).status == 0
    assert load_genome(run / "winner.genome").with_comment("").to_text() == before.selection.winner.genome
    assert neatmp("evolve", "--resume", "--out", ".", "--jobs", 1, "--generations", 3, cwd=run).status == 0
    assert parse_checkpoint((run / "checkpoint.json").read_text(), run).history[:-1] == before.history


@pytest.mark.parametrize("mode", ["full", "rules"])
def test_a_stored_run_of_a_refined_mode_goes_on(tmp_path, mode):
    run = shutil.copytree(Path(__file__).parents[1] / f"fixtures/v2/{mode}_run", tmp_path / "run")
    before = parse_checkpoint((run / "checkpoint.json").read_text(), run)
    finished = neatmp("evolve", "--resume", "--out", ".", "--jobs", 1, "--generations", 3, cwd=run)
    assert (finished.status, "another course" in finished.stderr) == (0, False)
    after = parse_checkpoint((run / "checkpoint.json").read_text(), run)
    assert (after.fingerprint["mode"], after.history[:-1]) == (mode, before.history)


def test_a_trace_that_changed_is_named(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.csv").write_text("time_s,Mbit/s\n0,4\n0.5,1\n1,3\n")
    traced = TWO_PATHS.replace('rate = "4Mbit"', 'trace = "a.csv"').replace('rate = "2Mbit"', 'trace = "b.csv"')
    (tmp_path / "net.toml").write_text(traced)
    evolve(tmp_path, generations=1, floor=0)
    (tmp_path / "b.csv").write_text("time_s,Mbit/s\n0,4\n0.5,2\n1,3\n")
    message = evolve(tmp_path, "--resume", floor=0, status=2).stderr
    assert "the trace 'b.csv' has changed" in message
    assert "a.csv" not in message


@pytest.mark.parametrize("again", [True, False], ids=["same command", "no flags"])
def test_a_run_resumes_without_its_pool_reference_parameters_and_start(tmp_path, again):
    (own := tmp_path / "own").mkdir()
    for name in ("tap", "round_robin", "redundant"):
        shutil.copy(shipped("scheduler")[name], own)
    shutil.copy(shipped("parameter file")["steady"], own)
    flags = {"pool": "own/tap.progmp:R1=300 own/round_robin.progmp", "reference": "own/redundant.progmp", "floor": 0}
    evolve(tmp_path, generations=1, out="own/first", **flags)
    flags |= {"params": "own/steady.ne", "start": "own/first/population.txt"}
    evolve(tmp_path, out="unbroken", **flags)
    evolve(tmp_path, generations=1, **flags)
    shutil.rmtree(own)
    evolve(tmp_path, "--resume", **(flags if again else {}))
    assert_same_run(tmp_path / "run", tmp_path / "unbroken")
    evolve(tmp_path, "--resume", generations=4)


def test_resuming_with_the_config_keeps_the_flags_that_overrode_it(tmp_path):
    (tmp_path / "my.toml").write_text("generations = 1\nseeds = 2\n")
    evolve(tmp_path, config="my.toml", generations=2)
    evolve(tmp_path, "--resume", config="my.toml", generations=None, seeds=None)
    settings = record_of(tmp_path / "run")["settings"]
    assert (settings["generations"], settings["seeds"]) == (2, 1)


def test_a_run_resumes_after_moving_with_its_scenario(tmp_path, unbroken):
    (tmp_path / "old").mkdir()
    evolve(tmp_path / "old", generations=1)
    moved = (tmp_path / "old").rename(tmp_path / "neuer Ort \u00e4")
    evolve(moved, "--resume", scenarios=None, generations=LONGER)
    assert_same_run(moved / "run", unbroken)


def test_an_extended_run_without_a_winner_sets_the_earlier_one_and_its_tables_aside(shorter, monkeypatch):
    winner = (shorter / "winner.progmp").read_text()
    (shorter / "report.html").touch()
    monkeypatch.setattr(Goal, "misses", lambda *_: ["too slow"])
    evolve(shorter.parent, "--resume", generations=4, status=1)
    assert (shorter / "earlier.progmp").read_text() == winner
    assert (shorter / "earlier.results/training/results.json").exists()
    assert not [*shorter.glob("winner.*"), *shorter.glob("report.html")]
    assert "nearest" in (shorter / "results/training/summary.csv").read_text()
