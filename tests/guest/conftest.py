"""Tests for a throwaway machine with cgroup v2 and an older kernel: scripts/pytest-in-guest."""

import pytest

from judgebox.host import delegation
from tests.sandbox.conftest import probe, probe_file, probe_in  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def _leave_the_starting_cgroup():
    """This can be done only before the process has children."""
    assert delegation.v2_parent().endswith("/judge")
