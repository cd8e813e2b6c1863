"""The lease on a chunk: a Redis key that expires unless it is renewed. See `ChunkKeys`."""

import msgspec

from judgebox.cluster.broker import Broker
from judgebox.cluster.chunks import KEY_LIFETIME, Chunk, ChunkKeys, ChunkReply
from judgebox.service.workers.lease import LEASE_SECONDS, Lease


class RedisLease(Lease[Chunk, ChunkReply]):
    """The sender notices an expiry, and counts the tries. Each try has a new `name`."""

    backend, outage_wait = "broker", LEASE_SECONDS

    def __init__(self, broker: Broker, name: str) -> None:
        self._broker, self._keys = broker, ChunkKeys.of(name)

    def claim(self) -> Chunk | None:
        with self._broker.transaction() as pipeline:
            pipeline.get(self._keys.waiting)
            pipeline.rename(self._keys.waiting, self._keys.taken)
            pipeline.expire(self._keys.taken, LEASE_SECONDS)
            data = pipeline.execute(raise_on_error=False)[0]
        return msgspec.json.decode(data, type=Chunk) if data else None

    def renew(self) -> bool:
        with self._broker.connect() as redis:
            return bool(redis.expire(self._keys.taken, LEASE_SECONDS))

    def complete(self, result: ChunkReply) -> bool:
        with self._broker.transaction() as pipeline:
            pipeline.rpush(self._keys.reply, msgspec.json.encode(result))
            pipeline.expire(self._keys.reply, KEY_LIFETIME)
            pipeline.delete(self._keys.taken)
            pipeline.execute()
        return True

    def release(self) -> None:
        if self.renew():
            self.complete(ChunkReply())
