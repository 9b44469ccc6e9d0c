"""evolve and tune from Python, with each optimiser."""

import json
import time
from pathlib import Path

import pytest
from support.evolution import evolve as evolve_command
from support.evolution import winner_of

import neatmp
from neatmp._errors import Warnings
from neatmp._search import Search

SMALL = {"population": 12, "generations": 3, "seeds": 1, "final_seeds": 4, "engine": "fast"}
EXAMPLES = Path(__file__).parents[2] / "examples/extending"
CLIMBER = f"{EXAMPLES}/optimiser.py:HillClimber"


@pytest.fixture
def problem():
    return neatmp.Problem("net.toml", objective="thesis", floor=0)


@pytest.mark.parametrize("search", ["neat", "cma", "random", CLIMBER])
def test_python_the_command_and_a_resumed_run_give_the_same_winner(tmp_path, problem, search):
    run = neatmp.evolve(problem, search=search, seed=5, **SMALL)
    run.winner.save("winner.progmp")
    evolve_command(tmp_path, search=search, seed=5, floor=0, generations=2)
    assert "another course" not in evolve_command(tmp_path, "--resume").stderr
    assert Path("winner.progmp").read_bytes() == winner_of(tmp_path / "run")[1]


def test_a_run_in_memory_can_be_saved_and_then_extended(problem):
    mine = neatmp.Scheduler(source=neatmp.Scheduler("redundant").source, name="mine")
    run = neatmp.evolve(problem, pool=[mine, "tap:R1=50"], **SMALL)
    run.save("run")
    assert neatmp.translate("run/winner.genome").source == run.winner.source == Path("run/winner.progmp").read_text()
    assert Path("run/report.html").exists()
    with pytest.raises(neatmp.InputError, match="a Python object for `pool=`"):
        neatmp.evolve(out="run", resume=True)
    assert len(neatmp.evolve(pool=[mine, "tap:R1=50"], out="run", resume=True, generations=4).history) == 4


def test_listeners_get_what_the_result_holds(problem):
    events = []
    run = neatmp.evolve(problem, listeners=[events.append], **SMALL)
    assert events == [*run.history, run.trials["training"]]
    assert list(run.to_frame("history").generation) == [1, 2, 3]
    rivals = ["min_rtt_50_portable", "round_robin_portable", "min_rtt_50", "round_robin"]
    assert list(run.to_frame().scheduler) == ["winner", *rivals, "universal", "linux_model", "wifi alone", "lte alone"]


def test_an_argument_overrides_the_problem_and_the_problem_the_config(tmp_path, problem):
    Path("my.toml").write_text('scenarios = "wifi_lte"\nfloor = 0.5\nworst_share = 0.25\nobjective = "cost"')
    neatmp.evolve(problem, config="my.toml", objective="goodput", out="run", **SMALL)
    settings = json.loads(Path("run/run.json").read_text())["settings"]
    assert [settings[key] for key in ("scenarios", "floor", "worst_share", "objective")] == [
        ["net.toml"],
        0,
        0.25,
        "goodput",
    ]


def test_a_run_without_a_winner_keeps_its_closest():
    with pytest.raises(neatmp.RunError, match="no candidate qualifies") as failure:
        neatmp.evolve(neatmp.Problem("net.toml", require="goodput_mbps>=7"), **SMALL)
    [trial] = failure.value.result.trials.values()
    assert next(iter(trial.fitness)) == "nearest"
    assert "goodput_mbps>=7 missed on net.toml" in trial.misses[0]
    assert neatmp.simulate("net.toml", failure.value.result.winner)[0].goodput_mbps > 4


@pytest.mark.parametrize("name", ["cma", CLIMBER])
@pytest.mark.parametrize("peak", [[0.8], [0.1, 0.9, 0.3]])
def test_an_optimiser_climbs_a_hill(name, peak):
    search = Search(name, neatmp.Space([0.5] * len(peak), population=16, seed=1), Warnings())
    for _ in range(40):
        scored = [(-sum((x - top) ** 2 for x, top in zip(each, peak, strict=True)), each) for each in search.ask()]
        search.tell([score for score, _ in scored])
    assert max(scored)[1] == pytest.approx(peak, abs=0.06)


def faulty(third_generation):
    class Faulty:
        def __init__(self, space):
            self.space, self.told = space, 0

        def ask(self):
            return third_generation(self.space) if self.told == 2 else self.space.sample(self.told)

        def tell(self, scores):
            self.told += 1

    return Faulty


@pytest.mark.parametrize(
    ("third_generation", "cause"),
    [
        (lambda space: [], "'Faulty' proposed 0 candidates"),
        (lambda space: None, "'Faulty' proposed None"),
        (lambda space: space.start, "proposed the candidate 0.5"),
        (lambda space: [[float("nan")] * len(space.start)], r"proposed the candidate \[nan"),
        (lambda space: 1 / 0, "ZeroDivisionError while asking"),
    ],
)
def test_a_faulty_optimiser_stops_the_run_and_loses_no_checkpoint(problem, third_generation, cause):
    with pytest.raises(neatmp.InputError, match=cause) as failure:
        neatmp.evolve(problem, search=faulty(third_generation), out="run", **SMALL)
    assert len(failure.value.result.history) == 2
    assert len(json.loads(Path("run/checkpoint.json").read_text())["state"]["history"]) == 2


def test_an_optimiser_that_proposes_a_constants_own_units_is_warned_of(problem):
    run = neatmp.evolve(problem, search=faulty(lambda space: [[500] * len(space.start)]), **SMALL)
    assert "far outside 0 to 1" in run.warnings[0]


