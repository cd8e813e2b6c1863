"""Data sets and classes, as their users have them."""

import csv
import gzip
import json

import pytest

from tests.batch.conftest import lines
from tests.support.packages import RIGHT, data, right_below, write, zipped

TWICE = {
    "task_id": "HumanEval/0",
    "prompt": "def f(n):\n",
    "entry_point": "f",
    "test": "def check(candidate):\n    assert candidate(2) == 4",
}
PRINT = "print(2 * int(input()))"
CALL = {"fn_name": "f", "inputs": [[1, [2]]], "outputs": [[[1, 2]]]}
SETS = {
    "HumanEval": (TWICE, "HumanEval/0", "    return 2 * n", "    return n"),
    "MBPP": (
        {"task_id": 2, "test_setup_code": "x = N()", "test_list": ["assert x.n", "assert x.m"]},
        "Mbpp/2",
        "class N: n = m = 1",
        "class N: n, m = 1, 0",
    ),
    "sanitized MBPP": (
        {"task_id": 2, "test_imports": ["import math"], "test_list": ["assert f() == math.pi"]},
        "2",
        "def f(): return 3.141592653589793",
        "def f(): return 3",
    ),
    "APPS by stdin": (
        {"problem_id": 7, "input_output": json.dumps({"inputs": [["2", "x"]], "outputs": ["4\n"]})},
        "0007",
        PRINT,
        "print(5)",
    ),
    "TACO by call": (
        {"input_output": CALL},
        0,
        "class Solution:\n    def f(self, a, b: List[int]): print('noise'); return (a, *b)",
        "open = 1\ndef f(a, b): print('\\n\\0[1, 2]')",
    ),
    "CodeContests": (
        {
            "name": "1_A. Twice",
            "public_tests": {"input": ["1"], "output": ["2"]},
            "generated_tests": {"input": ["2"], "output": ["4.000001"]},
            "time_limit": {"seconds": 2, "nanos": 0},
        },
        "1_A. Twice",
        PRINT,
        "print(2)",
    ),
    "native": (
        {"task_id": "a", "language": "bash", "tests": [{"input": "4\n", "answer": "8"}]},
        "a",
        RIGHT,
        "echo 9",
    ),
}


@pytest.mark.parametrize(("problem", "key", "right", "wrong"), SETS.values(), ids=SETS)
def test_each_kind_of_record_is_told_by_its_fields(batch, problem, key, right, wrong):
    done = batch([{"task_id": key, "completion": x, "mine": 1} for x in (right, wrong)], [problem])
    assert [line["judgement"]["verdict"] for line in done.lines] == ["AC", "WA"]
    assert list(done.lines[0]) == ["task_id", "completion", "mine", "passed", "judgement"]


def test_apps_as_folders(batch, tmp_path):
    write(tmp_path, {"problems/0012/input_output.json": json.dumps(CALL)})
    assert batch([{"problem_id": 12, "code": "f = lambda a, b: [a] + b"}], None).passed == [True]


@pytest.mark.parametrize(
    "save",
    [
        lambda records: "\ufeff" + lines(records).replace("\n", "\r\n\r\n").rstrip(),
        lambda records: lines(records).encode("utf-16"),
        lambda records: gzip.compress(lines(records).encode()),
        lambda records: json.dumps(records, indent=2),
        json.dumps,
    ],
)
def test_files_may_be_saved_in_many_ways(batch, save):
    samples = [{"task_id": "HumanEval/0", "solution": f"f = lambda n: {x}"} for x in (4, 5)]
    assert batch(save(samples), save([TWICE])).passed == [True, False]


def test_a_malformed_record_gets_a_line_that_names_it_and_stays_out_of_pass_at_k(batch):
    good = json.dumps({"task_id": "HumanEval/0", "completion": " return 4"})
    bad = [
        "{broken",
        "",
        "7",
        '{"task_id": "none", "completion": ""}',
        '{"task_id": "HumanEval/0"}',
    ]
    done = batch("\n".join([good, *bad, good]), [TWICE])
    places = [line.get("error", "")[:6] for line in done.lines]
    assert places == ["", "line 2", "line 4", "line 5", "line 6", ""]
    assert (done.summary["verdicts"], done.summary["pass_at_k"]) == (
        {"error": 4, "AC": 2},
        {"1": 1},
    )


def test_the_summary_has_unbiased_pass_at_k_and_names_a_missing_module(batch):
    codes = [" return 4"] * 2 + [" import absent"] * 8
    summary = batch([{"task_id": "HumanEval/0", "completion": x} for x in codes], [TWICE]).summary
    assert summary["pass_at_k"] == pytest.approx({"1": 0.2, "5": 1 - 56 / 252, "10": 1})
    assert summary["missing_modules"] == {"absent": 8}


@pytest.mark.parametrize(
    ("problems", "options", "words"),
    [
        ([TWICE], ["--preload", "absent"], "cannot preload absent"),
        ([TWICE, TWICE], [], "two problems"),
        ([{"task_id": 1}], [], "no tests that judgebox knows"),
        (b"PAR1\0", [], "export it as JSON Lines"),
    ],
)
def test_what_would_fail_every_sample_fails_at_the_start(batch, tmp_path, problems, options, words):
    assert words in batch([{"task_id": 1}], problems, *options, status=2).stderr
    assert not (tmp_path / "out.jsonl").exists()


def test_a_class_gets_a_gradebook_whose_cells_are_no_formulas(cli, tmp_path):
    write(tmp_path / "problem", data(secret=[1, 2, 3]))
    students = {"=1+1.sh": "read n; echo $((n > 1 ? 2 * n : 0))", "a;@b/main.py": PRINT}
    write(tmp_path / "class", students | {"c.pdf": "", ".DS_Store": ""})
    zipped(tmp_path / "class/d.zip", {"d.sh": right_below(2)})
    (tmp_path / "class/e.sh").symlink_to("../problem/data/secret/1.ans")
    for _ in range(2):
        done = cli("batch", "class", "--problems", "problem", "--out", "class/g.csv", cwd=tmp_path)
        assert "1 of 5 samples passed" in done.stdout
    rows = list(csv.DictReader((tmp_path / "class/g.csv").read_text().splitlines()))
    assert [(row["student"], row["tests_passed"]) for row in rows] == [
        *(("'=1+1", "2"), ("a;'@b", "3"), ("c", ""), ("d", "1"), ("e", "")),
    ]
    assert "links outside" in rows[-1]["message"]
