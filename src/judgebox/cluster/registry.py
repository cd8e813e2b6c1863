"""The registry of live workers and their languages, in Redis."""

import contextlib
import time

import msgspec

from judgebox.cluster.broker import BATCHES, Broker
from judgebox.errors import Unavailable
from judgebox.service.workers.lease import LEASE_SECONDS

_WORKERS = "judgebox:workers"


class WorkerInfo(msgspec.Struct, frozen=True):
    """A worker's entry in the registry."""

    name: str
    database: str = msgspec.field(name="store")
    languages: dict[str, str]
    slots: int

    def announce(self, broker: Broker) -> None:
        """Register the worker for `LEASE_SECONDS`. An outage of the broker is ignored."""
        key = f"judgebox:worker:{self.name}"
        with contextlib.suppress(Unavailable), broker.transaction() as pipeline:
            pipeline.set(key, msgspec.json.encode(self), ex=LEASE_SECONDS)
            pipeline.sadd(_WORKERS, key)
            pipeline.execute()


class WorkerRegistry:
    """The workers of one database, or with `BATCHES` all workers, as of the last `refresh`.

    Work waits `worker_wait` seconds for a worker that has gone, or for the first one.
    """

    def __init__(self, broker: Broker, database: str, worker_wait: float) -> None:
        self._broker, self._database, self._worker_wait = broker, database, worker_wait
        self.slots, self.online = 0, set[str]()
        self.languages: dict[str, str] = {}
        """The version of each language, kept for `worker_wait` after its last worker has gone."""
        self.seen_at: dict[str, float] = {}
        self._any_seen_at = time.monotonic()

    def refresh(self) -> None:
        """Read the registry. Raises `Unavailable`; an outage restarts every wait."""
        try:
            workers = [x for x in self._alive() if self._database in (x.database, BATCHES)]
        except Unavailable:
            self._any_seen_at = time.monotonic()
            self.seen_at = dict.fromkeys(self.seen_at, self._any_seen_at)
            raise
        now = time.monotonic()
        online = {name: version for each in workers for name, version in each.languages.items()}
        self.seen_at = seen_at = self.seen_at | dict.fromkeys(online, now)
        known = sorted((self.languages | online).items())
        since = now - self._worker_wait
        self.languages = {x: version for x, version in known if seen_at.get(x, now) >= since}
        self.slots, self.online = sum(each.slots for each in workers), set(online)
        self._any_seen_at = now if workers else self._any_seen_at

    def lacks(self, language: str) -> bool:
        """Tell whether work in a language should be refused, and not wait for a worker."""
        waited_enough = time.monotonic() > self._any_seen_at + self._worker_wait
        return language not in self.languages and (bool(self.slots) or waited_enough)

    def _alive(self) -> list[WorkerInfo]:
        with self._broker.connect() as redis:
            keys = list(redis.smembers(_WORKERS))
            found = dict(zip(keys, redis.mget(keys) if keys else [], strict=True))
            if dead := [key for key, text in found.items() if not text]:
                redis.srem(_WORKERS, *dead)
        return [msgspec.json.decode(text, type=WorkerInfo) for text in found.values() if text]
