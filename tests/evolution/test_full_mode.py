"""What `evolve` does by default: its mode, goal, test and budget, and what it leaves when a requirement is missed."""

import csv
import itertools
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch
from zlib import crc32

import pytest
from support.cli import TWO_PATHS, neatmp
from support.evolution import FormulaRunner, evolve, in_process, record_of, winner_of

from neatmp._engines import PathResult
from neatmp._errors import InputError, Warnings
from neatmp._evolution import deciding, evolving, rivals
from neatmp._evolution.budget import Pace
from neatmp._evolution.checkpoint import Checkpoint, Settled
from neatmp._evolution.problem import Problem
from neatmp._evolution.pruning import pruned
from neatmp._evolution.resuming import with_its_library
from neatmp._evolution.settings import load_settings
from neatmp._program import shipped_scheduler
from neatmp._search import Search

FULL = {"objective": None, "engine": None, "population": 4, "generations": 2, "reference": "min_rtt"}
OBJECTS = '[workload]\ntype = "objects"\nsize = "10kB"\ninterval = "40ms"\n'


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.toml").write_text(TWO_PATHS)


def planned(config=None, decided=None, **flags):
    settings = load_settings(config, flags)
    return evolving._prepare(settings, None, decided or Settled(), None, Warnings(quiet=True), False)


def test_a_signal_adds_its_inputs_and_its_rival():
    def sees(scenario, **flags):
        plan = planned(scenarios=scenario, mode="full", **flags).plan
        names = [program.name for program in rivals._library(plan.goal.cases)]
        return "signal_fall" in plan.searchable.model.inputs, "smart_replication" in names, "sos_red" in names

    assert sees("train[duration=1s]") == (True, True, False)
    assert sees("train[duration=1s,workload.coded=true]", inputs=["base_ms"]) == (False, True, True)
    assert sees("net.toml") == (False, False, False)


def recordings(folder, count):
    for number in range(count):
        (folder / f"{number}.csv").write_text(f"time_s,rate_mbps\n0,{number + 2}\n1,3\n2,4\n")
    (folder / "logs.toml").write_text(
        'foreach = "{id}.csv"\n' + TWO_PATHS.replace('rate = "4Mbit"', 'trace = "{id}.csv"')
    )


@pytest.mark.parametrize(
    ("flags", "mode"),
    [
        ({}, "meta"),
        ({"scenarios": "ddumbbell_3"}, "meta"),
        ({"objective": "goodput"}, "full"),
        ({"scenarios": "net.toml"}, "full"),
        ({"scenarios": "net.toml", "start": "universal"}, "full"),
        ({"scenarios": "net.toml", "start": "ecf"}, "full"),
        ({"scenarios": "net.toml", "start": "meta2"}, "meta"),
        ({"scenarios": "net.toml", "objective": "thesis"}, "meta"),
        ({"scenarios": "net.toml", "pool": ["min_rtt", "ecf"]}, "meta"),
        ({"scenarios": "net.toml", "search": "neat"}, "meta"),
        ({"scenarios": "net.toml", "copies": True}, "static"),
        ({"config": "my.toml"}, "meta"),
    ],
)
def test_the_mode_follows_what_was_asked(tmp_path, flags, mode):
    (tmp_path / "my.toml").write_text('scenarios = "net.toml"\nobjective = "latency"')
    assert planned(**flags).blueprint.model.mode == mode


@pytest.mark.parametrize(
    ("text", "objective", "bounds"),
    [
        (TWO_PATHS, "goodput", []),
        (TWO_PATHS + OBJECTS, "latency", []),
        (f'objective = "cost"\n{TWO_PATHS}{OBJECTS}', "cost", ["mean latency_p95_ms<=1.5*backup_controlled:R1=1"]),
        (
            f'objective = "cost"\n{TWO_PATHS}{OBJECTS}deadline = "80ms"',
            "cost",
            ["mean on_time_share>=backup_controlled:R1=1"],
        ),
    ],
)
def test_the_goal_follows_the_workload(tmp_path, text, objective, bounds):
    (tmp_path / "net.toml").write_text(text)
    goal = planned(scenarios="net.toml").plan.goal
    assert (goal.cases[0].objective.name, list(map(str, goal.means))) == (objective, bounds)


