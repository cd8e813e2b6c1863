"""Pairing the inputs of a plain folder with their answers.

Each answer goes to the input with the same key, or failing that to the only one whose key is
nearly the same. An input may have no marker at all, as `01` beside `01.a`. Whatever looks like a
test and is left over is an error, so that no test is dropped in silence.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.files.tree import Entry, Tree
from judgebox.problems.formats.plain import naming
from judgebox.problems.formats.plain.naming import Markers, ParsedName, Place, Role

# ELF, Mach-O (64-bit and universal) and static libraries.
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<arch>\n")
_HOW_TO_NAME = "name the tests like 1.in and 1.ans"


@dataclass(frozen=True, slots=True)
class Pair:
    """An input with every file that claims to be its answer."""

    name: str
    input: Entry
    answers: list[Entry]


class _Keys(NamedTuple):
    """A file's key, from the strictest form to the loosest."""

    exact: str
    name: str
    """Without folders such as `input/`."""
    loose: str


@dataclass(eq=False, slots=True)
class _File:
    name: str
    entry: Entry
    parsed: ParsedName | None
    keys: _Keys
    answers: list["_File"] = field(default_factory=list)

    @property
    def numbered(self) -> bool:
        return re.search("[0-9]", self.name) is not None

    @property
    def series(self) -> tuple[str, bool]:
        """What `01.txt` and `02.txt` have in common."""
        extension = naming.extension_of(self.name)
        return "0" if extension.isdigit() else extension, self.numbered


class _Index:
    """Finds the inputs whose key is closest to that of another file."""

    def __init__(self, inputs: Iterable[_File]) -> None:
        self._inputs: defaultdict[tuple[int, str], list[_File]] = defaultdict(list)
        for file in inputs:
            # With neither a marker nor a number, a loose match would be mere chance.
            for key in enumerate(file.keys if file.parsed or file.numbered else file.keys[:-1]):
                self._inputs[key].append(file)

    def closest(self, file: _File) -> list[_File]:
        return next((self._inputs[key] for key in enumerate(file.keys) if key in self._inputs), [])


def pair_files(tree: Tree) -> list[Pair]:
    """Return the tests in natural order. Either all have an answer or none has."""
    files = _classify(tree)
    marked = [file for file in files if file.parsed and file.parsed.role is Role.INPUT]
    answers = [file for file in files if file.parsed and file.parsed.role is Role.ANSWER]
    unmarked = [file for file in files if not file.parsed]

    # A file beside a marked input, as 1.txt beside 1.in, describes it. So does its whole series.
    names = {file.keys.name for file in marked}
    notes = {file.series for file in unmarked if file.keys.name in names}
    bare = [file for file in unmarked if naming.is_data(file.name) and file.series not in notes]

    orphans = _attach(answers, _Index(marked + bare))
    answered = {file.series for file in bare if file.answers}
    inputs = marked + [file for file in bare if file.series in answered or _is_a_number(file.keys)]
    inputs.sort(key=lambda file: (naming.natural_order(file.keys.name), file.name))

    _refuse_orphans(orphans, inputs)
    if not inputs:
        raise _no_tests(tree)
    _refuse_unanswered(inputs)
    _refuse_unknown(unmarked, inputs)
    return _pairs(inputs)


def _classify(tree: Tree) -> list[_File]:
    """Return the files that may be part of a test."""
    markers, options = _read_names(tree)
    files = []
    for name, parsed in _likeliest(options, markers):
        entry = tree.files[name]
        if parsed and naming.is_packed(name):
            raise InputError(f"{entry.label} is compressed; unpack it, or remove it")
        if not parsed and (naming.is_stray(name) or naming.is_packed(name)):
            continue
        key = parsed.key if parsed else naming.unmarked_key(name)
        keys = _Keys(
            key, naming.without_marker_folders(key, markers), naming.loose_key(key, markers)
        )
        trusted = (parsed and parsed.role is Role.INPUT) or _is_a_number(keys)
        if trusted or not _is_program(entry):
            files.append(_File(name, entry, parsed, keys))
    return files


def _read_names(tree: Tree) -> tuple[Markers, dict[str, list[ParsedName]]]:
    usual = {name: naming.parse_name(name, naming.MARKERS) for name in tree.files}
    if not any(usual.values()):
        terse = {name: naming.parse_name(name, naming.TERSE_MARKERS) for name in tree.files}
        if {each.role for found in terse.values() for each in found} == set(Role):
            return naming.TERSE_MARKERS, terse
    return naming.MARKERS, usual


