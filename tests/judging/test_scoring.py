"""Scores by the legacy rules, by those of 2025-09, and by Polygon's."""

import pytest

from tests.support.packages import NEW, RIGHT, bash, data, polygon, right_below, write

TESTS = data(sample=[9], secret_a=[1, 2], secret_b=[3, 4, 5, 6])
LEGACY = TESTS | {
    "problem.yaml": "type: scoring",
    "data/testdata.yaml": "on_reject: continue\ngrader_flags: ignore_sample",
    "data/secret/testdata.yaml": "grader_flags: first_error accept_if_any_accepted",
    "data/secret/a/testdata.yaml": "on_reject: break\naccept_score: 30\ngrader_flags: min",
}
LATEST = TESTS | {
    "problem.yaml": NEW + "type: scoring",
    "data/secret/a/test_group.yaml": "max_score: 20",
}


@pytest.fixture
def grade(sandbox, tmp_path):
    def run(script, files, **options):
        judgement = sandbox.judge(bash(script), write(tmp_path, files), **options)
        return judgement.verdict, judgement.score

    return run


@pytest.mark.parametrize("all_tests", [False, True])
@pytest.mark.parametrize(
    ("settings", "score"),
    [
        ("grader_flags: min", 30),
        ("grader_flags: max\naccept_score: 7", 37),
        ("grader_flags: always_accept sum", 32),
        ("grader_flags: always_accept avg\naccept_score: 8\nreject_score: 2", 35),
        ("grader_flags: always_accept avg\naccept_score: 9\non_reject: break", 36),
    ],
)
def test_the_legacy_default_grader(grade, settings, score, all_tests):
    files = LEGACY | {"data/secret/b/testdata.yaml": settings}
    assert grade(right_below(5), files, all=all_tests) == ("AC", score)


def test_the_worst_error_is_not_the_first(grade):
    files = TESTS | {"problem.yaml": "type: scoring", "data/testdata.yaml": "on_reject: continue"}
    assert grade("read n; [ $n != 6 ]", files) == ("RE", 0)


def test_a_custom_grader_gets_a_validators_scores(grade):
    files = LEGACY | {
        "problem.yaml": "type: scoring\nvalidation: custom score",
        "output_validators/v.sh": 'cat >"$3score.txt"; exit 42',
        "data/secret/b/testdata.yaml": "grading: custom\ngrader_flags: 10",
        "graders/g.sh": "awk -v k=$1 '{ s += $2 } END { print \"AC\", s * k }'",
    }
    assert grade(RIGHT, files) == ("AC", 2 + 360)
    assert grade("echo none", files) == ("JE", None)
    assert grade(RIGHT, files | {"graders/g.sh": "echo AC"}) == ("JE", None)


def test_a_score_outside_its_range_is_the_packages_fault(grade):
    assert grade(RIGHT, LEGACY | {"data/secret/b/testdata.yaml": "range: 0 3"}) == ("JE", None)


@pytest.mark.parametrize(
    ("settings", "script", "score"),
    [
        ("", RIGHT, 100),
        ("", right_below(6), 20),
        ("score_aggregation: sum", right_below(6), 80),
        ("score_aggregation: min", right_below(6), 20),
        ("score_aggregation: sum\nrequire_pass: sample", right_below(7), 20),
        ("require_pass: [secret/a]", "read n; echo $((n > 1 ? 2 * n : 0))", 0),
    ],
)
def test_the_latest_aggregation(grade, settings, script, score):
    files = LATEST | {"data/secret/b/test_group.yaml": f"max_score: 80\n{settings}"}
    assert grade(script, files)[1] == score


@pytest.mark.parametrize(
    ("file", "figure", "score"),
    [
        ("score_multiplier", 0.5, 50),
        ("score", 10, 20),
        ("score_multiplier", 1.5, None),
        ("score", 51, None),
    ],
)
def test_a_validator_gives_part_of_a_tests_worth(grade, file, figure, score):
    files = data(sample=[1], secret=[1, 2]) | {"problem.yaml": LATEST["problem.yaml"]}
    files["output_validator/run"] = f'echo {figure} >"$3{file}.txt"; exit 42'
    assert grade(RIGHT, files)[1] == score


def test_a_test_that_links_to_another_runs_once(sandbox, tmp_path, jobs):
    write(tmp_path, LEGACY)
    for extension in ("in", "ans"):
        (tmp_path / f"data/secret/b/again.{extension}").symlink_to(f"../a/1.{extension}")
    judgement = sandbox.judge(bash(RIGHT), tmp_path)
    assert (judgement.tests_passed, sum("-n" not in job.command for job in jobs)) == (8, 7)
    groups = [(group.name, group.score) for group in judgement.groups]
    assert groups == [("sample", 1), ("secret/a", 30), ("secret/b", 5), ("secret", 35)]


def test_polygons_groups_and_dependencies(grade):
    tests = "".join(f'<test points="10" group="{name}"/>' for name in "aabbcd")
    groups = """<group name="a" points-policy="complete-group"/>
        <group name="b" points-policy="complete-group"/>
        <group name="c"><dependencies><dependency group="b"/></dependencies></group>"""
    files = polygon(tests, groups=groups)
    assert grade(RIGHT, files) == ("AC", 60)
    assert grade("read n; echo $((n == 4 ? 0 : 2 * n))", files) == ("WA", 30)
