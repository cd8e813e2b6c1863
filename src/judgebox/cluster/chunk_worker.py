"""A worker's side of a batch."""

import contextlib
import json
import os
import time
from dataclasses import replace
from typing import cast

import msgspec

from judgebox.batch.tasks import task_of
from judgebox.cluster.broker import Broker
from judgebox.cluster.chunks import (
    LIFETIME,
    Chunk,
    Keys,
    Parcel,
    Recipe,
    Reply,
    Result,
    blob_key,
    by_name,
)
from judgebox.errors import Cancelled, HostError, InputError, Unavailable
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
from judgebox.service.pulse import LEASE, Pulse
from judgebox.service.shelf import Shelf
from judgebox.service.vault import Vault
from judgebox.units import MiB

_REMEMBERED = 64 * MiB
"""Of recipes. The problems made from them take a few times as much."""


class ChunkWorker:
    """For one thread."""

    def __init__(self, broker: Broker, runner: Runner, toolchains: Overrides, vault: Vault) -> None:
        self._broker, self._runner, self._toolchains = broker, runner, toolchains
        self._shelf, self._hidden = Shelf(vault.shelf, self._blob), vault.hidden
        self._pulse = Pulse()
        self._problems: dict[str, tuple[Problem, int]] = {}
        self._size = 0

    def work(self, name: str) -> None:
        """Judge a chunk, if it is still waiting. Its sender makes up for whatever goes wrong."""
        keys, cancel = Keys.of(name), Cancellation()
        renewed = time.monotonic()

        def beat() -> None:
            nonlocal renewed
            if time.monotonic() > renewed + 1:
                with self._broker.using() as redis:
                    if not redis.expire(keys.taken, LEASE):
                        cancel.cancel()
                renewed = time.monotonic()

        with contextlib.suppress(Cancelled, Unavailable):
            with self._broker.transaction() as steps:
                steps.get(keys.waiting)
                steps.rename(keys.waiting, keys.taken)
                steps.expire(keys.taken, LEASE)
                text = steps.execute(raise_on_error=False)[0]
            if not text:
                return
            with self._pulse.beating(beat):
                reply = self._reply(msgspec.json.decode(text, type=Chunk), cancel)
            with self._broker.transaction() as steps:
                steps.rpush(keys.reply, msgspec.json.encode(reply))
                steps.expire(keys.reply, LIFETIME)
                steps.delete(keys.taken)
                steps.execute()

    def _reply(self, chunk: Chunk, cancel: Cancellation) -> Reply:
        try:
            Builder(self._runner, self._toolchains, self._hidden, cancel).require_preload(
                chunk.manner.preload
            )
            results = [self._result(chunk, parcel, cancel) for parcel in chunk.parcels]
        except (InputError, HostError) as error:
            return Reply(refusal=str(error))
        except Unavailable:
            return Reply()
        return Reply(results, why_cold=self._runner.why_cold() if chunk.manner.warm else None)

    def _result(self, chunk: Chunk, parcel: Parcel, cancel: Cancellation) -> Result:
        submission = parcel.submission(chunk.language)
        options = cast(Options, msgspec.structs.asdict(chunk.manner))
        inquiry = Inquiry(lambda _: chunk.manner.all, keeps_output=False)
        try:
            court = Court(self._runner, self._problem(parcel.recipe), self._toolchains, cancel)
            return Result(court.judge(submission, options, None, inquiry).to_dict())
        except InputError as error:
            return Result(input_error=str(error))
        except HostError as error:
            return Result(host_error=str(error))

    def _problem(self, digest: str) -> Problem:
        """The problems that were used last are kept, and always the very last."""
        known = self._problems.pop(digest, None)
        if not known or not all(map(os.path.exists, known[0].paths)):
            self._size -= known[1] if known else 0
            blob = self._blob(digest)
            known = self._made(msgspec.json.decode(blob, type=Recipe)), len(blob) + 4096
            self._size += known[1]
        while self._size > _REMEMBERED and self._problems:
            self._size -= self._problems.pop(next(iter(self._problems)))[1]
        self._problems[digest] = known
        return replace(known[0], paths=self._hidden)

    def _made(self, recipe: Recipe) -> Problem:
        if not recipe.archive:
            return task_of(json.loads(recipe.record or "")).problem
        problem = load_problem(self._shelf.path(recipe.archive), raw_input=recipe.raw_input)
        if not recipe.checker:
            return problem
        return with_checker(problem, checking_by(recipe.checker_label, by_name(recipe.checker)))

    def _blob(self, digest: str) -> bytes:
        with self._broker.using() as redis:
            if data := redis.get(blob_key(digest)):
                return cast(bytes, data)
        raise Unavailable("the broker has lost a problem")
