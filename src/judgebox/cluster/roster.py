"""Which workers are alive, and what they have."""

import time

import msgspec

from judgebox.cluster.broker import BATCHES, Broker
from judgebox.errors import Unavailable
from judgebox.service.pulse import LEASE

_WORKERS = "judgebox:workers"


class Presence(msgspec.Struct, frozen=True):
    """What a worker says of itself."""

    name: str
    store: str
    languages: dict[str, str]
    slots: int

    def announce(self, broker: Broker) -> None:
        """Count as alive for a while. Raises `Unavailable`."""
        key = f"judgebox:worker:{self.name}"
        with broker.transaction() as steps:
            steps.set(key, msgspec.json.encode(self), ex=LEASE)
            steps.sadd(_WORKERS, key)
            steps.execute()


class Roster:
    """The workers of one store, or with `BATCHES` all, as of the last `refresh`.

    Work waits `patience` seconds for a worker that has gone, or for the first one.
    """

    def __init__(self, broker: Broker, store: str, patience: float) -> None:
        self._broker, self._store, self._patience = broker, store, patience
        self.slots, self.present = 0, set[str]()
        self.languages: dict[str, str] = {}
        """With their versions. One stays for as long as its return is waited for."""
        self._seen_at: dict[str, float] = {}
        self._staffed_at = time.monotonic()

    def refresh(self) -> None:
        """Raises `Unavailable`. Nobody counts as gone while the broker is."""
        try:
            workers = [each for each in self._alive() if self._store in (each.store, BATCHES)]
        except Unavailable:
            self._staffed_at = time.monotonic()
            self._seen_at = dict.fromkeys(self._seen_at, self._staffed_at)
            raise
        now = time.monotonic()
        present = {name: version for each in workers for name, version in each.languages.items()}
        self._seen_at = seen_at = self._seen_at | dict.fromkeys(present, now)
        known = sorted((self.languages | present).items())
        self.languages = {
            x: version for x, version in known if seen_at.get(x, now) + self._patience >= now
        }
        self.slots, self.present = sum(each.slots for each in workers), set(present)
        self._staffed_at = now if workers else self._staffed_at

    def lacks(self, language: str) -> bool:
        """Tell whether there is no use in waiting for a worker that has a language."""
        is_hopeless = time.monotonic() > self._staffed_at + self._patience
        return language not in self.languages and (bool(self.slots) or is_hopeless)

    def _alive(self) -> list[Presence]:
        with self._broker.using() as redis:
            keys = list(redis.smembers(_WORKERS))
            found = dict(zip(keys, redis.mget(keys) if keys else [], strict=True))
            if dead := [key for key, text in found.items() if not text]:
                redis.srem(_WORKERS, *dead)
        return [msgspec.json.decode(text, type=Presence) for text in found.values() if text]
