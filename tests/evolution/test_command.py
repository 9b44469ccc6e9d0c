import csv
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from support.cli import TWO_PATHS, neatmp
from support.evolution import arguments, evolve, record_of, winner_of

from neatmp._errors import InputError
from neatmp._evolution import check_config, plan
from neatmp._evolution.settings import Config, load_settings
from neatmp._files import shipped
from neatmp._genome import load_genome, load_genomes
from neatmp._progmp import check
from neatmp.eval import Training
from neatmp.translator import load_model, translate

ROOT = Path(__file__).parents[2]


def history_of(run):
    with (run / "history.csv").open() as file:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]


def translated(path):
    genome = load_genome(path)
    return translate(genome, load_model(genome, path))


def test_a_run_writes_a_portable_winner_and_its_table(tmp_path):
    finished = evolve(tmp_path, name="mine")
    program = (tmp_path / "run/winner.progmp").read_text()
    check(program, portable=True)
    assert "SCHEDULER mine;" in program
    assert translated(tmp_path / "run/winner.genome") == program
    assert all(label in finished.stdout for label in ("winner", "min_rtt_50", "round_robin", "wifi alone", "lte alone"))
    assert "generation 3/3  best" in finished.stderr
    history = history_of(tmp_path / "run")
    assert [row["generation"] for row in history] == [1, 2, 3]
    assert all(row["best_fitness"] >= row["mean_fitness"] > 0 and row["simulations"] > 0 for row in history)
    record = record_of(tmp_path / "run")
    assert (record["status"], record["settings"]["population"]) == ("finished", 12)
    assert record["settings"]["params"] == "steady"

    first = record["seeds"]["generations"]["first"]
    command = f"compare --scenarios net.toml --schedulers run/winner.progmp min_rtt --seeds 2 --seed {first} --jobs 1"
    compared = neatmp(*command.split(), cwd=tmp_path)
    assert "was trained on 2 of these 2 seeds" in compared.stderr


def test_evolution_learns_to_pick_the_right_member_for_each_scenario(tmp_path):
    """Each member uses one path, and the objective wants another path where the delay is long."""
    text = 'duration = "1s"\n' + "".join(
        f'[[path]]\nname = "{name}"\nrate = "2Mbit"\ndelay = "{{0}}"\n' for name in "ab"
    )
    (tmp_path / "net.toml").write_text(text.format("1ms"))
    (tmp_path / "far.toml").write_text(text.format("100ms"))
    (tmp_path / "goal.py").write_text(
        "def score(result):\n"
        "    good = result.paths[result.scenario == 'far.toml']\n"
        "    return 0.1 + good.bytes_sent / (1 + sum(path.bytes_sent for path in result.paths))\n"
    )
    pool = "single_path:R1=1 single_path:R1=2"
    finished = evolve(tmp_path, scenarios="net.toml far.toml", pool=pool, objective="goal.py:score", population=30)
    assert "b alone" in finished.stdout  # though the objective expects two paths
    record = record_of(tmp_path / "run")
    assert [scenario["reference"] for scenario in record["scenarios"]] == pool.split()
    winner, *members = record["trials"]["training"]["fitness"].values()
    assert winner > 0.85 > 0.6 > max(members)


def test_the_seed_alone_decides_the_winner(tmp_path):
    evolve(tmp_path, seeds=3)
    command = [sys.executable, ROOT / "run_evolution.py", *arguments(tmp_path, seeds=3, jobs=2, out="other")[1:]]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert winner_of(tmp_path / "run") == winner_of(tmp_path / "other")
    evolve(tmp_path, seeds=3, seed=2, out="second")
    assert load_genome(tmp_path / "run/winner.genome").genes[0].weight != (
        load_genome(tmp_path / "second/winner.genome").genes[0].weight
    )


def test_own_pool_members_are_copied_so_that_the_folder_can_move(tmp_path):
    for folder, member in (("a", "min_rtt"), ("b", "single_path")):
        (tmp_path / folder).mkdir()
        shutil.copy(shipped("scheduler")[member], tmp_path / folder / "mine.progmp")
    evolve(tmp_path, pool="a/mine.progmp b/mine.progmp:R1=2 round_robin", generations=1)
    shutil.rmtree(tmp_path / "a")
    shutil.rmtree(tmp_path / "b")
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    assert sorted(path.name for path in (moved / "pool").iterdir()) == ["mine.progmp", "mine_2.progmp"]
    assert translated(moved / "winner.genome") == (moved / "winner.progmp").read_text()

    evolve(tmp_path, start="moved/winner.genome", generations=1)
    assert record_of(tmp_path / "run")["settings"]["pool"] == [
        "pool/mine.progmp",
        "pool/mine_2.progmp:R1=2",
        "round_robin",
    ]


def test_static_mode_is_measured_against_min_rtt(tmp_path):
    evolve(tmp_path, "--extended", mode="static", inputs="rtt window_open", floor=0, objective="goodput")
    assert record_of(tmp_path / "run")["scenarios"] == [
        {"name": "net.toml", "objective": "goodput", "reference": "min_rtt_portable"}
    ]
    assert "min_rtt" in record_of(tmp_path / "run")["trials"]["training"]["fitness"]
    genome = load_genome(tmp_path / "run/winner.genome")
    assert (len(genome.inputs), len(genome.outputs)) == (4, 3)
    assert '@dialect "extended"' in (tmp_path / "run/winner.progmp").read_text()


