"""The package as users get it: built from its sdist, installed by pip, run outside the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
import tarfile
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
OFFLINE = ("--quiet", "--no-index", "--no-build-isolation", "--no-cache-dir")


def call(*command, cwd, **env):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHONPATH", "GIT_"))}
    done = subprocess.run(command, cwd=cwd, env=inherited | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The unpacked sdist."""
    folder = tmp_path_factory.mktemp("sdist")
    call(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=ROOT)
    [sdist] = folder.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if name.endswith(("-supervisor", ".so"))]
    call("tar", "xf", sdist, cwd=folder)
    return folder / sdist.name.removesuffix(".tar.gz")


@pytest.fixture
def scripts(tmp_path):
    """The `bin` of a new virtualenv that borrows this one's packages, but not its checkout."""
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/python*/site-packages")
    borrowed = tmp_path / "borrowed"
    borrowed.mkdir()
    for folder in filter(os.path.isdir, site.getsitepackages()):
        for entry in Path(folder).iterdir():
            if "judgebox" not in entry.name and not (borrowed / entry.name).exists():
                (borrowed / entry.name).symlink_to(entry)
    (packages / "borrowed.pth").write_text(f"{borrowed}\n")
    return tmp_path / "venv/bin"


def assert_judges(scripts, folder):
    """Judge a copy of the example, with nothing on PATH but the virtualenv."""
    shutil.copytree(ROOT / "examples/sum", folder / "sum")
    bare = {"cwd": folder, "PATH": str(scripts), "XDG_CACHE_HOME": str(folder / "cache")}
    where = call("python", "-c", "import judgebox; print(judgebox.__file__)", **bare)
    assert Path(where.strip()).is_relative_to(scripts.parent)
    judged = json.loads(call("judgebox", "judge", "sum/solution.py", "sum/tests", "--json", **bare))
    assert judged["verdict"] == "AC"
    assert (
        Path(where.strip()).with_name("sandbox").joinpath("supervisor/judgebox-zygote.so").exists()
    )
    assert judged["tests_passed"] == len(list(folder.glob("sum/tests/*.in"))) > 0


def test_a_wheel_installs_and_judges_with_no_compiler(sources, scripts, tmp_path):
    call(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--no-deps", sources, cwd=tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    assert not wheel.name.endswith("-any.whl")
    call("python", "-m", "pip", "install", *OFFLINE, wheel, cwd=tmp_path, PATH=str(scripts))
    assert_judges(scripts, tmp_path)


@pytest.mark.skipif(not shutil.which("git"), reason="git is missing")
def test_a_git_url_installs_and_judges(sources, scripts, tmp_path):
    repository = shutil.copytree(sources, tmp_path / "repository")
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (("init",), ("add", "."), ("commit", "-m", "Add the sources")):
        call("git", *identity, *step, cwd=repository, GIT_CONFIG_GLOBAL=os.devnull)
    url = f"git+{repository.as_uri()}"
    call(scripts / "python", "-m", "pip", "install", *OFFLINE, url, cwd=tmp_path)
    assert_judges(scripts, tmp_path)


def test_building_with_no_compiler_names_the_cure(sources, tmp_path):
    command = [sys.executable, "-m", "pip", "wheel", *OFFLINE, "--no-deps", sources]
    env = {"PATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode != 0
    assert "install gcc or clang" in done.stderr
    assert "Traceback" not in done.stderr
