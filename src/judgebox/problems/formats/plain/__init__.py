"""A problem from a plain folder or zip of inputs and answers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from judgebox.errors import InputError
from judgebox.files.text import clean_text, printable
from judgebox.files.tree import Entry, Tree
from judgebox.problems.formats.plain.limits_file import find_limits_file, read_limits
from judgebox.problems.formats.plain.pairing import Pair, pair_files
from judgebox.problems.problem import Problem, Test

_MAX_FILES_HIDDEN_SINGLY = 32


def read(tree: Tree, *, raw_input: bool) -> Problem:
    """Return the tests of a folder or a zip, in natural order."""
    limits_file = find_limits_file(tree)
    data = {name: entry for name, entry in tree.files.items() if entry is not limits_file}
    tests = [
        Test(
            printable(pair.name),
            pair.input.chunks if raw_input else partial(cleaned, pair.input),
            partial(cleaned, _sole_answer(pair)) if pair.answers else None,
            answer_as_saved=pair.answers[0].chunks if pair.answers else None,
        )
        for pair in pair_files(replace(tree, files=data))
    ]
    if limits_file is None:
        return Problem(tests, paths=hidden_paths(tree))
    limits, language_limits = read_limits(limits_file)
    return Problem(tests, limits, language_limits, hidden_paths(tree))


def cleaned(entry: Entry) -> Iterator[bytes]:
    """Yield a file's text as `clean_text` leaves it."""
    try:
        yield from clean_text(entry.chunks())
    except InputError as error:
        if str(error).startswith(entry.label):
            raise
        raise InputError(f"{entry.label}: {error}") from None


def _sole_answer(pair: Pair) -> Entry:
    first, *others = pair.answers
    for other in others:
        if _digest(other) != _digest(first):
            raise InputError(
                f"{first.label} and {other.label} differ, and either could be the answer to "
                f"{pair.input.label}; remove the wrong one"
            )
    return first


def _digest(entry: Entry) -> bytes:
    import hashlib

    digest = hashlib.sha256()
    for chunk in cleaned(entry):
        digest.update(chunk)
    return digest.digest()


def hidden_paths(tree: Tree) -> tuple[str, ...]:
    """Return the tree's own path, then the files outside that it links to, or their folders."""
    targets = {entry.path for entry in tree.files.values() if entry.path}
    outside = {path for path in targets if not path.is_relative_to(tree.path)}
    if len(outside) > _MAX_FILES_HIDDEN_SINGLY:
        folders = {path.parent for path in outside}
        outside = {folder for folder in folders if folders.isdisjoint(folder.parents)}
    return str(tree.path), *sorted(map(str, outside))
