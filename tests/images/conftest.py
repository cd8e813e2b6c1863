"""A real engine, which scripts/with-docker provides."""

import subprocess
import sys

import pytest


def docker(*arguments, status=0, **options):
    done = subprocess.run(
        ["docker", *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def image_of(base):
    """Returns the name of a language's image, which it builds once."""
    built = {}

    def build(language):
        if language not in built:
            command = [sys.executable, "-m", "judgebox", "image", "build", language, "--base", base]
            built[language] = subprocess.check_output(command, text=True).strip()
        return built[language]

    return build
