"""The checks of inside/, a boot for each module."""

from functools import cache

import pytest
from support.kernel import call, checks_of

from neatmp._errors import RunError
from neatmp._program import load_scheduler

pytestmark = pytest.mark.kernel


@cache
def failures_of(module):
    """Each check's traceback, or None if it passed."""
    try:
        return call("runner", "run_checks", module, checks_of(module))
    except RunError as error:
        return dict.fromkeys(checks_of(module), str(error))


def verify(module, check):
    if traceback := failures_of(module)[check]:
        pytest.fail(traceback, pytrace=False)


@pytest.mark.parametrize("check", checks_of("interface"))
def test_interface(check):
    verify("interface", check)


@pytest.mark.parametrize("check", checks_of("sending"))
def test_sending(check):
    verify("sending", check)


@pytest.mark.parametrize("check", checks_of("congestion"))
def test_congestion(check):
    verify("congestion", check)


@pytest.mark.parametrize("check", checks_of("races"))
def test_races(check):
    verify("races", check)


@pytest.mark.parametrize("check", checks_of("offload"))
def test_offload(check):
    verify("offload", check)


def test_offload_changes_no_decision():
    names = ["min_rtt", "round_robin", "redundant", "universal"]
    flights = call("offload", "first_flights", [load_scheduler(name).source for name in names])
    for name, (single, merged) in zip(names, flights, strict=True):
        assert len(single["runs"]) >= 10, name
        assert merged["runs"] == single["runs"], name
    assert [flight["buffers"] for flight in flights[0]] == [10, 5]


@pytest.mark.parametrize("check", checks_of("hostile"))
def test_hostile(check):
    verify("hostile", check)


def test_a_program_that_outlasts_its_timer_lets_go_of_the_socket():
    assert call("hostile", "write_under_a_slow_program", real_time=True)["step_limits"] > 0
