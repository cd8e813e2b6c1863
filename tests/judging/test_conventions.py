"""Every ending of testlib's and CMS's checkers, and a checker that cannot be built."""

import pytest

from judgebox import Case, JudgeboxError
from tests.support.packages import RIGHT, WRONG, bash, data, polygon, write

ONE = [Case(input="1\n", answer="2\n")]
PERCENT = 'treat-points-from-checker-as-percent="true"'
LOWEST_OF_OUTPUT = 'echo "points $(cat "$2")" >&2; exit 7'


def ending(message, code):
    return f"printf '{message}\\n' >&2; exit {code}"


@pytest.fixture
def on_polygon(sandbox, tmp_path):
    def judge(script, checker, tests, **parts):
        files = polygon(tests, **parts) | {"files/check.sh": checker}
        return sandbox.judge(bash(script), write(tmp_path, files), all=True)

    return judge


@pytest.mark.parametrize(
    ("message", "code", "unscored", "scored", "score"),
    [
        ("ok fine", 0, "AC", "AC", 10),
        ("partially correct (0) nothing", 0, "WA", "WA", 0),
        ("debugging...partially correct (0) nothing", 0, "WA", "WA", 0),
        ("partially correct (0) built for Testsys", 50, "WA", "WA", 0),
        ("partially correct (1) the code of WA", 1, "WA", "AC", 0.1),
        ("partially correct (3) the code of FAIL", 3, "WA", "AC", 0.3),
        ("partially correct (7) the code of points", 7, "WA", "AC", 0.7),
        ("partially correct (50) half", 100, "WA", "AC", 5),
        ("partially correct (100) all", 100, "AC", "AC", 10),
        ("partially correct (101) more", 101, "JE", "JE", None),
        ("partially correct (50) another code", 9, "JE", "JE", None),
        ("wrong answer found partially correct (1)", 1, "WA", "WA", 0),
        ("ok found partially correct (0)", 0, "AC", "AC", 10),
        ("debugging\\npoints 2.5 some", 7, "AC", "AC", 2.5),
        ("points 0 none", 7, "WA", "WA", 0),
        ("points points_info=4 some", 7, "AC", "AC", 4),
        ("points points_info=a=1,b=2 for a scorer", 7, "AC", "JE", None),
        ("points many", 7, "JE", "JE", None),
        ("FAIL the answer is wrong", 3, "JE", "JE", None),
    ],
)
def test_testlibs_endings(on_polygon, message, code, unscored, scored, score):
    assert on_polygon(RIGHT, ending(message, code), "<test/>").verdict == unscored
    judgement = on_polygon(RIGHT, ending(message, code), '<test points="10"/>')
    assert (judgement.verdict, judgement.score) == (scored, score and pytest.approx(score))


def test_no_points_pass_a_test_that_is_worth_none(on_polygon):
    judgement = on_polygon(RIGHT, ending("points 0", 7), '<test points="0"/><test points="5"/>')
    assert [test.verdict for test in judgement.tests] == ["AC", "WA"]


@pytest.mark.parametrize(("percent", "verdict"), [(100, "AC"), (99, "WA")])
def test_without_scores_only_the_full_percentage_passes(on_polygon, percent, verdict):
    judgement = on_polygon(f"echo {percent}", LOWEST_OF_OUTPUT, "<test/>", judging=PERCENT)
    assert judgement.verdict == verdict


@pytest.mark.parametrize("points", [(40, 0), (0, 40), (10, 30), (0, 0)])
@pytest.mark.parametrize(("percents", "score"), [("100 100", 40), ("80 25", 10), ("100 0", 0)])
def test_a_complete_group_earns_its_points_times_its_lowest_percentage(
    on_polygon, points, percents, score
):
    tests = "".join(f'<test group="1" points="{each}"/>' for each in points)
    group = '<group name="1" points="40" points-policy="complete-group"/>'
    script = f"read n; all=({percents}); echo ${{all[n - 1]}}"
    assert on_polygon(script, LOWEST_OF_OUTPUT, tests, groups=group, judging=PERCENT).score == score


def test_a_checker_that_knows_them_gets_the_testset_and_the_group(on_polygon):
    checker = '# It takes --group.\nshift 3; echo "$*" >&2; exit 1'
    judgement = on_polygon(RIGHT, checker, '<test group="big"/><test/>')
    assert [x.message for x in judgement.tests] == [
        "--testset tests --group big",
        "--testset tests",
    ]