def test_a_start_genome_in_the_originals_layout(tmp_path, samples):
    evolve(tmp_path, start=samples / "genomes/thesis_mptcpstartgenes_double_out", floor=0, generations=1)
    assert record_of(tmp_path / "run")["settings"]["mode"] == "static"


def test_random_search_in_batches_with_another_reference_and_each_scenarios_own_objective(tmp_path):
    for number, objective in enumerate(["goodput", "latency", "cost"]):
        (tmp_path / f"{number}.toml").write_text(f'objective = "{objective}"\n{TWO_PATHS}')
    flags = {"scenarios": "0.toml 1.toml 2.toml", "batch": 1, "reference": "redundant", "worst_share": 0.3}
    evolve(tmp_path, mode="meta", objective=None, search="random", floor=0, **flags)
    scenarios = record_of(tmp_path / "run")["scenarios"]
    assert [(each["objective"], each["reference"]) for each in scenarios] == [
        (objective, "redundant") for objective in ("goodput", "latency", "cost")
    ]
    assert all(
        abs(gene.weight) <= 1 for genome in load_genomes(tmp_path / "run/population.txt") for gene in genome.genes
    )


def test_an_impossible_requirement_leaves_no_winner(tmp_path):
    finished = evolve(tmp_path, require="latency_p95_ms<=1", generations=1, status=1)
    assert "no candidate qualifies" in finished.stderr
    assert "latency_p95_ms<=1 missed on net.toml" in finished.stderr
    assert not list(tmp_path.glob("run/winner.*"))


def test_a_winner_is_judged_by_a_latency_bound(tmp_path):
    finished = evolve(tmp_path, require="latency_p95_ms<=2000", floor=0, generations=1)
    assert "latency_p95_ms<=2000" in finished.stdout
    assert record_of(tmp_path / "run")["trials"]["training"]["misses"] == []


def test_a_goal_or_a_path_that_can_play_no_part_is_warned_of(tmp_path):
    (tmp_path / "free.toml").write_text(TWO_PATHS.replace("cost = 1.0", '[[path]]\nrate = "1Mbit"\ndelay = "1ms"'))
    (tmp_path / "net.toml").write_text(TWO_PATHS)
    (tmp_path / "my.toml").write_text('mode = "static"\nobjective = "cost"\nscenarios = "net.toml"\ntest = "free.toml"')
    cost, paths = (warning for warning in check_config(tmp_path / "my.toml") if "fast engine" not in warning)
    assert cost.startswith("free.toml: no path has a cost")
    assert paths.startswith("free.toml has 3 paths, but the network chooses among 2")


def test_a_config_may_have_no_break_spaces_but_may_not_be_empty(tmp_path):
    config = tmp_path / "my.toml"
    config.write_text('target-fitness\u00a0=\u00a01.5\nout = "a\u00a0b"', encoding="utf-8")
    settings = load_settings(str(config), {}).config
    assert (settings.target_fitness, settings.out) == (1.5, "a\u00a0b")
    config.write_text("# to do\n")
    assert "my.toml:1: the config sets nothing" in evolve(tmp_path, config="my.toml", status=2).stderr


def test_only_a_genome_that_qualifies_reaches_the_target(tmp_path):
    evolve(tmp_path, target_fitness=1e-9, floor=0)
    evolve(tmp_path, target_fitness=1e-9, require="goodput_mbps>=7", out="none", status=1)
    assert [record_of(tmp_path / run)["generations"] for run in ("run", "none")] == [1, 3]


@pytest.mark.parametrize("heritage", [{"start": "run/winner.genome"}, {"pool": "run/winner.progmp min_rtt"}])
def test_a_winner_remembers_the_trace_that_its_forebear_was_trained_on(tmp_path, heritage):
    (tmp_path / "walk.toml").write_text(TWO_PATHS.replace('rate = "2Mbit"', 'trace = "synthetic_lte"'))
    evolve(tmp_path, scenarios="walk.toml", generations=1, floor=0)
    evolve(tmp_path, out="heir", generations=1, floor=0, **heritage)
    heir = Training.read((tmp_path / "heir/winner.progmp").read_text())
    assert list(heir.stretches_ms.values()) == [((0, 1000),)]


@pytest.mark.ns3
def test_hybrid_with_a_test_that_overlaps_its_training(tmp_path):
    traced = TWO_PATHS.replace('rate = "2Mbit"', 'trace = "lte.csv"\ntrace_unit = "B/s"')
    (tmp_path / "lte.csv").write_text("".join(f"{second},{100_000 + 10_000 * second}\n" for second in range(8)))
    (tmp_path / "net.toml").write_text(f'trace_start = ["0s", "3s"]\n{traced}')
    (tmp_path / "later.toml").write_text(f'trace_start = ["3s", "6s"]\n{traced}')
    finished = evolve(
        tmp_path, engine=None, test="later.toml", require="cost<=5", floor=0.5, generations=1, final_seeds=2
    )
    assert "training and test overlap: both can play 3 to 4 s" in finished.stderr
    assert "of trace that net.toml plays" not in finished.stderr
    test = finished.stdout.partition("Test scenarios, in ns3")[2]
    assert all(words in test for words in ("later.toml", "wifi alone", "lte alone", "cost<=5"))
    assert record_of(tmp_path / "run")["engines"] == {"screening": "fast", "final": "ns3"}


