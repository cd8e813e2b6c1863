"""The Redis keys and JSON messages by which a batch's samples go to workers, in chunks.

Old and new versions can be mixed, so no key or encoded field name may change.
"""

import os
from typing import NamedTuple

import msgspec

from judgebox.judging.options import JudgeOptions
from judgebox.languages import catalog
from judgebox.languages.submission import Submission
from judgebox.service.job import Json
from judgebox.service.versions import marked

KEY_LIFETIME = 600
"""After how many seconds a key expires, unless it is renewed."""


class ChunkKeys(NamedTuple):
    """The keys of one try at one chunk.

    A worker claims it by renaming `waiting` to `taken`, and at last pushes to `reply`. If all three
    are missing, the lease has expired; if `sent` is missing too, the broker has lost its data.
    """

    waiting: str
    taken: str
    reply: str
    sent: str

    @classmethod
    def of(cls, name: str) -> "ChunkKeys":
        """Return the keys for a chunk's name."""
        return cls(*(f"judgebox:chunk:{name}:{stage}" for stage in cls._fields))


def blob_key(digest: str) -> str:
    """Return the key for the bytes that have a SHA-256."""
    return f"judgebox:blob:{digest}"


Files = list[tuple[bytes, bytes]]
"""Names and contents. A name need not be UTF-8."""


def encode_files(files: dict[str, bytes]) -> Files:
    """Return files in the form that is sent."""
    return [(os.fsencode(name), data) for name, data in files.items()]


def decode_files(files: Files) -> dict[str, bytes]:
    """Undo `encode_files`."""
    return {os.fsdecode(name): data for name, data in files}


class ProblemSource(msgspec.Struct, omit_defaults=True):
    """What a worker builds a problem from: a data set's record, or the digest of a zip."""

    record: str | None = None
    archive: str | None = None
    raw_input: bool = False
    checker: Files = []
    """Its source first, and then its headers."""
    checker_label: str = ""


class ChunkSample(msgspec.Struct):
    """One sample's `Submission`, and the digest of its `ProblemSource`."""

    label: str
    files: Files
    included: Files
    entry: bytes | None
    single: bool
    problem: str = msgspec.field(name="recipe")

    @classmethod
    def of(cls, submission: Submission, problem: str) -> "ChunkSample":
        """Encode a submission."""
        return cls(
            submission.label,
            encode_files(submission.files),
            encode_files(submission.included),
            os.fsencode(submission.entry) if submission.entry else None,
            submission.single,
            problem,
        )

    def submission(self, language: str) -> Submission:
        """Decode the submission."""
        return Submission(
            label=self.label,
            language=catalog.named(language),
            files=decode_files(self.files),
            included=decode_files(self.included),
            entry=os.fsdecode(self.entry) if self.entry else None,
            single=self.single,
        )


class Chunk(msgspec.Struct):
    """Samples in one language."""

    language: str
    options: JudgeOptions = msgspec.field(name="manner")
    samples: list[ChunkSample] = msgspec.field(name="parcels")

    def encode(self) -> bytes:
        """Return the message. Every worker knows these two options in a batch."""
        stated = self.options.stated().keys() - {"language_limits", "time_factors"}
        language = marked(self.language, stated)
        return msgspec.json.encode(msgspec.structs.replace(self, language=language))


class SampleResult(msgspec.Struct, omit_defaults=True):
    """A judgement's JSON form, or why there is none."""

    judgement: Json | None = None
    input_error: str | None = None
    host_error: str | None = None


class ChunkReply(msgspec.Struct, omit_defaults=True):
    """A chunk's results. An empty reply releases the chunk, which has to be sent again."""

    results: list[SampleResult] = []
    error: str | None = msgspec.field(default=None, name="refusal")
    """Why no sample could be judged with these options."""
    why_cold: str | None = None
