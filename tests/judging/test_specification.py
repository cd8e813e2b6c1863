"""Rules of the ICPC package format that real packages depend on."""

import json

import pytest

from judgebox import JudgeboxError
from tests.support.packages import NEW, RIGHT, WRONG, bash, data, right_below, write

SCORING = NEW + "type: scoring\n"
LEGACY = {"problem.yaml": "validation: custom", **data(secret=[1])}


def groups(**settings):
    return {f"data/{x.replace('_', '/')}/test_group.yaml": text for x, text in settings.items()}


@pytest.mark.parametrize("run_all", [False, True])
def test_min_is_over_all_groups_even_after_one_that_partly_fails(sandbox, tmp_path, run_all):
    files = {"problem.yaml": SCORING, **data(secret_a=[1, 2], secret_b=[3])} | groups(
        secret="score_aggregation: min",
        secret_a="{max_score: 100, score_aggregation: sum}",
        secret_b="max_score: 100",
    )
    judgement = sandbox.judge(bash(right_below(2)), write(tmp_path, files), all=run_all)
    scores = {group.name: group.score for group in judgement.groups}
    assert (judgement.score, scores["secret/a"], scores["secret/b"]) == (0, 50, 0)


@pytest.mark.parametrize("run_all", [False, True])
def test_a_group_that_was_skipped_has_not_passed(sandbox, tmp_path, run_all):
    tests = data(secret_a=[9], secret_b_inner=[1], secret_c=[2])
    files = {"problem.yaml": SCORING, **tests} | groups(
        secret_a="max_score: 10",
        secret_b="{max_score: 20, require_pass: secret/a}",
        secret_b_inner="max_score: 20",
        secret_c="{max_score: 70, require_pass: secret/b/inner}",
    )
    package = write(tmp_path, files)
    assert sandbox.judge(bash(right_below(5)), package, all=run_all).score == 0
    assert sandbox.judge(bash(RIGHT), package).score == 100


def test_a_group_with_points_and_no_tests_is_refused(sandbox, tmp_path):
    files = {"problem.yaml": SCORING, **data(secret_a=[1])}
    files |= groups(secret_a="max_score: 50", secret_b="max_score: 50")
    with pytest.raises(JudgeboxError, match=r"secret/b/test_group.yaml.*has no tests"):
        sandbox.judge(bash(RIGHT), write(tmp_path, files))


@pytest.mark.parametrize(("first", "code"), [(-1, 42), (1, 43)])
def test_an_unbounded_group_takes_no_negative_score_and_none_for_a_rejection(
    sandbox, tmp_path, first, code
):
    validator = f'grep -q 1 "$1" && echo {first} >"$3score.txt" && exit {code}\n'
    files = {
        "problem.yaml": SCORING,
        **data(secret=[1, 2]),
        **groups(secret="max_score: unbounded"),
    }
    files["output_validator/run"] = validator + 'echo 5 >"$3score.txt"; exit 42'
    assert sandbox.judge(bash(RIGHT), write(tmp_path, files)).verdict == "JE"


@pytest.mark.parametrize(
    "name",
    [
        *("grammar.ctd.template", "old.py.bak", "-old.py", "check (copy).py", "grammar.ctd"),
        *("Makefile", "docs/README.md", "old.template/check.py", "check/check (1).py"),
    ],
)
def test_what_lies_beside_a_validator_is_no_program(sandbox, tmp_path, name):
    files = LEGACY | {"output_validators/check/check.py": "raise SystemExit(42)"}
    files[f"output_validators/{name}"] = "raise SystemExit(43)"
    assert sandbox.judge(bash(WRONG), write(tmp_path, files)).verdict == "AC"


def test_a_binary_beside_its_source_is_no_program(sandbox, tmp_path):
    files = {
        "output_validators/v.c": "int main() { return 42; }",
        "output_validators/v": b"\x7fELF",
    }
    assert sandbox.judge(bash(WRONG), write(tmp_path, LEGACY | files)).verdict == "AC"


def test_the_only_validator_counts_whatever_its_name(sandbox, tmp_path):
    files = LEGACY | {"output_validators/a+b.py": "raise SystemExit(43)"}
    assert sandbox.judge(bash(RIGHT), write(tmp_path, files)).verdict == "WA"


def test_a_validators_folder_with_no_program_is_not_the_default_validator(sandbox, tmp_path):
    files = {"problem.yaml": NEW, **data(secret=[1]), "output_validator/README.md": ""}
    with pytest.raises(JudgeboxError, match="needs a custom validator"):
        sandbox.judge(bash(RIGHT), write(tmp_path, files))


@pytest.mark.parametrize(("manifest", "counted"), [(NEW, 1), ("", 2)])
def test_ignored_names_are_left_out_with_a_warning(cli, tmp_path, manifest, counted):
    files = {"problem.yaml": manifest, ".timelimit": "1", **data(secret=[1])}
    files |= {"data/secret/-old.in": "", "submissions/accepted/a.sh.template": ""}
    files |= {f"submissions/accepted/{name}.sh": RIGHT for name in ("a", "a+b")}
    done = cli("verify", write(tmp_path, files), "--json")
    [problem] = json.loads(done.stdout)["problems"]
    assert (done.returncode, len(problem["submissions"])) == (0, counted)
    assert "data/secret/-old.in is ignored because of its name" in problem["warnings"]
    assert len(problem["warnings"]) == 4 - counted


@pytest.mark.parametrize(("version", "verdict"), [(NEW, "OLE"), ("", "AC")])
def test_since_2025_the_output_limit_counts_stderr(sandbox, tmp_path, version, verdict):
    package = write(tmp_path, {"problem.yaml": version + "limits: {output: 1}", **data(secret=[1])})
    script = f"{RIGHT}; printf '%600000s'; printf '%600000s' >&2"
    assert sandbox.judge(bash(script), package).verdict == verdict
