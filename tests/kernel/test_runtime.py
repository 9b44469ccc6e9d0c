"""The checks of inside/, a boot for each module."""

from functools import cache

import pytest
from support.kernel import IN_QEMU, call, checks_of

from neatmp._errors import RunError

pytestmark = pytest.mark.kernel

NEED_VIRTUAL_TIME = {
    "check_properties_are_in_their_units_and_an_ack_runs_the_program_at_once",
    "check_a_waiting_program_runs_5_times_every_10_ms",
}


def checks(module):
    return [check for check in checks_of(module) if not (IN_QEMU and check in NEED_VIRTUAL_TIME)]


@cache
def failures_of(module):
    """Each check's traceback, or None if it passed."""
    try:
        return call("runner", "run_checks", module, checks(module))
    except RunError as error:
        return dict.fromkeys(checks(module), str(error))


def verify(module, check):
    if traceback := failures_of(module)[check]:
        pytest.fail(traceback, pytrace=False)


@pytest.mark.parametrize("check", checks("interface"))
def test_interface(check):
    verify("interface", check)


@pytest.mark.parametrize("check", checks("sending"))
def test_sending(check):
    verify("sending", check)


@pytest.mark.parametrize("check", checks("hostile"))
def test_hostile(check):
    verify("hostile", check)
