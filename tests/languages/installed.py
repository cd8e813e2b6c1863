"""The toolchains that `.ci/run` installs, and skipping the languages that a machine lacks."""

import os
import shutil
import tempfile
from pathlib import Path

import platformdirs
import pytest

from judgebox.errors import HostError
from judgebox.judging.programs import cache
from judgebox.languages import catalog
from judgebox.languages.toolchain import require

PREFIXES = sorted(
    folder.parent.resolve()
    for folder in platformdirs.user_cache_path("judgebox-toolchains").glob("*/bin")
)
os.environ["PATH"] += "".join(f":{prefix}/bin" for prefix in PREFIXES)

_absent = {}


def _fault(language):
    if language not in _absent:
        try:
            _absent[language] = require(catalog.named(language)) and None
        except HostError as error:
            _absent[language] = str(error)
    return _absent[language]


def missing():
    return [name for name in catalog.languages() if _fault(name)]


def need(language):
    if fault := _fault(language):
        pytest.skip(fault)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except HostError as error:
        for name, language in catalog.languages().items():
            if str(error).startswith(f"no {language.title} toolchain"):
                need(name)
        raise


@pytest.fixture(scope="session", autouse=True)
def public_cache():
    """Stands in for /var/cache/judgebox."""
    parent = Path(tempfile.mkdtemp(prefix="public-"))
    parent.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "PUBLIC_FOLDER", parent / "judgebox")
        yield cache.PUBLIC_FOLDER
    shutil.rmtree(parent)