@pytest.mark.parametrize(("header", "count"), [("--group", 4), ("checker.setTestset", 8)])
def test_an_older_testlib_gets_three_arguments(sandbox, tmp_path, header, count):
    files = polygon('<test group="1"/>', resources='<file path="files/testlib.h"/>')
    files["problem.xml"] = files["problem.xml"].replace("check.sh", "check.c")
    files["files/testlib.h"] = f"/* {header} */"
    files["files/check.c"] = f"int main(int count, char **_) {{ return count != {count}; }}"
    assert sandbox.judge(bash(RIGHT), write(tmp_path, files)).verdict == "AC"


def test_a_scorer_is_refused(on_polygon):
    with pytest.raises(JudgeboxError, match="has a scorer, which is not run"):
        on_polygon(RIGHT, "", "<test/>", assets="<scorer/>")


@pytest.mark.parametrize(
    ("checker", "verdict", "message"),
    [
        ('[ "$(cat "$@" | xargs)" = "1 2 0" ] && echo 1.0', "AC", ""),
        ("echo 0.0; echo translate:wrong >&2", "WA", "the output is not correct"),
        ("echo 0.5; echo half >&2", "WA", "half"),
        ("echo 1.5", "JE", "it must print an outcome from 0.0 to 1.0"),
        ("true", "JE", "it must print an outcome from 0.0 to 1.0"),
        ("echo 1.0; exit 1", "JE", "exited with code 1"),
    ],
)
def test_cms_outcomes(sandbox, checker, verdict, message):
    judgement = sandbox.judge(bash(WRONG), ONE, checker={"c.sh": checker}, checker_type="cms")
    assert judgement.verdict == verdict
    assert message in judgement.message


def test_a_cms_outcome_is_a_share_of_the_points(sandbox, tmp_path):
    package = write(tmp_path, polygon('<test points="10"/>'))
    options = {"checker": {"c.sh": "echo 0.25"}, "checker_type": "cms"}
    assert sandbox.judge(bash(WRONG), package, **options).score == 2.5


def test_testlib_built_for_cms_is_not_taken_for_testlib(sandbox):
    checker = '#define CMS\n// testlib\n#include <stdio.h>\nint main() { puts("0.0"); }'
    assert sandbox.judge(bash(WRONG), ONE, checker={"c.c": checker}).verdict == "WA"


def test_the_stated_convention_wins_over_what_the_source_suggests(sandbox):
    checker = {"c.sh": "# Not testlib.\nexit 42"}
    assert sandbox.judge(bash(WRONG), ONE, checker=checker).verdict == "JE"
    assert sandbox.judge(bash(WRONG), ONE, checker=checker, checker_type="icpc").verdict == "AC"


def test_a_missing_testlib_h_says_where_to_put_it(sandbox):
    judgement = sandbox.judge(bash(RIGHT), ONE, checker={"c.cpp": '#include "testlib.h"'})
    assert judgement.verdict == "JE"
    assert "needs testlib.h; put that file in the same folder" in judgement.message


def test_a_checkers_missing_toolchain_is_reported_once_before_judging(cli, tmp_path):
    language = (
        'title = "Rare"\nextensions = [".rare"]\ninstall = "apt install rare"\nself_test = ""\n'
        '[toolchain]\nprograms = ["no-such-rare"]\nprobe = ["{program}"]\n'
        'facts = { version = "(.*)" }\ntools = { rare = ["{program}"] }\n'
        '[compile]\ncommand = ["{rare}"]\n[run]\ncommand = ["{rare}", "{entry}"]\n'
    )
    files = {
        "problem.yaml": "validation: custom",
        "output_validators/v.rare": "",
        ".timelimit": "1",
    }
    files |= {f"submissions/accepted/{name}.sh": RIGHT for name in "ab"}
    package = write(tmp_path / "p", files | data(secret=[1]))
    write(tmp_path, {"judgebox/languages/rare.toml": language})
    accepted, out = package / "submissions/accepted", tmp_path / "out.csv"
    for command in (
        ("judge", accepted / "a.sh", package),
        ("verify", package),
        ("batch", accepted, "--problems", package, "--out", out),
    ):
        done = cli(*command, env={"XDG_CONFIG_HOME": str(tmp_path)})
        text = done.stdout + done.stderr
        assert (done.returncode, text.count("apt install rare"), "JE" in text) == (3, 1, False)
        assert "output_validators/v.rare cannot be built" in text
    assert not out.exists()
