"""The compile cache. Whatever goes wrong in here is a miss, never an error or another verdict."""

import contextlib
import hashlib
import os
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import platformdirs

from judgebox.units import MiB

# Each shard is capped by itself, so that storing an entry never has to list the whole cache.
# There are 16 shards: 1 GiB and 8,192 entries in all.
SHARD_SIZE = 64 * MiB
SHARD_ENTRIES = 512

PUBLIC_FOLDER = Path("/var/cache/judgebox")
"""For what root's runs must read, where their user cannot reach into root's own cache."""

_FORMAT = 1
_DIGEST_SIZE = hashlib.sha256().digest_size


@dataclass(frozen=True, slots=True)
class Compiled:
    """What a successful compile leaves."""

    output: str
    artifacts: dict[str, bytes]


def cache_folder(part: str = "compiled") -> Path:
    """Return where a part of the cache is. `compiled` holds submissions: no run may see it."""
    return _folder(part, os.environ.get("XDG_CACHE_HOME"), os.environ.get("HOME"))


@lru_cache(maxsize=16)
def _folder(part: str, *_settings: str | None) -> Path:
    return platformdirs.user_cache_path("judgebox").absolute() / part


def open_folder(part: str) -> Path:
    """Return a part of the cache, made if need be. Raises `OSError` unless it is ours alone."""
    return _own(cache_folder(part), 0o700)


def open_public_folder(part: str) -> Path:
    """Return a folder that all can read. Raises `OSError` unless we alone can write to it."""
    return _own(PUBLIC_FOLDER / part, 0o755)


def _own(folder: Path, mode: int) -> Path:
    for each in (folder.parent, folder):
        each.mkdir(mode=mode, parents=True, exist_ok=True)
        status = each.stat()
        if status.st_uid != os.geteuid():
            raise PermissionError(f"{each} belongs to another user")
        if status.st_mode & 0o777 != mode:
            each.chmod(mode)
    return folder


def key_of(*inputs: object) -> str:
    """Return the key for inputs whose `repr` says all there is to say about them."""
    return hashlib.sha256(ascii((_FORMAT, inputs)).encode()).hexdigest()


def load(key: str) -> Compiled | None:
    """Return the entry stored under `key`, if there is one and it is intact."""
    import msgspec

    try:
        path = open_folder("compiled") / key[0] / key
        with path.open("rb") as file:
            digest, body = file.read(_DIGEST_SIZE), file.read(SHARD_SIZE)
        if digest != _digest(key, body):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return msgspec.msgpack.decode(body, type=Compiled)
    except (OSError, msgspec.DecodeError):
        return None


def store(key: str, compiled: Compiled) -> None:
    """Store an entry if there is room, at the cost of those unused for longest."""
    import msgspec

    with contextlib.suppress(OSError, UnicodeEncodeError):
        body = msgspec.msgpack.encode(compiled)
        if len(body) > SHARD_SIZE // 2:
            return
        shard = open_folder("compiled") / key[0]
        shard.mkdir(exist_ok=True)
        _make_room(shard, _DIGEST_SIZE + len(body))
        # Renaming leaves the context manager nothing to delete, which some Pythons report.
        with tempfile.NamedTemporaryFile(dir=shard) as file:
            file.writelines((_digest(key, body), body))
            file.flush()
            os.replace(file.name, shard / key)


def _digest(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()


def _make_room(shard: Path, size: int) -> None:
    entries = []
    for entry in list(os.scandir(shard)):
        with contextlib.suppress(FileNotFoundError):
            entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    for count, (_, entry_size, path) in enumerate(sorted(entries, reverse=True), start=2):
        size += entry_size
        if size > SHARD_SIZE or count > SHARD_ENTRIES:
            Path(path).unlink(missing_ok=True)
