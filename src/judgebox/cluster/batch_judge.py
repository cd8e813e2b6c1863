"""Judges a batch on remote workers, by splitting its samples into chunks."""

import contextlib
import hashlib
import json
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from judgebox.batch.judge import Batch, error_fields, own_fields, result_fields
from judgebox.batch.output import Line
from judgebox.batch.samples import Sample
from judgebox.batch.tasks import Tasks
from judgebox.cluster import chunks
from judgebox.cluster.chunk_sender import Blobs, ChunkSender
from judgebox.cluster.chunks import Chunk, ChunkSample, ProblemSource, SampleResult
from judgebox.errors import HostError, InputError
from judgebox.judging.applying import apply_options
from judgebox.judging.options import OPTIONS, JudgeOptions
from judgebox.judging.parallel import MAX_JOBS, check_jobs, in_order
from judgebox.languages import catalog
from judgebox.problems.datasets.base import Task
from judgebox.problems.packing import pack
from judgebox.sandbox.cancel import Cancellation
from judgebox.service.workers.lease import outcome_after_expiry

MAX_CHUNK = 32


class _Item(NamedTuple):
    sample: Sample
    line: Line
    options: JudgeOptions
    encoded: ChunkSample
    blobs: Blobs


class ClusterBatchJudge:
    """A `BatchJudge`. The batch's `jobs` is how many chunks are in flight."""

    def __init__(self, url: str, batch: Batch, tasks: Tasks) -> None:
        self.image: str | None = None
        self._batch, self._tasks = batch, tasks
        check_jobs(batch.jobs)
        self._checker: dict[str, bytes] = {}
        self._only = self._pack_problem(tasks.only) if tasks.only else None
        self._sender = ChunkSender(url)
        if language := batch.options.language:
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
        lines, alike = list[Line](), defaultdict[tuple[str, str], list[_Item]](list)
        sources: dict[int, tuple[Task, Blobs, str]] = {}
        for sample in samples:
            lines.append(line := Line())
            try:
                line |= own_fields(sample)
                own, task = sample.read(dict(line), self._tasks)
                options = self._tasks.options_of(task)
            except InputError as error:
                line |= error_fields(self._batch, sample, error)
                continue
            if id(task) not in sources:
                blobs = self._only or _with_source({}, ProblemSource(json.dumps(task.record)))
                sources[id(task)] = task, blobs, repr(options)
            _, blobs, options_key = sources[id(task)]
            encoded = ChunkSample.of(own, list(blobs)[-1])
            item = _Item(sample, line, options, encoded, blobs)
            alike[own.language.name, options_key].append(item)
        for (language, _), items in alike.items():
            for item, result in zip(items, self._results(language, items, 1, cancel), strict=True):
                item.line.update(self._result_fields(item.sample, result))
        return lines

    def _for_workers(self, options: JudgeOptions) -> JudgeOptions:
        """Leave out what the sample and the problem that are sent already reflect."""
        applied = [name for name, x in OPTIONS.items() if x.stage in ("submission", "problem")]
        changes: dict[str, Any] = dict.fromkeys(applied)
        if isinstance(options.checker, str):  # The problem's source has it, but not its type.
            changes["checker"] = self._checker if options.checker_type else None
        return replace(options, **changes)

    def _results(
        self, language: str, items: list[_Item], tries: int, cancel: Cancellation
    ) -> list[SampleResult]:
        """Send one chunk. If its lease expires, retry each sample alone: one may be the cause."""
        chunk = Chunk(language, self._for_workers(items[0].options), [x.encoded for x in items])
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
        options = self._batch.options
        archive = pack(self._batch.problems, options.root)
        digest = hashlib.sha256(archive).hexdigest()
        source = ProblemSource(archive=digest, raw_input=options.raw_input)
        if options.checker:
            [program] = apply_options(task.problem, options).checking.checkers
            self._checker = program.files()
            source.checker = chunks.encode_files(self._checker)
            source.checker_label = program.label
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
