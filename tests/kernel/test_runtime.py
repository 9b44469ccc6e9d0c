"""The checks of inside/, a boot for each module."""

from functools import cache

import pytest
from support.kernel import checks_of, run_checks

pytestmark = pytest.mark.kernel

failures_of = cache(run_checks)


def verify(module, check):
    if traceback := failures_of(module)[check]:
        pytest.fail(traceback, pytrace=False)


@pytest.mark.parametrize("check", checks_of("interface"))
def test_interface(check):
    verify("interface", check)


@pytest.mark.parametrize("check", checks_of("sending"))
def test_sending(check):
    verify("sending", check)


@pytest.mark.parametrize("check", checks_of("hostile"))
def test_hostile(check):
    verify("hostile", check)
