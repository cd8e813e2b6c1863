"""Reading an image archive, as `docker save` writes it."""

import bz2
import contextlib
import gzip
import hashlib
import io
import json
import lzma
import os
import tarfile
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, cast

import msgspec

from judgebox.errors import HostError, InputError
from judgebox.files.text import printable
from judgebox.images.layers import LayerExtractor
from judgebox.units import MiB

_MAX_JSON = 16 * MiB
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
_ZSTD = b"\x28\xb5\x2f\xfd"
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, OverflowError)


class ImageConfig(NamedTuple):
    """What a sandbox needs to know of an image: its layers' digests, env and architecture."""

    layers: list[str]
    env: list[str]
    architecture: str

    def digest(self) -> str:
        """Return a name for its files, which is the same from an engine and from an archive."""
        return hashlib.sha256(json.dumps(self.layers).encode()).hexdigest()


class _ManifestEntry(msgspec.Struct, rename="pascal"):
    config: str
    layers: list[str]


class _Settings(msgspec.Struct, rename="pascal"):
    env: list[str] | None = None


class _RootFs(msgspec.Struct):
    diff_ids: list[str] = []


class _Config(msgspec.Struct):
    architecture: str = ""
    config: _Settings | None = None
    rootfs: _RootFs | None = None


class _HashingReader(io.RawIOBase):
    def __init__(self, source: IO[bytes]) -> None:
        self._source, self._hash = source, hashlib.sha256()

    def read(self, size: int = -1) -> bytes:
        data = self._source.read(size)
        self._hash.update(data)
        return data

    def digest(self) -> str:
        while self.read(MiB):
            pass
        return f"sha256:{self._hash.hexdigest()}"


class ImageArchive:
    """An open archive of one image."""

    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        manifest = self._open("manifest.json").read(_MAX_JSON)
        entries = msgspec.json.decode(manifest, type=list[_ManifestEntry])
        if len(entries) != 1:
            raise InputError(f"it holds {len(entries)} images, and must hold one")
        self._layers = entries[0].layers
        config = msgspec.json.decode(self._open(entries[0].config).read(_MAX_JSON), type=_Config)
        stated = config.rootfs.diff_ids if config.rootfs else []
        self.description = ImageConfig(
            stated or [self._layer(name).digest() for name in self._layers],
            (config.config and config.config.env) or [],
            config.architecture,
        )

    def unpack(self, root: str) -> None:
        """Extract the layers into a folder, and verify their digests, which key the cache."""
        extractor, digests = LayerExtractor(root), []
        for name in self._layers:
            layer = self._layer(name)
            extractor.apply(cast(IO[bytes], layer))
            digests.append(layer.digest())
        if digests != self.description.layers:
            raise InputError("its layers do not match their digests")

    def _open(self, name: str) -> IO[bytes]:
        for spelling in (name, f"./{name}"):
            with contextlib.suppress(KeyError, RecursionError):
                if file := self._tar.extractfile(spelling):
                    return file
        raise InputError(f"it has no {printable(name[:200])}")

    def _layer(self, name: str) -> _HashingReader:
        start, file = self._open(name).read(8), self._open(name)
        if start.startswith(_ZSTD):
            raise InputError("its layers are compressed with zstd, which is not read")
        opener = next((each for magic, each in _OPENERS.items() if start.startswith(magic)), None)
        return _HashingReader(opener(file) if opener else file)


@contextlib.contextmanager
def open_archive(path: str, label: str) -> Iterator[ImageArchive]:
    """Open an archive. Within the block, whatever is wrong with it raises one clear error."""
    try:
        with tarfile.open(path) as tar:
            yield ImageArchive(tar)
    except (*_DAMAGE, ValueError, msgspec.DecodeError) as error:
        reason = error if isinstance(error, InputError) else "it is damaged, or no tar archive"
        raise InputError(
            f"cannot use {label} as an image: {reason}; make it with `docker save -o FILE IMAGE`"
        ) from None
    except OSError as error:
        name = printable(os.fsdecode(error.filename or "")[-200:])
        raise HostError(f"cannot unpack {label}: {error.strerror} ({name})") from None