def test_the_tables_judge_a_latency_bound_and_say_where_the_winner_misses_it(tmp_path):
    stream = TWO_PATHS + '[workload]\ntype = "stream"\nrate = "1Mbit"\n'
    (tmp_path / "net.toml").write_text(stream)
    (tmp_path / "far.toml").write_text(stream.replace('"5ms"', '"200ms"').replace('"20ms"', '"200ms"'))
    with patch.object(plan, "missing", lambda engine: "left out to save time"):
        finished = evolve(tmp_path, test="far.toml", require="latency_p95_ms<=150", objective="cost", generations=1)
    training, _, test = " ".join(finished.stdout.split()).partition("Test scenarios")
    assert "falls short" not in training
    assert "The winner falls short here: latency_p95_ms<=150 missed on far.toml" in test


@pytest.mark.ns3
def test_ns3_alone(tmp_path):
    evolve(tmp_path, engine="ns3", population=3, generations=1, final_seeds=2, floor=0)
    assert record_of(tmp_path / "run")["engines"] == {"screening": "ns3", "final": "ns3"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"population": 1}, "--population"),
        ({"floor": 90}, "--floor"),
        ({"floor": "nan"}, "--floor"),
        ({"engine": "mininet"}, "--engine"),
        ({"validate": "ns3"}, "--validate"),
        ({"scenarios": "net.toml net.toml"}, "named twice"),
        ({"test": "ddumbell_3"}, "did you mean 'ddumbbell_3'"),
        ({"pool": "min_rtt min_rtt"}, "named twice"),
        ({"objective": "~no_such_user/goal.py:score"}, "cannot be read"),
        ({"pool": "min_rtt"}, "a pool needs 2"),
        ({"pool": "min_rtt round_robin", "mode": "static"}, "no pool"),
        ({"inputs": "rtt_ration"}, "rtt_ratio"),
        ({"reference": "linux_default"}, "kernel's own"),
        ({"require": "speed>=1"}, "not a result field"),
        ({"objective": "speed"}, "no objective"),
        ({"name": "my-scheduler"}, "cannot name a scheduler"),
        ({"params": "net.toml"}, "net.toml:4"),
        ({"start": ROOT / "tests/fixtures/v1/recurrent.genome"}, "recurrent.genome: the genome has 1 inputs"),
        ({"scenarios": "wifi_lte.toml"}, "did you mean 'wifi_lte'"),
        ({"scenarios": "."}, "is a folder"),
        ({"out": "net.toml"}, "cannot be a run's folder"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, flags, message):
    assert message in evolve(tmp_path, status=2, **flags).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["net.toml"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("generation = 5", "did you mean 'generations'"),
        ("target-fitness = -1", "greater than 0"),
        ('seeds = "5"', "whole number"),
        ('pool = ["min_rt", "redundant"]', "did you mean 'min_rtt'"),
        ('inputs = ["rtt"]', "belongs to one subflow"),
        ('require = "cost<"', "cannot read the requirement"),
        ("version = 2", "newer"),
    ],
)
def test_a_configs_fault_is_named_with_its_line(tmp_path, line, message):
    (tmp_path / "my.toml").write_text(f"# mine\n{line}\n")
    finished = evolve(tmp_path, config="my.toml", status=2)
    assert "my.toml:2: " in finished.stderr
    assert message in finished.stderr
    with pytest.raises(InputError, match=message):
        check_config(tmp_path / "my.toml")


def test_flags_override_a_version_1_config_whose_paths_start_at_its_folder(tmp_path):
    config = ROOT / "tests/fixtures/v1/run/config.toml"
    settings = load_settings(str(config), {"seeds": 9, "pool": None, "test": ["x.toml"]})
    assert (settings.config.seeds, settings.config.target_fitness, settings.config.scenarios) == (9, 7, ["net.toml"])
    assert (settings.base("scenarios"), settings.base("test")) == (config.parent, Path())
    assert load_settings("meta2", {"mode": "static"}).config.pool == []


def test_a_configs_keys_are_the_flags():
    help_text = neatmp("evolve", "--help").stdout
    flags = {word for line in help_text.splitlines() for word in line.split()[:1] if line.startswith("  --")}
    assert flags == {"--config", *(f"--{key.replace('_', '-')}" for key in Config.known_keys())}


@pytest.mark.parametrize("name", ["meta2", "static_neat"])
def test_the_thesis_configs_run(tmp_path, name):
    evolve(tmp_path, config=name, out=None, floor=0, generations=1)
    assert f"SCHEDULER {name};" in (tmp_path / "runs" / name / "winner.progmp").read_text()
