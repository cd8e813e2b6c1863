from itertools import repeat

import pytest

from judgebox import Case
from judgebox.errors import InputError
from judgebox.problems import cases
from judgebox.problems.loading import load_problem


def test_cases_keep_their_order_and_their_bytes():
    given = [Case(input="é\r\n1", answer=b"\xff", name="z\n"), Case(answer="")]
    assert [
        (test.name, b"".join(test.input()), b"".join(test.answer()))
        for test in load_problem(iter(given)).tests
    ] == [(r"z\x0a", "é\r\n1".encode(), b"\xff"), ("2", b"", b"")]


def test_cases_with_no_answers():
    assert load_problem([Case(input="1")]).tests[0].answer is None


@pytest.mark.parametrize("fields", [{"input": None}, {"answer": 42}, {"name": 1}, {"name": ""}])
def test_bad_fields(fields):
    with pytest.raises(InputError, match=f"Case's {next(iter(fields))} must be"):
        Case(**fields)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (None, "a path or a list"),
        (Case(), "a path or a list"),
        (b"tests", "a path or a list"),
        ([], "is empty"),
        ([("1", "2")], "case 1 is of type tuple"),
        ([Case(answer="1"), Case()], "case 2 has no answer"),
        ([Case(name="2"), Case()], "2 cases are called 2"),
        ([Case(input="\ud800")], "lone surrogate"),
        ([Case(input="12345")], "over the limit of 4 B"),
        (repeat(Case()), "limit of 3 cases"),
    ],
)
def test_refusals(problem, message, monkeypatch):
    monkeypatch.setattr(cases, "MAX_CASES", 3)
    monkeypatch.setattr(cases, "MAX_SIZE", 4)
    with pytest.raises(InputError, match=message):
        load_problem(problem)
