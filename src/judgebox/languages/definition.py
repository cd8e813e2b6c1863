"""The schema of a language's TOML file, which docs/languages.md describes."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import msgspec

from judgebox.errors import InputError
from judgebox.units import KiB, MiB, parse_size

Words = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
Values = Mapping[str, Sequence[str]]
"""What each placeholder stands for."""

PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z][a-z0-9_+]*)\}")


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ToolchainSpec(_Table, frozen=True):
    """How to find the toolchain, and which of the host's files are its own."""

    programs: Words
    probe: Words
    facts: dict[str, str]
    tools: dict[str, Words]
    paths: tuple[str, ...] = ()
    env: dict[str, str] = {}
    homes: tuple[str, ...] = ()
    subfolders: tuple[str, ...] = ()
    manifest: str | None = None
    runs_on: str | None = None


class Size(_Table, frozen=True):
    """A size that follows the memory limit, such as a runtime's heap."""

    share: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 1
    less: str | None = None
    minimum: str = msgspec.field(default="1MiB", name="least")
    maximum: str = msgspec.field(default="64TiB", name="most")
    unit: Literal["MiB", "KiB", "B"] = "MiB"
    hexadecimal: bool = False

    def mebibytes(self, memory: int) -> int:
        """Return the size for a memory limit."""
        size = int(memory * self.share) - (parse_size(self.less, "less") if self.less else 0)
        size = max(size, parse_size(self.minimum, "least"))
        return min(size, parse_size(self.maximum, "most")) // MiB

    def text(self, memory: int) -> str:
        """Return the size for a memory limit as its placeholder spells it."""
        count = self.mebibytes(memory) * {"MiB": 1, "KiB": KiB, "B": MiB}[self.unit]
        return hex(count) if self.hexadecimal else str(count)


class OutOfMemory(_Table, frozen=True):
    """How a runtime dies when it is refused memory before the sandbox has to step in."""

    cause: str
    stderr: str
    exit_code: int | None = None
    signal: str | None = None


class Step(_Table, frozen=True):
    """A command that runs in the sandbox."""

    command: Words
    env: dict[str, str] = {}
    sizes: dict[str, Size] = {}
    out_of_memory: tuple[OutOfMemory, ...] = ()


class FlagRule(_Table, frozen=True):
    """What else changes when the caller gives a certain compile flag."""

    when: str
    removes: tuple[str, ...] = ()
    adds: tuple[str, ...] = ()
    run_env: dict[str, str] = {}
    address_grace: str | None = None
    own_encoding: bool = False


class Build(Step, frozen=True):
    """A step that makes files, under limits of its own."""

    files: dict[str, str] = {}
    artifacts: tuple[str, ...] = ()
    flag_rules: tuple[FlagRule, ...] = ()
    for_old_code: tuple[Words, ...] = ()
    cpu_time: float | str = 30
    memory: str = "1GiB"
    disk: str = "256MiB"


class Prepare(Build, frozen=True):
    """A build from trusted files, done once per toolchain, that makes compiling faster."""

    when: str = ""
    arguments: tuple[str, ...] = ()
    compatible_flags: str = ""
    wait: bool = False
    retry: bool = True


class Project(_Table, frozen=True):
    """The folder layout of a build tool, such as Maven's."""

    marker: str
    ignored: str
    resources: str
    resources_to: str


class Sources(_Table, frozen=True):
    """How a submission's files are named and read, and how its entry is found."""

    entry: Literal["file", "linked", "class"] = "file"
    extensions: tuple[str, ...] = ()
    shebang: str | None = None
    auxiliary: bool = False
    generated: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    not_code: str | None = None
    main: str | None = None
    usual_entry: str | None = None
    file_name: str | None = None
    includes: str | None = None
    imports: str | None = None
    project: Project | None = None
    utf8: bool = False
    comments: str | None = None
    own_encoding: str | None = None
    bom: bool = False


class Support(_Table, frozen=True):
    """Commands and files that judgebox adds to a toolchain, in a read-only folder on PATH."""

    commands: dict[str, Words] = {}
    files: dict[str, str] = {}
    env: dict[str, str] = {}


class ImageSpec(_Table, frozen=True):
    """What the language's container image needs beyond the rest of the definition."""

    base: str = "debian:stable-slim"
    setup: str | None = None
    file_name: str | None = None


class Language(_Table, frozen=True, kw_only=True):
    """One language."""

    name: str
    title: str
    aliases: tuple[str, ...] = ()
    extensions: Words
    install: str
    self_test: str
    time_factor: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 1
    address_grace: str = "64MiB"
    toolchain: ToolchainSpec
    sources: Sources = Sources()
    support: Support = Support()
    image: ImageSpec = ImageSpec()
    prepare: Prepare | None = None
    compile: Build
    run: Step

    def source_extensions(self) -> tuple[str, ...]:
        """Return every extension that its sources may have, the preferred one first."""
        return tuple(dict.fromkeys((*self.sources.extensions, *self.extensions)))

    def address_grace_bytes(self) -> int | None:
        """Return the address space that a run needs beyond its memory, or None if unbounded."""
        if self.address_grace == "none":
            return None
        return parse_size(self.address_grace, "address_grace")


def parse_language(name: str, document: Mapping[str, Any]) -> Language:
    """Return the language that a parsed TOML file defines. Raises `msgspec.ValidationError`."""
    return msgspec.convert({**document, "name": name}, Language)


def expand(words: Sequence[str], values: Values) -> list[str]:
    """Fill in placeholders. A word is repeated for each of several values, and dropped for none.

    A value is never split, and never searched for placeholders itself.
    """
    return [result for word in words for result in _expand_word(word, values)]


def expand_env(env: Mapping[str, str], values: Values) -> dict[str, str]:
    """Fill in placeholders. Several values are joined as in PATH; none leaves the name unset."""
    return {
        name: ":".join(parts) for name, text in env.items() if (parts := _expand_word(text, values))
    }


def _expand_word(word: str, values: Values) -> list[str]:
    match = PLACEHOLDER.search(word)
    if not match:
        return [word]
    if match[1] not in values:
        raise InputError(
            f"the placeholder {match[0]} in {word!r} is unknown; use one of {', '.join(values)}"
        )
    endings = _expand_word(word[match.end() :], values)
    return [word[: match.start()] + value + end for value in values[match[1]] for end in endings]
