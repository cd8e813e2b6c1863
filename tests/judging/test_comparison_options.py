"""`compare`, `ignore_case`, and tests that use named files."""

import random

import pytest

from judgebox import Case, JudgeboxError, Limits, Source
from judgebox.judging.checkers.builtin.compare import first_difference
from judgebox.problems.comparison import Comparison
from tests.support.packages import NEW, RIGHT, bash, data, write

ONE = [Case(input="21\n", answer="42\n")]
FILES = {"input_file": "cows.in", "output_file": "cows.out"}


@pytest.mark.parametrize(
    ("output", "passing"),
    [
        (r"a 1\n\n2\n", "tokens lines exact"),
        (r" a\t1 \r\n \n2\n\n\n", "tokens lines"),
        (r"a 1\n\n2", "tokens lines"),
        (r"a 1\n2\n", "tokens"),
        (r"\na 1\n\n2\n", "tokens"),
        (r"a\n1\n2\n", "tokens"),
        (r"A 1\n\n2\n", ""),
    ],
)
def test_each_way_to_compare(sandbox, output, passing):
    def passes(how):
        tests = [Case(answer="a 1\n\n2\n")]
        return sandbox.judge(bash(f"printf '{output}'"), tests, compare=how).verdict == "AC"

    assert list(filter(passes, ["tokens", "lines", "exact"])) == passing.split()


def test_lines_agrees_with_a_naive_reference_whatever_the_chunks():
    def lines(text):
        return [line.split() for line in text.rstrip().split(b"\n")]

    def chunked(text):
        size = seeded.randint(1, 5)
        return lambda: [text[at : at + size] for at in range(0, len(text), size)]

    seeded, gaps = random.Random(1), [b" ", b"\n", b"\n\n", b" \n", b"\r\n\t"]
    for _ in range(2000):
        words = [b"", *seeded.choices([b"a", b"bc"], k=seeded.randint(0, 3))]
        a, b = (b"".join(word + seeded.choice(gaps) for word in words) for _ in "ab")
        difference = first_difference(chunked(a), chunked(b), Comparison(spacing="lines"))
        assert (difference is None) == (lines(a) == lines(b)), (a, b)


@pytest.mark.parametrize("how", ["tokens", "lines", "exact"])
def test_case_can_be_ignored(sandbox, how):
    tests = [Case(answer="Yes\n")]
    assert sandbox.judge(bash("echo yES"), tests, compare=how, ignore_case=True).verdict == "AC"


def test_lines_take_a_tolerance(sandbox):
    def verdict(output):
        options = {"compare": "lines", "tolerance": 0.1}
        return sandbox.judge(bash(f"printf '{output}'"), [Case(answer="1\n2\n")], **options).verdict

    assert (verdict(r"1.01\n2.01"), verdict("1.01 2.01")) == ("AC", "WA")


@pytest.mark.parametrize(
    ("output", "verdict"), [(r"1\n2\n", "AC"), (r"1\r\n2", "AC"), (r"1\n2", "WA")]
)
def test_exact_takes_an_answer_as_it_was_saved_or_cleaned(sandbox, tmp_path, output, verdict):
    tests = write(tmp_path, {"1.in": "", "1.ans": "1\r\n2"})
    assert sandbox.judge(bash(f"printf '{output}'"), tests, compare="exact").verdict == verdict


def test_exact_replaces_a_packages_own_flags_in_its_groups_too(sandbox, tmp_path):
    manifest = "type: scoring\nvalidator_flags: float_tolerance 1"
    package = write(tmp_path, {"problem.yaml": manifest, **data(secret_a=[1])})
    scores = [sandbox.judge(bash("echo 2.5"), package, compare=x).score for x in ("lines", "exact")]
    assert scores == [1, 0]


@pytest.mark.parametrize(
    ("script", "verdict", "message"),
    [
        ("read n <cows.in; echo $((2 * n)) >cows.out; echo noise", "AC", ""),
        ("echo 41 >cows.out; echo 42", "WA", 'got "41"'),
        ("echo 42", "WA", "it wrote no file called cows.out"),
        ("read n; echo $((2 * n)) >cows.out", "WA", 'got "0"'),
        ("echo 42 >real; ln -s real cows.out", "WA", "it wrote no file called cows.out"),
        ("echo 42 >cows.out; exit 1", "RE", "code 1"),
        ("printf '42%1100s' >cows.out", "OLE", "the output limit of 1 KiB"),
    ],
)
def test_named_files(sandbox, script, verdict, message):
    judgement = sandbox.judge(bash(script), ONE, limits=Limits(output=1024), **FILES)
    assert judgement.verdict == verdict
    assert message in judgement.message


def test_a_missing_output_file_is_not_an_empty_answer(sandbox):
    tests = [Case(answer="")]
    assert sandbox.judge(bash("true"), tests, **FILES).verdict == "WA"
    assert sandbox.judge(bash("touch cows.out"), tests, **FILES).verdict == "AC"


def test_named_files_work_warm_and_with_a_checker(sandbox):
    source = Source("print(open('cows.in').read(), file=open('cows.out', 'w'))", "python")
    checker = {"c.sh": "grep -q 21 && exit 42"}
    assert sandbox.judge(source, ONE, warm=True, checker=checker, **FILES).verdict == "AC"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": "words"}, "compare must be one of tokens, lines, exact"),
        ({"compare": "exact", "tolerance": 0.1}, "--compare exact allows no error"),
        ({"compare": "lines", "checker": {"c.sh": ""}}, "leave out --compare"),
        ({"ignore_case": True, "checker": {"c.sh": ""}}, "leave out --ignore-case"),
        ({"checker_type": "cms"}, "give both, or neither"),
        ({"checker_type": "lemon"}, "checker_type must be one of cms, testlib, icpc"),
        *(({"input_file": x}, "plain file name") for x in ("../a", "/a", "*", "", "_build")),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(sandbox, options, message):
    with pytest.raises(JudgeboxError, match=message):
        sandbox.judge(bash(RIGHT), ONE, **options)


def test_an_interactive_problem_has_no_files(sandbox, tmp_path):
    files = {"problem.yaml": NEW + "type: interactive", "output_validator/run": "exit 42"}
    with pytest.raises(JudgeboxError, match="interactive; leave out --output-file"):
        sandbox.judge(bash(RIGHT), write(tmp_path, files | data(secret=[1])), output_file="a")


@pytest.mark.parametrize(("output", "same"), [(b"a b\0 \nc\n\0", True), (b"a\0 b\nc", False)])
def test_judge0s_comparison_drops_nul_at_the_end_of_a_line(output, same):
    how = Comparison(spacing="trimmed")
    assert (first_difference(lambda: [output], lambda: [b"a b\nc"], how) is None) == same
