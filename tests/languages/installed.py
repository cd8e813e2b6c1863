"""Skipping the tests of a language that this machine does not have."""

import shutil

import pytest

from judgebox.errors import HostError
from judgebox.languages import catalog

_COMPILERS = {"cpp": "g++", "java": "javac"}


def missing():
    return [name for name, compiler in _COMPILERS.items() if not shutil.which(compiler)]


def need(language):
    if language in missing():
        pytest.skip(f"needs {_COMPILERS[language]}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    absent = missing()
    try:
        return (yield)
    except HostError as error:
        for name in absent:
            if str(error).startswith(f"no {catalog.named(name).title} toolchain"):
                need(name)
        raise
