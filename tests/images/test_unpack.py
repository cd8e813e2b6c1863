"""`--image`: unpacking an archive safely, and judging with it as the root."""

import gzip
import hashlib
import io
import json
import os
import random
import tarfile
from pathlib import Path

import pytest

from judgebox import JudgeboxError, Sandbox
from judgebox.images.store import open_image

EXAMPLE = Path(__file__).parents[2] / "examples/sum"


def tar_of(*members):
    """Each member is a name and its bytes, or a name, a type and a target."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, *rest in members:
            info, content = tarfile.TarInfo(name), b""
            if len(rest) == 2:
                info.type, info.linkname = rest[0], str(rest[1])
            else:
                content, info.size, info.mode = rest[0], len(rest[0]), 0o4700
            tar.addfile(info, io.BytesIO(content))
    return data.getvalue()


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def make(*layers, pack=bytes, **config):
        digests = [f"sha256:{hashlib.sha256(layer).hexdigest()}" for layer in layers]
        config = {"rootfs": {"diff_ids": digests}, "config": {"Env": ["A=b=c", "HOME=/"]}, **config}
        files = {f"{index}/layer.tar": pack(layer) for index, layer in enumerate(layers)}
        files["manifest.json"] = json.dumps([{"Config": "c", "Layers": list(files)}]).encode()
        (tmp_path / "image.tar").write_bytes(
            tar_of(*files.items(), ("c", json.dumps(config).encode()))
        )
        return str(tmp_path / "image.tar")

    return make


def listing(image):
    return sorted(str(path.relative_to(image.folder)) for path in Path(image.folder).rglob("*"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_whiteouts_hide_the_layers_below_and_not_their_own(archive, pack):
    lower = tar_of(("a/x", b""), ("a/y", b""), ("b/old", b""), ("b/c/old", b""), ("d/e", b""))
    upper = tar_of(
        ("a/.wh.x", b""), ("b/c/new", b""), ("b/.wh..wh..opq", b""), ("d", b"now a file"),
        ("dev", tarfile.CHRTYPE, ""), ("hard", tarfile.LNKTYPE, "d"),
    )  # fmt: skip
    image = open_image(archive(lower, upper, pack=pack))
    assert listing(image) == ["a", "a/y", "b", "b/c", "b/c/new", "d", "hard"]
    assert Path(image.folder, "hard").stat().st_mode & 0o7777 == 0o755
    assert image.env == {"A": "b=c"}


@pytest.mark.parametrize("way", ["absolute", "relative"])
def test_nothing_is_written_linked_or_removed_through_a_link(archive, tmp_path, way):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").write_text("mine")
    target = outside if way == "absolute" else "../" * 20 + str(outside)
    links = tar_of(("out", tarfile.SYMTYPE, target), ("file", tarfile.SYMTYPE, f"{target}/kept"))
    uses = [("out/new", b"x"), ("file", b"x"), ("out/.wh.kept", b""), ("out/.wh..wh..opq", b"")]
    image = open_image(archive(links, tar_of(*uses)))
    assert Path(f"{image.folder}{outside}/new").exists()
    with pytest.raises(JudgeboxError):
        open_image(archive(links, tar_of(("hard", tarfile.LNKTYPE, "out/kept"))))
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("kept", "mine")]


@pytest.mark.parametrize(
    ("name", "config", "words"),
    [
        ("../../escaped", {}, "has .. in its name"),
        ("a/.wh...", {}, "names no file"),
        ("a/" * 200 + "a", {}, "nested deeper"),
        ("a", {"rootfs": {"diff_ids": ["sha256:0"]}}, "do not match their digests"),
        ("a", {"architecture": "s390x"}, "is for s390x"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_archive_is_refused_and_leaves_nothing(archive, tmp_path, name, config, words):
    with pytest.raises(JudgeboxError, match=words):
        open_image(archive(tar_of((name, b"")), **config))
    assert {path.name for path in tmp_path.glob("cache/judgebox/images/*")} <= {".lock"}


def test_an_image_is_unpacked_once(archive):
    path = archive(tar_of(("a", b"")))
    os.remove(f"{open_image(path).folder}/a")
    assert listing(open_image(path)) == []


def test_a_damaged_archive_raises_nothing_but_our_error(archive):
    seeded, refused = random.Random(5), 0
    for number in range(150):
        path = Path(archive(tar_of((f"a/{number}", b"x"), ("l", tarfile.SYMTYPE, "a"))))
        data = bytearray(path.read_bytes())
        for place in seeded.sample([at for at, byte in enumerate(data) if byte], 2):
            data[place] = seeded.randrange(256)
        path.write_bytes(data)
        try:
            open_image(str(path))
        except JudgeboxError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("name", ["solution.c", "solution.cpp", "solution.java", "solution.py"])
def test_the_images_toolchains_judge(base, name):
    with Sandbox(image=base) as sandbox:
        assert sandbox.judge(EXAMPLE / name, EXAMPLE / "tests").verdict == "AC"


def test_the_hosts_toolchains_are_not_the_images(base, cli):
    rows = json.loads(cli("languages", "--json", env={"JUDGEBOX_IMAGE": base}).stdout)
    assert {row["name"] for row in rows if row["available"]} == {
        "bash",
        "c",
        "cpp",
        "java",
        "python",
    }
    done = cli("run", "--image", base, "python3", "-c", "import sys; print(sys.executable)")
    assert done.stdout == "/usr/bin/python3\n"


def test_an_empty_hosts_file_is_filled_and_no_link_is_followed_out(archive, tmp_path):
    def hosts(*members):
        return Path(open_image(str(archive(tar_of(*members)))).folder, "etc/hosts")

    assert hosts(("etc/hosts", b"")).read_text().startswith("127.0.0.1 localhost")
    assert hosts(("etc/hosts", b"own")).read_text() == "own"
    hosts(("etc/hosts", tarfile.SYMTYPE, tmp_path / "outside"))
    assert not (tmp_path / "outside").exists()
