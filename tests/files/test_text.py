import codecs
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgebox.errors import InputError
from judgebox.files.text import clean_text, printable

TEXT = "3 é\n\n\U0001f600 x\n"


def cleaned(data, size=1 << 18):
    return b"".join(clean_text(data[start : start + size] for start in range(0, len(data), size)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("copies", "size"), [(1, 1), (10_000, 997)])
def test_every_way_of_saving_gives_the_same_bytes(encoding, newline, copies, size):
    for text in (TEXT * copies, (TEXT * copies)[:-1]):
        saved = ("\ufeff" + text.replace("\n", newline)).encode(encoding)
        assert cleaned(saved, size) == TEXT.encode() * copies


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", b""),
        (codecs.BOM_UTF8, b""),
        (codecs.BOM_UTF16_LE, b""),
        (b"a \n\n", b"a \n\n"),
        (b"a\rb\n", b"a\rb\n"),
        (b"a\r", b"a\n"),
        (b"a\n\r", b"a\n\n"),
        (b"42\r\n\x1a", b"42\n"),
        (b"42\x1a", b"42\n"),
        (b"4\x1a2\n", b"4\x1a2\n"),
        (b"caf\xe9\r\n", b"caf\xe9\n"),
    ],
)
def test_edges(data, expected):
    assert cleaned(data) == expected


@pytest.mark.parametrize(
    "data",
    [b"a\0\r\nb", b"\x89PNG\r\n\x1a\n\x01", b"\xff\xfe\0\xd8\r\n", b"\xff\xfe\1\0\r\0\n\0"],
)
def test_binary_passes_unaltered(data):
    assert cleaned(data, 1) == data


def test_utf16_that_is_damaged_further_in():
    with pytest.raises(InputError, match=r"UTF-16.*save it again"):
        cleaned(("1\n" * 50_000).encode("utf-16") + b"\n")


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        ("naïve 名前 printf('\\n')", "naïve 名前 printf('\\n')"),
        (b"\0\x1b[2J\x7f\xff\r\n", r"\x00\x1b[2J\x7f\xff\x0d\x0a"),
        ("\u202e\x9b\u2028\ud800\udcff\U000e0001", r"\u202e\u009b\u2028\ud800\xff\U000e0001"),
        (rb"\x00", r"\x5cx00"),
    ],
    ids=["plain", "bytes", "invisible", "lookalike"],
)
def test_printable(data, shown):
    assert printable(data) == shown


def test_multiline_keeps_newlines_and_tabs_only():
    assert printable(b"a\tb\r\n", multiline=True) == "a\tb\\x0d\n"


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.binary(max_size=3) | st.sampled_from([b"\\", b"x00", b"u202e", b"\xc2\x9b"])))
def test_printable_is_safe_and_loses_nothing(pieces):
    def restore(escape):
        code = int(escape[1][1:], 16)
        return bytes([code]) if escape[1].startswith(b"x") else chr(code).encode()

    data = b"".join(pieces)
    shown = json.loads(json.dumps(printable(data), ensure_ascii=False).encode())
    assert shown.isprintable()
    assert re.sub(rb"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})", restore, shown.encode()) == data
