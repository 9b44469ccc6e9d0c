import random
from collections import Counter
from itertools import combinations

import pytest
from support.cli import TWO_PATHS
from support.evolution import FormulaRunner, goal_of

from neatmp._evolution.race import race
from neatmp._evolution.scorer import Scorer, code_of
from neatmp._evolution.seeds import EFFORTS, Schedule, seeds_of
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
    return *race(Scorer(runner, "fast", goal), goal, programs, {0: range(5)}, [Program("reference", "100")]), runner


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
