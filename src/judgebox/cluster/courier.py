"""The sender's side of a chunk: it is sent, and sent again, until its reply is in."""

import contextlib
import threading
import time
import uuid
from collections.abc import Mapping

import msgspec

from judgebox.cluster.broker import BATCHES, CHUNK_TASK, Broker, queue_name
from judgebox.cluster.chunks import LIFETIME, Chunk, Keys, Reply, blob_key
from judgebox.cluster.roster import Roster
from judgebox.errors import HostError, JudgeboxError, Unavailable
from judgebox.sandbox.cancel import Cancellation

PATIENCE = 120
"""For how many seconds a batch waits for the broker or a worker that has gone."""

_FIRST_WORKER = 10
_REMINDERS = (3, 30)


class Gone(JudgeboxError):
    """The batch has to stop, since it would otherwise record an outage as its results."""


class Courier:
    """Any number of threads may use it. Making one raises `HostError` if there is no worker."""

    def __init__(self, url: str) -> None:
        self._broker = Broker(url)
        self.roster = Roster(self._broker, BATCHES, PATIENCE)
        self._lock, self._refreshed = threading.Lock(), 0.0
        self._known: set[str] = set()
        deadline = time.monotonic() + _FIRST_WORKER
        while not self._refreshed_roster().slots:
            if time.monotonic() > deadline:
                raise HostError(
                    f"no worker is on {self._broker.place}; start `judgebox worker` there"
                )
            time.sleep(0.2)

    def require(self, language: str) -> None:
        """Raise `HostError` if no worker has had a language, and `Gone` if all such have left."""
        roster = self._refreshed_roster()
        if roster.lacks(language):
            if language in self._known or not roster.slots:
                raise Gone(f"the workers for {language} have gone; start one, and run this again")
            raise HostError(f"no worker has {language}; start one that does")

    def deliver(
        self, chunk: Chunk, blobs: Mapping[str, bytes], cancel: Cancellation
    ) -> Reply | None:
        """Return a chunk's reply, or None if its worker died.

        Raises `HostError` if no worker has its language, and `Gone` after long waiting.
        """
        while True:
            name = uuid.uuid4().hex
            try:
                reply = self._try(name, chunk, blobs, cancel)
            finally:
                with contextlib.suppress(Unavailable), self._broker.using() as redis:
                    redis.delete(*Keys.of(name))
            if reply is None or reply.results or reply.refusal:
                return reply

    def _try(
        self, name: str, chunk: Chunk, blobs: Mapping[str, bytes], cancel: Cancellation
    ) -> Reply | None:
        """An empty reply stands for a chunk that the broker has lost."""
        keys, queue = Keys.of(name), queue_name(BATCHES, chunk.language)
        heard = remind_at = time.monotonic()
        pause, is_stored = _REMINDERS[0], False
        while True:
            cancel.check()
            try:
                self.require(chunk.language)
                if not is_stored:
                    with self._broker.transaction() as steps:
                        steps.set(keys.waiting, msgspec.json.encode(chunk), ex=LIFETIME)
                        steps.set(keys.sent, 1, ex=LIFETIME)
                        is_stored = bool(steps.execute())
                if time.monotonic() >= remind_at:
                    self._keep(blobs, keys)
                    self._broker.send(CHUNK_TASK, queue, name)
                    remind_at, pause = time.monotonic() + pause, min(2 * pause, _REMINDERS[1])
                with self._broker.using() as redis:
                    if found := redis.blpop([keys.reply], 1):
                        return msgspec.json.decode(found[1], type=Reply)
                    is_about = redis.exists(keys.waiting, keys.taken, keys.reply)
                    was_sent = redis.exists(keys.sent)
                if not is_about:
                    return None if was_sent else Reply()
                heard = time.monotonic()
            except Unavailable as error:
                if time.monotonic() > heard + PATIENCE:
                    raise Gone(f"{error}; once it is back, run this again") from None
                time.sleep(0.5)

    def _keep(self, blobs: Mapping[str, bytes], keys: Keys) -> None:
        """Renew what a chunk needs, and send the blobs that the broker lacks."""
        with self._broker.transaction() as steps:
            for key in (*map(blob_key, blobs), keys.waiting, keys.sent):
                steps.expire(key, LIFETIME)
            for digest, is_there in zip(blobs, steps.execute(), strict=False):
                if not is_there:
                    steps.set(blob_key(digest), blobs[digest], ex=LIFETIME)
            steps.execute()

    def _refreshed_roster(self) -> Roster:
        with self._lock:
            if time.monotonic() > self._refreshed + 1:
                self.roster.refresh()
                self._known |= self.roster.present
                self._refreshed = time.monotonic()
        return self.roster
