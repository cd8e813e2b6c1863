"""The digests in `OUT.batch`, which tell whether a batch is the one that was interrupted.

They are stored, so the bytes that are hashed for a given input must never change.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from judgebox.files.tree import file_entry, is_tree, open_tree
from judgebox.judging.options import JudgeOptions
from judgebox.languages.overrides import Overrides
from judgebox.problems.problem import Problem

_NOT_BY_VALUE = ("warm", "preload", "root", "checker", "include", "limits", "language_limits")
"""These options change no verdict, or count by their content."""


def digest_of(chunks: Iterable[bytes]) -> str:
    """Return the digest of some bytes."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def path_digest(path: Path) -> str:
    """Return the digest of a file, or of the content of a folder or a zip."""
    files = open_tree(path).files if is_tree(path) else {"": file_entry(path)}
    return digest_of(repr((name, digest_of(x.chunks()))).encode() for name, x in files.items())


def options_digest(options: JudgeOptions, toolchains: Overrides, image: str | None) -> str:
    """Return the digest of the options that are stated, so that a new option changes no digest."""
    stated = {name: x for name, x in options.stated().items() if name not in _NOT_BY_VALUE}
    limits = {"": options.limits, **(options.language_limits or {})}
    figures = {name: {k: x for k, x in asdict(each).items() if x} for name, each in limits.items()}
    included = [path_digest(Path(path)) for path in options.include]
    text = json.dumps([stated, figures, included, toolchains, image], sort_keys=True)
    return digest_of([text.encode()])


def problem_content(problem: Problem) -> Iterator[bytes]:
    """Yield what is hashed of a package or of plain tests."""
    for source in (*problem.programs(), *problem.submission_rules.included.values()):
        yield repr(source.files()).encode()
    yield repr((problem.limits, problem.language_limits, problem.checking.passes)).encode()
    for test in problem.tests:
        points = test.points
        yield (
            f"({test.name!r}, {test.arguments!r}, {test.checker_arguments!r}, "
            f"Worth(accepted={points.accepted!r}, rejected={points.rejected!r}, "
            f"figure={points.checker_score!r}))"
        ).encode()
        for stream in filter(None, (test.input, test.answer)):
            yield from stream()
