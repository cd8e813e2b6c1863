"""Users' definitions of languages: laid over the built-in one, and checked before any use."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec

from judgebox.errors import InputError
from judgebox.files.toml import Key, TomlFile
from judgebox.files.tree import file_entry
from judgebox.languages.definition import Build, Language, Prepare, Step, expand, parse_language
from judgebox.limits import Limits
from judgebox.units import parse_size

Platforms = Mapping[str, Callable[[], Language]]
"""What reads each language, for one that runs on another."""

_OF_SUBMISSION = ("sources", "entry", "library_path")
_TYPE_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


class Custom:
    """A language that users' files define or change. Each file overrides those before it."""

    def __init__(self, name: str, built_in: Mapping[str, Any], paths: Sequence[str]) -> None:
        self._files = [TomlFile(file_entry(Path(path))) for path in paths]
        document = built_in
        for file in self._files:
            document = _merge(document, file.document)
        self._check_shape(document, Language, ())
        self.language = parse_language(name, document)

    def _file_of(self, key: Key) -> TomlFile:
        return next((file for file in self._files[::-1] if file.has(key)), self._files[-1])

    def _fault(self, key: Key, message: str) -> InputError:
        return self._file_of(key).fault(key, message)

    def _check_shape(self, value: object, hint: Any, key: Key) -> None:
        """Descend by hand, since msgspec's errors leave out the names in a table."""
        table = next(filter(_is_table, (hint, *get_args(hint))), None)
        if get_origin(hint) is dict and isinstance(value, dict):
            for name, item in value.items():
                self._check_shape(item, get_args(hint)[1], (*key, name))
        elif get_origin(hint) is tuple and isinstance(value, list):
            for index, item in enumerate(value):
                self._check_shape(item, get_args(hint)[0], (*key, index))
        elif table and get_origin(hint) is not tuple and isinstance(value, dict):
            self._check_table(value, table, key)
        elif (isinstance(value, float) and not math.isfinite(value)) or "\0" in _text_of(value):
            raise self._fault(key, f"{value!r} cannot be used; change it")
        else:
            try:
                msgspec.convert(value, hint)
            except msgspec.ValidationError as error:
                raise self._fault(key, _in_plain_words(str(error))) from None

    def _check_table(self, value: dict[str, Any], table: type[msgspec.Struct], key: Key) -> None:
        fields = {each.name: each for each in msgspec.structs.fields(table)}
        if not key:
            del fields["name"]  # The file's own name gives it.
        for name, item in value.items():
            if name not in fields:
                raise self._file_of((*key, name)).unknown((*key, name), fields)
            self._check_shape(item, fields[name].type, (*key, name))
        for name, field in fields.items():
            if field.required and name not in value:
                hint = "" if key else ", or give the file the name of the language that it changes"
                raise self._fault((*key, name), f"missing key; add it{hint}")

    def check_values(self, platforms: Platforms) -> None:
        """Raise `InputError` for a value that would fail only in the middle of a judgement."""
        for key, check, *arguments in _checks(self.language, platforms):
            with self._file_of(key).blaming(key):
                check(*arguments)


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge key by key. Any other value, a list too, is replaced whole."""
    merged = dict(base)
    for name, value in changes.items():
        are_tables = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merge(base[name], value) if are_tables else value
    return merged


def _is_table(hint: object) -> bool:
    return isinstance(hint, type) and issubclass(hint, msgspec.Struct)


def _text_of(value: object) -> str:
    words = value if isinstance(value, list) else [value]
    return "".join(word for word in words if isinstance(word, str))


def _in_plain_words(message: str) -> str:
    def name(match: re.Match[str]) -> str:
        kinds = match[1].removesuffix(" | null").split(" | ")
        return " or ".join(_TYPE_WORDS.get(kind, kind) for kind in kinds)

    message = re.sub(r"`([a-z| ]+)`", name, message.replace(" - at `$[", " at `["))
    return message[0].lower() + message[1:200]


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
    if language.prepare:
        yield from _step_checks("prepare", language.prepare, known)
    known += _OF_SUBMISSION
    yield from _step_checks("compile", language.compile, [*known, "prepared", "prepared_arguments"])
    yield from _step_checks("run", language.run, known)


def _step_checks(table: str, step: Step, known: list[str]) -> Iterator[_Check]:
    known = [*known, *step.sizes]
    yield (table, "command"), _check_words, step.command, known
    for name, text in step.env.items():
        yield (table, "env", name), _check_words, [text], known
    for name, size in step.sizes.items():
        for bound in ("less", "least", "most"):
            if (stated := getattr(size, bound)) is not None:
                yield (table, "sizes", name, bound), parse_size, stated, "the value"
    for index, sign in enumerate(step.out_of_memory):
        yield (table, "out_of_memory", index, "stderr"), _check_pattern, sign.stderr
    if isinstance(step, Build):
        for name in ("cpu_time", "memory", "disk"):
            yield (table, name), _check_limit, name, getattr(step, name)
    if isinstance(step, Prepare):
        yield (table, "when"), _check_pattern, _encoded(step.when)
        yield (table, "arguments"), _check_words, step.arguments, ["prepared"]


def _require(condition: object, cure: str) -> None:
    if not condition:
        raise InputError(cure)


def _check_limit(name: str, value: Any) -> None:
    Limits(**{name: value})


def _check_words(words: Sequence[str], placeholders: Iterable[str]) -> None:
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
