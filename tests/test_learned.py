"""The shipped winners are what their genomes translate to, and keep the scores in docs/results.md."""

from functools import cache
from operator import attrgetter
from pathlib import Path
from statistics import fmean, geometric_mean

import pytest
from support.cli import neatmp
from support.scenario import make_scenario

from neatmp._engines import Job, run_job
from neatmp._program import load_scheduler, parse_scheduler
from neatmp._scenario import load_scenarios

ROOT = Path(__file__).resolve().parents[1]
DUMBBELLS = ("ddumbbell_1", "ddumbbell_2", "ddumbbell_3")
MEMBERS = ("min_rtt_50_portable", "round_robin_portable")


def mean_score(score, scenario_name, scheduler, seeds):
    [scenario], program = load_scenarios(str(scenario_name)), load_scheduler(scheduler)
    return fmean(score(run_job(Job("fast", scenario, program, seed))) for seed in range(1, seeds + 1))


@pytest.mark.parametrize("name", ["static_neat", "meta2", "meta_triple", "universal"])
def test_the_program_is_its_genome_s_translation(name):
    assert neatmp("translate", name).stdout == (ROOT / "learned" / f"{name}.progmp").read_text()


@cache
def value(scenario, scheduler):
    return mean_score(attrgetter("value"), scenario, scheduler, 30)


def test_static_neat_keeps_its_published_gain():
    assert value("simple_2_flow", "static_neat") / value("simple_2_flow", "round_robin_portable") > 1.04


@pytest.mark.parametrize(
    ("name", "scenarios", "members"),
    [("meta2", DUMBBELLS, MEMBERS), ("meta_triple", ("simple_2_flow", *DUMBBELLS), (*MEMBERS, "static_neat"))],
)
def test_a_meta_scheduler_is_near_the_best_member_everywhere_as_no_member_is(name, scenarios, members):
    def least_share(scheduler):
        return min(value(each, scheduler) / max(value(each, member) for member in members) for each in scenarios)

    assert least_share(name) > 0.955 > max(map(least_share, members))


def test_the_first_universal_is_still_its_genome():
    [scenario] = load_scenarios("handover")
    programs = (
        load_scheduler("universal_v1"),
        parse_scheduler(neatmp("translate", "universal_v1").stdout, "universal_v1"),
    )
    kept, translated = (run_job(Job("fast", scenario, program, 1)) for program in programs)
    assert kept == translated


def two_paths(scheduler, keys="", near="", far=""):
    paths = f"""path = [{{name = "near", rate = "100Mbit", delay = "2ms"{near}}},
        {{name = "far", rate = "100Mbit", delay = "40ms"{far}}}]"""
    return run_job(Job("fast", make_scenario(f'duration = "8s"\n{paths}\n{keys}'), load_scheduler(scheduler), 1))


def test_universal_fills_the_near_path_through_a_small_window():
    old, new = (two_paths(name, 'receive_buffer = "256KiB"').goodput_mbps for name in ("universal_v1", "universal"))
    assert new > 90 > 2 * old


@pytest.mark.parametrize("mark", [", backup = true", ", cost = 1"])
@pytest.mark.parametrize("workload", ["", 'workload = {type = "objects", size = "20kB", interval = "50ms"}'])
def test_universal_spares_a_costly_path_that_is_not_needed(mark, workload):
    near, far = two_paths("universal", workload, far=mark).paths
    assert far.bytes_sent < 0.01 * near.bytes_sent


def test_universal_returns_to_a_path_after_a_deep_fade():
    keys = """workload = {type = "stream", rate = "500kbit"}
        event = [{at = "1s", links = ["near"], rate = "50kbit"}, {at = "3s", links = ["near"], rate = "100Mbit"}]"""
    assert two_paths("universal", keys).latency_p50_ms < 5 < 40 < two_paths("min_rtt", keys).latency_p50_ms


def test_universal_keeps_its_published_gain_over_the_best_library_scheduler():
    def score(result):
        return result.goodput_mbps if result.scenario in bulk else 1 / result.latency_p95_ms

    files = sorted(map(str, (ROOT / "configs/universal/test").glob("*.toml")))
    bulk = ["wifi_lte", *(f"paths_{kind}" for kind in ("equal", "mild", "mixed", "intense", "very_intense"))]
    bulk += [file for file in files if Path(file).name.startswith("bulk_")]
    scenarios = {*bulk, *files, "dsl_lte", "handover", "metered", "satellite", "walk"}
    gain = geometric_mean(
        mean_score(score, scenario, "universal", 3) / mean_score(score, scenario, "selective_compensating:R1=1", 3)
        for scenario in sorted(scenarios)
    )
    assert (len(scenarios), len(bulk)) == (36, 12)
    assert 100 * (gain - 1) == pytest.approx(9.0, abs=1.5)
