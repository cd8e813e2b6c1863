"""The cache of unpacked images, each named by its digest."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from judgebox.errors import HostError, InputError
from judgebox.files.rooted import resolve_in
from judgebox.files.text import printable
from judgebox.images import engine
from judgebox.images.archive import ImageConfig, open_archive
from judgebox.judging.programs.cache import cache_folder, open_folder
from judgebox.linux import libc
from judgebox.sandbox.filesystem.root import HOSTNAME
from judgebox.sandbox.job import Image

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_SET_BY_SANDBOX = ("HOME", "TMPDIR", "HOSTNAME")


def open_image(name: str) -> Image:
    """Return the image in the archive `name`, if that is a file, and else the engine's."""
    label = printable(name)
    if os.path.isfile(name):
        with open_archive(name, label) as archive:
            return _cached(archive.description, label, archive.unpack)
    if name.startswith(("/", ".", "~")) or name.endswith((".tar", ".tgz", ".gz", ".xz")):
        raise InputError(f"the image archive {label} is no file; check the path")
    facts = engine.inspect_image(name)
    env = (facts.get("Config") or {}).get("Env") or []

    def unpack(root: str) -> None:
        engine.call("save", "--output", f"{root}.tar", facts["Id"])
        with open_archive(f"{root}.tar", label) as archive:
            archive.unpack(root)

    layers = facts["RootFS"].get("Layers") or []
    return _cached(ImageConfig(layers, env, facts.get("Architecture", "")), label, unpack)


def _cached(image: ImageConfig, label: str, unpack: Callable[[str], None]) -> Image:
    here = _ARCHITECTURES.get(os.uname().machine, "")
    if image.architecture not in ("", here):
        raise InputError(f"{label} is for {printable(image.architecture)}; use one for {here}")
    try:
        folder = open_folder("images") / image.digest()
        if not folder.exists():
            _unpack_once(folder, unpack)
    except OSError as error:
        raise HostError(
            f"cannot unpack {label} in {cache_folder('images')}: {error.strerror or error}; "
            "name a folder with room in XDG_CACHE_HOME"
        ) from None
    pairs = (text.partition("=")[::2] for text in image.env)
    env = {name: value for name, value in pairs if name and name not in _SET_BY_SANDBOX}
    return Image(os.path.realpath(folder), env)


def _unpack_once(folder: Path, unpack: Callable[[str], None]) -> None:
    """Unpack into `folder` atomically: it appears whole or not at all, even after a power cut."""
    draft = folder.with_name(".draft")
    with folder.with_name(".lock").open("w") as lock, contextlib.ExitStack() as stack:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.exists():
            return
        shutil.rmtree(draft, ignore_errors=True)
        stack.callback(shutil.rmtree, draft, ignore_errors=True)
        (draft / "root").mkdir(parents=True)
        (draft / "root").chmod(0o755)
        unpack(os.path.realpath(draft / "root"))
        (draft / "root.tar").unlink(missing_ok=True)
        _name_localhost(draft / "root")
        libc().syncfs(lock.fileno())
        (draft / "root").rename(folder)


def _name_localhost(root: Path) -> None:
    """Write /etc/hosts if the image leaves that to its engine, as nearly all do."""
    with contextlib.suppress(OSError):
        hosts = Path(resolve_in(os.path.realpath(root), "/etc/hosts"))
        if not (hosts.exists() and hosts.stat().st_size):
            hosts.write_text(f"127.0.0.1 localhost {HOSTNAME}\n")
            hosts.chmod(0o644)
