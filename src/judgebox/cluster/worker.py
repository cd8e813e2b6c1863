"""`judgebox worker`: a Celery worker, each of whose processes keeps a sandbox warm."""

import contextlib
import os
import socket
import uuid
import warnings
from collections.abc import Mapping
from typing import Any

from celery import bootsteps, signals
from celery.exceptions import SecurityWarning

from judgebox.cluster.broker import BATCHES, CHUNK_TASK, SUBMISSION_TASK, Broker, queue_name
from judgebox.cluster.chunk_worker import ChunkWorker
from judgebox.cluster.roster import Presence
from judgebox.errors import HostError, Unavailable
from judgebox.languages.overrides import Overrides
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner
from judgebox.service.telemetry import event, start_logging
from judgebox.service.vault import Vault
from judgebox.service.worker import Worker

_ANNOUNCEMENTS = 1.0


def work(
    url: str,
    vault: Vault,
    runner: Runner,
    toolchains: Overrides,
    languages: Mapping[str, str],
    jobs: int,
) -> None:
    """Take submissions and chunks until SIGTERM or SIGINT, and then finish those in hand."""
    broker, name = Broker(url), f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:6]}"
    presence = Presence(name, vault.name, dict(languages), jobs)
    submissions = Worker(vault.store, vault.judge(runner, toolchains))
    chunks = ChunkWorker(broker, runner, toolchains, vault)

    @broker.celery.task(name=SUBMISSION_TASK)
    def submission(token: str) -> None:
        with contextlib.suppress(Unavailable):
            submissions.work(token, Cancellation())

    @broker.celery.task(name=CHUNK_TASK)
    def chunk(name: str) -> None:
        chunks.work(name)

    def announce() -> None:
        with contextlib.suppress(Unavailable):
            presence.announce(broker)

    class Announcing(bootsteps.StartStopStep):
        """It runs for as long as the worker takes messages."""

        requires = ("celery.worker.consumer.tasks:Tasks",)
        _timer: Any = None

        def start(self, parent: Any) -> None:
            announce()
            self._timer = parent.timer.call_repeatedly(_ANNOUNCEMENTS, announce)
            event("working", name=name, jobs=jobs, languages=list(languages))

        def stop(self, parent: Any) -> None:
            if self._timer:
                self._timer.cancel()

    broker.celery.steps["consumer"].add(Announcing)
    signals.setup_logging.connect(lambda **_: start_logging(), weak=False)
    signals.worker_process_shutdown.connect(lambda **_: runner.close(), weak=False)
    warnings.simplefilter("ignore", SecurityWarning)  # Of root, whose identity no run has.
    vault.close()  # Neither connections nor boxes may be shared with the forks.
    runner.close()
    worker = broker.celery.Worker(
        hostname=f"judgebox@{name}",
        concurrency=jobs,
        pool_cls="prefork",
        queues=[queue_name(store, x) for store in (vault.name, BATCHES) for x in languages],
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    if worker.exitcode:
        raise HostError("the worker has stopped; its log says why")
    event("stopped")
