"""A batch, judged by workers."""

import contextlib
import hashlib
import json
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, cast

import msgspec

from judgebox.batch.grader import Batch, error_fields, own_fields, result_fields
from judgebox.batch.output import Line
from judgebox.batch.samples import Sample
from judgebox.batch.tasks import Tasks
from judgebox.cluster.chunks import Chunk, Manner, Parcel, Recipe, Result, listed
from judgebox.cluster.courier import Courier
from judgebox.errors import HostError, InputError
from judgebox.judging.many import MAX_JOBS, check_jobs, in_order
from judgebox.judging.warm import check_modules
from judgebox.languages import catalog
from judgebox.problems.datasets import Task
from judgebox.problems.packing import pack
from judgebox.sandbox.cancel import Cancellation
from judgebox.service.order import failure
from judgebox.service.pulse import MAX_TRIES

MAX_CHUNK = 32

Blobs = dict[str, bytes]
"""By their digests, with the recipe last."""


@dataclass(slots=True)
class _Item:
    sample: Sample
    line: Line
    parcel: Parcel
    blobs: Blobs


class ClusterGrader:
    """A `judgebox.batch.grader.Grader`. The batch's `jobs` is how many chunks are out at once."""

    def __init__(self, url: str, batch: Batch, tasks: Tasks) -> None:
        self.image: str | None = None
        self._batch, self._tasks = batch, tasks
        check_jobs(batch.jobs)
        stated = {key: x for key, x in batch.options.items() if key in Manner.__struct_fields__}
        own = {
            "all": batch.runs_every_test,
            "preload": check_modules(batch.options.get("preload", ())),
        }
        self._manner = Manner(**cast(dict[str, Any], stated | own))
        self._only = self._packed(tasks.only) if tasks.only else None
        self._courier = Courier(url)
        if language := batch.options.get("language"):
            self._courier.require(catalog.named(language).name)
        self._why_cold: str | None = None

    def lines(self, samples: Iterable[Sample], count: int) -> Generator[Line, None, None]:
        slots = self._courier.roster.slots
        jobs = self._batch.jobs or min(2 * slots + 2, MAX_JOBS)
        with contextlib.closing(
            in_order(self._lines_of, _groups(samples, count, slots), jobs)
        ) as groups:
            for lines in groups:
                yield from lines

    def warnings(self) -> list[str]:
        return [f"Python ran cold on a worker: {self._why_cold}"] if self._why_cold else []

    def _lines_of(self, samples: list[Sample], cancel: Cancellation) -> list[Line]:
        lines, by_language = list[Line](), defaultdict[str, list[_Item]](list)
        recipes: dict[int, tuple[Task, Blobs]] = {}
        for sample in samples:
            lines.append(line := Line())
            try:
                line |= own_fields(sample)
                own, task = sample.case(dict(line), self._tasks, self._batch.options)
            except InputError as error:
                line |= error_fields(self._batch, sample, error)
                continue
            if id(task) not in recipes:
                recipes[id(task)] = (
                    task,
                    self._only or _with_recipe({}, Recipe(json.dumps(task.record))),
                )
            blobs = recipes[id(task)][1]
            parcel = Parcel.of(own, list(blobs)[-1])
            by_language[own.language.name].append(_Item(sample, line, parcel, blobs))
        for language, items in by_language.items():
            for item, result in zip(items, self._results(language, items, 1, cancel), strict=True):
                item.line |= self._ending(item.sample, result)
        return lines

    def _results(
        self, language: str, items: list[_Item], tries: int, cancel: Cancellation
    ) -> list[Result]:
        """Samples whose worker died are sent again one by one, since only one may be to blame."""
        if tries > MAX_TRIES:
            reason = f"{MAX_TRIES} workers died while they judged it"
            return [Result(failure(language, reason).judgement)]
        chunk = Chunk(language, self._manner, [item.parcel for item in items])
        blobs = {digest: data for item in items for digest, data in item.blobs.items()}
        try:
            reply = self._courier.deliver(chunk, blobs, cancel)
        except HostError as error:
            return [Result(host_error=str(error))] * len(items)
        if reply is None:
            return [x for item in items for x in self._results(language, [item], tries + 1, cancel)]
        if reply.refusal:
            raise InputError(f"on a worker: {reply.refusal}")
        self._why_cold = self._why_cold or reply.why_cold
        return reply.results

    def _ending(self, sample: Sample, result: Result) -> Line:
        if result.judgement:
            return result_fields(result.judgement)
        error = (
            InputError(result.input_error) if result.input_error else HostError(result.host_error)
        )
        return error_fields(self._batch, sample, error)

    def _packed(self, task: Task) -> Blobs:
        assert self._batch.problems
        options, root = self._batch.options, self._batch.options.get("root")
        archive = pack(self._batch.problems, Path(root) if root else None)
        recipe = Recipe(
            archive=hashlib.sha256(archive).hexdigest(), raw_input=options.get("raw_input", False)
        )
        if options.get("checker"):
            [code] = task.problem.checking.checkers
            recipe.checker, recipe.checker_label = listed(code.files()), code.label
        return _with_recipe({str(recipe.archive): archive}, recipe)


def _with_recipe(blobs: Blobs, recipe: Recipe) -> Blobs:
    data = msgspec.json.encode(recipe)
    return blobs | {hashlib.sha256(data).hexdigest(): data}


def _groups(samples: Iterable[Sample], count: int, slots: int) -> Iterator[list[Sample]]:
    """They shrink towards the end, so that all workers finish together."""
    rest = iter(samples)
    while group := list(islice(rest, max(1, min(MAX_CHUNK, count // (4 * slots))))):
        count -= len(group)
        yield group
