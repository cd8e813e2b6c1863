import pytest
from msgspec.structs import replace

from judgebox.languages import catalog
from judgebox.sandbox.runner import Runner
from tests.languages.installed import pytest_runtest_call  # noqa: F401


@pytest.fixture
def jobs(monkeypatch):
    """The jobs that reach the sandbox from now on. They still run."""
    seen, run = [], Runner.run

    def record(runner, job, cancel=None):
        seen.append(job)
        return run(runner, job, cancel)

    monkeypatch.setattr(Runner, "run", record)
    return seen


@pytest.fixture
def cache(monkeypatch, tmp_path):
    """An empty compile cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "judgebox"


@pytest.fixture
def redefine(monkeypatch):
    """Changes fields of one step in a language's definition."""

    def change(name, step, **fields):
        language = catalog.languages()[name]
        changed = replace(language, **{step: replace(getattr(language, step), **fields)})
        monkeypatch.setitem(catalog.languages(), name, changed)

    return change
