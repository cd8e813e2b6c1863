"""Streams of whitespace-separated tokens, in constant memory however long a token or a gap is.

All the work on single bytes is left to the methods of `bytes`, which is what makes it fast.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

from judgebox.units import KiB

BLOCK = 64 * KiB
"""The size of the pieces that are handled, and the longest token that `batches` yields as it is."""

_TO_SPACES = bytes.maketrans(b"\t\n\v\f\r", b"     ")
_TOKEN = re.compile(rb"\S+")
_Run = TypeVar("_Run", bytes, list[bytes])


def blocks(chunks: Iterable[bytes], start: int = 0) -> Iterator[bytes]:
    """Yield the bytes from `start` on, in pieces of 1 to `BLOCK` bytes."""
    for chunk in chunks:
        for offset in range(start, len(chunk), BLOCK):
            yield chunk[offset : offset + BLOCK]
        start = max(0, start - len(chunk))


def aligned(left: Iterable[_Run], right: Iterable[_Run]) -> Iterator[tuple[_Run, _Run]]:
    """Yield stretches of equal length. If one side ends first, its last stretch is empty."""
    lefts, rights = filter(None, left), filter(None, right)
    a, b = next(lefts, None), next(rights, None)
    while a and b:
        size = min(len(a), len(b))
        yield a[:size], b[:size]
        a, b = a[size:] or next(lefts, None), b[size:] or next(rights, None)
    if a:
        yield a, a[:0]
    elif b:
        yield b[:0], b


def common_length(a: bytes, b: bytes) -> int:
    """Return the length of the longest prefix that the two share."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


def after_last_gap(data: bytes) -> int:
    """Return the offset just past the last whitespace, or 0 if there is none."""
    return max(map(data.rfind, b" \t\n\v\f\r")) + 1


def squeezed(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the same tokens with exactly one space after each, and no other whitespace."""
    in_token = False
    for piece in pieces:
        piece = _with_single_spaces(piece)
        if piece := piece if in_token else piece.removeprefix(b" "):
            in_token = not piece.endswith(b" ")
            yield piece
    if in_token:
        yield b" "


def _with_single_spaces(piece: bytes) -> bytes:
    """Make each gap one space, the cheapest way for the widest. `rfind` outruns `in` here."""
    piece = piece.translate(_TO_SPACES)
    if piece.rfind(b"  ") < 0:
        return piece
    if piece.rfind(b"   ") < 0:
        return piece.replace(b"  ", b" ")
    # The dots keep a gap at either end from being dropped.
    return b" ".join((b".%b." % piece).split())[1:-1]


def outline(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the same whitespace, with each token as one x."""
    in_token = False
    for piece in pieces:
        piece = _TOKEN.sub(b"x", piece)
        yield piece.removeprefix(b"x") if in_token else piece
        in_token = piece.endswith(b"x")


def line_ends(outlined: Iterable[bytes]) -> Iterator[bytes]:
    """Yield an outline with no whitespace but its newlines, less those after the last token."""
    pending = 0
    for piece in outlined:
        piece = piece.translate(None, b" \t\v\f\r")
        if text := piece.rstrip(b"\n"):
            yield from (b"\n" * min(left, BLOCK) for left in range(pending, 0, -BLOCK))
            yield text
            pending = 0
        pending += len(piece) - len(text)


def batches(pieces: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yield the tokens in lists. One longer than `BLOCK` is replaced by its digest."""
    import hashlib

    partial, digest = b"", None
    for piece in chain(pieces, [b" "]):
        tokens = piece.split()
        if not piece[:1].isspace():
            partial += tokens.pop(0)
        if digest or len(partial) > BLOCK:
            digest = digest or hashlib.sha256()
            digest.update(partial)
            partial = b""
        if after_last_gap(piece):
            # No real token holds a space, so none can pass for a digest.
            if first := b"sha256 " + digest.digest() if digest else partial:
                tokens.insert(0, first)
            partial, digest = b"" if piece[-1:].isspace() else tokens.pop(), None
            yield tokens


def locate(pieces: Iterable[bytes], index: int) -> int | None:
    """Return the offset at which the token with this index starts, if there is one."""
    offset, in_token = 0, False
    for piece in pieces:
        spaced = piece.translate(_TO_SPACES)
        fresh = spaced.partition(b" ")[2] if in_token else spaced
        count = len(fresh.split())
        if index < count:
            return offset + len(piece) - len(fresh.split(maxsplit=index)[-1])
        index -= count
        offset += len(piece)
        in_token = not spaced.endswith(b" ")
    return None


def first_token(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the bytes up to the first whitespace."""
    for piece in pieces:
        token, gap, _ = piece.translate(_TO_SPACES).partition(b" ")
        yield token
        if gap:
            return
