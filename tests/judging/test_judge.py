"""The loop over the tests, and what a submission cannot reach."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from judgebox import Case, Limits, Sandbox, Source
from judgebox.errors import HostError, InputError
from judgebox.judging.applying import limits_for
from judgebox.judging.options import JudgeOptions
from judgebox.judging.programs import cache
from judgebox.languages import catalog
from judgebox.limits import MAX_SECONDS
from judgebox.problems.problem import Problem
from judgebox.sandbox.runner import Runner

ECHO = Source("print(input())", "python")
MIXED = [Case(input=printed, answer="1") for printed in ("1\n", "2\n", "", "1\n")]


def test_judging_stops_at_the_first_failure(sandbox):
    judgement = sandbox.judge(ECHO, MIXED)
    assert [test.verdict for test in judgement.tests] == ["AC", "WA"]
    assert (judgement.verdict, judgement.tests_passed, judgement.tests_total) == ("WA", 1, 4)
    assert judgement.message == 'line 1: expected "1", got "2"'


def test_all_runs_every_test_and_the_first_failure_decides(sandbox):
    judgement = sandbox.judge(ECHO, MIXED, all=True)
    assert [test.verdict for test in judgement.tests] == ["AC", "WA", "RE", "AC"]
    assert (judgement.verdict, judgement.tests_passed) == ("WA", 2)


def test_tests_without_answers_give_ran(sandbox):
    judgement = sandbox.judge(ECHO, [Case(input="hi\n")], limits=Limits(cpu_time=2))
    assert (judgement.verdict, judgement.tests[0].stdout) == ("RAN", b"hi\n")
    assert (judgement.limits.wall_time, judgement.limits.memory) == (5, 512 << 20)


def test_no_test_sees_what_an_earlier_one_wrote(sandbox):
    text = "import os\nprint(os.path.exists('seen'))\nopen('seen', 'w')\nos.remove(__file__)"
    assert sandbox.judge(Source(text, "python"), [Case(answer="False")] * 3).verdict == "AC"


def test_large_outputs_hold_one_descriptor_in_all(sandbox):
    source = Source("print(input() * 100_000)", "python")
    sandbox.judge(source, [Case(input="x")])
    before = len(os.listdir("/proc/self/fd"))
    tests = sandbox.judge(source, [Case(input=letter) for letter in "abcdefghijkl"]).tests
    assert len(os.listdir("/proc/self/fd")) < before + 6
    assert tests[1].stdout == b"b" * 100_000 + b"\n"


def test_a_fault_of_the_host_is_je(sandbox, monkeypatch):
    sandbox.judge(ECHO, MIXED)

    def fail(*_):
        raise HostError("the host ran out of memory")

    monkeypatch.setattr(Runner, "run", fail)
    judgement = sandbox.judge(ECHO, MIXED)
    assert (judgement.verdict, judgement.message) == ("JE", "the host ran out of memory")
    assert judgement.to_dict()["tests"][0]["status"] is None


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["bom", "crlf", "no-newline", "utf-16"],
)
def test_tests_as_people_save_them(sandbox, tmp_path, save):
    (tmp_path / "1.IN").write_bytes(save("é\n2\n"))
    (tmp_path / "1.OUT").write_bytes(save("c3a90a320a\n"))
    for junk in (".DS_Store", "Thumbs.db", "README", "30.i"):
        (tmp_path / junk).write_text("junk")
    source = Source("print(open(0, 'rb').read().hex())", "python")
    assert sandbox.judge(source, tmp_path).verdict == "AC"
    raw = sandbox.judge(source, tmp_path, raw_input=True).tests[0]
    assert raw.stdout.decode().strip() == save("é\n2\n").hex()


# Answers


def make_tests(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "1.in").write_text("\n")
    (folder / "1.ans").write_text("31415926\n")
    return folder / "1.ans"


def reading(path):
    return Source(f"print(open({str(path)!r}).read())", "python")


@pytest.fixture
def venv(tmp_path):
    folder = tmp_path / "project" / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    with Sandbox(toolchains={"python": folder}) as sandbox:
        yield sandbox, next(folder.glob("lib/*/site-packages"))


def test_neither_program_nor_compiler_can_read_the_answer(sandbox, tmp_path):
    answer = make_tests(tmp_path)
    assert sandbox.judge(reading(answer), tmp_path).verdict == "RE"
    text = f'#include <stdio.h>\nint main() {{ printf("%d",\n#include "{answer}"\n); }}'
    judgement = sandbox.judge(Source(text, "c"), tmp_path)
    assert judgement.verdict == "CE"
    assert "31415926" not in judgement.compile_output


def test_answers_inside_the_virtualenv_are_hidden(venv):
    sandbox, packages = venv
    answer = make_tests(packages / "course" / "tests")
    assert sandbox.judge(reading(answer), [Case(answer="31415926")]).verdict == "AC"
    assert sandbox.judge(reading(answer), answer.parent).verdict == "RE"


def test_answers_linked_from_the_virtualenv_are_hidden(venv, tmp_path):
    sandbox, packages = venv
    answer, link = make_tests(packages / "course"), make_tests(tmp_path / "tests")
    link.unlink()
    link.symlink_to(answer)
    assert sandbox.judge(reading(answer), link.parent).verdict == "RE"


def test_a_virtualenv_inside_the_tests_still_works(venv, tmp_path):
    sandbox, packages = venv
    answer = make_tests(tmp_path / "project")
    (packages / "pi.py").write_text("print(31415926)")
    assert sandbox.judge(Source("import pi", "python"), answer.parent).verdict == "AC"
    assert sandbox.judge(reading(answer), answer.parent).verdict == "RE"


@pytest.mark.parametrize("tests", ["tests", "."])
def test_answers_inside_the_submission_are_left_out(sandbox, tmp_path, tests):
    make_tests(tmp_path / tests)
    (tmp_path / "main.py").write_text(reading(Path(tests, "1.ans")).text)
    judgement = sandbox.judge(tmp_path, tmp_path / tests)
    assert judgement.verdict == "RE"
    assert "FileNotFoundError" in judgement.message


def test_other_submissions_in_the_cache_are_hidden(venv, monkeypatch):
    sandbox, packages = venv
    monkeypatch.setenv("XDG_CACHE_HOME", str(packages))
    sandbox.judge(ECHO, MIXED)
    [entry] = packages.glob("judgebox/compiled/*/*")
    for path in (entry, *entry.parents[:3]):
        path.chmod(0o755)
    monkeypatch.setattr(cache, "open_folder", cache.cache_folder)  # Keeps those modes.
    source = Source(f"import os\nprint(os.path.exists({str(entry)!r}))", "python")
    assert sandbox.judge(source, [Case(answer="False")]).verdict == "AC"


def times(options, **problem):
    limits = limits_for(catalog.named("python"), Problem([], **problem), JudgeOptions(**options))
    return limits.cpu_time, limits.wall_time


def test_time_factors_multiply_what_is_not_the_languages_own():
    on, one = {"time_factors": True}, Limits(cpu_time=1)
    assert times({"limits": one}) == (1, 3)
    assert times(on) == (25, 51)
    assert times(on, limits=Limits(cpu_time=0.07, wall_time=2)) == (0.35, 10)
    assert times(on | {"limits": Limits(cpu_time="700h")})[0] == MAX_SECONDS
    assert times(on | {"language_limits": {"py": one}}) == (1, 3)
    assert times(on, language_limits={"Python": one}) == (1, 3)
    assert times(on | {"limits": one, "language_limits": {"py": Limits(memory="1G")}}) == (5, 11)


def test_the_callers_limits_come_before_the_problems():
    one, two, three, four = (Limits(cpu_time=seconds) for seconds in (1, 2, 3, 4))
    problem = {"language_limits": {"python": three, "c": one}, "limits": four}
    assert times({"language_limits": {"python": one}, "limits": two}, **problem)[0] == 1
    assert times({"language_limits": {"c": one}, "limits": two}, **problem)[0] == 2
    assert times({}, **problem)[0] == 3


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"jaav": Limits()}, "no language 'jaav'"),
        ({"java": 3}, "must be like"),
        (Limits(), "must be like"),
        ({"py": Limits(), "python": Limits()}, "keep one"),
    ],
)
def test_bad_language_limits_are_refused(given, words):
    with pytest.raises(InputError, match=words):
        times({"language_limits": given})


def test_the_factor_decides_the_verdict_and_is_shown(sandbox):
    source = Source("import time\nwhile time.process_time() < 0.25: pass", "python")
    for factors, verdict, limit in ((False, "TLE", 0.2), (True, "RAN", 1)):
        result = sandbox.judge(source, [Case()], limits=Limits(cpu_time=0.2), time_factors=factors)
        assert (result.verdict, result.limits.cpu_time) == (verdict, limit)
