"""What each scheduler's paper claims, in a scenario like the paper's."""

from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from support.runs import run

from neatmp._engines import Job, run_job
from neatmp._program import load_scheduler
from neatmp._scenario import read_scenarios

SCENARIOS = Path(__file__).parents[2] / "bench" / "scenarios" / "library"
ANY_PATH = "backup_controlled:R1=1"  # lowest RTT first, whatever the backup flags
REDUNDANT = ["redundant", "opportunistic_redundant", "redundant_if_q_empty"]


@cache
def results(name, scheduler, setting=None):
    file = SCENARIOS / f"{name}.toml"
    overrides = dict([setting.split("=")]) if setting else None
    [scenario] = read_scenarios(str(file) if file.exists() else name, overrides=overrides)
    runs = [run_job(Job("fast", scenario, load_scheduler(scheduler), seed, keep_samples=True)) for seed in (1, 2, 3)]
    assert not any(each.warnings for each in runs)
    return runs


def mean(field, *experiment):
    return fmean(getattr(each, field) for each in results(*experiment))


def copies(*experiment):
    """Bytes that the paths carried, per byte delivered."""
    return fmean(sum(path.goodput_mbps for path in each.paths) / each.goodput_mbps for each in results(*experiment))


def latency_ms(name, scheduler, start_s, stop_s):
    """The median for what was written in a stretch of time."""
    samples = results(name, scheduler)[0].samples
    return np.median(samples.latency_ms[(samples.written_ms >= start_s * 1000) & (samples.written_ms < stop_s * 1000)])


@pytest.mark.parametrize("scheduler", ["ecf", "blest", "sos", "sttf"])
def test_waiting_beats_min_rtt_on_unequal_rtts_with_small_buffers(scheduler):
    goodput_mbps = mean("goodput_mbps", "small_buffers", scheduler)
    assert goodput_mbps > 1.3 * mean("goodput_mbps", "small_buffers", "min_rtt_portable")
    # Retransmission and penalisation close most of that gap.
    assert goodput_mbps > 1.02 * mean("goodput_mbps", "small_buffers", "min_rtt")
    assert goodput_mbps > 0.95 * mean("goodput_mbps", "small_buffers", "single_path")


def test_retransmission_and_penalisation_ease_a_blocked_window():
    assert mean("goodput_mbps", "small_buffers", "min_rtt") > 1.5 * mean(
        "goodput_mbps", "small_buffers", "min_rtt_portable"
    )


def test_blest_avoids_blocking_and_still_adds_the_slow_path():
    goodput_mbps = mean("goodput_mbps", "wifi_lte", "blest")
    assert goodput_mbps > 0.95 * mean("goodput_mbps", "wifi_lte", "min_rtt")
    assert goodput_mbps > 1.3 * mean("goodput_mbps", "wifi_lte", "single_path")


@pytest.mark.parametrize("scheduler", ["ecf", "sos", "sos_approximate", "sttf", "selective_compensating", "boost"])
def test_a_short_flow_does_not_wait_for_the_slow_path(scheduler):
    slow_path_ms = 80
    assert mean("latency_p95_ms", "short_flows", "min_rtt") > slow_path_ms
    assert mean("latency_p95_ms", "short_flows", scheduler) < 0.6 * slow_path_ms


def test_compensating_sends_no_copies_on_similar_rtts_or_without_the_signal():
    assert copies("short_flows", "selective_compensating") > 1.2
    assert copies("short_flows", "selective_compensating", "slow.delay=12ms") == pytest.approx(1)
    assert copies("short_flows", "selective_compensating:R2=0") == pytest.approx(1)


def test_sos_leaves_a_fluctuating_path_sooner_than_min_rtt():
    for field in ("latency_p50_ms", "latency_p95_ms"):
        assert mean(field, "fluctuating", "sos") < 0.95 * mean(field, "fluctuating", "min_rtt")
    assert mean("latency_p50_ms", "fluctuating", "sos", "wifi.jitter=0ms") < 45  # LTE alone takes 40 + 30 ms


@pytest.mark.parametrize("family", ["paths_equal", "paths_very_intense", "paths_mixed"])
def test_llhd_keeps_up_with_min_rtt(family):
    assert mean("goodput_mbps", family, "llhd") > 0.97 * mean("goodput_mbps", family, "min_rtt")


@pytest.mark.parametrize("scheduler", REDUNDANT)
def test_redundancy_cuts_tail_latency_under_loss(scheduler):
    assert mean("latency_p95_ms", "lossy_objects", scheduler) < 0.7 * mean("latency_p95_ms", "lossy_objects", "min_rtt")