@pytest.mark.parametrize(("fault", "kind"), [(KeyboardInterrupt, KeyboardInterrupt), (KeyError, neatmp.InputError)])
def test_an_interrupt_or_a_faulty_listener_loses_no_tuning(problem, fault, kind):
    def listener(event):
        if event.generation == 2:
            raise fault

    with pytest.raises(kind) as failure:
        neatmp.tune(problem, "tap", seeds=1, listeners=listener, out="tuned")
    assert failure.value.result.winner.source == Path("tuned/best.progmp").read_text()


def test_namesakes_stay_apart_in_a_pool_and_among_references():
    first, second, third = (neatmp.Scheduler(name, name="learned") for name in ("min_rtt", "redundant", "round_robin"))
    run = neatmp.evolve(neatmp.Problem("net.toml", reference=third, floor=0), pool=[first, second], **SMALL)
    assert len(run.trials["training"].fitness) == 6


def test_a_run_in_memory_is_explained_on_its_own_scenarios():
    scenario = neatmp.Scenario(
        "mine", duration="1s", paths=[neatmp.Path(rate="2Mbit", delay=each) for each in ("5ms", "9ms")]
    )
    assert "mine" in str(neatmp.explain(neatmp.evolve(neatmp.Problem(scenario, floor=0), **SMALL)))


def test_a_run_resumes_after_its_objective_hung(monkeypatch):
    monkeypatch.setenv("NEATMP_OBJECTIVE_SECONDS", "2")
    events, stuck = [], [True]

    def objective(result):
        if len(events) == 2 and stuck:
            stuck.clear()
            time.sleep(1000)
        return result.goodput_mbps

    problem = neatmp.Problem("net.toml", objective=objective, floor=0)
    with pytest.raises(neatmp.InputError, match="'objective' hung"):
        neatmp.evolve(problem, out="run", listeners=[events.append], **SMALL)
    assert neatmp.evolve(problem, out="run", resume=True).winner.source == neatmp.evolve(problem, **SMALL).winner.source


# It sends on Wi-Fi while fewer than R1 packets are in flight, so its goodput is R1 packets for each round trip.
WINDOW = """/* @register R1 = 4 */ SCHEDULER window;
VAR s = SUBFLOWS.GET(0);
IF (s.SKBS_IN_FLIGHT + s.QUEUED < R1) { s.PUSH(Q.POP()); }"""


def slow_path(name, delay):
    return neatmp.Scenario(name, duration="4s", paths=[neatmp.Path("a", rate="100Mbit", delay=delay, queue=1000)])


def test_tune_finds_the_constant_that_a_closed_form_gives_and_reports_on_the_test():
    wanted_mbps = 20 * 1400 * 8 / 0.04 / 1e6
    seen = []

    def near(result):
        seen.append(result.scenario)
        return 1 / (1 + abs(result.goodput_mbps - wanted_mbps))

    problem = neatmp.Problem(slow_path("train", "20ms"), test=slow_path("test", "21ms"), objective=near, floor=0)
    generations = []
    tuned = neatmp.tune(
        problem,
        neatmp.Scheduler(source=WINDOW),
        ranges={"R1": (2, 200)},
        evaluations=64,
        seeds=1,
        final_seeds=2,
        out="tuned",
        listeners=[lambda event: generations.append(set(seen))],
    )
    assert tuned.constants["R1"] in (20, 21)
    assert tuned.winner.name == f"window:R1={tuned.constants['R1']}"
    assert generations == [{"train"}] * 9 + [{"train", "test"}]
    assert tuned.trials["test"].fitness["winner"] > 3
    assert neatmp.Scheduler("tuned/winner.progmp").source == tuned.winner.source
    first_seed = tuned._run.seeds()["generations"][0]
    assert "was trained on" in neatmp.simulate("net.toml", tuned.winner, seed=first_seed).warnings[0]


def test_tune_keeps_constants_that_nothing_beats():
    problem = neatmp.Problem(slow_path("train", "20ms"), objective=lambda run: 1 / (1 + run.goodput_mbps), floor=0)
    tuned = neatmp.tune(
        problem, neatmp.Scheduler(source=WINDOW), ranges={"R1": (4, 400)}, search="random", evaluations=8
    )
    assert tuned.constants == {"R1": 4}


@pytest.mark.parametrize(
    ("scheduler", "options", "message"),
    [
        ("min_rtt", {}, "has no constants with a default"),
        ("linux_default", {}, "part of Linux"),
        ("tap", {"ranges": {"R2": (1, 5)}}, "never reads R2\n  fix: its constants are R1"),
        ("tap", {"ranges": {"R6": (1, 5)}}, "the program sets R6"),
        ("tap", {"ranges": {"rate": (1, 5)}}, "'rate' is not a register"),
        ("tap", {"ranges": {"R1": (5, 1)}}, "the lower first"),
        ("tap", {"ranges": {"R1": (0.5, 2)}}, "whole numbers"),
        ("tap", {"ranges": {"R1": (1, float("inf"))}}, "whole numbers"),
        ("tap", {"evaluations": 0}, "`evaluations=` is 0"),
        ("tap", {"population": 2}, "CMA-ES needs more"),
        ("tap", {"search": "neat"}, "cannot tune constants"),
    ],
)
def test_tune_refuses_what_it_cannot_search(problem, scheduler, options, message):
    with pytest.raises(neatmp.InputError, match=message):
        neatmp.tune(problem, scheduler, **options)
