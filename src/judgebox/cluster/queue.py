"""The service's job queue, when the workers are remote."""

from judgebox.cluster.broker import SUBMISSION_TASK, Broker, queue_name
from judgebox.cluster.registry import WorkerRegistry
from judgebox.service.settings import Settings
from judgebox.service.storage.storage import Storage


class BrokerQueue(WorkerRegistry):
    """A `JobQueue` with one Celery queue for each language. Raises `HostError` if Redis is down."""

    def __init__(self, url: str, settings: Settings, storage: Storage) -> None:
        super().__init__(Broker(url), storage.name, settings.worker_wait)
        self.refresh()

    def send(self, token: str, language: str) -> None:
        self._broker.send(SUBMISSION_TASK, queue_name(self._database, language), token)

    def length(self, language: str) -> int:
        with self._broker.connect() as redis:
            return redis.llen(queue_name(self._database, language))

    def close(self, deadline: float) -> None:
        self._broker.celery.close()
