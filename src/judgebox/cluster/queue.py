"""The service's queue, on the broker."""

from judgebox.cluster.broker import SUBMISSION_TASK, Broker, queue_name
from judgebox.cluster.roster import Roster


class BrokerQueue(Roster):
    """A `judgebox.service.queue.Queue`. Making one raises `HostError` if the broker is down."""

    def __init__(self, url: str, store: str, patience: float) -> None:
        super().__init__(Broker(url), store, patience)
        self.refresh()

    def send(self, token: str, language: str) -> None:
        self._broker.send(SUBMISSION_TASK, queue_name(self._store, language), token)

    def length(self, language: str) -> int:
        with self._broker.using() as redis:
            return redis.llen(queue_name(self._store, language))

    def close(self, deadline: float) -> None:
        self._broker.celery.close()
