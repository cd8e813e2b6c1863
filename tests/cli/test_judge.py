"""`judgebox judge`, as a user calls it."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.languages.installed import need

EXAMPLE = Path(__file__).parents[2] / "examples" / "sum"
TESTS = EXAMPLE / "tests"
COMMAND = [sys.executable, "-m", "judgebox", "judge"]
HOSTILE = r"import sys; sys.exit('\x1b]0;title\x07 [bold]x[/nothing] \x9b2J')"


@pytest.fixture
def source(tmp_path):
    def write(text):
        (tmp_path / "a.py").write_text(text)
        return tmp_path / "a.py"

    return write


@pytest.mark.parametrize("extension", ["c", "cpp", "java", "py"])
def test_the_example_gives_plain_lines_in_a_pipe(cli, extension):
    need(extension)
    done = cli("judge", EXAMPLE / f"solution.{extension}", TESTS)
    assert (done.returncode, done.stderr) == (0, "")
    heading, *rows, summary = done.stdout.splitlines()
    assert heading.endswith(", 3 tests, 5 s, 512 MiB")
    assert [row.split()[:2] for row in rows] == [["1", "AC"], ["2", "AC"], ["3", "AC"]]
    assert summary.startswith("AC  3 of 3 tests passed")
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(
    ("text", "verdict", "words"),
    [
        ("print('no')", "WA", 'got "no"'),
        ("import os; os.abort()", "RE", "killed by SIGABRT"),
        ("for _ in range(10**10): pass", "TLE", "CPU time limit of 300 ms"),
        ("print(", "CE", "SyntaxError"),
    ],
)
def test_a_failure_exits_with_1_and_says_why(cli, source, text, verdict, words):
    done = cli("judge", source(text), TESTS, "-t", "300ms")
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith(verdict)
    assert words in done.stdout


def test_json_is_one_document(cli, source):
    done = cli("judge", source(HOSTILE), TESTS, "--json", "--all", "-m", "64M", "-t", "2")
    document = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (1, "")
    expected = {"verdict": "RE", "score": None, "tests_passed": 0, "tests_total": 3}
    assert document.items() >= (expected | {"language": "python", "compile_output": ""}).items()
    assert (document["limits"]["memory"], document["limits"]["cpu_time"]) == (64 << 20, 2)
    assert [test["name"] for test in document["tests"]] == ["1", "2", "3"]
    assert set(document["tests"][0]) == {
        *("name", "verdict", "message", "status", "cause", "exit_code", "signal", "cpu_time"),
        *("wall_time", "peak_memory", "stderr_truncated", "isolation", "limiter", "score"),
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nothing.py", TESTS], "nothing.py does not exist"),
        (["a.xyz", TESTS], "--language"),
        (["a.py", "empty"], "empty"),
        (["a.py", "unanswered"], "2.in"),
        (["a.py", TESTS, "-m", "256"], "256MiB"),
        (["a.py", TESTS, "-t", "0"], "CPU time"),
        (["a.py", TESTS, "--tolerance", "nan"], "tolerance"),
        (["a.py", TESTS, "--toolchain", "python"], "LANGUAGE=PATH"),
        (["a.py", TESTS, "--isolation", "magic"], "magic"),
        (["a.py", TESTS, "--save-output", "a.py"], "--save-output"),
        (["a.py", "unanswered", "--save-output", "unanswered/out"], "among the tests"),
    ],
)
def test_bad_input_exits_with_2(cli, tmp_path, arguments, words):
    for folder in ("empty", "unanswered"):
        (tmp_path / folder).mkdir()
    for name in ("a.py", "a.xyz", "unanswered/1.in", "unanswered/1.ans", "unanswered/2.in"):
        (tmp_path / name).write_text("1\n")
    done = cli("judge", *arguments, "--json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_fault_of_the_host_exits_with_3(cli, tmp_path):
    done = cli("judge", EXAMPLE / "solution.c", TESTS, "--toolchain", f"c={tmp_path}")
    assert done.returncode == 3
    assert "no C toolchain" in done.stderr


def test_judging_options_and_odd_paths(cli, tmp_path):
    files = {"-mine é/x.txt": "", "-mine é/a.py": "", "-mine é/b.py": "import n", "-t 'q'/1.in": ""}
    for name, text in (files | {"n.py": "print(0.33)", "-t 'q'/1.ans": "0.3333"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    options = ["--language", "py", "--entry", "b.py", "--include", "n.py", "--tolerance", "1e-2"]
    assert cli("judge", *options, "--", "-mine é", "-t 'q'", cwd=tmp_path).returncode == 0


def test_save_output_keeps_the_bytes(cli, source, tmp_path):
    (tmp_path / "tests/group").mkdir(parents=True)
    for name in ("1.in", "group/2.in"):
        (tmp_path / "tests" / name).write_text(name)
    text = r"import os; os.write(1, b'\xff\0' * 50_000); os.write(2, input().encode())"
    done = cli("judge", source(text), "tests", "--save-output", "new/out", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout.splitlines()[-1].startswith("RAN")
    assert (tmp_path / "new/out/1.out").read_bytes() == b"\xff\0" * 50_000
    assert (tmp_path / "new/out/group/2.err").read_text() == "group/2.in"


def test_the_verdict_survives_a_failure_to_save(cli, tmp_path):
    (tmp_path / "1.out").mkdir()
    done = cli("judge", EXAMPLE / "solution.py", TESTS, "--save-output", tmp_path, "--json")
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (2, "AC")
    assert "cannot save" in done.stderr


def test_escapes_are_shown_as_text(cli, source, tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "\x1b[2J.in").write_text("")
    shown = cli("judge", source(HOSTILE), tmp_path / "tests").stdout
    assert r"\x1b]0;title\x07 [bold]x[/nothing] \u009b2J" in shown
    assert r"on test \x1b[2J" in shown
    assert not re.search("[\x1b\x07\x9b]", shown)


@contextlib.contextmanager
def on_terminal(*arguments):
    """Yields the process, and a function that reads its screen up to some text or to the end."""
    ours, theirs = pty.openpty()
    env = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    process = subprocess.Popen(
        [*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=env | {"TERM": "xterm"}
    )
    os.close(theirs)

    def read(until=None):
        shown = b""
        with contextlib.suppress(OSError):
            while not (until and until in shown):
                shown += os.read(ours, 65536)
        return shown.decode(errors="replace")

    try:
        yield process, read
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_a_terminal_gets_colour_but_no_escapes_of_the_programs(source):
    with on_terminal(source(HOSTILE), TESTS) as (process, read):
        shown = read()
        assert process.wait() == 1
    assert "\x1b[1;31mRE" in shown
    assert r"\x1b]0;title\x07 [bold]x[/nothing]" in shown
    assert "\x1b]0;" not in shown


def test_a_terminal_shows_progress_and_ctrl_c_restores_it(source):
    with on_terminal(source("import time; time.sleep(60)"), TESTS, "-t", "30") as (process, read):
        assert "running 1 (1 of 3)" in read(until=b"of 3)")
        process.send_signal(signal.SIGINT)
        shown = read()
        assert process.wait() == 130
    assert "\x1b[?25h" in shown
    assert "Traceback" not in shown


def test_a_closed_pipe_is_not_blamed_on_the_program():
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, EXAMPLE / "solution.py", TESTS]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_limits_come_from_the_line_the_folder_and_the_factor(cli, source, tmp_path):
    (tmp_path / "1.in").write_text("")
    (tmp_path / "limits.toml").write_text('cpu_time = 2\n[python]\nmemory = "1GiB"\ndisk = "1MiB"')
    flags = ["--language-limit", "py:disk=2MiB, processes=9", "--language-limit=python:output=1K"]
    done = cli("judge", source("pass"), tmp_path, "--json", "--time-factors", *flags)
    limits = json.loads(done.stdout)["limits"]
    assert list(limits.values()) == [10, 21, 1 << 30, 1024, 2 << 20, 9, None]


@pytest.mark.parametrize(
    ("value", "words"),
    [("java", "as in java:"), ("java:time=3", "cpu-time"), ("jaav:cpu-time=3", "no language")],
)
def test_a_bad_language_limit_gets_one_line(cli, value, words):
    done = cli("judge", EXAMPLE / "solution.py", TESTS, "--language-limit", value)
    assert (done.returncode, words in done.stderr, done.stderr.count("\n")) == (2, True, 1)
