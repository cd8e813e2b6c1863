from tests.languages.installed import public_cache, pytest_runtest_call  # noqa: F401
