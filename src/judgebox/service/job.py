"""The job that every dialect builds from a request, and the outcome of judging it.

Both are stored as JSON: a new field needs a default, and a renamed one keeps its stored `name`.
"""

from typing import Any, Literal, Self

import msgspec

from judgebox.errors import InputError
from judgebox.judging.options import OPTIONS, JudgeOptions
from judgebox.languages import catalog
from judgebox.languages.layout import MAX_SOURCE_SIZE
from judgebox.languages.submission import BuildOptions, has_extension
from judgebox.limits import Limits, ResolvedLimits
from judgebox.problems.problem import Case
from judgebox.results import Judgement, Verdict
from judgebox.sandbox.filesystem.staging import space_for
from judgebox.service.variant import Variant
from judgebox.service.versions import marked, unmarked
from judgebox.units import format_size

Dialect = Literal["native", "judge0", "run_code"]
Json = dict[str, Any]

_DEFAULTS = JudgeOptions()
_STORED_OPTIONS = OPTIONS.keys() - {"language", "include"}
"""These lie among a stored job's own fields, which have taken the other two names."""


class InlineTest(msgspec.Struct, omit_defaults=True):
    """A test that came with the request."""

    input: bytes = b""
    answer: bytes | None = None
    name: str | None = None
    code: bytes | None = None

    def case(self) -> Case:
        """Return the test as a `Case`."""
        return Case(input=self.input, answer=self.answer, name=self.name, code=self.code)


class Job(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A submission, with inline tests or the digest of a stored problem."""

    dialect: Dialect
    language: str
    source: bytes
    options: JudgeOptions = _DEFAULTS
    max_limits: ResolvedLimits = msgspec.field(name="most")
    """The operator's limits."""
    tests: list[InlineTest] = []
    runs: int = 1
    """How many times each inline test is run."""
    archive: str | None = None
    include: dict[str, bytes] = {}
    data: dict[str, bytes] = {}
    build_options: BuildOptions = msgspec.field(default=BuildOptions(), name="building")
    build_script: str | None = None
    """A Bash script among `data`, to run in place of the compiler."""
    run_script: str | None = None
    """A Bash script among `data`, or one that `build_script` makes, to run in place of `source`."""
    variant: Variant | None = None
    arguments: tuple[str, ...] = ()
    collect: tuple[str, ...] = ()
    merges_stderr: bool = False
    by_lines: bool = False
    callback: str | None = None
    request_fields: Json = msgspec.field(default_factory=dict, name="echo")
    """Fields of the request that the dialect repeats in its responses."""

    def encode(self) -> bytes:
        """Return the stored form."""
        bare = msgspec.structs.replace(self, options=_DEFAULTS)
        fields = msgspec.to_builtins(bare, builtin_types=[bytes])
        stated = {"limits": self.options.limits} | self.options.stated()
        return msgspec.json.encode(fields | stated | {"language": marked(self.language, stated)})

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """Undo `encode`."""
        fields = msgspec.json.decode(data)
        options = {name: fields.pop(name) for name in _STORED_OPTIONS & fields.keys()}
        fields |= {"options": options, "language": unmarked(fields["language"])}
        return msgspec.convert(fields, cls)

    def add_files(self, files: dict[str, bytes]) -> None:
        """Add data files. Where the compiler finds classes by itself, sources are compiled too.

        A variant that names its source compiles no other, and only gets the libraries.
        """
        language = catalog.named(self.language)
        if source_name := self.variant and self.variant.source_name:
            self.data |= {name: data for name, data in files.items() if name != source_name}
            libraries = language.sources.libraries
            self.include |= {n: data for n, data in files.items() if has_extension(n, libraries)}
            return
        extensions = (*language.source_extensions(), *language.sources.libraries)
        for name, data in files.items():
            is_source = language.sources.entry == "class" and has_extension(name, extensions)
            (self.include if is_source else self.data)[name] = data

    def validate(self) -> None:
        """Raise `InputError` for anything that would stop the job from being judged."""
        if len(self.source) > MAX_SOURCE_SIZE:
            raise InputError(f"the source is above the maximum of {format_size(MAX_SOURCE_SIZE)}")
        space_for(files := self.include | self.data)
        if name := next((name for name in files if not name.isprintable()), None):
            raise InputError(f"the name {name[:80]!r} is not printable; change it")


class Output(msgspec.Struct, omit_defaults=True):
    """The stored output of one test."""

    stdout: bytes = b""
    stderr: bytes = b""
    stdout_truncated: bool = False
    files: dict[str, bytes] = {}


class Outcome(msgspec.Struct, omit_defaults=True):
    """A judgement's JSON form, with an output for each of its tests."""

    judgement: Json
    outputs: list[Output] = []
    compile_time: float = 0
    compiler: str | None = None
    """The status of a compiler that failed."""

    @property
    def verdict(self) -> str:
        """The submission's verdict."""
        return str(self.judgement["verdict"])


def judge_error(language: str, message: str) -> Outcome:
    """Return the outcome of a submission that could not be judged."""
    judgement = Judgement(
        verdict=Verdict.JE,
        message=message,
        tests_passed=0,
        tests_total=0,
        language=language,
        limits=Limits(),
    )
    return Outcome(judgement.to_dict())