@pytest.mark.parametrize(
    ("typed", "read"),
    [("mean extra_share <= 15%", "mean extra_share<=0.15"), (" Mean cost <= 1.1 * ecf ", "mean cost<=1.1*ecf")],
)
def test_a_bound_on_the_mean_may_have_spaces(typed, read):
    assert list(map(str, planned(scenarios="net.toml", require=typed).plan.goal.means)) == [read]


@pytest.mark.parametrize(("count", "flags", "tested"), [(10, {}, 3), (10, {"test_share": 0}, 0), (7, {}, 0)])
def test_enough_recordings_are_split_for_a_test(tmp_path, count, flags, tested):
    recordings(tmp_path, count)
    assert len(planned(scenarios="logs.toml", **flags).plan.test_cases) == tested


def test_one_recording_and_a_test_that_overlaps_are_warned_of_before_any_run(tmp_path):
    recordings(tmp_path, 1)
    assert any(
        "one recording of each path and no test" in each for each in planned(scenarios="logs.toml").plan.warnings
    )
    warnings = planned(scenarios="logs.toml", test="logs.toml").plan.warnings
    assert any("training and test overlap" in each for each in warnings)


@pytest.mark.parametrize(("given", "cause"), [("2s", "too small"), ("10", "has no unit"), ("0s", "leaves no time")])
def test_a_budget_that_cannot_work_is_refused_before_anything_is_written(tmp_path, given, cause):
    assert cause in evolve(tmp_path, budget=given, status=2, **FULL).stderr
    assert not (tmp_path / "run").exists()


def made_up_clock(monkeypatch, each_s):
    """Each simulation takes so long on it."""
    fields = {"cpu_seconds": each_s, "scenario": "net.toml", "paths": (PathResult("wifi", 1, 1, 1, 0),)}
    runner = FormulaRunner(
        lambda job: (
            fields | {"scheduler": job.program.label, "goodput_mbps": 10 + crc32(job.program.source.encode()) / 2**32}
        )
    )
    clock = SimpleNamespace(monotonic=lambda: len(runner.jobs) * each_s)
    for module in ("budget", "deciding", "evolving", "run"):
        monkeypatch.setattr(f"neatmp._evolution.{module}.time", clock)
    monkeypatch.setattr("neatmp._evolution.problem.Problem._runner", runner)
    return clock


def test_a_stretched_budget_is_recorded_and_holds_on_resuming(tmp_path, monkeypatch):
    made_up_clock(monkeypatch, 2)
    flags = dict.fromkeys([*FULL, "seeds", "final_seeds"])
    assert "These scenarios are slow" in evolve(tmp_path, **flags).stderr
    settings = record_of(tmp_path / "run")["settings"]
    assert (int(settings["budget"].removesuffix("s")) > 600, settings["engine"]) == (True, "fast")
    assert f"budget of {settings['budget']} is spent" in evolve(tmp_path, "--resume", **flags).stderr


def sized(**flags):
    """Two cores, on which a run takes 30 ms, and a second in ns-3."""

    def replan(decided):
        return replace(planned(decided=decided, scenarios="logs.toml", **flags).plan, test_engine="ns3")

    pace = Pace(packets=55_000, cpu_s=0.029, workers=2)
    decided = deciding._sized(replan(Settled()), replan, Settled(), pace, 600)
    return replan(decided).schedule, decided.test_engine


@pytest.mark.parametrize("flags", [{}, {"batch": 2}, {"seeds": 7}])
def test_the_sizes_that_are_left_open_make_up_for_those_that_are_given(tmp_path, flags):
    recordings(tmp_path, 20)
    schedule, _ = sized(**flags)
    assert schedule.batch * schedule.seeds == 28  # 60 generations of 14 in 6 minutes