@pytest.mark.parametrize("scheduler", [*REDUNDANT, "active_probing"])
def test_only_full_redundancy_halves_a_download(scheduler):
    share = mean("goodput_mbps", "equal", scheduler) / mean("goodput_mbps", "equal", "min_rtt")
    assert share == pytest.approx(0.5 if scheduler == "redundant" else 1, abs=0.03)


def test_probing_finds_a_path_that_has_become_better_for_few_copies():
    assert latency_ms("falling_rtt", "min_rtt", 50, 60) == pytest.approx(50, abs=2)
    assert latency_ms("falling_rtt", "active_probing", 50, 60) == pytest.approx(20, abs=2)
    assert latency_ms("falling_rtt", "active_probing", 1, 5) == pytest.approx(50, abs=2)
    assert copies("falling_rtt", "active_probing") < 1.1


@pytest.mark.parametrize("scheduler", ["rtt_preference", "rtt_preference_advanced"])
def test_a_backup_is_used_just_while_the_rtt_is_unacceptable(scheduler):
    stretches_s = [(4, 6), (8, 12), (15, 19)]
    assert [latency_ms("rising_rtt", scheduler, *each) for each in stretches_s] == pytest.approx([35, 25, 10], abs=2)
    assert latency_ms("rising_rtt", "min_rtt_backup", 8, 12) > 100
    assert mean("cost", "rising_rtt", scheduler) < 0.5 * mean("cost", "rising_rtt", ANY_PATH)


def test_the_advanced_design_does_not_pay_for_a_backup_that_is_slow_too():
    assert mean("cost", "rising_rtt", "rtt_preference", "lte.delay=75ms") > 0.2
    assert mean("cost", "rising_rtt", "rtt_preference_advanced", "lte.delay=75ms") == 0


def test_tap_holds_its_target_on_little_more_lte_than_wifi_lacks():
    wifi_mbps = mean("goodput_mbps", "video", "min_rtt_backup")
    assert wifi_mbps < 24
    assert mean("goodput_mbps", "video", "tap:R1=4000") > 0.97 * 32
    assert mean("cost", "video", "tap:R1=4000") < 1.1 * (32 - wifi_mbps) / 32 < mean("cost", "video", ANY_PATH)


def test_tap_takes_no_more_than_its_target_from_a_stream_that_wants_more():
    assert mean("goodput_mbps", "video", "tap:R1=3400") == pytest.approx(3.4 * 8, rel=0.05)


def test_one_way_delay_takes_the_shorter_way_out_without_copies():
    assert mean("latency_p95_ms", "asymmetric", "min_rtt") > 40
    assert mean("latency_p95_ms", "asymmetric", "one_way_delay") < 15
    assert copies("asymmetric", "one_way_delay") == pytest.approx(1)


def test_http2_aware_hurries_dependencies_and_keeps_the_rest_off_lte():
    aware, plain = (results("web_page", scheduler)[0] for scheduler in ("http2_aware", ANY_PATH))
    dependencies, first_view = slice(3, None, 3), slice(4, None, 3)
    assert aware.samples.latency_ms[dependencies].max() < 60 < plain.samples.latency_ms[dependencies].min()
    assert aware.samples.latency_ms[first_view].mean() < 1.05 * plain.samples.latency_ms[first_view].mean()
    assert aware.cost < 0.5 * plain.cost


def test_the_application_switches_the_backup_on_and_off():
    switches = """
        [[event]]
        at = "2s"
        registers = { R1 = 1 }
        [[event]]
        at = "4s"
        registers = { R1 = 0 }
    """
    text = (SCENARIOS / "equal.toml").read_text() + "backup = true\n"
    assert run(text, "backup_controlled").paths[1].bytes_sent == 0
    two_seconds_bytes = 2 * 10e6 / 8
    assert run(text + switches, "backup_controlled").paths[1].bytes_sent == pytest.approx(two_seconds_bytes, rel=0.15)


@pytest.mark.parametrize(
    "scheduler",
    [
        "min_rtt",
        "min_rtt_backup",
        "backup_controlled",
        "rtt_preference",
        "rtt_preference_advanced",
        "tap",
        "ecf",
        "blest",
        "llhd",
    ],
)
def test_a_metered_path_carries_nothing_while_the_free_one_would_do(scheduler):
    """The metered path is the quicker one, so it tempts a scheduler that looks only at RTTs."""
    text = """
        duration = "5s"
        [[path]]
        rate = "20Mbit"
        delay = "15ms"
        [[path]]
        rate = "20Mbit"
        delay = "5ms"
        backup = true
        cost = 1.0
        [workload]
        type = "stream"
        rate = "6Mbit"
    """
    result = run(text, scheduler.replace("tap", "tap:R1=750"))
    assert run(text, ANY_PATH).cost > 0.9
    assert result.goodput_mbps > 5.9
    assert result.cost == 0 or (scheduler == "tap" and result.cost < 0.005)  # tap fills in during slow start
