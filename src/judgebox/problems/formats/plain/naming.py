"""What a file's name says: is it an input or an answer, and of which test?

A *marker* is a word such as `in` or `expected`. It may be the extension, a word of the file's
name, or a folder. What is left of the name without it is the *key*, which the two files of a test
share.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum


class Role(Enum):
    """What a file is to its test."""

    INPUT = "input"
    ANSWER = "answer"


class Place(Enum):
    """Where in a path a marker stands."""

    EXTENSION = "extension"
    FOLDER = "folder"
    NAME = "name"


Markers = Mapping[str, Role]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MARKERS: Markers = dict.fromkeys(
    _words("in inp ins input inputs stdin"), Role.INPUT
) | dict.fromkeys(
    _words("""ans answer answers out outp outs oup ou output outputs stdout sol soln solution
    solutions ok exp expect expected res result results correct"""),
    Role.ANSWER,
)
TERSE_MARKERS: Markers = {"i": Role.INPUT, "o": Role.ANSWER}
"""Too common to trust, unless a folder has no other markers."""

VAGUE_MARKERS = _words("sol soln solution solutions res result results")
"""Also the names of editorials and logs."""

_FILLERS = _words("test tests testcase testcases case cases data testdata file files")
_FOLDER_WORDS = _FILLERS | _words(
    "sample samples example examples secret hidden public private std"
)
_DATA_EXTENSIONS = _words("txt text dat data test tst bin csv tsv json")
_PACKED_EXTENSIONS = _words("gz bz2 xz zst lzma zip 7z rar tar tgz")
_STRAY_EXTENSIONS = _words("""
    c cc cpp cxx c++ h hh hpp py py2 py3 pyc ipynb java class jar kt scala cs fs go rs js mjs ts rb
    pl php hs ml lua pas dpr swift d r jl nim zig sh bash bat cmd ps1 ctd viva cmake mk
    i o obj so dll exe pdb desc hint interaction md rst tex pdf doc docx rtf odt html htm css
    png jpg jpeg gif svg webp yaml yml toml ini cfg conf xml properties iml lock
    log err stderr bak old orig tmp md5 sha1 sha256""")
_STRAY_NAMES = re.compile(
    r"\..*|(read_?me|makefile|licen[cs]e)(\..*)?|readme[-_ ].*", re.IGNORECASE
)
_DOCUMENTS = _words("""
    copying changelog note notes todo dockerfile cmakelists requirements statement description
    editorial problem info""")
_NOT_TESTS = _words("nohup.out Makefile.in MANIFEST.in")

# Words end at a change of case too, and these two are found even in "testinput1".
_LONG = r"(?i:(?:in|out)puts?)"
_WORD = re.compile(rf"{_LONG}|[A-Z]?(?:(?!{_LONG})[a-z])+|(?:(?!{_LONG})[A-Z](?![a-z]))+")
_RUN = re.compile(r"[0-9]+|[^\W0-9_]+|[^\w\s.-]")
_SEPARATORS = " ._-"


@dataclass(frozen=True, slots=True)
class ParsedName:
    """One way to understand a file's name."""

    role: Role
    marker: str
    place: Place
    key: str


def parse_name(name: str, markers: Markers) -> list[ParsedName]:
    """Return every way to read a path as an input or an answer. An extension leaves no doubt."""
    *folders, base = _without_data_extension(name).split("/")
    stem, extension = _split(base)
    if base in _NOT_TESTS:
        return []
    role = Role.ANSWER if extension == "a" else markers.get(extension)
    if role:
        return [ParsedName(role, extension, Place.EXTENSION, "/".join([*folders, stem]))]
    if _is_never_a_test(name):
        return []
    return [*_parse_folders(folders, base, markers), *_parse_base_name(folders, base, markers)]


