"""What is built once per toolchain to make compiling faster, such as a precompiled header.

It is built in the sandbox from the language's own files, never from a submission, and compiles
see it read-only. It is only ever a short cut: without it, compiling gives the same program.
"""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from judgebox.errors import HostError
from judgebox.judging.cache import cache_folder, key_of, open_folder, open_public_folder
from judgebox.judging.steps import Workshop, own_files
from judgebox.languages.definition import Prepare
from judgebox.results import Status

MAX_PREPARED = 12

_LONGEST_WAIT = 120

_given_up: set[Path] = set()


def prepared_folder(workshop: Workshop, step: Prepare) -> str | None:
    """Return the folder that `step` makes, or None while it cannot be had."""
    key = key_of(workshop.identity())[:32]
    try:
        root = _root(workshop)
        if found := _find(root, key):
            return found
        if root / key in _given_up:
            return None
        # Private, since whoever can open it can hold it.
        with open(os.open(root / ".lock", os.O_WRONLY | os.O_CREAT, 0o600), "w") as lock:
            _take(lock, workshop, step)
            return _find(root, key) or _build(workshop, step, root, key)
    except (OSError, HostError):
        return None


def _root(workshop: Workshop) -> Path:
    with contextlib.suppress(OSError):
        if workshop.runner.reaches(str(root := open_folder("prepared"))):
            return root
    if os.geteuid() == 0 and not workshop.runner.reaches(str(cache_folder("prepared"))):
        root = open_public_folder("prepared")
        if workshop.runner.reaches(str(root)):
            return root
    raise PermissionError("runs can reach no cache")


def _take(lock: IO[str], workshop: Workshop, step: Prepare) -> None:
    """Whoever finds another at work compiles the slow way, unless waiting is the quicker."""
    deadline = time.monotonic() + (_LONGEST_WAIT if step.wait else 0)
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if workshop.cancel:
            workshop.cancel.check()
        time.sleep(0.05)
    return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _find(root: Path, key: str) -> str | None:
    for folder in root.glob(f"{key}-*"):
        if folder.name == f"{key}-{_stamp(folder)}":
            os.utime(folder)
            return str(folder)
    return None


def _stamp(folder: Path) -> str:
    """Return a fingerprint of the files. It is part of the folder's name, so damage shows."""
    paths = sorted(f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    files = [(path.removeprefix(str(folder)), os.stat(path)) for path in paths]
    return key_of([(name, status.st_size, status.st_mtime_ns) for name, status in files])[:16]


def _build(workshop: Workshop, step: Prepare, root: Path, key: str) -> str | None:
    run = workshop.build(step, {}, {})
    _given_up.add(root / key)
    if run.status != Status.OK or not run.files:
        return None
    _make_room(root, key)
    draft = root / "draft"
    try:
        _write(draft, {**own_files(step), **run.files})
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
