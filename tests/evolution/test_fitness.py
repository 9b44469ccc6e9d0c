import numpy as np
import pytest
from support.cli import TWO_PATHS
from support.evolution import goal_of, outcomes

from neatmp._evolution.fitness import MAX_SAMPLES, best_of, choose_references

FAMILY = TWO_PATHS.replace('"4Mbit"', '["1Mbit", "100Mbit"]')


def test_fitness_is_the_mean_over_scenarios_of_a_ratio_of_means():
    runs, reference = {0: outcomes(1, 5), 1: outcomes(10, 10)}, {0: outcomes(1, 3), 1: outcomes(5, 35)}
    assert goal_of(TWO_PATHS, TWO_PATHS).rate(runs, reference).fitness == (1.5 + 0.5) / 2
    assert goal_of(TWO_PATHS, TWO_PATHS, worst_share=0.5).rate(runs, reference).fitness == (1 + 0.5) / 2


def test_a_familys_fast_networks_do_not_drown_its_slow_ones():
    reference = {0: outcomes(1, 1000)}
    twice_on_slow, twice_on_fast = {0: outcomes(2, 1000)}, {0: outcomes(1, 2000)}
    for runs in (twice_on_slow, twice_on_fast):
        assert goal_of(FAMILY).rate(runs, reference).fitness == pytest.approx(2**0.5)


def test_the_floor_scales_fitness_down_smoothly_and_can_be_switched_off():
    reference = {0: outcomes(1, 1, goodput_mbps=10)}

    def fitness(goodput_mbps, floor=0.9):
        return goal_of(TWO_PATHS, floor=floor).rate({0: outcomes(2, 2, goodput_mbps=goodput_mbps)}, reference).fitness

    assert fitness(20) == fitness(9) == fitness(0, floor=0) == 2
    assert 2 > fitness(8.999) > 1.99 > fitness(8) > 0.5 > fitness(4) > fitness(0) > 0


def test_a_winner_meets_the_floor_on_each_scenario_unless_they_come_in_batches():
    runs = {0: outcomes(1, 1, goodput_mbps=0.85), 1: outcomes(1, 1)}
    reference = {0: outcomes(1, 1), 1: outcomes(1, 1)}
    [miss] = goal_of(TWO_PATHS, TWO_PATHS).misses(runs, reference)
    assert "85.0% of the reference's goodput" in miss
    assert not goal_of(TWO_PATHS, TWO_PATHS, batched=True).misses(runs, reference)


def test_a_winner_meets_a_requirement_with_its_whole_interval():
    goal, reference = goal_of(TWO_PATHS, require=["value>=10"]), {0: outcomes(1, 1, 1)}
    scattered = {0: outcomes(9, 11, 13)}
    assert goal.rate(scattered, reference).shortfall == 0
    [miss] = goal.misses(scattered, reference)
    assert "not shown" in miss
    assert "33% of the seeds miss" in miss
    assert not goal.misses({0: outcomes(10.9, 11, 11.1)}, reference)


def test_a_latency_bound_pools_the_samples_even_when_they_are_thinned():
    latencies_ms = [np.linspace(0, 100, 90_000), np.linspace(200, 300, 10_000)]  # the pooled p95 is 250
    goal = goal_of(TWO_PATHS, require=["latency_p95_ms<=200"])
    whole = outcomes(1, 1, latencies_ms=latencies_ms)
    thin = [outcome.compact() for outcome in whole]
    assert all(len(outcome.result.samples.latency_ms) <= MAX_SAMPLES for outcome in thin)
    assert goal.requirement_shortfall({0: whole}) == pytest.approx(0.25, abs=0.001)
    assert goal.requirement_shortfall({0: thin}) == pytest.approx(0.25, abs=0.01)


def test_the_reference_is_the_best_member_that_meets_the_requirements_or_else_the_closest():
    members = [
        {0: outcomes(9, cost=3), 1: outcomes(9, cost=4)},
        {0: outcomes(2, cost=1), 1: outcomes(2, cost=3)},
        {0: outcomes(3, cost=2), 1: outcomes(3, cost=5)},
    ]
    assert choose_references(goal_of(TWO_PATHS, TWO_PATHS), members) == {0: 0, 1: 0}
    strict = goal_of(TWO_PATHS, TWO_PATHS, require=["cost<=2"])
    assert choose_references(strict, members) == {0: 2, 1: 1}
    assert best_of(strict, members, members[0]) == 1
