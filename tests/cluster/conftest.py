import contextlib

import pytest

from tests.support.servers import Redis, Server, Worker


class Cluster:
    """A broker and a database, on which a test starts what it needs."""

    def __init__(self, stack, folder, database):
        if not Redis.program():
            pytest.skip("redis-server is missing")
        self._stack, self._folder, self._count = stack, folder, 0
        self.redis = stack.enter_context(Redis())
        self._options = ("--broker", self.redis.url, "--database", database)

    def server(self, *options):
        return self._stack.enter_context(
            Server(self._data(), *self._options, "--drain", 0, *options)
        )

    def worker(self, *languages, jobs=1):
        named = [word for name in languages or ["bash"] for word in ("--language", name)]
        worker = Worker("--data", self._data(), *self._options, "--jobs", jobs, *named)
        self._stack.callback(worker.kill)
        return worker

    def _data(self):
        self._count += 1
        return self._folder / str(self._count)


@pytest.fixture
def cluster(postgres, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"), postgres.new_database())
