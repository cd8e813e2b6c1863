"""Judges the chunks of batches on a worker."""

import json
import os
from dataclasses import replace
from typing import cast

import msgspec

from judgebox.cluster import chunks
from judgebox.cluster.broker import Broker
from judgebox.cluster.chunks import Chunk, ChunkReply, ChunkSample, ProblemSource, SampleResult
from judgebox.cluster.redis_lease import RedisLease
from judgebox.errors import HostError, InputError, Unavailable
from judgebox.judging.applying import apply_options
from judgebox.judging.options import JudgeOptions
from judgebox.judging.problem_judge import ProblemJudge
from judgebox.judging.programs.builder import ProgramBuilder
from judgebox.judging.submission_judge import ExcerptObserver
from judgebox.languages import catalog
from judgebox.languages.overrides import Overrides
from judgebox.problems.datasets import read_task
from judgebox.problems.loading import load_problem
from judgebox.problems.problem import Problem
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner
from judgebox.service.storage.problem_cache import ProblemCache
from judgebox.service.storage.storage import Storage
from judgebox.service.versions import unmarked
from judgebox.service.workers.worker import run_job
from judgebox.units import MiB

_CACHE_SIZE = 64 * MiB
"""The cache is emptied at this size of sources. Their problems take a few times as much."""


class ChunkJudge:
    """Judges chunks, and caches their problems. It is not thread-safe."""

    def __init__(
        self, broker: Broker, runner: Runner, toolchains: Overrides, storage: Storage
    ) -> None:
        self._broker, self._builder = broker, ProgramBuilder(runner, toolchains, storage.hidden)
        self._archives = ProblemCache(storage.cache_folder, self._blob)
        self._size = 0
        self._problems: dict[str, Problem] = {}

    def judge_stored(self, name: str) -> None:
        """Judge a chunk under a lease, if it is still waiting in Redis."""
        cancel = Cancellation()
        run_job(RedisLease(self._broker, name), lambda chunk: self._judge(chunk, cancel), cancel)

    def _judge(self, chunk: Chunk, cancel: Cancellation) -> ChunkReply:
        builder = replace(self._builder, cancel=cancel)
        try:
            chunk.language = catalog.named(unmarked(chunk.language)).name
            builder.require_preload(chunk.options.preload)
        except (InputError, HostError) as error:
            return ChunkReply(error=str(error))
        results = [self._result(builder, chunk, sample) for sample in chunk.samples]
        why_cold = builder.runner.why_cold() if chunk.options.warm else None
        return ChunkReply(results, why_cold=why_cold)

    def _result(self, builder: ProgramBuilder, chunk: Chunk, sample: ChunkSample) -> SampleResult:
        try:
            judge = ProblemJudge(builder, self._problem(sample.problem), chunk.options)
            judgement = judge.judge(sample.submission(chunk.language), ExcerptObserver())
            return SampleResult(judgement.to_dict())
        except InputError as error:
            return SampleResult(input_error=str(error))
        except HostError as error:
            return SampleResult(host_error=str(error))

    def _problem(self, digest: str) -> Problem:
        known = self._problems.get(digest)
        if known is None or not all(map(os.path.exists, known.paths)):
            if self._size > _CACHE_SIZE:
                self._problems, self._size = {}, 0
            known = self._load_problem(blob := self._blob(digest))
            self._problems[digest], self._size = known, self._size + len(blob) + 4096
        return known

    def _load_problem(self, blob: bytes) -> Problem:
        source = msgspec.json.decode(blob, type=ProblemSource)
        if not source.archive:
            # The first release leaves a record's tolerance out of the chunk's options.
            task = read_task(json.loads(source.record or ""))
            tolerance = (task.options or {}).get("tolerance")
            return apply_options(task.problem, JudgeOptions(tolerance=tolerance))
        problem = load_problem(self._archives.path(source.archive), raw_input=source.raw_input)
        if not source.checker:
            return problem
        problem = apply_options(problem, JudgeOptions(checker=chunks.decode_files(source.checker)))
        checkers = (replace(problem.checking.checkers[0], label=source.checker_label),)
        return replace(problem, checking=replace(problem.checking, checkers=checkers))

    def _blob(self, digest: str) -> bytes:
        with self._broker.connect() as redis:
            if data := redis.get(chunks.blob_key(digest)):
                return cast(bytes, data)
        raise Unavailable("the broker has lost a problem")
