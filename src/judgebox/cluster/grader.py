"""Grades a batch on remote workers, by splitting its samples into chunks."""

import contextlib
import hashlib
import json
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast

import msgspec

from judgebox.batch.grader import Batch, error_fields, own_fields, result_fields
from judgebox.batch.output import Line
from judgebox.batch.samples import Sample
from judgebox.batch.tasks import Tasks
from judgebox.cluster import chunks
from judgebox.cluster.chunk_sender import Blobs, ChunkSender
from judgebox.cluster.chunks import Chunk, ChunkSample, Manner, ProblemSource, SampleResult
from judgebox.errors import HostError, InputError
from judgebox.judging.many import MAX_JOBS, check_jobs, in_order
from judgebox.judging.warm import check_modules
from judgebox.languages import catalog
from judgebox.problems.datasets import Task
from judgebox.problems.packing import pack
from judgebox.sandbox.cancel import Cancellation
from judgebox.service.workers.lease import outcome_after_expiry

MAX_CHUNK = 32


class _Item(NamedTuple):
    sample: Sample
    line: Line
    encoded: ChunkSample
    blobs: Blobs


class ClusterGrader:
    """A `judgebox.batch.grader.Grader`. The batch's `jobs` is how many chunks are in flight."""

    def __init__(self, url: str, batch: Batch, tasks: Tasks) -> None:
        self.image: str | None = None
        self._batch, self._tasks = batch, tasks
        check_jobs(batch.jobs)
        requested = {key: x for key, x in batch.options.items() if key in Manner.__struct_fields__}
        preload = check_modules(batch.options.get("preload", ()))
        own = {"all": batch.runs_every_test, "preload": preload}
        self._manner = Manner(**cast(dict[str, Any], requested | own))
        self._only = self._pack_problem(tasks.only) if tasks.only else None
        self._sender = ChunkSender(url)
        if language := batch.options.get("language"):
            self._sender.require(catalog.named(language).name)
        self._why_cold: str | None = None

    def lines(self, samples: Iterable[Sample], count: int) -> Generator[Line, None, None]:
        slots = self._sender.registry.slots
        jobs = self._batch.jobs or min(2 * slots + 2, MAX_JOBS)
        groups = in_order(self._judge_group, _groups(samples, count, slots), jobs)
        with contextlib.closing(groups):
            for lines in groups:
                yield from lines

    def warnings(self) -> list[str]:
        return [f"Python ran cold on a worker: {self._why_cold}"] if self._why_cold else []

    def _judge_group(self, samples: list[Sample], cancel: Cancellation) -> list[Line]:
        lines, by_language = list[Line](), defaultdict[str, list[_Item]](list)
        sources: dict[int, tuple[Task, Blobs]] = {}
        for sample in samples:
            lines.append(line := Line())
            try:
                line |= own_fields(sample)
                own, task = sample.case(dict(line), self._tasks, self._batch.options)
            except InputError as error:
                line |= error_fields(self._batch, sample, error)
                continue
            if id(task) not in sources:
                blobs = self._only or _with_source({}, ProblemSource(json.dumps(task.record)))
                sources[id(task)] = task, blobs
            blobs = sources[id(task)][1]
            encoded = ChunkSample.of(own, list(blobs)[-1])
            by_language[own.language.name].append(_Item(sample, line, encoded, blobs))
        for language, items in by_language.items():
            for item, result in zip(items, self._results(language, items, 1, cancel), strict=True):
                item.line.update(self._result_fields(item.sample, result))
        return lines

    def _results(
        self, language: str, items: list[_Item], tries: int, cancel: Cancellation
    ) -> list[SampleResult]:
        """Send one chunk. If its lease expires, retry each sample alone: one may be the cause."""
        chunk = Chunk(language, self._manner, [item.encoded for item in items])
        blobs = {digest: data for item in items for digest, data in item.blobs.items()}
        try:
            reply = self._sender.send(chunk, blobs, cancel)
        except HostError as error:
            return [SampleResult(host_error=str(error))] * len(items)
        if reply is None:
            if outcome := outcome_after_expiry(language, tries):
                return [SampleResult(outcome.judgement)] * len(items)
            return [x for item in items for x in self._results(language, [item], tries + 1, cancel)]
        if reply.error:
            raise InputError(f"on a worker: {reply.error}")
        self._why_cold = self._why_cold or reply.why_cold
        return reply.results

    def _result_fields(self, sample: Sample, result: SampleResult) -> Line:
        if result.judgement:
            return result_fields(result.judgement)
        kind = InputError if result.input_error else HostError
        return error_fields(self._batch, sample, kind(result.input_error or result.host_error))

    def _pack_problem(self, task: Task) -> Blobs:
        assert self._batch.problems
        options, root = self._batch.options, self._batch.options.get("root")
        archive = pack(self._batch.problems, Path(root) if root else None)
        digest = hashlib.sha256(archive).hexdigest()
        source = ProblemSource(archive=digest, raw_input=options.get("raw_input", False))
        if options.get("checker"):
            [code] = task.problem.checking.checkers
            source.checker, source.checker_label = chunks.encode_files(code.files()), code.label
        return _with_source({digest: archive}, source)


def _with_source(blobs: Blobs, source: ProblemSource) -> Blobs:
    """Return the blobs with the encoded source as the last."""
    data = msgspec.json.encode(source)
    return blobs | {hashlib.sha256(data).hexdigest(): data}


def _groups(samples: Iterable[Sample], count: int, slots: int) -> Iterator[list[Sample]]:
    """Yield groups of samples, smaller towards the end so that all workers finish together."""
    rest = iter(samples)
    while group := list(islice(rest, max(1, min(MAX_CHUNK, count // (4 * slots))))):
        count -= len(group)
        yield group
