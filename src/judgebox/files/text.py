"""Normalising the text of files, and escaping text for terminals and messages."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from judgebox.errors import InputError
from judgebox.units import KiB

_HEAD = 64 * KiB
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
    from json import detect_encoding

    rest, first = iter(chunks), b""
    while len(first) < _HEAD and (chunk := next(rest, None)) is not None:
        first += chunk
    head, encoding = first[:_HEAD], detect_encoding(first)
    # These two names stand for a byte-order mark. Data without one is never decoded.
    is_wide = encoding in ("utf-16", "utf-32")
    try:
        if is_wide:
            head = codecs.getincrementaldecoder(encoding)().decode(head, len(head) < _HEAD).encode()
        is_binary = len(head.translate(None, _NEVER_IN_TEXT)) < len(head)
    except UnicodeDecodeError:
        is_binary = True
    if is_binary:
        yield from chain([first], rest)
        return
    text: Iterable[bytes] = chain([first.removeprefix(codecs.BOM_UTF8)], rest)
    if is_wide:
        text = map(str.encode, codecs.iterdecode(text, encoding))
    try:
        yield from _with_lf(text, ends_lines_with_cr=b"\r" in head[:-1] and b"\n" not in head)
    except UnicodeDecodeError as error:
        raise InputError(
            f"the text starts as {encoding.upper()} but is damaged ({error.reason}); "
            "save it again as UTF-8"
        ) from None


def _with_lf(chunks: Iterable[bytes], *, ends_lines_with_cr: bool) -> Iterator[bytes]:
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
    return unusual.sub(lambda run: "".join(map(_escaped, run[0])), text)


def _escaped(character: str) -> str:
    if character.isprintable():
        return character
    code = ord(character)
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:  # Python holds an invalid byte as U+DC00 + byte.
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
