"""The release's flags, variables and JSON keys, and the spellings that its parser took."""

import json
import shlex
import shutil

import pytest

from tests.compatibility.interface import RELEASED, command, help_of, json_keys

SNAPSHOT = json.loads((RELEASED / "interface.json").read_text())
MiB = 2**20


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(RELEASED / "batches/checker/tests", tmp_path / "tests")
    for name in ("a.sh", "-a.sh"):
        (tmp_path / name).write_text("echo 42")
    return tmp_path


@pytest.mark.parametrize("words", SNAPSHOT["commands"])
def test_the_help_names_every_flag_and_variable(words):
    now = help_of(words)
    for kind, names in SNAPSHOT["commands"][words].items():
        assert set(names) - set(now[kind]) == set()


def test_every_json_document_keeps_its_keys(tmp_path):
    now = json_keys(tmp_path)
    for name, keys in SNAPSHOT["json_keys"].items():
        assert set(keys) - set(now[name]) == set(), name


@pytest.mark.parametrize(
    "line",
    [
        "-t2 --memory=64MiB --json a.sh tests",
        "a.sh -t 2 tests -m64MiB --json",
        "a.sh tests --cpu-time=9 --json -m 64MiB --cpu-time 2000ms",
        "-t2 -m64MiB --json -- -a.sh tests",
        "a.sh -t2 -m64MiB --json --save-output -saved -- tests",
    ],
)
def test_spellings_of_judge(folder, line):
    done = command("judge", *line.split(), cwd=folder)
    assert done.returncode == 0, done.stderr
    limits = json.loads(done.stdout)["limits"]
    assert (limits["cpu_time"], limits["memory"]) == (2, 64 * MiB)
    assert (folder / "-saved/1.out").exists() == ("-saved" in line)


@pytest.mark.parametrize(
    ("flags", "is_warm"), [("", False), ("--cold --warm", True), ("--warm --cold", False)]
)
def test_the_last_of_warm_and_cold_holds(folder, flags, is_warm):
    (folder / "a.py").write_text("import sys\nprint(42 * ('random' in sys.modules))")
    done = command("judge", "a.py", "tests", "--json", *flags.split(), cwd=folder)
    assert json.loads(done.stdout)["verdict"] == ("AC" if is_warm else "WA")


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("run -t2 --memory=64MiB -- printf '%s ' -x --help", "-x --help "),
        ("run -t 2 printf '%s ' -t 1 -- --report", "-t 1 -- --report "),
        ("run -- printf '%s ' -- -x", "-- -x "),
        ("run --env A=-1 --env=B=x=y sh -c 'echo $A $B'", "-1 x=y\n"),
        ("budget -t60 --answer -x printf '%s\\n' -m", "-m\n"),
    ],
)
def test_the_words_after_a_command_are_its_own(line, printed):
    done = command(*shlex.split(line))
    assert (done.returncode, done.stdout) == (0, printed), done.stderr


def test_options_may_stand_between_the_packages_of_verify():
    package = RELEASED / "batches/class/package"
    done = command("verify", package, "--json", package, "--only=accepted/*", "--jobs", "1")
    assert done.returncode == 0, done.stderr
    assert len(json.loads(done.stdout)["problems"]) == 2


@pytest.mark.parametrize("line", ["judge a.sh", "judge a.sh tests --nonsense", "run", "nonsense"])
def test_bad_usage_exits_with_2(folder, line):
    done = command(*line.split(), cwd=folder)
    assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.parametrize("name", ["ISOLATION", "LIMITER", "CAP_ADDRESS_SPACE", "TOOLCHAIN"])
def test_a_sandbox_variable_is_read(name):
    done = command("run", "true", env={f"JUDGEBOX_{name}": "nonsense"})
    assert (done.returncode, done.stdout) == (2, ""), done.stderr


def test_a_flag_wins_over_its_variable():
    done = command("run", "--limiter", "poll", "true", env={"JUDGEBOX_LIMITER": "nonsense"})
    assert done.returncode == 0, done.stderr


def test_the_image_prefix_variable_is_read(tmp_path):
    command("image", "render", "c", tmp_path, env={"JUDGEBOX_IMAGE_PREFIX": "ourown"})
    assert "ourown/c" in (tmp_path / "README.md").read_text()
