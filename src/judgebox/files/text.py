"""Text on its way in from a file, and on its way out to a terminal."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from judgebox.errors import InputError
from judgebox.units import KiB

_HEAD = 64 * KiB
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NEVER_IN_TEXT = bytes([*range(0x07), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
_DOS_END = b"\x1a"

_UNUSUAL = re.compile(r"[^ -~]+")
_UNUSUAL_IN_LINES = re.compile(r"[^ -~\n\t]+")
_LIKE_AN_ESCAPE = re.compile(r"\\(?=x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")


def clean_text(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield text with no byte-order mark or closing Ctrl-Z, with LF line ends and a final newline.

    UTF-16 and UTF-32 with a mark become UTF-8. Data whose first 64 KiB are plainly binary passes
    unaltered. Raises `InputError` for UTF-16 or UTF-32 that is damaged further in.
    """
    head, chunks = _peek(chunks)
    encoding = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
    sample = _try_as_utf8(head, encoding) if encoding else head
    if sample is None or len(sample.translate(None, _NEVER_IN_TEXT)) < len(sample):
        yield from chunks
        return
    if encoding:
        chunks = _as_utf8(chunks, encoding)
    elif head.startswith(codecs.BOM_UTF8):
        chunks = chain([next(chunks).removeprefix(codecs.BOM_UTF8)], chunks)
    ends_lines_with_cr = b"\r" in sample[:-1] and b"\n" not in sample
    yield from _with_lf(chunks, ends_lines_with_cr)


def _peek(chunks: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the head of a stream, and the stream with all of that head in its first chunk."""
    rest = iter(chunks)
    first = b""
    for chunk in rest:
        first += chunk
        if len(first) >= _HEAD:
            break
    return first[:_HEAD], chain([first], rest)


def _try_as_utf8(head: bytes, encoding: str) -> bytes | None:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(head, len(head) < _HEAD).encode()
    except UnicodeDecodeError:
        return None


def _as_utf8(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    try:
        yield from map(str.encode, codecs.iterdecode(chunks, encoding))
    except UnicodeDecodeError as error:
        raise InputError(
            f"the text starts as {encoding.upper()} but is damaged ({error.reason}); "
            "save it again as UTF-8"
        ) from None


def _with_lf(chunks: Iterable[bytes], ends_lines_with_cr: bool) -> Iterator[bytes]:
    held = b""  # A CR whose LF may open the next chunk, or a Ctrl-Z that may end the file.
    last = b"\n"
    for chunk in chunks:
        chunk, held = held + chunk, b""
        if chunk.endswith((b"\r", _DOS_END)):
            chunk, held = chunk[:-1], chunk[-1:]
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n")
            if ends_lines_with_cr:
                chunk = chunk.replace(b"\r", b"\n")
        if chunk:
            last = chunk[-1:]
            yield chunk
    if held == b"\r" or last != b"\n":
        yield b"\n"


def printable(data: bytes | str, *, multiline: bool = False) -> str:
    r"""Return bytes or a name as text that is safe on a terminal and in JSON.

    A control or invalid byte becomes `\xNN`, and any other invisible character `\uNNNN` or
    `\UNNNNNNNN`. A backslash that would read as one of these becomes `\x5c`, so the bytes can be
    recovered; for the same reason, apply this only once. `multiline` keeps newlines and tabs.
    """
    text = data if isinstance(data, str) else data.decode(errors="surrogateescape")
    text = _LIKE_AN_ESCAPE.sub(r"\\x5c", text)
    unusual = _UNUSUAL_IN_LINES if multiline else _UNUSUAL
    return unusual.sub(lambda run: "".join(map(_visible, run[0])), text)


def _visible(character: str) -> str:
    if character.isprintable():
        return character
    code = ord(character)
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:  # Python holds an invalid byte as U+DC00 + byte.
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
