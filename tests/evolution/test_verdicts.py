"""Whole runs whose engines are formulas, so that the right outcome is known."""

import math
from contextlib import nullcontext
from statistics import median

import pytest
from support.cli import TWO_PATHS
from support.evolution import FormulaRunner, evolve, record_of

from neatmp._engines import PathResult
from neatmp._evolution import plan, problem
from neatmp._evolution.scorer import code_of


def is_candidate(job):
    return "@neatmp" in job.program.source and job.program.label != "universal"


@pytest.fixture
def engines(monkeypatch):
    """Takes the fields of a learned program's run. Any other program has 1 in each, unless `member` gives them."""

    def install(learned, member=lambda job: {}):
        def fields(job):
            common = {"scenario": job.scenario.name, "scheduler": job.program.label, "engine": job.engine}
            paths = (PathResult(job.scenario.path_names[0], 1, 1, 1, 0),)
            return common | {"paths": paths} | (learned if is_candidate(job) else member)(job)

        runner = FormulaRunner(fields)
        monkeypatch.setattr(problem, "open_runner", lambda jobs, dask: nullcontext(runner))
        monkeypatch.setattr(plan, "check_jobs", lambda *arguments, **options: None)
        monkeypatch.setattr(plan, "missing", lambda engine: None)
        return runner

    return install


def said(finished):
    return " ".join(finished.stdout.split())


def test_ns3_picks_the_winner_among_the_few_that_fast_likes_best(engines, tmp_path):
    def length(job):
        return len(code_of(job.program.source))

    runner = engines(lambda job: {"value": length(job) if job.engine == "fast" else 1e4 / length(job)})
    evolve(tmp_path, engine="hybrid")
    screened = {length(job) for job in runner.jobs if job.engine == "fast" and is_candidate(job)}
    finalists = {length(job) for job in runner.jobs if job.engine == "ns3" and is_candidate(job)}
    assert len(finalists) == 3 < len(screened) / 2
    assert max(finalists) == max(screened)
    assert min(finalists) > median(screened)  # not the third best of all, which may have been no generation's champion
    assert len(code_of((tmp_path / "run/winner.progmp").read_text())) == min(finalists)

    stages = record_of(tmp_path / "run")["seeds"]
    for job in runner.jobs:
        [stage] = [name for name, seeds in stages.items() if seeds["first"] <= job.seed <= seeds["last"]]
        assert (stage in ("final", "training")) == (job.engine == "ns3")


def test_a_floor_that_only_fast_sees_met_leaves_no_winner(engines, tmp_path):
    engines(lambda job: {"value": 2, "goodput_mbps": 1 if job.engine == "fast" else 0.88})
    finished = evolve(tmp_path, engine="hybrid", status=1)
    assert "88.0% of the reference's goodput" in finished.stderr
    assert "The best rival is min_rtt_50" in finished.stderr
    assert not list(tmp_path.glob("run/winner.*"))
    assert record_of(tmp_path / "run")["status"] == "no winner"


def test_a_requirement_that_few_seeds_cannot_show_gets_more_seeds(engines, tmp_path):
    engines(lambda job: {"cost": 0.8 + 0.15 * (-1) ** job.seed})
    assert "no rival does" not in said(evolve(tmp_path, require="cost<=0.99"))
    final = record_of(tmp_path / "run")["seeds"]["final"]
    assert final["last"] - final["first"] + 1 == 8


def test_a_member_that_is_within_a_bound_only_on_average_is_called_so(engines, tmp_path):
    engines(lambda job: {"value": 0.98, "cost": 0.5}, member=lambda job: {"cost": 0.8 + 0.15 * (-1) ** job.seed})
    verdict = said(evolve(tmp_path, require="cost<=0.9"))
    assert "The winner is worse than min_rtt_50" in verdict
    assert "Unlike the winner, min_rtt_50_portable would not qualify here: cost<=0.9 not shown" in verdict


@pytest.mark.parametrize(("bound", "ending"), [(0.9, ", which misses the requirements."), (1, ".")])
def test_linuxs_scheduler_is_not_called_ahead_without_its_miss(engines, tmp_path, bound, ending):
    engines(lambda job: {"value": 0.9, "cost": 0.5})
    verdict = said(evolve(tmp_path, require=f"cost<={bound}", validate="mininet"))
    assert f"-10% (-10% to -10%) against linux_default{ending}" in verdict


def test_a_winner_that_gains_nothing_is_called_so(engines, tmp_path):
    engines(lambda job: {"value": 0.98})
    assert "The winner is worse than min_rtt_50_portable (no constants to tune): -2.0%" in said(evolve(tmp_path))


