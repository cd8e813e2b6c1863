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
from judgebox.judging.programs.cache import cache_folder, key_of, open_folder, open_public_folder
from judgebox.judging.programs.executor import Executor, own_files
from judgebox.languages.definition import Prepare
from judgebox.results import Status

MAX_PREPARED = 12

_LONGEST_WAIT = 120

_failed: set[Path] = set()


def prepared_folder(executor: Executor, step: Prepare) -> str | None:
    """Return the folder that `step` makes, or None while it cannot be had."""
    key = key_of(executor.identity(step))[:32]
    try:
        root = _root(executor)
        if found := _find(root, key):
            return found
        if root / key in _failed:
            return None
        # Private, since whoever can open it can hold it.
        with open(os.open(root / ".lock", os.O_WRONLY | os.O_CREAT, 0o600), "w") as lock:
            _take(lock, executor, step)
            return _find(root, key) or _build(executor, step, root, key)
    except (OSError, HostError):
        return None


def _root(executor: Executor) -> Path:
    with contextlib.suppress(OSError):
        if executor.runner.reaches(str(root := open_folder("prepared"))):
            return root
    if os.geteuid() == 0 and not executor.runner.reaches(str(cache_folder("prepared"))):
        root = open_public_folder("prepared")
        if executor.runner.reaches(str(root)):
            return root
    raise PermissionError("runs can reach no cache")


def _take(lock: IO[str], executor: Executor, step: Prepare) -> None:
    """Take the lock, or raise `OSError` so that this compile does without the short cut."""
    deadline = time.monotonic() + (_LONGEST_WAIT if step.wait else 0)
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if executor.cancel:
            executor.cancel.check()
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


def _build(executor: Executor, step: Prepare, root: Path, key: str) -> str | None:
    run = executor.build(step, {}, {})
    _failed.add(root / key)
    if run.status != Status.OK or not run.files:
        return None
    _make_room(root, key)
    draft = root / "draft"
    try:
        _write(draft, {**own_files(step), **run.files})
        folder = draft.rename(root / f"{key}-{_stamp(draft)}")
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    _failed.discard(root / key)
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
