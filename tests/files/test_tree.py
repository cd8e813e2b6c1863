import os
import random
import struct
import tracemalloc
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from judgebox.errors import InputError
from judgebox.files.tree import ANYWHERE, SizeLimits, file_entry, is_tree, open_tree

METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
FLAGS, METHOD, SIZE = 8, 10, 24  # Offsets in a zip's index entry.


def make_folder(path, files):
    for name, data in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)
    return path


def make_zip(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive, warnings.catch_warnings(action="ignore"):
        for name, data in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, data)
    return path


def patch_index(path, offset, value):
    data = bytearray(path.read_bytes())
    start = data.rindex(b"PK\1\2") + offset
    data[start : start + len(value)] = value
    path.write_bytes(data)


def zip_link(name):
    info = zipfile.ZipInfo(name)
    info.external_attr = 0o120777 << 16
    return info


def contents(path, **options):
    return {name: entry.read() for name, entry in open_tree(path, **options).files.items()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "-it's é"


@pytest.fixture(params=[make_folder, make_zip])
def make(request, path):
    return lambda files: request.param(path, files)


def test_files_are_listed_without_junk(make):
    junk = ".DS_Store __MACOSX/a b/._c b/THUMBS.DB desktop.ini .git/HEAD __pycache__/a.pyc a~"
    files = {"a": b"1", "b/c": b""}
    assert contents(make(files | dict.fromkeys(junk.split(), b"x"))) == files


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        (SizeLimits(files=1), "limit of 1 files"),
        (SizeLimits(depth=1), "deeper than the limit of 1"),
        (SizeLimits(file_size=2), "limit of 2 B for one file"),
        (SizeLimits(total_size=5), "limit of 5 B"),
    ],
)
def test_bounds(make, bounds, message):
    path = make({"a": b"123", "b/c/d": b"456"})
    assert len(contents(path, bounds=SizeLimits(files=4, depth=2, file_size=3, total_size=6))) == 2
    with pytest.raises(InputError, match=message):
        open_tree(path, bounds=bounds)


def test_threads_share_an_entry_and_no_descriptor_stays_open(make):
    data = random.Random(0).randbytes(700_000)
    path = make({"a": data})
    before = len(os.listdir("/proc/self/fd"))
    entry = open_tree(path).files["a"]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: entry.read(), range(8))) == {data}
    next(entry.chunks())
    assert entry.size == len(data)
    assert len(os.listdir("/proc/self/fd")) <= before


def test_paths_that_are_no_tree(path):
    with pytest.raises(InputError, match="does not exist"):
        open_tree(path)
    with pytest.raises(InputError, match="no path can"):
        open_tree(Path("a\0"))
    path.write_bytes(b"PK is not enough")
    assert not is_tree(path)
    with pytest.raises(InputError, match="neither a folder nor a zip"):
        open_tree(path)


def test_a_single_file(path):
    path.write_bytes(b"abc")
    entry = file_entry(path)
    assert (entry.read(), entry.size, entry.path) == (b"abc", 3, path.resolve())
    with pytest.raises(InputError, match="over the limit"):
        file_entry(path, bounds=SizeLimits(file_size=2))
    with pytest.raises(InputError, match="is a folder"):
        file_entry(path.parent)


@pytest.mark.timeout(10)
def test_pipes_are_refused_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for attempt in (open_tree, file_entry, is_tree):
        with pytest.raises(InputError, match="pipe is a pipe"):
            attempt(tmp_path / "pipe")
    with pytest.raises(InputError, match="pipe is a pipe"):
        open_tree(tmp_path)


def test_an_unreadable_file(path, monkeypatch):
    make_folder(path, {"a": b""})
    (path / "a").chmod(0)
    if os.geteuid() == 0:
        monkeypatch.setattr(os, "access", lambda *_, **__: False)
    with pytest.raises(InputError, match=r"a cannot be read.*permissions"):
        open_tree(path)


def test_a_name_that_is_not_utf8_has_a_printable_label(path):
    name = os.fsdecode(b"caf\xe9\x1b")
    assert open_tree(make_folder(path, {name: b""})).files[name].label.endswith(r"caf\xe9\x1b")


@pytest.mark.parametrize("target", ["../answers/1.ans", "../answers"])
def test_links_lead_outside_only_when_allowed(tmp_path, target):
    make_folder(tmp_path, {"answers/1.ans": b"42", "answer/main.c": b""})
    (tmp_path / "answer/link").symlink_to(target)
    with pytest.raises(InputError, match="link links outside"):
        open_tree(tmp_path / "answer")
    assert b"42" in contents(tmp_path / "answer", reach=ANYWHERE).values()


def test_links_inside_are_followed(path):
    make_folder(path, {"d/a": b"1"})
    (path / "b").symlink_to("d/a")
    (path / "e").symlink_to("d")
    assert contents(path) == {"b": b"1", "d/a": b"1", "e/a": b"1"}


