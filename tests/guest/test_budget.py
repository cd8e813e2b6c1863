"""The budget's tests of enclosing cgroups, on v2."""

from tests.budget.conftest import tool  # noqa: F401
from tests.budget.test_cgroups import *  # noqa: F403
