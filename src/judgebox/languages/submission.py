"""Reading a submission from text, a file, a folder or a zip, and detecting its language."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from judgebox.arguments import StrPath
from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.files.tree import ANYWHERE, Entry, file_entry, is_tree, open_tree
from judgebox.languages import catalog
from judgebox.languages.definition import Language
from judgebox.languages.project import project_files
from judgebox.languages.source import Source
from judgebox.units import MiB, format_size

MAX_FILES = 1000
MAX_SIZE = 64 * MiB


@dataclass(frozen=True, slots=True, kw_only=True)
class BuildOptions:
    """What a caller of the service may change about how its submission is built."""

    options: tuple[str, ...] = ()
    """Flags for the compiler. See `with_compile_flags`."""
    cpu_time: float | None = None
    """A lower limit than the language's own on the compiler's CPU time."""
    checks_syntax: bool = True
    """If not, a script's syntax error is an error of its run."""
    beside: tuple[str, ...] = ()
    """Other languages whose toolchains it may call, where they are installed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Submission:
    """A submission's bytes as they were saved, by relative name."""

    label: str
    language: Language
    files: dict[str, bytes]
    included: dict[str, bytes]
    """Starter files, which replace the submission's own of the same name."""
    entry: str | None
    single: bool
    """Whether it came as one file, which is then a source whatever its name."""
    data: dict[str, bytes] = field(default_factory=dict)
    """Files that lie beside it as they are, and are never given to the compiler."""
    building: BuildOptions = BuildOptions()

    def is_source(self, name: str) -> bool:
        """Tell whether a file is for the compiler."""
        given_alone = self.single and name in self.files
        return given_alone or has_extension(name, self.language.source_extensions())


def has_extension(name: str, extensions: Sequence[str]) -> bool:
    """Tell whether a name ends in one of `extensions`, in that spelling or in capitals."""
    extension = os.path.splitext(name)[1]
    return extension in extensions or extension.lower() in extensions


def load_submission(
    source: StrPath | Source,
    *,
    language: str | None = None,
    entry: str | None = None,
    include: Iterable[StrPath] = (),
    skip: Sequence[str] = (),
) -> Submission:
    """Read a submission. Of a folder's files under the paths in `skip`, only code is taken.

    That keeps the answers out of the sandbox when the tests lie in the submission's folder.
    """
    if entry is not None and not (isinstance(entry, str) and entry):
        raise InputError(f"the entry must be the name of a file or a class, not {entry!r}")
    if isinstance(include, str | os.PathLike) or not isinstance(include, Iterable):
        raise InputError(f'include must be a list of paths, as in ["grader.cpp"], not {include!r}')
    if isinstance(source, Source):
        chosen = catalog.named(source.language if language is None else language)
        label, single = "the source", True
        files = {f"main{chosen.source_extensions()[0]}": _encode(source.text)}
    else:
        path = _path(source, "the source")
        label, single = printable(str(path)), not is_tree(path)
        given = None if language is None else catalog.named(language)
        if single:
            files = _read(label, {path.name: file_entry(path)})
            chosen = given or _by_shebang(files) or _detect(label, files, entry)
        else:
            entries = open_tree(path).files
            chosen = given or _detect(label, entries, entry)
            ignored = project_files(entries, chosen).ignored
            entries = {
                name: file
                for name, file in entries.items()
                if name not in ignored and not _is_generated(name, chosen)
            }
            files = _read(label, _without(skip, path, entries, chosen))
            code = {n: data for n, data in files.items() if has_extension(n, chosen.extensions)}
            chosen = given or _by_shebang(code) or chosen
    included: dict[str, Entry] = {}
    for each in include:
        included |= _included_files(_path(each, "each item of include"), chosen, skip)
    if isinstance(source, Source) and files.keys() & included.keys():
        files = {f"solution{chosen.source_extensions()[0]}": _encode(source.text)}
    return Submission(
        label=label,
        language=chosen,
        files=files,
        included=_read("what is included", included),
        entry=entry,
        single=single,
    )


