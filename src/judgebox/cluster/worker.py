"""`judgebox worker`: a Celery worker, each of whose processes keeps a sandbox warm."""

import os
import socket
import sys
import uuid
import warnings
from collections.abc import Sequence
from typing import Any

from celery import bootsteps, signals
from celery.exceptions import SecurityWarning

from judgebox.batch.records import MAX_DIGITS
from judgebox.cluster.broker import BATCHES, CHUNK_TASK, SUBMISSION_TASK, Broker, queue_name
from judgebox.cluster.chunk_judge import ChunkJudge
from judgebox.cluster.registry import WorkerInfo
from judgebox.errors import HostError
from judgebox.judging.parallel import check_jobs
from judgebox.languages.overrides import Overrides
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner
from judgebox.service.storage.storage import Storage
from judgebox.service.telemetry import log_event, start_logging
from judgebox.service.workers.judge import Judge, installed_languages

_ANNOUNCE_INTERVAL = 1.0


def run_worker(
    url: str,
    storage: Storage,
    runner: Runner,
    toolchains: Overrides,
    only: Sequence[str],
    jobs: int | None,
) -> None:
    """Judge submissions and chunks until SIGTERM or SIGINT, and then finish the running ones."""
    sys.set_int_max_str_digits(MAX_DIGITS)
    start_logging()
    slots, languages = check_jobs(jobs), installed_languages(runner, toolchains, only)
    broker, name = Broker(url), f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:6]}"
    info = WorkerInfo(name, storage.name, languages, slots)
    judge = Judge(runner, toolchains, storage)
    chunk_judge = ChunkJudge(broker, runner, toolchains, storage)

    @broker.celery.task(name=SUBMISSION_TASK)
    def submission(token: str) -> None:
        judge.judge_stored(token, Cancellation())

    @broker.celery.task(name=CHUNK_TASK)
    def chunk(name: str) -> None:
        chunk_judge.judge_stored(name)

    class Announcing(bootsteps.StartStopStep):
        """Keeps the worker in the registry for as long as it takes messages."""

        requires = ("celery.worker.consumer.tasks:Tasks",)
        _timer: Any = None

        def start(self, parent: Any) -> None:
            info.announce(broker)
            self._timer = parent.timer.call_repeatedly(_ANNOUNCE_INTERVAL, info.announce, (broker,))
            log_event("working", name=name, jobs=slots, languages=list(languages))

        def stop(self, parent: Any) -> None:
            if self._timer:
                self._timer.cancel()

    broker.celery.steps["consumer"].add(Announcing)
    signals.setup_logging.connect(lambda **_: start_logging(), weak=False)
    signals.worker_process_shutdown.connect(lambda **_: runner.close(), weak=False)
    warnings.simplefilter("ignore", SecurityWarning)  # It warns of root, but no run is root.
    storage.database.close()  # The forks must share neither connections nor boxes.
    runner.close()
    worker = broker.celery.Worker(
        hostname=f"judgebox@{name}",
        concurrency=slots,
        pool_cls="prefork",
        queues=[queue_name(database, x) for database in (storage.name, BATCHES) for x in languages],
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    if worker.exitcode:
        raise HostError("the worker has stopped; its log says why")
    log_event("stopped")
