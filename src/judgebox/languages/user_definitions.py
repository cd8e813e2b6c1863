"""Users' language files: merged over the built-in definition, and validated before use."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.files.toml import Key, TomlFile
from judgebox.files.tree import file_entry
from judgebox.languages.catalog import merge, with_base
from judgebox.languages.definition import Build, Language, Prepare, Step, expand, parse_language
from judgebox.limits import Limits
from judgebox.units import parse_size

Platforms = Mapping[str, Callable[[], Language]]
"""A loader for each language, to resolve `runs_on`."""

_OF_SUBMISSION = ("sources", "entry", "library_path")


class UserDefinition:
    """A language that users' files define or change. Each file overrides those before it."""

    def __init__(self, name: str, built_in: Mapping[str, Any], paths: Sequence[str]) -> None:
        self._files = [TomlFile(file_entry(Path(path))) for path in paths]
        document = built_in
        for file in self._files:
            with file.checking(("extends",)):
                document = merge(document, with_base(file.document))
        try:
            self.language = parse_language(name, document)
        except msgspec.ValidationError as error:
            raise self._schema_error(str(error)) from None

    def _file_of(self, key: Key) -> TomlFile:
        return next((file for file in self._files[::-1] if file.has(key)), self._files[-1])

    def _schema_error(self, message: str) -> InputError:
        """Return msgspec's error, which ends in the key's path, with the file that sets the key."""
        path = re.findall(r"\.(\w+)", message.partition(" - at `$")[2].partition("[")[0])
        key = (*path, *re.findall(r"unknown field `(.*?)`", message))
        return InputError(f"{self._file_of(key).label}: {printable(message[:300])}")

    def check_values(self, platforms: Platforms) -> None:
        """Raise `InputError` for a value that would fail only in the middle of a judgement."""
        for key, check, *arguments in _checks(self.language, platforms):
            with self._file_of(key).checking(key):
                check(*arguments)


_Check = tuple[Key, Callable[..., object], *tuple[Any, ...]]


def _checks(language: Language, others: Platforms) -> Iterator[_Check]:
    """Yield a key, a function that raises `InputError` if it is bad, and the arguments."""
    yield ("address_grace",), language.address_grace_bytes
    yield ("extensions",), _check_extensions, language.extensions
    for name in ("extensions", "headers", "libraries"):
        yield ("sources", name), _check_extensions, getattr(language.sources, name)
    for name in ("not_code", "main", "shebang"):
        yield ("sources", name), _check_pattern, getattr(language.sources, name)
    yield ("sources", "file_name"), _check_pattern, language.sources.file_name, (1,)
    yield ("sources", "comments"), _check_pattern, language.sources.comments, (1,)
    yield ("sources", "imports"), _check_pattern, language.sources.imports, (0, 1)
    if project := language.sources.project:
        for name in ("marker", "ignored"):
            yield ("sources", "project", name), _check_pattern, getattr(project, name)
    yield ("sources", "includes"), _check_pattern, _encoded(language.sources.includes), (0, 1)
    yield ("sources", "own_encoding"), _check_pattern, _encoded(language.sources.own_encoding)

    yield ("image", "file_name"), _check_pattern, language.image.file_name, (1,)

    toolchain = language.toolchain
    for name, pattern in toolchain.facts.items():
        yield ("toolchain", "facts", name), _check_pattern, pattern, (0, 1)
    yield ("toolchain", "facts"), _require, "version" in toolchain.facts, "add the fact version"
    yield ("toolchain", "tools"), _require, toolchain.tools, "add at least one tool"
    facts = ["program", *toolchain.facts]
    yield ("toolchain", "probe"), _check_words, toolchain.probe, ["program"]
    yield ("toolchain", "paths"), _check_words, toolchain.paths, facts
    yield ("toolchain", "manifest"), _check_words, [toolchain.manifest or ""], facts
    for name, candidates in toolchain.tools.items():
        yield ("toolchain", "tools", name), _check_words, candidates, facts
    for name, text in toolchain.env.items():
        yield ("toolchain", "env", name), _check_words, [text], facts

    known = [*facts, *toolchain.tools]
    if base := toolchain.runs_on:
        yield ("toolchain", "runs_on"), _require, base in others, f"choose from {', '.join(others)}"
        platform = others[base]().toolchain
        known += [*platform.facts, *platform.tools]
    for name, words in language.support.commands.items():
        yield ("support", "commands", name), _check_words, words, known
    for name in (*language.support.commands, *language.support.files):
        yield ("support",), _require, re.fullmatch(r"\w[\w.+-]*", name), f"{name!r} is no file name"
    yield ("support", "env"), _check_words, [*language.support.env.values()], ["support"]
    for index, rule in enumerate(language.compile.flag_rules):
        key = ("compile", "flag_rules", index)
        yield (*key, "when"), _check_pattern, f"(?:{rule.when})"
        yield key, _check_words, [*rule.adds, *rule.run_env.values()], known
    if language.prepare:
        yield from _step_checks("prepare", language.prepare, known)
    known += _OF_SUBMISSION
    compiling = [*known, "prepared", "prepared_arguments", "flags"]
    yield from _step_checks("compile", language.compile, compiling)
    yield from _step_checks("run", language.run, known)


def _step_checks(table: str, step: Step, known: list[str]) -> Iterator[_Check]:
    known = [*known, *step.sizes]
    yield (table, "command"), _check_words, step.command, known
    for name, text in step.env.items():
        yield (table, "env", name), _check_words, [text], known
    for name, size in step.sizes.items():
        for bound, stated in (("less", size.less), ("least", size.minimum), ("most", size.maximum)):
            if stated is not None:
                yield (table, "sizes", name, bound), parse_size, stated, "the value"
    for index, ending in enumerate(step.out_of_memory):
        yield (table, "out_of_memory", index, "stderr"), _check_pattern, ending.stderr
    if isinstance(step, Build):
        for name in ("cpu_time", "memory", "disk"):
            yield (table, name), _check_limit, name, getattr(step, name)
    if isinstance(step, Prepare):
        yield (table, "when"), _check_pattern, _encoded(step.when)
        yield (table, "compatible_flags"), _check_pattern, step.compatible_flags
        yield (table, "arguments"), _check_words, step.arguments, ["prepared"]


def _require(condition: object, cure: str) -> None:
    if not condition:
        raise InputError(cure)


def _check_limit(name: str, value: Any) -> None:
    Limits(**{name: value})


def _check_words(words: Sequence[str], placeholders: Iterable[str]) -> None:
    _require("\0" not in "".join(words), "remove the NUL character")
    expand(words, dict.fromkeys(placeholders, ("",)))


def _check_extensions(extensions: Iterable[str]) -> None:
    for each in extensions:
        is_one = len(each) > 1 and os.path.splitext(f"a{each}") == ("a", each)
        _require(is_one, f'{each!r} is no extension; write it with one dot, as in ".lua"')


def _encoded(pattern: str | None) -> bytes | None:
    return None if pattern is None else pattern.encode()


def _check_pattern(pattern: str | bytes | None, groups: tuple[int, ...] = ()) -> None:
    if pattern is None:
        return
    try:
        count = re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"not a regular expression: {error}") from None
    _require(not groups or count in groups, "capture one group, and write others as (?:...)")