@pytest.mark.parametrize(("flags", "engine"), [({}, "ns3"), ({"final_seeds": 60}, "fast")])
def test_the_test_leaves_ns3_if_the_seeds_that_were_asked_for_do_not_fit(tmp_path, flags, engine):
    recordings(tmp_path, 10)
    assert sized(**flags)[1] == engine


def test_a_small_batch_gets_more_seeds_without_a_budget(tmp_path):
    recordings(tmp_path, 7)
    assert planned(scenarios="logs.toml", batch=2, generations=9).plan.schedule.seeds == 8


def test_a_budget_covers_the_tables_and_only_a_larger_one_adds_generations(tmp_path, monkeypatch):
    clock, flags = made_up_clock(monkeypatch, 0.1), dict.fromkeys([*FULL, "seeds", "final_seeds"])
    evolve(tmp_path, budget="10min", **flags)
    assert 480 < clock.monotonic() <= 600
    first = record_of(tmp_path / "run")["generations"]
    assert "only a larger --budget" in evolve(tmp_path, "--resume", **flags | {"generations": 5000}).stderr
    assert record_of(tmp_path / "run")["generations"] == first
    evolve(tmp_path, "--resume", budget="12min", **flags)
    assert record_of(tmp_path / "run")["generations"] > first


def test_a_resumed_run_keeps_its_rival_and_its_start_and_ends_alike(tmp_path):
    flags = FULL | {"reference": None}
    evolve(tmp_path, out="whole", **flags | {"generations": 3})
    evolve(tmp_path, **flags)
    assert "library's best" not in evolve(tmp_path, "--resume", **flags | {"generations": 3}).stderr
    assert winner_of(tmp_path / "run") == winner_of(tmp_path / "whole")
    assert neatmp("translate", "run/winner.genome").stdout.encode() == winner_of(tmp_path / "run")[1]
    assert list(record_of(tmp_path / "run")["trials"]["training"]["fitness"])[2:] == ["universal", "linux_model"]
    assert "full scheduler" in " ".join(neatmp("explain", "run").stdout.split())


def test_several_scenarios_are_halved_unless_the_run_was_started_without_racing(tmp_path, monkeypatch):
    made_up_clock(monkeypatch, 0.1)
    recordings(tmp_path, 4)
    flags = FULL | {"scenarios": "logs.toml", "population": 8, "generations": 1, "start": "ecf"}
    evolve(tmp_path, out="halved", **flags)
    evolve(tmp_path, "--no-racing", **flags)
    # Of 4 runs, half of the 8 candidates miss the last 2.
    assert record_of(tmp_path / "run")["simulations"] - record_of(tmp_path / "halved")["simulations"] == 8
    assert "other settings or files for --racing" in evolve(tmp_path, "--resume", "--racing", status=2, **flags).stderr


def test_a_problem_that_was_taken_whole_resumes_without_it(tmp_path):
    recordings(tmp_path, 8)
    with in_process(), patch("neatmp._evolution.outputs.Outputs._write_report"):
        small = {"population": 3, "generations": 1, "seeds": 1, "batch": 1, "final_seeds": 2, "start": "ecf"}
        evolving.evolve(Problem("logs.toml", reference="min_rtt", floor=0), out="run", **small)
        assert list(evolving.evolve(out="run", resume=True).trials) == ["training"]


def test_a_larger_budget_for_a_mistyped_folder_starts_no_run():
    assert "no run to resume here" in neatmp("evolve", "--resume", "--out", "rnu", "--budget", "20min").stderr


def test_a_changed_scheduler_in_a_requirement_is_named(tmp_path):
    flags = FULL | {"generations": 1, "start": "ecf", "floor": 0}
    (tmp_path / "old.progmp").write_text(shipped_scheduler("min_rtt").source)
    evolve(tmp_path, "--require", "mean goodput_mbps>=0.1*old.progmp", **flags)
    (tmp_path / "old.progmp").write_text(shipped_scheduler("redundant").source)
    assert "'old.progmp' has changed" in evolve(tmp_path, "--resume", status=2, **flags).stderr