def submission_of(
    label: str, files: dict[str, bytes], *, single: bool, language: str | None, entry: str | None
) -> Submission:
    """Return a submission whose files have been read already."""
    chosen = catalog.named(language) if language else None
    if not chosen:
        chosen = (_by_shebang(files) if single else None) or _detect(label, files, entry)
        code = {n: data for n, data in files.items() if has_extension(n, chosen.extensions)}
        chosen = _by_shebang(code) or chosen
    return Submission(
        label=label, language=chosen, files=files, included={}, entry=entry, single=single
    )


def _encode(text: str | bytes) -> bytes:
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text


def _path(value: object, name: str) -> Path:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise InputError(f"{name} must be a path, not {repr(value)[:80]}")
    path = Path(os.fsdecode(value))
    if "\n" in str(path) and not os.path.exists(path):
        raise InputError(f"{name} must be a path; give code as Source(text, language=...)")
    return path


def _included_files(path: Path, language: Language, skip: Sequence[str]) -> Mapping[str, Entry]:
    if has_extension(path.name, language.sources.libraries) or not is_tree(path):
        return {path.name: file_entry(path)}
    return _without(skip, path, open_tree(path, reach=ANYWHERE).files, language)


def _is_generated(name: str, language: Language) -> bool:
    return any(folder in language.sources.generated for folder in name.split("/")[:-1])


def _without(
    skip: Sequence[str], root: Path, entries: Mapping[str, Entry], language: Language
) -> dict[str, Entry]:
    code = (*language.source_extensions(), *language.sources.headers, *language.sources.libraries)
    return {
        name: entry
        for name, entry in entries.items()
        if has_extension(name, code)
        or not any((entry.path or root.resolve()).is_relative_to(path) for path in skip)
    }


def _read(label: str, entries: Mapping[str, Entry]) -> dict[str, bytes]:
    size = sum(entry.size for entry in entries.values())
    if len(entries) > MAX_FILES or size > MAX_SIZE:
        raise InputError(
            f"{label} is {format_size(size)} in {len(entries):,} files, above the maximum of "
            f"{format_size(MAX_SIZE)} or {MAX_FILES:,} files; give only what the program needs"
        )
    return {name: entry.read() for name, entry in entries.items()}


def _by_shebang(files: Mapping[str, bytes]) -> Language | None:
    """Return the language that every `#!` line names, unless an extension rules it out."""
    lines = {
        name: line[0].decode(errors="replace")
        for name, data in files.items()
        if (line := re.match(rb"(?:\xef\xbb\xbf)?#![^\r\n]{1,250}", data))
    }
    for language in catalog.languages().values() if lines else ():
        if (pattern := language.sources.shebang) and all(
            re.search(pattern, line)
            and (has_extension(name, language.source_extensions()) or not catalog.of_file(name))
            for name, line in lines.items()
        ):
            return language
    return None


def _detect(label: str, names: Collection[str], entry: str | None) -> Language:
    for each in catalog.languages().values():
        project = project_files(names, each)
        names = [n for n in names if n not in project.ignored and n not in project.resources]
    found = {language.name: language for name in names if (language := catalog.of_file(name))}
    if entry and (language := catalog.of_file(entry)) and language.name in found:
        return language
    found = {name: each for name, each in found.items() if not each.sources.auxiliary} or found
    for language in found.values():
        if all(other.extensions[0] in language.source_extensions() for other in found.values()):
            return language
    if found:
        raise InputError(
            f"{label} holds sources in {' and '.join(sorted(found))}; "
            "choose with --language or --entry"
        )
    known = ", ".join(
        f"{each.name} ({each.extensions[0]})" for each in catalog.languages().values()
    )
    raise InputError(
        f"no known extension tells the language of {label}; name it with --language: {known}"
    )
