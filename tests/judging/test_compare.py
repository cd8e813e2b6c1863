import re
import tracemalloc
from fractions import Fraction
from itertools import chain, repeat, zip_longest

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgebox.errors import InputError
from judgebox.judging.checkers.builtin.compare import first_difference
from judgebox.judging.checkers.builtin.tokens import BLOCK
from judgebox.problems.comparison import EXACT, check_tolerance, default_validator

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def cut(data, size):
    return lambda: (data[start : start + size] for start in range(0, len(data), size))


def difference(output, answer, tolerance=None, sizes=(1 << 18, 1 << 18)):
    return first_difference(cut(output, sizes[0]), cut(answer, sizes[1]), EXACT.within(tolerance))


@pytest.mark.parametrize(
    ("output", "answer", "message"),
    [
        (b"", b"", None),
        (b" \n\t", b"", None),
        (b"1 2\r\n3", b"\n1\n2\v\f3\n\n", None),
        (b"1\n2\n41\n", b"1 2 42\n", 'line 3: expected "42", got "41"'),
        (b"yes", b"YES", 'line 1: expected "YES", got "yes"'),
        (b"1 23", b"12 3", 'line 1: expected "12", got "1"'),
        (b"12", b"123", 'line 1: expected "123", got "12"'),
        (b"1.0", b"1", 'line 1: expected "1", got "1.0"'),
        (b"1\n", b"1\n2\n", 'line 2: expected "2", got the end of the output'),
        (b"", b"7", 'line 1: expected "7", got the end of the output'),
        (b"1\n\n2", b"1\n", 'line 3: expected the end of the output, got "2"'),
        (b"1\0\xff\x1b[2J", b"1", r'line 1: expected "1", got "1\x00\xff\x1b[2J"'),
        ("1\xa02".encode(), b"1 2", r'line 1: expected "1", got "1\u00a02"'),
    ],
)
@pytest.mark.parametrize("sizes", [(1, 2), (100, 100)])
def test_messages(output, answer, message, sizes):
    assert difference(output, answer, sizes=sizes) == message


def test_long_tokens_are_cut_around_the_difference_between_characters():
    side = "€" * 500
    message = difference(f"{side}a{side}".encode(), f"{side}b{side}".encode())
    assert re.fullmatch(r'line 1: expected "\.\.\.€+b€+\.\.\.", got "\.\.\.€+a€+\.\.\."', message)
    assert len(message) < 100


