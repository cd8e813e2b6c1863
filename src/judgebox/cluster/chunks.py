"""Some samples of a batch, as JSON in Redis, and the keys that tell how far they have come.

A worker takes a chunk by renaming it, and keeps the new key from expiring until it has replied.
A chunk with neither key nor a reply is lost: with its worker if `sent` is still there, else with
the broker's memory.
"""

import os
from typing import NamedTuple

import msgspec

from judgebox.languages import catalog
from judgebox.languages.submission import Submission
from judgebox.limits import Limits
from judgebox.service.order import Json

LIFETIME = 600
"""Of every key that is not renewed, in seconds."""


class Keys(NamedTuple):
    """Those of one try at one chunk."""

    waiting: str
    taken: str
    reply: str
    sent: str

    @classmethod
    def of(cls, name: str) -> "Keys":
        """Return the keys for a chunk's name."""
        return cls(*(f"judgebox:chunk:{name}:{stage}" for stage in cls._fields))


def blob_key(digest: str) -> str:
    """Return the key for the bytes that have a SHA-256."""
    return f"judgebox:blob:{digest}"


Files = list[tuple[bytes, bytes]]
"""Names and contents. A name need not be UTF-8."""


def listed(files: dict[str, bytes]) -> Files:
    """Return files in the form that is sent."""
    return [(os.fsencode(name), data) for name, data in files.items()]


def by_name(files: Files) -> dict[str, bytes]:
    """Undo `listed`."""
    return {os.fsdecode(name): data for name, data in files}


class Recipe(msgspec.Struct, omit_defaults=True):
    """How to make a problem: from a record's JSON, or from a blob that is a zip."""

    record: str | None = None
    archive: str | None = None
    raw_input: bool = False
    checker: Files = []
    """Its source first, and then its headers."""
    checker_label: str = ""


class Parcel(msgspec.Struct):
    """One sample's `Submission`, and the digest of its recipe."""

    label: str
    files: Files
    included: Files
    entry: bytes | None
    single: bool
    recipe: str

    @classmethod
    def of(cls, submission: Submission, recipe: str) -> "Parcel":
        """Return it for a submission."""
        return cls(
            submission.label,
            listed(submission.files),
            listed(submission.included),
            os.fsencode(submission.entry) if submission.entry else None,
            submission.single,
            recipe,
        )

    def submission(self, language: str) -> Submission:
        """Return the submission again."""
        return Submission(
            label=self.label,
            language=catalog.named(language),
            files=by_name(self.files),
            included=by_name(self.included),
            entry=os.fsdecode(self.entry) if self.entry else None,
            single=self.single,
        )


class Manner(msgspec.Struct, kw_only=True):
    """Those of the batch's `Options` that the worker needs."""

    limits: Limits | None = None
    language_limits: dict[str, Limits] | None = None
    time_factors: bool = False
    all: bool = False
    tolerance: float | None = None
    warm: bool = False
    preload: tuple[str, ...] = ()


class Chunk(msgspec.Struct):
    """Samples in one language."""

    language: str
    manner: Manner
    parcels: list[Parcel]


class Result(msgspec.Struct, omit_defaults=True):
    """A judgement's JSON form, or why there is none."""

    judgement: Json | None = None
    input_error: str | None = None
    host_error: str | None = None


class Reply(msgspec.Struct, omit_defaults=True):
    """With no results and no refusal, a blob was missing, and the chunk has to be sent again."""

    results: list[Result] = []
    refusal: str | None = None
    """Why no sample could be judged in this manner."""
    why_cold: str | None = None