def _likeliest(
    options: dict[str, list[ParsedName]], markers: Markers
) -> Iterator[tuple[str, ParsedName | None]]:
    """Choose for each file a parse that gives it a partner, else its most definite one."""
    roles = defaultdict(set)
    for parsed in chain.from_iterable(options.values()):
        roles[naming.without_marker_folders(parsed.key, markers)].add(parsed.role)

    def rank(parsed: ParsedName) -> tuple[bool, ...]:
        if len(roles[naming.without_marker_folders(parsed.key, markers)]) > 1:
            return ()
        return parsed.marker in naming.VAGUE_MARKERS, parsed.place is Place.FOLDER

    for name, candidates in options.items():
        yield name, min(candidates, key=rank, default=None)


def _is_program(entry: Entry) -> bool:
    """Tell a compiled `a.out` or `solution` from an answer."""
    return next(filter(None, entry.chunks()), b"").startswith(_PROGRAM_STARTS)


def _is_a_number(keys: _Keys) -> bool:
    """Tell whether a name is like `01` or `test3.txt`."""
    return keys.loose.rpartition("/")[2].isdigit()


def _attach(answers: list[_File], inputs: _Index) -> list[_File]:
    """Give each answer to its input, and return those that have none."""
    orphans = []
    for answer in answers:
        match inputs.closest(answer):
            case []:
                orphans.append(answer)
            case [only]:
                only.answers.append(answer)
            case [first, second, *_]:
                raise InputError(
                    f"{answer.entry.label} could be the answer to {first.entry.label} or to "
                    f"{second.entry.label}; remove one, or {_HOW_TO_NAME}"
                )
    return orphans


def _refuse_orphans(orphans: list[_File], inputs: list[_File]) -> None:
    """Refuse an answer with no input, unless it is a lone `solution.txt` or the like."""
    in_use = {each.parsed.marker for file in inputs for each in file.answers if each.parsed}
    excused = naming.VAGUE_MARKERS - in_use if in_use else frozenset()
    for file in orphans:
        assert file.parsed
        if (
            file.numbered
            or file.parsed.place is Place.EXTENSION
            or file.parsed.marker not in excused
        ):
            raise InputError(
                f"{file.entry.label} looks like an answer but has no input; "
                f"add its input or remove it, and {_HOW_TO_NAME}"
            )


def _refuse_unanswered(inputs: list[_File]) -> None:
    unanswered = [file for file in inputs if not file.answers]
    if 0 < len(unanswered) < len(inputs):
        model = next(file for file in inputs if file.answers)
        more = f" (nor have {len(unanswered) - 1} more)" if unanswered[1:] else ""
        raise InputError(
            f"{unanswered[0].entry.label} looks like an input but has no answer{more}; add one, "
            f"as {printable(model.name)} has {printable(model.answers[0].name)}, or remove it"
        )


def _refuse_unknown(unmarked: list[_File], inputs: list[_File]) -> None:
    """Refuse what may be answers, or a whole test, under names that have no known marker."""
    used, tests = set(inputs), _Index(inputs)
    unknown = [file for file in unmarked if file not in used]
    namesakes = Counter(file.keys.exact for file in unknown)
    for file in unknown:
        if inputs[0].answers:
            suspect = file.numbered and namesakes[file.keys.exact] > 1 and not tests.closest(file)
        else:
            suspect = file.numbered or bool(tests.closest(file))
        if suspect:
            raise InputError(
                f"{file.entry.label} may be part of a test, but its name does not say whether it "
                f"is an input or an answer; {_HOW_TO_NAME}, or remove it"
            )


def _no_tests(tree: Tree) -> InputError:
    if not tree.files:
        return InputError(f"{tree.label} is empty; add tests, named like 1.in and 1.ans")
    names = [printable(name) for name in tree.files]
    shown = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
    return InputError(f"{tree.label} holds no tests, only {shown}; {_HOW_TO_NAME}")


def _pairs(inputs: list[_File]) -> list[Pair]:
    """Name each test by its key, or all by their files where the keys are not distinct."""
    names = [file.keys.name or naming.unmarked_key(file.name) or file.name for file in inputs]
    if len(set(names)) < len(names):
        names = [file.name for file in inputs]
    return [
        Pair(name, file.entry, [answer.entry for answer in file.answers])
        for name, file in zip(names, inputs, strict=True)
    ]