def test_a_validation_in_the_tunnel_goes_without_the_stock_scheduler(engines, tmp_path):
    runner = engines(lambda job: {"value": 1.1 if job.engine == "tunnel" else 1.2})
    verdict = said(evolve(tmp_path, engine="hybrid", validate="tunnel"))
    assert "50% of the gain carried over: +20% in ns3, +10% in the tunnel" in verdict
    assert not any(job.program.is_stock for job in runner.jobs)


@pytest.mark.parametrize(
    ("in_kernel", "sentence"),
    [
        ({"value": 1.1}, "50% of the gain carried over: +20% in ns3, +10% in the kernel"),
        ({"value": 0.9}, "The gain did not carry over to the kernel: +20% in ns3, -10% in the kernel"),
        ({"value": 1.2, "goodput_mbps": 0.5}, "The result did not carry over"),
    ],
)
def test_validation_says_whether_the_gain_carried_over(engines, tmp_path, in_kernel, sentence):
    runner = engines(lambda job: in_kernel if job.engine == "mininet" else {"value": 1.2})
    assert sentence in said(evolve(tmp_path, engine="hybrid", validate="mininet"))
    in_mininet = {job.program.label for job in runner.jobs if job.engine == "mininet"}
    pool = {"min_rtt_50_portable", "round_robin_portable", "min_rtt_50", "round_robin"}
    assert in_mininet == {"winner", *pool, "universal", "linux_default", "wifi alone", "lte alone"}


@pytest.mark.parametrize(("value", "advice"), [(1.002, True), (0.9, True), (1.2, False)])
def test_a_run_that_gains_nothing_says_so(engines, tmp_path, value, advice):
    engines(lambda job: {"value": value})
    verdict = said(evolve(tmp_path, mode="static", reference="tap"))
    assert ("The search found nothing to gain here: use tap." in verdict) == advice


def test_a_clear_gain_on_the_whole_is_one_though_more_scenarios_lose_a_little(engines, tmp_path):
    names = [f"{'gain' if number < 5 else 'loss'}_{number}.toml" for number in range(12)]
    for name in names:
        (tmp_path / name).write_text(TWO_PATHS)
    engines(lambda job: {"value": 3 if "gain" in job.scenario.name else 0.99})
    verdict = said(evolve(tmp_path, mode="static", reference="tap", scenarios=" ".join(names)))
    assert "clearly better on 5 and worse on 7" in verdict
    assert "to gain" not in verdict


def test_the_reference_of_the_full_mode_is_the_library_s_best_with_its_best_constant(engines, tmp_path):
    def member(job):
        target = dict(job.program.constants).get("R1", 1000)
        return {"value": 3 - abs(math.log(target / 5600)) if job.program.name == "tap" else 1}

    engines(lambda job: {"value": 6}, member)
    assert "better than tap:R1=5600 (tuned): +100%" in said(evolve(tmp_path, mode="full"))


@pytest.mark.parametrize(("bound", "status"), [("2*tap", 0), ("1.4*tap", 1), ("0.31", 0), ("0.29", 1)])
def test_a_bound_on_the_mean_may_be_missed_on_a_scenario(engines, tmp_path, bound, status):
    (tmp_path / "other.toml").write_text(f"mss = 1000\n{TWO_PATHS}")
    engines(lambda job: {"cost": 0.5 if job.scenario.name == "net.toml" else 0.1}, lambda job: {"cost": 0.2})
    finished = evolve(tmp_path, "--require", f"mean cost<={bound}", scenarios="net.toml other.toml", status=status)
    assert (f"mean cost<={bound} missed: 0.3, against" in said(finished)) == bool(status)


def test_the_target_ends_the_generations(engines, tmp_path):
    engines(lambda job: {"value": 1.5})
    evolve(tmp_path, target_fitness=1.5)
    evolve(tmp_path, target_fitness=1.6, out="higher")
    assert [record_of(tmp_path / name)["generations"] for name in ("run", "higher")] == [1, 3]


def test_the_table_and_the_verdict_have_the_same_rival_and_the_same_gain(engines, tmp_path):
    """Calibration likes min_rtt best, and the table's seeds like tap."""

    def member(job):
        return {"value": 1.25 if (job.program.label == "tap") == (job.seed < 10**8) else 1}

    engines(lambda job: {"value": 1.5}, member)
    verdict = said(evolve(tmp_path, mode="static", reference="min_rtt tap"))
    assert "against tap." in verdict
    assert "+20% +20% to +20% better" in verdict
    assert "The winner is better than tap (not tuned): +20% (+20% to +20%) in score." in verdict


def test_what_carries_over_is_the_gain_over_one_rival(engines, tmp_path):
    def member(job):
        return {"value": 1.25 if (job.program.label == "tap") == (job.engine == "mininet") else 1}

    engines(lambda job: {"value": 1.5}, member)
    verdict = said(evolve(tmp_path, mode="static", reference="min_rtt tap", validate="mininet"))
    assert "40% of the gain carried over: +50% in fast, +20% in the kernel" in verdict
