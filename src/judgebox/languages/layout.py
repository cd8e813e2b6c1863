"""Placing a submission's files where its toolchain expects them, and choosing its entry."""

import codecs
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TypeVar

from judgebox.errors import InputError
from judgebox.files.text import clean_text, printable
from judgebox.languages.definition import Language, Sources
from judgebox.languages.project import project_files
from judgebox.languages.submission import BuildOptions, Submission, has_extension
from judgebox.units import MiB, format_size

BUILD_FOLDER = "_build"
MAX_SOURCE_SIZE = 8 * MiB

_WORD = re.compile(r"[\w-]+")
_PACKAGE_FILE = re.compile(r"/(?:__init__|index|mod)$")
_INVALID_BYTE = re.compile("[\udc80-\udcff]")

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Layout:
    """The work folder's content before compiling."""

    files: dict[str, bytes]
    sources: list[str]
    """Those to compile. A script that nothing imports is only among `files`."""
    own_sources: list[str]
    """Those that came with the submission, not with `include`."""
    entry: str | None
    """One of `sources`, or a class as the caller named it, or None where the compiler decides."""
    building: BuildOptions
    error: str | None
    """Why it must not be compiled, if a source's encoding is unknown."""


def lay_out(submission: Submission) -> Layout:
    """Return the layout. Raises `InputError` where the entry is ambiguous or is not there."""
    language, rules = submission.language, submission.language.sources
    files = {n: data for n, data in submission.data.items() if n.partition("/")[0] != BUILD_FOLDER}
    sources: dict[str, bytes] = {}
    errors: dict[str, str | None] = {}
    project = project_files(submission.files, language)
    given = {n: data for n, data in submission.files.items() if n not in project.ignored}
    for index, (name, data) in enumerate((given | submission.included).items()):
        if name in project.resources:
            files[name] = files[project.resources[name]] = data
        elif submission.is_source(name):
            sources[name], errors[name] = _as_utf8(_clean(name, data), rules)
        elif has_extension(name, rules.headers):
            files[name], errors[name] = _as_utf8(_clean(name, data), rules)
        elif has_extension(name, rules.libraries):
            files[f"{BUILD_FOLDER}/libraries/{index}{PurePosixPath(name).suffix.lower()}"] = data
        elif name.partition("/")[0] != BUILD_FOLDER:
            files[name] = data
    own = [name for name in sources if name not in submission.included]
    if not own:
        raise InputError(
            f"{submission.label} has no {language.title} source of its own "
            f"({', '.join(language.source_extensions())}); check --language and --include"
        )

    entry = _named_entry(submission, list(sources))
    if rules.entry == "linked" and len(sources) > 1:
        mains = [name for name in own if _has_main(sources[name], rules)]
        chosen = entry or (_choose(mains, sources, rules) if mains else None)
        sources = {n: data for n, data in sources.items() if n == chosen or n not in mains}
        # A source that another file includes would be defined twice if it were linked as well.
        headers = {n: data for n, data in files.items() if has_extension(n, rules.headers)}
        included = _included_by(headers | sources, rules)
        for name in own:
            if name in included and name in sources and name != entry and len(sources) > 1:
                files[name] = sources.pop(name)
        starts = (name for name, data in sources.items() if _has_main(data, rules))
        entry = entry or next(starts, None)
    elif rules.entry == "file":
        drivers = [n for n in sources if n not in own and "/" not in n and _is_called_main(n)]
        entry = entry or _choose(own + drivers, sources, rules)

    alone = submission.single and not (submission.included or submission.data)
    places = _places(sources, language, entry, alone=alone)
    unused = set[str]()
    if entry and rules.imports and len(sources) > 1:
        unused = sources.keys() - _imported(entry, sources, rules.imports)
    invalid = (f"{printable(n)}, {x}" for n, x in errors.items() if x and n not in unused)
    return Layout(
        files=files | {place: sources[name] for name, place in places.items()},
        sources=[place for name, place in places.items() if name not in unused],
        own_sources=[place for name, place in places.items() if name in own],
        entry=places[entry] if entry else submission.entry,
        building=submission.building,
        error=next((f"{reason}; save the file as UTF-8" for reason in invalid), None),
    )


def narrow(candidates: Sequence[T], *preferences: Callable[[T], bool]) -> Sequence[T]:
    """Apply each preference in turn, except one that would leave no candidate."""
    for preferred in preferences:
        if len(candidates) > 1:
            candidates = list(filter(preferred, candidates)) or candidates
    return candidates


def format_names(names: Sequence[str]) -> str:
    """Return the first few names, fit for a message."""
    return printable(", ".join(names[:6])) + (", ..." if len(names) > 6 else "")


def _clean(name: str, data: bytes) -> bytes:
    if len(data) > MAX_SOURCE_SIZE:
        raise InputError(
            f"{printable(name)} is {format_size(len(data))}, above the maximum of "
            f"{format_size(MAX_SOURCE_SIZE)} for a source; move its data to a file of its own"
        )
    return b"".join(clean_text([data]))