@pytest.mark.parametrize(
    ("target", "message"),
    [("link", "loop of links"), (".", "holds it"), ("..", "holds it"), ("gone", "to nothing")],
)
def test_bad_links(path, target, message):
    path.mkdir()
    (path / "link").symlink_to(target)
    with pytest.raises(InputError, match=message):
        open_tree(path, reach=ANYWHERE)


@pytest.mark.timeout(10)
@pytest.mark.parametrize("swap", [os.mkfifo, lambda path: path.symlink_to("../secret")])
def test_a_file_swapped_after_listing_is_not_read(tmp_path, swap):
    make_folder(tmp_path, {"secret": b"42", "tree/a": b"11"})
    entry = open_tree(tmp_path / "tree").files["a"]
    entry.path.unlink()
    swap(entry.path)
    with pytest.raises(InputError, match="changed while"):
        entry.read()


def test_a_file_cut_while_it_is_read(path):
    path.write_bytes(bytes(600_000))
    chunks = file_entry(path).chunks()
    next(chunks)
    os.truncate(path, 300_000)
    with pytest.raises(InputError, match="changed while"):
        list(chunks)


@pytest.mark.parametrize("method", METHODS)
def test_zip_methods(path, method):
    files = {"empty": b"", "flat": bytes(1 << 20), "noise": random.Random(0).randbytes(300_000)}
    assert contents(make_zip(path, files, method)) == files


def test_a_zip_loses_its_one_wrapping_folder(path):
    files = {"top/": b"", "top/a": b"1", "top\\d\\b": b"2", "./top//c": b"3", "__MACOSX/x": b""}
    assert contents(make_zip(path, files)) == {"a": b"1", "c": b"3", "d/b": b"2"}
    assert open_tree(path).files["a"].path is None


@pytest.mark.parametrize("written", [b"\xc3\xa9", b"\x82\x82"])
def test_zip_names_with_no_declared_encoding(path, written):
    path.write_bytes(make_zip(path, {"@@": b""}).read_bytes().replace(b"@@", written))
    assert set("".join(contents(path))) == {"é"}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["../a"], "outside the zip"),
        (["a\\..\\..\\b"], "outside the zip"),
        (["/etc/a"], "outside the zip"),
        (["C:\\a"], "outside the zip"),
        (["a/b", "a\\b"], "twice"),
        (["a", "a/b"], "both a file and a folder"),
        (["1" * 5000], "name over"),
    ],
)
def test_bad_zip_names(path, names, message):
    with pytest.raises(InputError, match=message):
        open_tree(make_zip(path, [(name, b"") for name in names]))


def test_links_in_a_zip(path):
    files = [("a", b"1"), (zip_link("d/b"), b"../a"), (zip_link("c"), b"d/b")]
    assert contents(make_zip(path, files)) == {"a": b"1", "c": b"1", "d/b": b"1"}
    for target in (b"/etc/passwd", b"../a", b"link"):
        with pytest.raises(InputError, match="links to no file"):
            open_tree(make_zip(path, [("a", b""), (zip_link("link"), target)]))


@pytest.mark.parametrize(
    ("offset", "value", "message"), [(FLAGS, b"\1", "encrypted"), (METHOD, b"\x09", "unsupported")]
)
def test_zips_that_cannot_be_unpacked(path, offset, value, message):
    patch_index(make_zip(path, {"a": b"1"}), offset, value)
    with pytest.raises(InputError, match=message):
        open_tree(path)


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_zip_that_understates_a_size_is_stopped_at_once(path, method):
    patch_index(make_zip(path, {"a": bytes(96 << 20)}, method), SIZE, struct.pack("<I", 10))
    chunks = open_tree(path).files["a"].chunks()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="damaged"):
            next(filter(None, chunks))
        assert tracemalloc.get_traced_memory()[1] < (80 if method == zipfile.ZIP_LZMA else 4) << 20
    finally:
        tracemalloc.stop()


def test_a_huge_lzma_dictionary_is_refused(path):
    data = bytearray(make_zip(path, {"a": b"1"}, zipfile.ZIP_LZMA).read_bytes())
    data[36:40] = struct.pack("<I", 1 << 30)
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        contents(path)


def test_a_zip_with_a_huge_index(path):
    make_zip(path, {f"__MACOSX/{number:04000}": b"" for number in range(600)})
    with pytest.raises(InputError, match="list of files over the limit"):
        open_tree(path, bounds=SizeLimits(files=10))


@pytest.mark.parametrize("method", METHODS)
def test_a_damaged_zip_is_an_input_error_or_reads_right(path, method):
    data = b"some text " * 5
    whole = make_zip(path, {"a": data}, method).read_bytes()
    cuts = [whole[:end] for end in range(len(whole))]
    flips = [
        whole[:at] + bytes([whole[at] ^ bits]) + whole[at + 1 :]
        for at in range(len(whole))
        for bits in (1, 0xFF)
    ]
    for damaged in cuts + flips:
        path.write_bytes(damaged)
        try:
            assert set(contents(path).values()) <= {data}
        except InputError:
            continue
