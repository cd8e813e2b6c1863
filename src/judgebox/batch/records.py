"""Reading records from JSON Lines or from one JSON array, with or without gzip."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from judgebox.errors import InputError
from judgebox.files.text import clean_text, printable
from judgebox.files.tree import Entry
from judgebox.units import KiB, MiB, format_size

MAX_DEPTH = 200
MAX_RECORD = 256 * MiB
"""The maximum size of one line, and of a file that is one array."""
MAX_DIGITS = 1_000_000
"""APPS has numbers that are longer than Python reads by default."""

_OTHER_FORMATS = (b"PAR1", b"PK\x03\x04", b"ARROW", b"\x80", b"\x28\xb5\x2f\xfd")
"""How Parquet, zip, Arrow, pickle and zstd files start."""
_ONE_VALUE = re.compile(rb'\s*(?:\[ *[]{\n\t]|\{[ \t]*\n[ \t]*")')
"""The start of an array of records, or of one indented record."""


class Record(NamedTuple):
    """One line, or one item of an array. `text` is None where it is too long."""

    place: str
    """Where it is, for messages."""
    text: bytes | None

    def fields(self) -> dict[str, Any]:
        """Return its object. Raises `InputError` if it has none."""
        if self.text is None:
            raise InputError(f"it is above the maximum of {format_size(MAX_RECORD)}")
        value = parse(self.text)
        if _is_deep(self.text, value):
            raise InputError(f"it is nested deeper than {MAX_DEPTH}")
        if not isinstance(value, dict):
            raise InputError("it is no JSON object; write it as {...}")
        return value


def parse(text: bytes | str) -> Any:
    """Return a JSON value. Raises `InputError`."""
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(
            f"it is not valid JSON ({error.msg}, at character {error.pos + 1})"
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({printable(str(error)[:100])})") from None


def _is_deep(text: bytes, value: Any) -> bool:
    """Tell whether a value is nested so deeply that writing it out again could fail."""
    level = [value] if text.count(b"[") + text.count(b"{") > MAX_DEPTH else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        parts = (
            x.values() if isinstance(x, dict) else x for x in level if isinstance(x, dict | list)
        )
        level = list(chain.from_iterable(parts))
    return True


def read_records(entry: Entry) -> Iterator[Record]:
    """Yield a file's records. Raises `InputError` if it is neither JSON Lines nor JSON."""
    chunks = clean_text(_decompressed(entry))
    first = next(chunks, b"")
    if first.startswith(_OTHER_FORMATS):
        raise InputError(f"{entry.label} is not JSON; export it as JSON Lines, as with to_json()")
    chunks = chain([first], chunks)
    yield from _items(chunks, entry.label) if _ONE_VALUE.match(first) else _lines(chunks)


def _lines(chunks: Iterable[bytes]) -> Iterator[Record]:
    number, size = 1, 0
    held: list[bytes] = []
    for chunk in chain(chunks, [b"\n"]):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            if size + len(end) > MAX_RECORD:
                yield Record(f"line {number}", None)
            elif text := b"".join([*held, end]).strip():
                yield Record(f"line {number}", text.removeprefix(b"\xef\xbb\xbf"))
            number, size, held = number + 1, 0, []
        if (size := size + len(rest)) <= MAX_RECORD:
            held.append(rest)


def _items(chunks: Iterable[bytes], label: str) -> Iterator[Record]:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_RECORD:
            raise InputError(
                f"{label} is one value of over {format_size(MAX_RECORD)}; write it as JSON Lines"
            )
    try:
        value = json.loads(data, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{label} is not valid JSON ({printable(str(error)[:200])})") from None
    for number, item in enumerate(value if isinstance(value, list) else [value], 1):
        yield Record(f"item {number}", json.dumps(item).encode())


def _decompressed(entry: Entry) -> Iterator[bytes]:
    if not next(entry.chunks(), b"").startswith(b"\x1f\x8b"):
        yield from entry.chunks()
        return
    try:
        with gzip.open(entry.path or "") as file:
            yield from iter(lambda: file.read(256 * KiB), b"")
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{entry.label} is damaged or cut short; make it again") from None
