"""Comparing an output with its answer, token by token.

Each step streams both sides again rather than remember them: first as plain bytes, which settles
identical files; then as tokens, from where the bytes part; then as numbers, if there is a
tolerance; and last to describe a difference.
"""

import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from judgebox.files.text import printable
from judgebox.judging.checkers.builtin import tokens
from judgebox.judging.checkers.builtin.tolerance import first_beyond
from judgebox.problems.comparison import EXACT, Comparison

Stream = Callable[[], Iterable[bytes]]

_TRAILING = b" \t\n\v\f\r\0"
"""What Judge0 drops from the end of a line."""
_SHOWN = 60
"""The maximum number of bytes of a token that a message holds."""


def first_difference(output: Stream, answer: Stream, how: Comparison = EXACT) -> str | None:
    """Return None if the two have the same tokens, else one printable line on where they differ."""
    start = _start_of_unequal_bytes(tokens.blocks(output()), tokens.blocks(answer()))
    if start is None:
        return None
    if how.spacing == "trimmed":
        return first_difference(_trimmed(output), _trimmed(answer), how._replace(spacing="exact"))

    def rest(stream: Stream) -> Iterable[bytes]:
        pieces = tokens.blocks(stream(), start)
        return map(bytes.lower, pieces) if how.ignores_case else pieces

    index = _first_unequal_token(rest(output), rest(answer))
    if index is not None and (how.absolute, how.relative) != (None, None):
        index = _first_distant_token(rest(output), rest(answer), how)
    if index is None:
        return None if how.spacing == "tokens" else _first_unequal_gap(output, answer, how)
    deque(answer(), maxlen=0)  # A damaged answer may raise only at its end, and earns no WA.
    return _describe(_find(output, start, index), _find(answer, start, index))


def _trimmed(stream: Stream) -> Stream:
    """Return the text, held in memory, without whitespace at the end of its lines or of itself."""
    text = bytearray()
    for line in io.BytesIO(b"".join(stream()).rstrip(_TRAILING)):
        text += line.rstrip(_TRAILING) + b"\n"
    return lambda: (bytes(text),)


def _first_unequal_gap(output: Stream, answer: Stream, how: Comparison) -> str | None:
    def gaps(stream: Stream) -> Iterable[bytes]:
        outline = tokens.outline(tokens.blocks(stream()))
        return tokens.line_ends(outline) if how.spacing == "lines" else outline

    line = 1
    for a, b in tokens.aligned(gaps(output), gaps(answer)):
        line += a.count(b"\n", 0, tokens.common_length(a, b) if a != b else len(a))
        if a != b:
            what = "line breaks differ" if how.spacing == "lines" else "whitespace differs"
            return f"line {line}: the {what} from the answer's"
    return None


def _start_of_unequal_bytes(got: Iterable[bytes], expected: Iterable[bytes]) -> int | None:
    """Return an offset, not inside a token, up to which the two are the same; None if all is."""
    offset = start = 0
    for a, b in tokens.aligned(got, expected):
        same = a if a == b else a[: tokens.common_length(a, b)]
        if gap := tokens.after_last_gap(same):
            start = offset + gap
        if len(same) < max(len(a), len(b)):
            return start
        offset += len(same)
    return None


def _first_unequal_token(got: Iterable[bytes], expected: Iterable[bytes]) -> int | None:
    index = 0
    for a, b in tokens.aligned(tokens.squeezed(got), tokens.squeezed(expected)):
        if a != b:
            return index + a.count(b" ", 0, tokens.common_length(a, b))
        index += a.count(b" ")
    return None


def _first_distant_token(
    got: Iterable[bytes], expected: Iterable[bytes], how: Comparison
) -> int | None:
    index = 0
    for a, b in tokens.aligned(tokens.batches(got), tokens.batches(expected)):
        if not a or not b:
            return index
        if a != b and (beyond := first_beyond(a, b, how)) is not None:
            return index + beyond
        index += len(a)
    return None


@dataclass(frozen=True, slots=True)
class _Token:
    """A token of any length, held as its place in a stream."""

    stream: Stream
    offset: int

    def pieces(self) -> Iterator[bytes]:
        return tokens.first_token(tokens.blocks(self.stream(), self.offset))

    def line(self) -> int:
        line, left = 1, self.offset
        for chunk in self.stream():
            line += chunk.count(b"\n", 0, left)
            if (left := left - len(chunk)) <= 0:
                break
        return line

    def quoted(self, around: int = 0) -> str:
        """Return the token for a message, cut down to what surrounds an offset in it."""
        start = 0 if around < _SHOWN else around - _SHOWN // 2
        data = b""
        for piece in tokens.blocks(self.pieces(), start):
            data += piece
            if len(data) > _SHOWN + _SHOWN // 4:
                break
        begin = _character_start(data, 0) if start else 0
        end = _character_start(data, _SHOWN)
        before, after = "..." if start else "", "..." if data[end:] else ""
        return f'"{before}{printable(data[begin:end])}{after}"'


def _character_start(data: bytes, offset: int) -> int:
    """Move an offset forwards out of the middle of a UTF-8 character."""
    continuing = [byte & 0xC0 == 0x80 for byte in data[offset : offset + 3]]
    return offset + [*continuing, False].index(False)


def _find(stream: Stream, start: int, index: int) -> _Token | None:
    offset = tokens.locate(tokens.blocks(stream(), start), index)
    return None if offset is None else _Token(stream, start + offset)


def _describe(got: _Token | None, expected: _Token | None) -> str:
    if got and expected:
        same = 0
        for a, b in tokens.aligned(got.pieces(), expected.pieces()):
            same += tokens.common_length(a, b)
            if a != b:
                break
        return f"line {got.line()}: expected {expected.quoted(same)}, got {got.quoted(same)}"
    if got:
        return f"line {got.line()}: expected the end of the output, got {got.quoted()}"
    assert expected
    return f"line {expected.line()}: expected {expected.quoted()}, got the end of the output"
