"""The Redis lease, and the released form of what is stored in Redis."""

import json

import msgspec
import pytest

from judgebox.cluster.broker import Broker
from judgebox.cluster.chunks import ChunkReply
from judgebox.cluster.redis_lease import RedisLease
from judgebox.cluster.registry import WorkerInfo
from judgebox.errors import Unavailable
from judgebox.sandbox.cancel import Cancellation
from judgebox.service.workers.worker import run_job
from tests.support.servers import Redis
from tests.support.traces import eventually

KEY = "judgebox:chunk:c"
SAMPLE = {"label": "a", "files": [], "included": [], "entry": None, "single": True, "recipe": "ab"}
CHUNK = {"language": "bash", "manner": {"all": True}, "parcels": [SAMPLE]}


@pytest.fixture
def server():
    if not Redis.program():
        pytest.skip("redis-server is missing")
    with Redis() as started:
        yield started


@pytest.fixture
def broker(server):
    return Broker(server.url)


@pytest.fixture
def redis(broker):
    """A client of a Redis in which the chunk `c` is waiting."""
    with broker.connect() as client:
        client.set(f"{KEY}:waiting", json.dumps(CHUNK))
        return client


def run(broker, judge, cancel=None):
    return run_job(RedisLease(broker, "c"), judge, cancel or Cancellation())


def test_a_chunk_is_judged_once_with_the_released_field_names(broker, redis):
    for _ in range(2):
        run(broker, lambda chunk: ChunkReply(error=chunk.samples[0].problem))
    assert redis.keys() == [f"{KEY}:reply".encode()]
    assert redis.lrange(f"{KEY}:reply", 0, -1) == [b'{"refusal":"ab"}']


def test_a_workers_entry_has_the_released_field_names():
    entry = {"name": "w", "store": "d", "languages": {}, "slots": 1}
    assert msgspec.to_builtins(WorkerInfo("w", "d", {}, 1)).items() >= entry.items()
    assert msgspec.convert(entry, WorkerInfo) == WorkerInfo("w", "d", {}, 1)


def test_a_released_chunk_gets_an_empty_reply(broker, redis):
    def judge(chunk):
        raise Unavailable

    run(broker, judge)
    assert redis.lrange(f"{KEY}:reply", 0, -1) == [b"{}"]


def test_losing_the_lease_cancels_the_job_and_leaves_no_reply(broker, redis):
    cancel = Cancellation()

    def judge(chunk):
        redis.delete(f"{KEY}:taken")
        assert eventually(lambda: cancel.cancelled, 20)
        cancel.check()

    run(broker, judge, cancel)
    assert redis.keys() == []


def test_a_worker_does_not_wait_for_a_dead_broker_for_ever(server, broker, redis, monkeypatch):
    def judge(chunk):
        server.kill()
        return ChunkReply(error="lost")

    monkeypatch.setattr(RedisLease, "outage_wait", 0.1)
    assert run(broker, judge) is None
