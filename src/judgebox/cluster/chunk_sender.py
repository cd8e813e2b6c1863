"""Sends a batch's chunks to workers, and waits for their replies."""

import contextlib
import threading
import time
import uuid

import msgspec

from judgebox.cluster.broker import BATCHES, CHUNK_TASK, Broker, queue_name
from judgebox.cluster.chunks import KEY_LIFETIME, Chunk, ChunkKeys, ChunkReply, blob_key
from judgebox.cluster.registry import WorkerRegistry
from judgebox.errors import HostError, JudgeboxError, Unavailable
from judgebox.sandbox.cancel import Cancellation

OUTAGE_WAIT = 120
"""For how many seconds a batch waits for the broker or a worker that has gone."""

_FIRST_WORKER_WAIT = 10
_FIRST_PAUSE, _MAX_PAUSE = 3, 30

Blobs = dict[str, bytes]
"""The data that a chunk needs, by SHA-256."""


class ClusterDown(JudgeboxError):
    """The broker or the workers have gone. The batch stops, so as not to record that as results."""


class ChunkSender:
    """Sends chunks, for any number of threads. Raises `HostError` if no worker is running."""

    def __init__(self, url: str) -> None:
        self._broker = Broker(url)
        self.registry = WorkerRegistry(self._broker, BATCHES, OUTAGE_WAIT)
        self._lock, self._refreshed = threading.Lock(), 0.0
        deadline = time.monotonic() + _FIRST_WORKER_WAIT
        while not self._refreshed_registry().slots:
            if time.monotonic() > deadline:
                raise HostError(f"no worker is on {self._broker.address}; start `judgebox worker`")
            time.sleep(0.2)

    def require(self, language: str) -> None:
        """Raise `HostError` if no worker has had a language, or `ClusterDown` if all have left."""
        registry = self._refreshed_registry()
        if registry.lacks(language):
            if language in registry.seen_at or not registry.slots:
                raise ClusterDown(f"the workers for {language} have gone; start one, and rerun")
            raise HostError(f"no worker has {language}; start one that does")

    def send(self, chunk: Chunk, blobs: Blobs, cancel: Cancellation) -> ChunkReply | None:
        """Return a chunk's reply, or None if its lease expired.

        Raises `HostError` if no worker has its language, and `ClusterDown` after `OUTAGE_WAIT`.
        """
        while True:
            name = uuid.uuid4().hex
            try:
                reply = self._try(name, chunk, blobs, cancel)
            finally:
                with contextlib.suppress(Unavailable), self._broker.connect() as redis:
                    redis.delete(*ChunkKeys.of(name))
            if reply is None or reply.results or reply.error:
                return reply

    def _try(
        self, name: str, chunk: Chunk, blobs: Blobs, cancel: Cancellation
    ) -> ChunkReply | None:
        """Send a chunk once. An empty reply means that it was released, or the broker lost it."""
        keys, queue = ChunkKeys.of(name), queue_name(BATCHES, chunk.language)
        connected_at = resend_at = time.monotonic()
        pause, is_stored = _FIRST_PAUSE, False
        while True:
            cancel.check()
            try:
                self.require(chunk.language)
                if not is_stored:
                    with self._broker.transaction() as pipeline:
                        pipeline.set(keys.waiting, chunk.encode(), ex=KEY_LIFETIME)
                        pipeline.set(keys.sent, 1, ex=KEY_LIFETIME)
                        is_stored = bool(pipeline.execute())
                if time.monotonic() >= resend_at:
                    self._refresh_keys(blobs, keys)
                    self._broker.send(CHUNK_TASK, queue, name)
                    resend_at, pause = time.monotonic() + pause, min(2 * pause, _MAX_PAUSE)
                with self._broker.connect() as redis:
                    if found := redis.blpop([keys.reply], 1):
                        return msgspec.json.decode(found[1], type=ChunkReply)
                    if not redis.exists(keys.waiting, keys.taken, keys.reply):
                        return None if redis.exists(keys.sent) else ChunkReply()
                connected_at = time.monotonic()
            except Unavailable as error:
                if time.monotonic() > connected_at + OUTAGE_WAIT:
                    raise ClusterDown(f"{error}; once it is back, run this again") from None
                time.sleep(0.5)

    def _refresh_keys(self, blobs: Blobs, keys: ChunkKeys) -> None:
        """Renew what a chunk needs, and send the blobs that the broker lacks."""
        with self._broker.transaction() as pipeline:
            for key in (*map(blob_key, blobs), keys.waiting, keys.sent):
                pipeline.expire(key, KEY_LIFETIME)
            for digest, is_there in zip(blobs, pipeline.execute(), strict=False):
                if not is_there:
                    pipeline.set(blob_key(digest), blobs[digest], ex=KEY_LIFETIME)
            pipeline.execute()

    def _refreshed_registry(self) -> WorkerRegistry:
        with self._lock:
            if time.monotonic() > self._refreshed + 1:
                self.registry.refresh()
                self._refreshed = time.monotonic()
        return self.registry