def test_a_run_of_the_first_release_keeps_the_universal_that_it_started_from():
    earlier = Checkpoint(neatmp="0.1.0", references=[0], best_member=0)
    assert with_its_library(load_settings(None, {"start": "universal"}), earlier).config.start == "universal_v1"


def test_a_missed_requirement_still_gives_the_nearest_program_the_front_and_the_report(tmp_path):
    heavy = OBJECTS.replace("10kB", "22kB")  # more than Wi-Fi carries
    (tmp_path / "net.toml").write_text(f'objective = "cost"\n{TWO_PATHS}{heavy}')
    finished = evolve(tmp_path, require="latency_p95_ms<=5", floor=0, status=1, report=True, **FULL)
    assert "latency_p95_ms<=5 missed on net.toml: " in finished.stderr
    assert not list(tmp_path.glob("run/winner.*"))
    assert record_of(tmp_path / "run")["status"] == "no winner"
    page = (tmp_path / "run/report.html").read_text()
    assert all(words in page for words in ("nearest.progmp", "The trade-off", "No candidate qualifies"))

    front = list(csv.DictReader((tmp_path / "run/front/front.csv").read_text("utf-8-sig").splitlines()))
    assert len(front) > 1
    for quicker, cheaper in itertools.pairwise(front):
        assert float(quicker["latency_p95_ms"]) <= float(cheaper["latency_p95_ms"])
        assert float(quicker["score"]) < float(cheaper["score"])
    assert front[-1]["scheduler"] in finished.stdout
    assert neatmp("check", "run/nearest.progmp", f"run/{front[-1]['scheduler']}").status == 0
    (tmp_path / "run/best.genome").write_text("not the one in the report")
    explained = neatmp("explain", "run")
    assert (explained.status, "the nearest to one" in explained.stderr) == (0, True)


def test_a_run_with_added_inputs_goes_on_from_the_middle_of_its_population(tmp_path):
    blueprint = planned(scenarios="net.toml", mode="full", inputs="rtt_ms").blueprint
    search = Search("refine", blueprint.space, Warnings())
    search.tell(list(range(len(search.ask()))))
    (tmp_path / "population.txt").write_text(blueprint.population_file(search))
    for flags in ({}, {"inputs": "rtt_ms"}):
        again = planned(scenarios="net.toml", start="population.txt", **flags).blueprint
        assert again.model.inputs == blueprint.model.inputs
        assert links_of(again.space.genomes[0]) == links_of(search.favourite)


@pytest.mark.parametrize("start", ["ecf", "universal"])
@pytest.mark.parametrize(("flags", "cause"), [({"copies": True}, "always learns"), ({"pool": "ecf"}, "has no pool")])
def test_the_flags_of_the_other_modes_are_refused_by_name(start, flags, cause):
    with pytest.raises(InputError, match=cause):
        planned(scenarios="net.toml", start=start, **flags)


def test_a_meta_genome_is_no_start_for_the_full_mode():
    with pytest.raises(InputError, match="inputs") as refusal:
        planned(scenarios="net.toml", mode="full", start="meta2")
    assert refusal.value.file.name == "meta2.genome"


def links_of(genome):
    return {(gene.source, gene.target): gene.weight for gene in genome.genes if gene.enabled and gene.weight}


@pytest.mark.parametrize("pays", [True, False])
def test_structure_is_added_only_where_it_pays(pays):
    space = planned(scenarios="net.toml").blueprint.space
    known = {(gene.source, gene.target) for gene in space.genomes[0].genes}
    search = Search("refine", space, Warnings())
    for _ in range(16):
        search.tell([1 + (0.1 if pays else 0.001) * bool(links_of(each).keys() - known) for each in search.ask()])
    assert bool(links_of(search.favourite).keys() - known) == pays


def test_pruning_keeps_the_links_that_matter():
    start = planned(scenarios="net.toml").blueprint.space.genomes[0]
    needed = list(links_of(start))[::5]
    shorter = pruned(start, lambda genomes: [len(links_of(each).keys() & needed) for each in genomes])
    assert list(links_of(shorter)) == needed
