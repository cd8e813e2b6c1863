import subprocess
from pathlib import Path

import pytest

from judgebox import Limits


@pytest.fixture(scope="session")
def probe_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("probe") / "probe"
    source = Path(__file__).with_name("probe.c")
    subprocess.run(["cc", "-O1", "-pthread", "-o", path, source], check=True)
    return path


@pytest.fixture
def probe_in(probe_file):
    """Runs one of probe.c's programs in a sandbox. Other keywords are limits."""

    def run(sandbox, *arguments, stdin=b"", dirs=(), **limits):
        return sandbox.run(
            ["./probe", *map(str, arguments)],
            files={"probe": probe_file.read_bytes()},
            stdin=stdin,
            dirs=dirs,
            limits=Limits(**limits),
        )

    return run


@pytest.fixture
def probe(each_sandbox, probe_in):
    return lambda *arguments, **options: probe_in(each_sandbox, *arguments, **options)
