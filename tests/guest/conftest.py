"""Tests for a throwaway machine with cgroup v2 and an older kernel: scripts/pytest-in-guest."""

import os
import sys
from pathlib import Path

import pytest

from judgebox.host import delegation
from tests.sandbox.conftest import probe, probe_file, probe_in  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def _prepare_the_guest():
    if not os.environ.get("THROWAWAY_GUEST"):
        pytest.exit("these tests alter the machine; run them with scripts/pytest-in-guest")
    assert delegation.v2_parent().endswith("/judge")  # Only before the process has children.
    for needed in (sys.executable, __file__):
        for folder in Path(needed).resolve().parents:
            folder.chmod(folder.stat().st_mode | 0o001)
