import random
from collections import Counter
from itertools import combinations
from zlib import crc32

import pytest
from support.cli import TWO_PATHS
from support.evolution import FormulaRunner, goal_of

import neatmp
from neatmp._evolution.race import Race, runs_by_halves
from neatmp._evolution.scorer import Scorer, code_of
from neatmp._evolution.seeds import EFFORTS, Schedule, first_runs, seeds_of
from neatmp._evolution.settings import MAX_GENERATIONS, MAX_SEEDS
from neatmp._program import Program


def schedule(seed=1, scenarios=2, batch=2, seeds=5, final_seeds=20, has_requirements=False):
    return Schedule(seed, scenarios, batch, seeds, final_seeds, EFFORTS["fast"], has_requirements)


@pytest.mark.parametrize("seed", [0, 1, 99, 2**62])
def test_no_two_stages_share_a_seed_and_none_is_small(seed):
    plan = schedule(seed, seeds=MAX_SEEDS, final_seeds=MAX_SEEDS)
    panels = [plan.calibration(), plan.yardstick(), plan.shortlist(5, True), plan.final(2), plan.report()]
    panels += [plan.generation(number) for number in (1, 2, MAX_GENERATIONS)]
    ranges = [*map(seeds_of, panels), plan.test()]
    assert all(1_000_000 < each.start < each.stop < 2**31 for each in ranges)
    assert all(one.stop <= other.start or other.stop <= one.start for one, other in combinations(ranges, 2))


def test_batches_go_through_every_scenario_and_the_other_stages_stay_affordable():
    plan = schedule(scenarios=300, batch=6, seeds=2)
    seen = Counter(index for number in range(1, 101) for index in plan.generation(number))
    assert seen == dict.fromkeys(range(300), 2)
    assert len(plan.calibration()) == 300
    assert sum(map(len, plan.final(0).values())) == 20 * 6
    assert len(schedule(scenarios=300, batch=6, seeds=2, has_requirements=True).final(0)) == 300


def test_programs_that_differ_only_in_comments_are_simulated_once():
    runner = FormulaRunner(lambda job: {"value": len(code_of(job.program.source)) + job.seed})
    scorer = Scorer(runner, "fast", goal_of(TWO_PATHS))
    programs = [Program("a", "/* 1 */ RETURN;"), Program("b", "RETURN; // 2\n"), Program("c", 'PRINT("// 3");')]
    scorer.run(programs, {0: range(2)})
    runs, _ = scorer.run(programs, {0: range(3)})
    assert [[outcome.score for outcome in each[0]] for each in runs] == [[7, 8, 9], [7, 8, 9], [14, 15, 16]]
    assert len(runner.jobs) == scorer.simulations == 6


def raced(noise):
    """Programs of strength 1 to 40, on seeds whose luck they share, and with noise of their own."""

    def fields(job):
        luck = random.Random(job.seed).uniform(0.5, 2)
        own = 1 if job.program.label == "reference" else random.Random(f"{job}").lognormvariate(0, noise)
        return {"value": int(job.program.source) * luck * own}

    runner, goal = FormulaRunner(fields), goal_of(TWO_PATHS)
    programs = [Program(str(strength), str(strength)) for strength in range(1, 41)]
    race = Race(Scorer(runner, "fast", goal), goal, programs, {0: range(5)}, [Program("reference", "100")])
    return *race.by_seeds(), runner


def test_the_reference_on_the_same_seeds_cancels_their_luck():
    fitness, ranking, _ = raced(noise=0)
    assert fitness == pytest.approx([strength / 100 for strength in range(1, 41)])
    assert ranking == list(range(39, 29, -1))


def test_only_programs_that_are_clearly_behind_lose_seeds():
    _, quiet_ranking, runner = raced(noise=0.05)
    _, noisy_ranking, _ = raced(noise=0.4)
    seeds = Counter(job.program.label for job in runner.jobs)
    assert (seeds["1"], seeds["20"], seeds["35"], seeds["40"]) == (2, 2, 5, 5)
    assert len(quiet_ranking) < len(noisy_ranking) < 40
    assert set(range(32, 40)) <= set(noisy_ranking)


def halved(incumbents=0, needs_winner=True):
    """Programs of strength 1 to 16, on 16 scenarios with one seed each."""
    runner, goal = FormulaRunner(lambda job: {"value": int(job.program.source)}), goal_of(*[TWO_PATHS] * 16)
    programs, panel = [Program(str(n), str(n)) for n in range(1, 17)], schedule(1, 16, 16, 1).generation(1)
    race = Race(Scorer(runner, "fast", goal), goal, programs, panel, [Program("reference", "100")] * 16, incumbents)
    return *race.by_halves(needs_winner), Counter(job.program.label for job in runner.jobs)


def test_each_halving_doubles_the_runs_of_the_better_half():
    fitness, ranking, runs = halved()
    assert [runs[str(strength)] for strength in range(1, 17)] == [2] * 8 + [4] * 4 + [8] * 2 + [16] * 2
    assert (fitness, ranking) == (pytest.approx([strength / 100 for strength in range(1, 17)]), [15, 14])


def test_a_race_that_needs_no_winner_ends_with_the_leading_quarter():
    _, ranking, runs = halved(needs_winner=False)
    assert (ranking, max(runs.values())) == ([15, 14, 13, 12], 8)


def test_an_incumbent_has_every_run_however_weak_and_the_budget_knows_the_cost():
    _, ranking, runs = halved(incumbents=2)
    assert (runs["1"], runs["2"], runs["3"], ranking) == (16, 16, 2, [15, 14, 1, 0])
    assert runs.total() - runs["reference"] == runs_by_halves(16, 16, 2)


def test_no_scenario_always_decides_the_first_cut():
    plan = schedule(scenarios=8, batch=8, seeds=1)
    assert {index for number in range(1, 31) for index in first_runs(plan.generation(number), 2)} == set(range(8))


@pytest.mark.parametrize(
    "flags",
    [
        {"mode": "full", "generations": 15, "reference": ["min_rtt", "ecf"], "population": 3},  # into a pause
        {"mode": "rules", "generations": 12, "population": 8, "require": "mean goodput_mbps>=0.5*redundant"},
        {"mode": "meta", "generations": 4},
    ],
    ids=lambda flags: flags["mode"],
)
def test_a_search_never_runs_one_program_twice_on_a_scenario_and_seed(monkeypatch, flags):
    runner = FormulaRunner(
        lambda job: {"value": 1 + crc32(f"{code_of(job.program.source)}{job.seed}".encode()) / 2**32}
    )
    monkeypatch.setattr("neatmp._evolution.problem.Problem._runner", runner)
    monkeypatch.setattr("neatmp._evolution.trials.Trials.run", lambda *_: [])
    sizes = {"population": 4, "seeds": 1, "final_seeds": 2, "engine": "fast", "jobs": 1}
    neatmp.evolve(scenarios=["ddumbbell_1", "ddumbbell_2"], **sizes | flags)
    runs = Counter((code_of(job.program.source), job.scenario.name, job.seed) for job in runner.jobs)
    assert set(runs.values()) == {1}