def _as_utf8(data: bytes, rules: Sources) -> tuple[bytes, str | None]:
    """Return a source as its toolchain needs it, and what is wrong with its encoding, if anything.

    No encoding is ever guessed. An invalid byte in a comment is replaced, and any other is wrong.
    """
    if not rules.utf8 or (rules.own_encoding and re.match(rules.own_encoding.encode(), data)):
        return data, None
    text, error = data.decode(errors="surrogateescape"), None
    if rules.comments and _INVALID_BYTE.search(text):
        text = re.sub(rules.comments, _without_invalid_bytes, text)
    if invalid := _INVALID_BYTE.search(text):
        line = text.count("\n", 0, invalid.start()) + 1
        error = f"line {line}: the byte {printable(invalid[0])} is not UTF-8"
    return codecs.BOM_UTF8 * rules.bom + text.encode(errors="surrogateescape"), error


def _without_invalid_bytes(match: re.Match[str]) -> str:
    return _INVALID_BYTE.sub("?", match[0]) if match[1] else match[0]


def _imported(entry: str, sources: dict[str, bytes], pattern: str) -> set[str]:
    """Return the entry, and the sources that its import statements lead to.

    A statement leads to a source if it has each word of that source's path, as seen from the
    entry's folder or from its own.
    """
    found, pending = {entry}, [entry]
    while pending:
        importer = pending.pop()
        statements = re.findall(pattern, sources[importer].decode("utf-8-sig", "replace"))
        wordings = {frozenset(_WORD.findall(statement)) for statement in statements if statement}
        folders = {os.path.dirname(name) + "/" for name in (entry, importer)}
        for name in sources.keys() - found if wordings else ():
            module = _PACKAGE_FILE.sub("", os.path.splitext(name)[0])
            paths = [set(_WORD.findall(module.removeprefix(folder))) for folder in folders]
            if any(path and path <= words for path in paths for words in wordings):
                found.add(name)
                pending.append(name)
    return found


def _top_level(data: bytes, rules: Sources) -> str:
    """Return the top level of a source: no comments, no strings, nothing between brackets."""
    text = data.decode(errors="replace")
    if not rules.not_code:
        return text
    depth, kept = 0, []
    for piece in re.split(r"([(){}])", re.sub(rules.not_code, " ", text)):
        if piece in (")", "}"):
            depth = max(depth - 1, 0)
        if depth == 0:
            kept.append(piece)
        if piece in ("(", "{"):
            depth += 1
    return "".join(kept)


def _has_main(data: bytes, rules: Sources) -> bool:
    return bool(rules.main and re.search(rules.main, _top_level(data, rules)))


def _is_called_main(name: str) -> bool:
    return PurePosixPath(name).stem.strip("_").lower() == "main"


def _included_by(files: dict[str, bytes], rules: Sources) -> set[str]:
    """Return the files whose text is pulled into other code, from beside it or from the top."""
    found = set()
    for name, data in files.items():
        targets = re.findall(rules.includes.encode(), data) if rules.includes else []
        for target in map(os.fsdecode, filter(None, targets)):
            beside = os.path.normpath(os.path.join(os.path.dirname(name), target))
            found.add(beside if beside in files else os.path.normpath(target))
    return found


def _named_entry(submission: Submission, names: list[str]) -> str | None:
    """Return the source that the caller named as the entry, by path, file name or stem."""
    if submission.entry is None:
        return None
    wanted = PurePosixPath(submission.entry)
    by_class = submission.language.sources.entry == "class"
    matches = (
        [name for name in names if PurePosixPath(name) == wanted]
        or [name for name in names if f"/{name}".endswith(f"/{wanted}")]
        or [name for name in names if str(wanted).endswith(f"/{name}")]
        or [name for name in names if PurePosixPath(name).stem == str(wanted) and not by_class]
    )
    if len(matches) == 1:
        return matches[0]
    if by_class and not matches:
        return None
    raise InputError(
        f"the entry {submission.entry!r} is not one source of {submission.label}; "
        f"give --entry one of {format_names(matches or names)}"
    )


def _choose(candidates: Sequence[str], sources: dict[str, bytes], rules: Sources) -> str:
    best = narrow(
        candidates,
        _is_called_main,
        lambda name: os.path.splitext(name)[0] == rules.usual_entry,
        lambda name: _has_main(sources[name], rules),
    )
    if len(best) > 1:
        raise InputError(
            f"the program could start in any of {format_names(best)}; name one with --entry"
        )
    return best[0]


def _places(
    sources: dict[str, bytes], language: Language, entry: str | None, *, alone: bool
) -> dict[str, str]:
    """Return each source's name in the work folder. Where two want one name, the entry gets it."""
    owners: dict[str, str] = {}
    for name in sorted(sources, key=lambda name: name != entry):
        # A lone file is called main, so that a queue.py can still import the standard queue.
        path = PurePosixPath(f"main{PurePosixPath(name).suffix}" if alone else name)
        place = _place(path, sources[name], language)
        if place not in owners:
            owners[place] = name
        elif owners[place] != entry:
            raise InputError(
                f"{format_names([owners[place], name])} must both be called {printable(place)}; "
                "remove one, or name the one to judge with --entry"
            )
    return {name: place for place, name in owners.items()}


def _place(path: PurePosixPath, data: bytes, language: Language) -> str:
    rules, stem = language.sources, path.stem
    if rules.file_name and (declared := re.search(rules.file_name, _top_level(data, rules))):
        stem = declared[1]
    known = rules.extensions or language.extensions
    # gcc hands the bare name on to its passes, so "./" would not keep @x from being an option.
    name = re.sub(r"^[-@]", r"_\g<0>", stem) + (path.suffix if path.suffix in known else known[0])
    return str(path.parent / name)
