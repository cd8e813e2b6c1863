"""Celery's settings, and the connection to Redis.

A message is only a hint that there is work: it names a submission in the store, or a chunk in
Redis. So it may be lost, or come twice, and no result depends on Celery's acknowledgements.
"""

import contextlib
import os
from collections.abc import Iterator
from urllib.parse import urlsplit

import redis
from celery import Celery
from kombu.exceptions import KombuError
from redis.backoff import NoBackoff
from redis.client import Pipeline
from redis.retry import Retry

from judgebox.errors import HostError, InputError, Unavailable

SUBMISSION_TASK = "judgebox.submission"
CHUNK_TASK = "judgebox.chunk"
BATCHES = "batches"
"""In the name of a batch's queue, this takes the place of a database's name."""

_CONNECT_TIMEOUT, _READ_TIMEOUT = 3, 30
_SETTINGS = {
    "task_serializer": "json",
    "accept_content": ["json"],
    "task_ignore_result": True,
    "task_publish_retry": False,
    # Together, these two keep a busy process from holding a message that an idle one could take.
    "task_acks_late": True,
    "worker_prefetch_multiplier": 1,
    "worker_enable_remote_control": False,
    "worker_cancel_long_running_tasks_on_connection_loss": False,
    "worker_enable_prefetch_count_reduction": False,
    "worker_redirect_stdouts": False,
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
    "broker_transport_options": {
        # So there is no visibility time-out, after which a long job would be handed out again.
        # With the emulation, an acknowledgement that fails also blocks its process for ever.
        "ack_emulation": False,
        "max_retries": 0,
        "socket_connect_timeout": _CONNECT_TIMEOUT,
        "socket_timeout": _READ_TIMEOUT,
        "socket_keepalive": True,
    },
}


def queue_name(database: str, language: str) -> str:
    """Return the queue of one language, for a database's name or for `BATCHES`."""
    return f"judgebox.{database}.{language}"


class Broker:
    """A thread-safe connection to Redis, with its Celery app. Raises `HostError` if it is down."""

    def __init__(self, url: str) -> None:
        try:
            url = "redis" + url.removeprefix("valkey") if url.startswith("valkey") else url
            parts = urlsplit(url)
            if parts.scheme not in ("redis", "rediss") or not parts.hostname:
                raise ValueError
            self.address = f"{parts.hostname}:{parts.port or 6379}"
            int(parts.path.strip("/") or 0)
            self._redis = redis.Redis.from_url(
                url,
                socket_connect_timeout=_CONNECT_TIMEOUT,
                socket_timeout=_READ_TIMEOUT,
                retry=Retry(NoBackoff(), 1),
                max_connections=4096,
            )
        except ValueError:
            raise InputError("--broker must look like redis://:PASSWORD@HOST:PORT/0") from None
        # By itself, Celery would not check the certificate.
        if parts.scheme == "rediss" and "ssl_cert_reqs" not in parts.query:
            url += f"{'&' if parts.query else '?'}ssl_cert_reqs=required"
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]  # They would win over `url`.
        self.celery = Celery("judgebox", broker=url, set_as_current=False, fixups=[])
        self.celery.conf.update(_SETTINGS)
        try:
            with self.connect() as client:
                client.ping()
        except Unavailable as error:
            raise HostError(f"{error}; start it, or check --broker") from None

    @contextlib.contextmanager
    def connect(self) -> Iterator[redis.Redis]:
        """Yield the client. Raises `Unavailable`."""
        try:
            yield self._redis
        except (redis.RedisError, KombuError, OSError) as error:
            raise Unavailable(f"the broker at {self.address} cannot be used: {error}") from None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Pipeline]:
        """Yield a pipeline, whose `execute` is atomic. Raises `Unavailable`."""
        with self.connect() as client, client.pipeline() as pipeline:
            yield pipeline

    def send(self, task: str, queue: str, name: str) -> None:
        """Send a task its one argument. Raises `Unavailable`."""
        with self.connect():
            self.celery.send_task(task, [name], queue=queue, ignore_result=True)
