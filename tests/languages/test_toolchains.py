"""Finding toolchains, and the language files that describe them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from judgebox import Case, Sandbox, Source
from judgebox.errors import HostError, InputError
from judgebox.languages import catalog
from judgebox.languages.definition import expand
from judgebox.languages.overrides import overrides_from_environment
from judgebox.languages.toolchain import require
from tests.languages.installed import need


def printed(sandbox, text):
    judgement = sandbox.judge(Source(text, "python"), [Case()])
    assert judgement.verdict == "RAN", judgement
    return judgement.tests[0].stdout.decode().strip()


def put_first_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.fixture
def venv(tmp_path, monkeypatch):
    """A virtualenv with a module of its own, in a private home."""
    home = tmp_path / "home"
    home.mkdir(mode=0o700)
    monkeypatch.setenv("HOME", str(home))
    folder = home / "my [env]"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (next(folder.glob("lib/*/site-packages")) / "mine.py").write_text("print('mine')")
    return folder


def test_python_is_the_callers_virtualenv(sandbox, monkeypatch):
    put_first_on_path(monkeypatch, Path(sys.executable).parent)
    text = "import numpy, os\nnumpy.ones((99, 99)) @ numpy.ones((99, 99))\n"
    assert printed(sandbox, text + "print(len(os.listdir('/proc/self/task')))") == "1"


def test_the_virtualenv_is_read_only(sandbox, venv, monkeypatch):
    put_first_on_path(monkeypatch, venv / "bin")
    module = next(venv.glob("lib/*/site-packages/mine.py"))
    module.chmod(0o666)
    source = Source("import mine\nopen(mine.__file__, 'w')", "python")
    test = sandbox.judge(source, [Case()]).tests[0]
    assert (test.verdict, test.stdout) == ("RE", b"mine\n")
    assert module.read_text() == "print('mine')"


def test_a_shim_is_seen_through_and_the_home_stays_private(sandbox, venv, monkeypatch):
    shim, diary = venv.parent / "shims" / "python3", venv.parent / "diary"
    shim.parent.mkdir()
    shim.write_text('#!/bin/sh\nexec "$HOME/my [env]/bin/python3" "$@"\n')
    shim.chmod(0o755)
    diary.write_text("private")
    put_first_on_path(monkeypatch, shim.parent)
    text = f"import mine, os\nprint(os.path.exists({str(diary)!r}))"
    assert printed(sandbox, text) == "mine\nFalse"
    assert sandbox.run(["python3", "-c", "import mine"]).stdout == b"mine\n"


@pytest.mark.parametrize("part", [".", "bin", "bin/python"])
def test_a_toolchain_is_named_by_its_prefix_or_its_executable(venv, part):
    with Sandbox(toolchains={"py": venv / part}) as sandbox:
        assert printed(sandbox, "import mine") == "mine"


def test_nothing_in_the_current_folder_runs_outside_the_sandbox(sandbox, tmp_path, monkeypatch):
    mark = tmp_path / "mark"
    for module in ("sitecustomize", "sysconfig"):
        (tmp_path / f"{module}.py").write_text(f"open({str(mark)!r}, 'w')")
    (tmp_path / "python3").write_text(f"#!/bin/sh\ntouch {mark}")
    (tmp_path / "python3").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "python3"))
    shim = tmp_path / "shims" / "python3"
    shim.parent.mkdir()
    shim.write_text(f'#!/usr/bin/env bash\nexec "{sys.executable}" "$@"\n')
    shim.chmod(0o755)
    put_first_on_path(monkeypatch, f".:{shim.parent}")
    assert printed(sandbox, "print(1)") == "1"
    assert not mark.exists()


def test_a_missing_toolchain_names_the_cure(sandbox, tmp_path, monkeypatch):
    for name in ("PATH", "HOME", "JAVA_HOME", "CONDA_PREFIX", "SDKMAN_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(HostError, match=r"java is not on PATH.*apt install.*--toolchain java="):
        sandbox.judge(Source("", "java"), [Case()])


def fake_node(folder, version):
    folder.mkdir(parents=True)
    answer = f'echo version={version}; echo "executable=$0"' if version else "exit 127"
    (folder / "node").write_text(f"#!/bin/sh\n{answer}\n")
    (folder / "node").chmod(0o755)


def test_toolchains_are_sought_on_path_then_in_conda_then_at_home(tmp_path, monkeypatch):
    for name in ("NVM_BIN", "NVM_DIR", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}/shims")
    node = catalog.named("javascript")
    fake_node(tmp_path / "shims", None)
    for version in ("9.0", "20.1"):
        fake_node(tmp_path / f".nvm/versions/node/v{version}/bin", version)
    found = require(node)
    assert found.paths == (f"{tmp_path}/.nvm/versions/node/v20.1/bin/node",)

    fake_node(tmp_path / "conda [1]/bin", "2")
    monkeypatch.setenv("CONDA_PREFIX", f"{tmp_path}/conda [1]")
    assert require(node).version == "2"

    fake_node(tmp_path / "bin", "1")
    monkeypatch.setenv("PATH", f"{tmp_path}/shims:{tmp_path}/bin")
    assert require(node).version == "1"


@pytest.mark.parametrize("name", ["kotlin", "csharp"])
def test_a_conda_prefix_need_not_be_active(name):
    need(name)
    language = catalog.named(name)
    tools = require(language).tools
    parents = Path(next(iter(tools.values()))).parents
    prefix = next((each for each in parents if (each / "conda-meta").exists()), None)
    if not prefix:
        pytest.skip(f"needs {language.title} from conda")
    assert require(language, str(prefix)).tools == tools
    assert all(Path(tool).is_relative_to(prefix) for tool in tools.values())


def test_a_wrong_toolchain_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        Sandbox(toolchains={"c": tmp_path / "nothing"})
    with Sandbox(toolchains={"c": "/bin/true"}) as sandbox, pytest.raises(HostError, match="true"):
        sandbox.judge(Source("", "c"), [Case()])


def test_toolchains_in_the_environment(venv, monkeypatch):
    monkeypatch.setenv("JUDGEBOX_TOOLCHAIN", f"python={venv},c++=/usr")
    assert overrides_from_environment() == {"python": str(venv), "cpp": "/usr"}


@pytest.mark.parametrize(
    ("name", "language"), [("a.c", "c"), ("a.C", "cpp"), ("A.CPP", "cpp"), ("a.b.PY", "python")]
)
def test_extensions(name, language):
    assert catalog.of_file(name).name == language


@pytest.mark.parametrize(("limit", "heap"), [(16, 8), (64, 38), (256, 215), (2048, 1864)])
def test_javas_heap_follows_the_memory_limit(limit, heap):
    assert catalog.named("java").run.sizes["heap"].mebibytes(limit << 20) == heap


def test_placeholders_are_never_split_or_searched():
    values = {"many": ["a b", "{none}"], "none": []}
    assert expand(["-I{many}", "-L{none}", "${x}"], values) == ["-Ia b", "-I{none}", "${x}"]
