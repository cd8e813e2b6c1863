"""What is built once per toolchain to make compiling faster, such as a precompiled header.

It is built in the sandbox from the language's own files, never from a submission, and compiles
see it read-only. It is only ever a short cut: without it, compiling gives the same program.
"""

import fcntl
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from judgebox.errors import HostError
from judgebox.judging.cache import key_of, open_folder
from judgebox.judging.steps import Workshop, quota_of
from judgebox.languages.definition import Prepare
from judgebox.results import Status

MAX_PREPARED = 6

_given_up: set[Path] = set()


def prepared_folder(workshop: Workshop, step: Prepare) -> str | None:
    """Return the folder that `step` makes, or None while it cannot be had."""
    key = key_of(workshop.identity())[:32]
    try:
        root = open_folder("prepared")
        if found := _find(root, key):
            return found
        if root / key in _given_up:
            return None
        with (root / ".lock").open("w") as lock:
            # Whoever finds another at work compiles the slow way rather than wait.
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return _find(root, key) or _build(workshop, step, root, key)
    except (OSError, HostError):
        return None


def _find(root: Path, key: str) -> str | None:
    for folder in root.glob(f"{key}-*"):
        if folder.name == f"{key}-{_stamp(folder)}":
            os.utime(folder)
            return str(folder)
    return None


def _stamp(folder: Path) -> str:
    """Return a fingerprint of the files. It is part of the folder's name, so damage shows."""
    files = [(path.relative_to(folder), path.stat()) for path in sorted(folder.rglob("*"))]
    return key_of([(str(name), status.st_size, status.st_mtime_ns) for name, status in files])[:16]


def _build(workshop: Workshop, step: Prepare, root: Path, key: str) -> str | None:
    files = {name: text.encode() for name, text in step.files.items()}
    run = workshop.run(step, quota_of(step), files, {})
    _given_up.add(root / key)
    if run.status != Status.OK:
        return None
    _make_room(root, key)
    draft = root / "draft"
    try:
        _write(draft, {**files, **run.files})
        folder = draft.rename(root / f"{key}-{_stamp(draft)}")
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    _given_up.discard(root / key)
    return str(folder)


def _make_room(root: Path, key: str) -> None:
    folders = sorted(root.glob("[!.]*"), key=lambda folder: folder.stat().st_mtime_ns, reverse=True)
    for count, folder in enumerate(folders, start=2):
        if count > MAX_PREPARED or folder.name.startswith((key, "draft")):
            shutil.rmtree(folder, ignore_errors=True)


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files that will outlast a power cut, and that a run's own user may read."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
