"""`judgebox verify`."""

import json

import pytest

from judgebox.languages.python2 import is_python2
from tests.languages.installed import pytest_runtest_call  # noqa: F401
from tests.support.packages import (
    NEW,
    RIGHT,
    SLOW,
    WRONG,
    data,
    polygon,
    right_below,
    write,
    zipped,
)

BASE = {"problem.yaml": "", ".timelimit": "0.3", **data(sample=[1], secret=[2, 3])}
BURN = '#include <stdio.h>\n#include <time.h>\nint main(void) { int n; scanf("%%d", &n);'
BURN += 'while (clock() < %d000); printf("%%d", 2 * n); }'


@pytest.fixture
def verify(cli, tmp_path):
    """Returns the one problem's document, with its submissions by path."""

    def run(submissions, files=BASE, *options, status=None):
        files = files | {f"submissions/{name}": text for name, text in submissions.items()}
        done = cli("verify", write(tmp_path / "p", files), "--json", *options)
        [problem] = json.loads(done.stdout)["problems"]
        assert status in (None, done.returncode), done.stdout
        return problem | {each["path"]: each for each in problem["submissions"]}

    return run


def agreement(problem):
    return {each["path"]: each["agrees"] for each in problem["submissions"]}


def test_folders_and_tags_say_what_is_expected(verify):
    cases = {
        "accepted/a.sh": (RIGHT, True),
        "accepted/b.sh": (WRONG, False),
        "accepted/c.sh": ("if", False),
        "accepted/d.hs": ("", None),
        "wrong_answer/a.sh": (WRONG, True),
        "wrong_answer/b.sh": (RIGHT, False),
        "runtime_error/a.sh": ("exit 1", True),
        "time_limit/a.sh": (SLOW, True),
        "time_limit_exceeded_not_needed/a.sh": (RIGHT, True),
        "time_limit_exceeded/b.sh": (f"read n; [ $n = 1 ] || {SLOW}", True),
        "time_limit_exceeded/c.sh": (WRONG, False),
        "wrong_answer/moved.sh": (f"# @EXPECTED_RESULTS@: CORRECT\n{WRONG}", True),
        "loose.sh": (WRONG, True),
        "mixed/a.sh": (f"# @EXPECTED_RESULTS@: WRONG-ANSWER, TIMELIMIT -- why\n{WRONG}", True),
        "mixed/b.sh": (f"# @EXPECTED_RESULTS@: CORRECT\n{WRONG}", False),
    }
    ignored = {"accepted/.gitkeep": "", "accepted/a": b"\x7fELF\0", "README.md": ""}
    problem = verify({name: case[0] for name, case in cases.items()} | ignored, status=1)
    assert agreement(problem) == {name: case[1] for name, case in cases.items()}
    assert not any(each["time_only"] for each in problem["submissions"])


def test_the_latest_format_holds_every_test_to_submissions_yaml(verify):
    rules = """
        other/{a,b}.sh: {sample: {permitted: [AC]}, 'secret/*': {required: [WA]}}
        other/c: {language: bash, message: 'expected "2"'}
        run_time_error: {permitted: [AC, WA, RTE]}"""
    mixed = "read n; [ $n != 3 ]"
    submissions = {"other/a.sh": right_below(3), "other/b.sh": WRONG, "other/c": WRONG}
    submissions |= {"wrong_answer/a.sh": mixed, "run_time_error/a.sh": mixed}
    problem = verify(submissions | {"submissions.yaml": rules}, BASE | {"problem.yaml": NEW})
    assert [path for path, agrees in agreement(problem).items() if not agrees] == [
        "other/b.sh",
        "wrong_answer/a.sh",
    ]


def test_scores_and_grades_are_held_to_the_jurys(verify):
    files = data(secret_a=[1], secret_b=[2]) | {"problem.yaml": "type: scoring", ".timelimit": "1"}
    files["data/testdata.yaml"] = "on_reject: continue\ngrader_flags: accept_if_any_accepted"
    half = right_below(2)
    cases = {
        "accepted/a.sh": (f"# @EXPECTED_SCORE@ 2\n{RIGHT}", True),
        "accepted/b.sh": (half, False),
        "partially_accepted/a.sh": (f"# @EXPECTED_GRADES@ AC WA\n{half}", True),
        "partially_accepted/b.sh": (f"# @EXPECTED_GRADES@ WA AC\n{half}", False),
        "partially_accepted/c.sh": (f"# @EXPECTED_SCORE@: 0.5\n{half}", False),
        "partially_accepted/d.sh": (RIGHT, False),
        "partially_accepted/e.sh": (WRONG, False),
    }
    problem = verify({name: case[0] for name, case in cases.items()}, files)
    assert agreement(problem) == {name: case[1] for name, case in cases.items()}


