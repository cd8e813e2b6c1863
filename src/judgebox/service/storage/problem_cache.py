"""A worker's cache of problem archives, each fetched once and named by its SHA-256."""

import fcntl
import hashlib
import os
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from judgebox.errors import HostError
from judgebox.problems.loading import load_problem
from judgebox.problems.problem import Problem
from judgebox.service.telemetry import log_event

_KEEP_UNUSED = 7 * 24 * 3600


class ProblemCache:
    """Calls `fetch` with the digest of a missing archive. Processes may share the folder."""

    def __init__(self, folder: Path, fetch: Callable[[str], bytes]) -> None:
        self._folder, self._fetch = folder, fetch
        self._read = lru_cache(maxsize=64)(lambda path, _inode, **how: load_problem(path, **how))

    def problem(self, digest: str, *, raw_input: bool) -> Problem:
        """Return the problem in an archive."""
        path = self.path(digest)
        return self._read(path, path.stat().st_ino, raw_input=raw_input)

    def path(self, digest: str) -> Path:
        """Return the file that holds an archive. Raises `HostError`, or what `fetch` does."""
        path = self._folder / f"{bytes.fromhex(digest).hex()}.zip"
        try:
            if not path.exists():
                self._folder.mkdir(mode=0o700, exist_ok=True)
                with open(self._folder / "lock", "w") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    if not path.exists():
                        self._download(digest, path)
            os.utime(path)
        except OSError as error:
            raise HostError(f"cannot keep a problem in {self._folder}: {error.strerror}") from None
        return path

    def _download(self, digest: str, path: Path) -> None:
        for old in self._folder.glob("*.zip"):
            if old.stat().st_mtime < time.time() - _KEEP_UNUSED:
                old.unlink()
        data = self._fetch(digest)
        if hashlib.sha256(data).hexdigest() != digest:
            raise HostError("the stored problem is damaged; store it again")
        with open(self._folder / "draft", "wb") as draft:
            draft.write(data)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, path)
        log_event("fetched a problem", digest=digest, size=len(data))