@pytest.mark.parametrize(
    ("output", "answer", "tolerance", "accepted"),
    [
        ("0.4", "0.3", 0.1, True),  # As floats these are 0.10000000000000003 apart.
        ("0.40000000000000000001", "0.3", 0.1, False),
        ("0.19999999999999999999", "0.3", 0.1, False),
        ("1.1000000000000000001", "1.0", 0.1, False),
        ("1000001", "1000000", 1e-6, True),
        ("1000001.0000000000001", "1000000", 1e-6, False),
        ("-1000001", "-1e6", 1e-6, True),
        ("200", "100", 0.5, False),  # Relative to the answer, not to the output.
        ("9007199254740993", "9007199254740992", 0, False),
        ("9007199254740993", "9007199254740992", 1e-17, False),
        ("1" + "0" * 5000 + "1", "1e5001", 1e-9, True),
        ("2e999", "1e999", 1e-6, False),
        ("1e-999999999999", "0", 1e-6, True),
        ("1e-6", "-1e-999999999999", 1e-6, False),
        ("1e" + "9" * 30, "1", 1e-6, False),
        ("+.5 5. -0 1E2", "0.5 5 0 100", 0, True),
        ("Case 1.0000001", "Case 1", 1e-6, True),
        ("case 1", "Case 1", 1e-6, False),
        ("nan inf", "nan inf", 1e-6, True),
        ("Infinity", "inf", 1e-6, False),
        ("1.0", "1 2", 1e-6, False),
        ("1.0 2", "1", 1e-6, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_tolerance(output, answer, tolerance, accepted):
    assert (difference(output.encode(), answer.encode(), tolerance) is None) == accepted


@pytest.mark.parametrize(
    "token",
    ["nan", "inf", "-inf", "0x1p3", "1_0", "1e999", "1e", "1,0", ".", "-", "1-0", "10f", "\uff18"],
)
def test_only_plain_decimal_numbers_are_close(token):
    assert difference(token.encode(), b"10", tolerance=5) is not None


@pytest.mark.parametrize("tolerance", [-1e-6, float("nan"), float("inf"), 10**400, "1e-6", True])
def test_bad_tolerance(tolerance):
    with pytest.raises(InputError, match="tolerance must be"):
        check_tolerance(tolerance)


def test_an_answer_that_turns_out_damaged_earns_no_verdict():
    def answer():
        yield from repeat(b"1 " * BLOCK, 4)
        raise InputError("damaged")

    with pytest.raises(InputError, match="damaged"):
        first_difference(lambda: [b"2"], answer)


@pytest.mark.parametrize("size", [BLOCK - 1, BLOCK, BLOCK + 1, 3 * BLOCK])
def test_long_tokens_beside_numbers_whatever_the_chunks(size):
    long = b"x" * size
    answer = b"1 " + long + b"\n2"
    assert difference(b"1.0\n" + long + b" 2.0", answer, 0.1, (1000, BLOCK)) is None
    assert difference(b"1.0\n" + long[:-1] + b"y 2", answer, 0.1).startswith("line 2:")


@pytest.mark.parametrize("tolerance", [None, 1e-6])
@pytest.mark.parametrize("filler", [b"7", b"\n"])
def test_memory_stays_flat(filler, tolerance):
    def stream(first, last):
        return lambda: chain([first], repeat(filler * BLOCK, 256), [last])

    tracemalloc.start()
    try:
        message = first_difference(stream(b" ", b"a"), stream(b"", b"b"), EXACT.within(tolerance))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert message.startswith(f"line {1 + 256 * BLOCK * (filler != b'7')}:")
    assert peak < 4 << 20


def naive(output, answer, tolerance):
    def numbered(data):
        lines = enumerate(data.decode().split("\n"), 1)
        return [(number, token) for number, line in lines for token in line.split()]

    def close(got, expected):
        try:
            x, y = Fraction(got), Fraction(expected)
        except ValueError:
            return False
        return tolerance is not None and abs(x - y) <= Fraction(str(tolerance)) * max(1, abs(y))

    for got, expected in zip_longest(numbered(output), numbered(answer)):
        if not expected:
            return f'line {got[0]}: expected the end of the output, got "{got[1]}"'
        if not got:
            return f'line {expected[0]}: expected "{expected[1]}", got the end of the output'
        if got[1] != expected[1] and not close(got[1], expected[1]):
            return f'line {got[0]}: expected "{expected[1]}", got "{got[1]}"'
    return None


gaps = st.text(" \n\r\t", min_size=1, max_size=3)
words = st.sampled_from(
    [
        "0",
        "1",
        "1.0",
        "1.1",
        ".9",
        "1.11",
        "10",
        "11",
        "1e1",
        "-1",
        "-1.1",
        "a",
        "ab",
        "1.",
        "e",
        "-",
    ]
)


@st.composite
def similar_texts(draw):
    output, answer = draw(gaps)[1:], draw(gaps)[1:]
    for word in draw(st.lists(words, max_size=8)):
        gap = draw(gaps)
        output += draw(st.sampled_from([word, word, word, draw(words), ""])) + gap
        answer += word + draw(st.sampled_from([gap, draw(gaps)]))
    return output[: len(output) - draw(st.integers(0, 1))].encode(), answer.encode()


@seeded
@given(similar_texts(), st.sampled_from([None, 0, 0.1]), st.integers(1, 9), st.integers(1, 9))
def test_agrees_with_a_naive_reference(texts, tolerance, left, right):
    assert difference(*texts, tolerance, (left, right)) == naive(*texts, tolerance)


@seeded
@given(st.integers(-(10**12), 10**12), st.integers(1, 17), st.sampled_from([-1, 1]), st.booleans())
def test_the_boundary_is_exact(millionths, digits, side, beyond):
    answer = millionths * 10**24
    output = answer + side * (max(abs(answer), 10**30) // 10**digits + beyond)
    message = difference(b"%de-30" % output, b"%de-30" % answer, float(f"1e-{digits}"))
    assert (message is not None) == beyond


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize(
    ("flags", "output", "answer", "accepted"),
    [
        ("", b"YES\r\n\f", b" yes", True),
        ("", "É".encode(), "é".encode(), False),
        ("", b"1.0", b"1", False),
        ("case_sensitive", b"YES", b"yes", False),
        ("space_change_sensitive", b"A  b\n", b"a  B\n", True),
        ("space_change_sensitive", b"a b", b"a b\n", False),
        ("space_change_sensitive", b"a\tb", b"a b", False),
        ("space_change_sensitive float_tolerance 0.1", b"1.05 x\n", b"1 x\n", True),
        ("float_absolute_tolerance 0.5", b"100.5", b"1E2", True),
        ("float_absolute_tolerance 0.5", b"101", b"100", False),
        ("float_relative_tolerance 0.01", b"101", b"100", True),
        ("float_relative_tolerance 0.01", b"0.001", b"0", False),
        ("float_relative_tolerance 0.01 float_absolute_tolerance 0.1", b"0.1 101", b"0 100", True),
        ("float_tolerance 1e9", b"nan", b"1", False),
        ("float_tolerance 1", b"INF", b"inf", True),
    ],
)
def test_the_default_validators_flags(flags, output, answer, accepted, size):
    how = default_validator(flags.split())
    assert (first_difference(cut(output, size), cut(answer, size), how) is None) == accepted
