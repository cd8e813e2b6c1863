"""Whether two tokens are numbers within a tolerance of each other, decided exactly.

Floats settle the pairs that are well within the tolerance, which is nearly all of them. Decimal
arithmetic settles the rest, so rounding never moves the boundary.
"""

import re
from collections.abc import Iterable
from itertools import compress, count
from operator import ne

from judgebox.problems.comparison import Comparison

_NUMBER = re.compile(rb"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?0*[0-9]{1,15})?")
# Of tokens with these bytes alone, `float` accepts just the plain decimal numbers.
_NUMBER_BYTES = b"0123456789+-.eE"
# Well above the relative error of reading two floats and subtracting them.
_ROUNDING = 1e-15
_TINY = 1e-300


def first_beyond(got: list[bytes], expected: list[bytes], how: Comparison) -> int | None:
    """Return the index of the first pair that is neither equal nor within the tolerance."""
    unequal = list(map(ne, got, expected))
    if not all(unequal):
        got, expected = list(compress(got, unequal)), list(compress(expected, unequal))
    for index in _doubtful(got, expected, how):
        if not _within(got[index], expected[index], how):
            return list(compress(count(), unequal))[index]
    return None


def _doubtful(got: list[bytes], expected: list[bytes], how: Comparison) -> Iterable[int]:
    """Return the indices of the pairs that floats cannot show to be within the tolerance."""
    if b"".join(got + expected).translate(None, _NUMBER_BYTES):
        return range(len(got))
    absolute = (how.absolute or 0) * (1 - _ROUNDING)
    relative = (how.relative or 0) * (1 - _ROUNDING)
    try:
        return [
            index
            for index, x, y in zip(count(), map(float, got), map(float, expected))
            if not (
                (gap := abs(x - y) + _ROUNDING * abs(y) + _TINY) < absolute
                or gap < relative * abs(y)
            )
        ]
    except ValueError:
        return range(len(got))


def _within(got: bytes, expected: bytes, how: Comparison) -> bool:
    if not (_NUMBER.fullmatch(got) and _NUMBER.fullmatch(expected)):
        return False
    from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal

    # With this many digits the margin is exact, and a bound that is rounded inwards
    # cannot pass over a number as short as the one that is tested against it.
    digits = len(got) + len(expected) + 20
    up = Context(digits, ROUND_CEILING, MIN_EMIN, MAX_EMAX, traps=[])
    down = Context(digits, ROUND_FLOOR, MIN_EMIN, MAX_EMAX, traps=[])
    x, y = Decimal(got.decode()), Decimal(expected.decode())
    absolute, relative = (Decimal(repr(float(each or 0))) for each in (how.absolute, how.relative))
    margin = max(absolute, down.multiply(relative, y.copy_abs()))
    return up.subtract(y, margin) <= x <= down.add(y, margin)