def test_the_limit_is_derived_even_from_submissions_that_are_not_shown(verify):
    files = data(secret=[1]) | {"problem.yaml": "limits: {time_multiplier: 7}"}
    problem = verify({"accepted/a.c": BURN % 150, "b.sh": WRONG}, files, "--only", "*.sh", status=0)
    assert (problem["time_limit"], list(agreement(problem))) == (2, ["b.sh"])


def test_a_time_near_the_limit_warns_and_a_timing_disagreement_is_marked(verify):
    submissions = {"accepted/a.c": BURN % 200, "accepted/b.c": BURN % 400, "accepted/c.sh": RIGHT}
    submissions |= {"time_limit_exceeded/a.c": BURN % 400, "time_limit_exceeded/b.sh": SLOW}
    rows = verify(submissions)["submissions"]
    assert [bool(each["warnings"]) for each in rows] == [True, False, False, True, False]
    assert [each["time_only"] for each in rows] == [False, True, False, False, False]


def test_a_contest_continues_after_a_broken_package_and_shows_a_grid(cli, tmp_path):
    solutions = '<solutions><solution tag="main"><source path="a.sh"/></solution></solutions>'
    write(tmp_path / "day1/a", BASE | {"submissions/wrong_answer/a.sh": right_below(2)})
    write(tmp_path / "day1/b", BASE | {"data/secret/9.in": ""})
    zipped(tmp_path / "c.zip", polygon(assets=solutions) | {"a.sh": RIGHT})
    done = cli("verify", tmp_path)
    assert done.returncode == 1
    for words in ("ms  .W-\n", "lacks data/secret/9.ans", "2 of 3 packages verify"):
        assert words in done.stdout
    assert cli("verify", tmp_path / "day1/b").returncode == 2


def test_a_broken_validator_is_the_judges_fault(verify):
    files = BASE | {"problem.yaml": NEW, "output_validator/v.c": "not C"}
    assert "does not compile" in verify({"accepted/a.sh": RIGHT}, files, status=3)["errors"][0]


def test_a_second_run_compiles_nothing(verify, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    files = BASE | {"problem.yaml": NEW, "output_validator/v.c": "int main(void) { return 42; }"}
    entries = []
    for _ in range(2):
        verify({"accepted/a.c": BURN % 0}, files, status=0)
        entries.append({x: x.stat().st_ino for x in tmp_path.glob("cache/*/compiled/*/*")})
    assert entries[0] == entries[1]
    assert len(entries[0]) == 2


def test_python_2_runs_as_such(verify):
    row = verify({"accepted/a.py": "print(2 * int(raw_input()))"}, BASE, "-t", "5")["accepted/a.py"]
    assert (row["language"], row["skipped"] or row["verdict"]) == ("python2", "AC")


@pytest.mark.parametrize(
    ("code", "is_old"),
    [
        (b"print 1", True),
        (b"for i in xrange(3): print(i)", True),
        (b"xrange = range\nxrange(1)", False),
        (b"from functools import reduce\nreduce", False),
        (b'"""\nprint this\n"""', False),
        (b"pool.imap(f, x)", False),
        (b"def broken(:", False),
    ],
)
def test_python_2_is_detected_from_its_syntax(code, is_old):
    assert is_python2([code]) == is_old


def test_only_the_jurys_code_may_be_of_an_older_dialect(verify, cli, tmp_path):
    old = (
        '#include <cstdio>\nint main() throw(int) { int n; scanf("%d", &n); printf("%d", 2 * n); }'
    )
    verify({"accepted/a.cpp": old}, status=0)
    assert "CE" in cli("judge", tmp_path / "p/submissions/accepted/a.cpp", tmp_path / "p").stdout