def _parse_folders(folders: list[str], base: str, markers: Markers) -> Iterator[ParsedName]:
    for index, folder in reversed(list(enumerate(folders))):
        if marker := _folder_marker(folder, markers):
            rest = _without_markers(folder, markers)
            key = "/".join(filter(None, [*folders[:index], rest, *folders[index + 1 :], base]))
            yield ParsedName(markers[marker], marker, Place.FOLDER, key)


def _parse_base_name(folders: list[str], base: str, markers: Markers) -> Iterator[ParsedName]:
    for word in _WORD.finditer(base):
        if role := markers.get(word[0].lower()):
            before, after = base[: word.start()], base[word.end() :]
            rest = before + after.lstrip(_SEPARATORS) if after else before.rstrip(_SEPARATORS)
            yield ParsedName(role, word[0].lower(), Place.NAME, "/".join([*folders, rest]))


def _folder_marker(folder: str, markers: Markers) -> str | None:
    """Return the marker of `input` or `test_outputs`, but not of `input_validators`."""
    words = [word for word in map(str.lower, _WORD.findall(folder)) if word not in _FOLDER_WORDS]
    return words[-1] if words and all(word in markers for word in words) else None


def _without_markers(part: str, markers: Markers) -> str:
    rest = _WORD.sub(lambda word: " " if word[0].lower() in markers else word[0], part)
    return rest.strip(_SEPARATORS)


def unmarked_key(name: str) -> str:
    """Return the key of a file that has no marker: its path without the extension."""
    stem, extension = _split(name)
    return name if extension.isdigit() else stem


def without_marker_folders(key: str, markers: Markers) -> str:
    """Return a key without folders such as `input/`."""
    *folders, base = key.split("/")
    kept = (
        _without_markers(folder, markers) if _folder_marker(folder, markers) else folder
        for folder in folders
    )
    return "/".join(filter(None, [*kept, base]))


def loose_key(key: str, markers: Markers) -> str:
    """Return a key without markers, fillers such as `test`, case, separators and leading zeros."""

    def loosen(part: str) -> str:
        spaced = _WORD.sub(lambda word: f" {word[0]} ", part)
        runs = _RUN.findall(unicodedata.normalize("NFC", spaced).casefold())
        kept = (run for run in runs if run not in markers and run not in _FILLERS)
        return " ".join(run.lstrip("0") or "0" for run in kept)

    parts = unicodedata.normalize("NFC", key).split("/")
    return "/".join(filter(None, map(loosen, parts)))


def is_stray(name: str) -> bool:
    """Tell whether a name with no marker is that of a source, a document or the like."""
    base = name.rpartition("/")[2]
    return _is_never_a_test(name) or base in _NOT_TESTS or _split(base)[0].lower() in _DOCUMENTS


def _is_never_a_test(name: str) -> bool:
    base = name.rpartition("/")[2]
    return extension_of(base) in _STRAY_EXTENSIONS or _STRAY_NAMES.fullmatch(base) is not None


def is_packed(name: str) -> bool:
    """Tell whether a name is that of an archive or a compressed file."""
    return extension_of(name) in _PACKED_EXTENSIONS


def is_data(name: str) -> bool:
    """Tell whether a name has no extension, or one that any data may have."""
    extension = extension_of(name)
    return not extension or extension.isdigit() or extension in _DATA_EXTENSIONS


def extension_of(name: str) -> str:
    """Return the extension in lower case, without its dot."""
    return _split(name)[1]


def _split(name: str) -> tuple[str, str]:
    stem, dot, extension = name.rpartition(".")
    if not dot or "/" in extension:
        return name, ""
    return stem, extension.strip().lower()


def _without_data_extension(name: str) -> str:
    while (parts := _split(name))[1] in _DATA_EXTENSIONS:
        name = parts[0]
    return name


def natural_order(name: str) -> list[list[str | int]]:
    """Return a sort key that puts `2` before `10`, folder by folder."""
    return [
        [int(run) if index % 2 else run for index, run in enumerate(re.split("([0-9]+)", part))]
        for part in name.casefold().split("/")
    ]
