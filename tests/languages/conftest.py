from tests.languages.installed import pytest_runtest_call  # noqa: F401
