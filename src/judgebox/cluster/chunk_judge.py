"""Judges the chunks of batches on a worker."""

import json
import os
from dataclasses import replace
from typing import cast

import msgspec

from judgebox.batch.tasks import task_of
from judgebox.cluster import chunks
from judgebox.cluster.broker import Broker
from judgebox.cluster.chunks import Chunk, ChunkReply, ChunkSample, ProblemSource, SampleResult
from judgebox.cluster.redis_lease import RedisLease
from judgebox.errors import HostError, InputError, Unavailable
from judgebox.judging.court import Court
from judgebox.judging.hearing import Inquiry
from judgebox.judging.judge import with_checker
from judgebox.judging.options import Options
from judgebox.judging.programs import Builder
from judgebox.languages.overrides import Overrides
from judgebox.problems import load_problem
from judgebox.problems.problem import Problem
from judgebox.problems.programs import checking_by
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner
from judgebox.service.storage.problem_cache import ProblemCache
from judgebox.service.storage.storage import Storage
from judgebox.service.workers.worker import run_job
from judgebox.units import MiB

_CACHE_SIZE = 64 * MiB
"""The cache is emptied at this size of sources. Their problems take a few times as much."""


class ChunkJudge:
    """Judges chunks, and caches their problems. It is not thread-safe."""

    def __init__(
        self, broker: Broker, runner: Runner, toolchains: Overrides, storage: Storage
    ) -> None:
        self._broker, self._runner, self._toolchains = broker, runner, toolchains
        self._archives = ProblemCache(storage.cache_folder, self._blob)
        self._hidden, self._size = storage.hidden, 0
        self._problems: dict[str, Problem] = {}

    def judge_stored(self, name: str) -> None:
        """Judge a chunk under a lease, if it is still waiting in Redis."""
        cancel = Cancellation()
        run_job(RedisLease(self._broker, name), lambda chunk: self._judge(chunk, cancel), cancel)

    def _judge(self, chunk: Chunk, cancel: Cancellation) -> ChunkReply:
        try:
            builder = Builder(self._runner, self._toolchains, self._hidden, cancel)
            builder.require_preload(chunk.manner.preload)
            results = [self._result(chunk, sample, cancel) for sample in chunk.samples]
        except (InputError, HostError) as error:
            return ChunkReply(error=str(error))
        return ChunkReply(results, why_cold=self._runner.why_cold() if chunk.manner.warm else None)

    def _result(self, chunk: Chunk, sample: ChunkSample, cancel: Cancellation) -> SampleResult:
        submission = sample.submission(chunk.language)
        options = cast(Options, msgspec.structs.asdict(chunk.manner))
        inquiry = Inquiry(lambda _: chunk.manner.all, keeps_output=False)
        try:
            court = Court(self._runner, self._problem(sample.problem), self._toolchains, cancel)
            return SampleResult(court.judge(submission, options, None, inquiry).to_dict())
        except InputError as error:
            return SampleResult(input_error=str(error))
        except HostError as error:
            return SampleResult(host_error=str(error))

    def _problem(self, digest: str) -> Problem:
        problem = self._problems.get(digest)
        if problem is None or not all(map(os.path.exists, problem.paths)):
            if self._size > _CACHE_SIZE:
                self._problems, self._size = {}, 0
            problem = self._load_problem(blob := self._blob(digest))
            self._problems[digest], self._size = problem, self._size + len(blob) + 4096
        return replace(problem, paths=self._hidden)

    def _load_problem(self, blob: bytes) -> Problem:
        source = msgspec.json.decode(blob, type=ProblemSource)
        if not source.archive:
            return task_of(json.loads(source.record or "")).problem
        problem = load_problem(self._archives.path(source.archive), raw_input=source.raw_input)
        if not source.checker:
            return problem
        files = chunks.decode_files(source.checker)
        return with_checker(problem, checking_by(source.checker_label, files))

    def _blob(self, digest: str) -> bytes:
        with self._broker.connect() as redis:
            if data := redis.get(chunks.blob_key(digest)):
                return cast(bytes, data)
        raise Unavailable("the broker has lost a problem")
