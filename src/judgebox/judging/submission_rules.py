"""Applying a package's rules to a submission: languages, size, and included files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import msgspec

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.judging.programs.executor import build_limits
from judgebox.languages.definition import Language
from judgebox.languages.submission import Submission, has_extension
from judgebox.problems.rules import SubmissionRules
from judgebox.units import format_size

_COUNTS_AS = {"pypy": "python"}


def apply(rules: SubmissionRules, submission: Submission) -> Submission:
    """Return the submission as it is compiled. Raises `InputError` for a language not allowed."""
    language = submission.language
    names = (language.name, _COUNTS_AS.get(language.name, ""))
    require_allowed(language, rules.languages)
    if rules.compiling.cpu_time or rules.compiling.memory:
        usual = build_limits(language.compile)
        step = msgspec.structs.replace(
            language.compile,
            cpu_time=max(rules.compiling.cpu_time or 0, usual.cpu_time),
            memory=f"{max(rules.compiling.memory or 0, usual.memory)}B",
        )
        submission = replace(submission, language=msgspec.structs.replace(language, compile=step))
    code = next((rules.included[x] for x in (*names, "default") if x in rules.included), None)
    return _with_included(submission, code.files()) if code else submission


def require_allowed(language: Language, names: Sequence[str]) -> None:
    """Raise `InputError` if a problem names its languages, and this is not one."""
    if names and {language.name, _COUNTS_AS.get(language.name)}.isdisjoint(names):
        allowed = printable(", ".join(names)[:200])
        raise InputError(f"the problem does not allow {language.title}; it takes {allowed}")


def why_too_large(rules: SubmissionRules, submission: Submission) -> str | None:
    """Return why a submission is too large, if it is."""
    size = sum(map(len, submission.files.values()))
    if rules.code_size and size > rules.code_size:
        return (
            f"it is {format_size(size)}, over the problem's limit of {format_size(rules.code_size)}"
        )
    return None


def _with_included(submission: Submission, files: dict[str, bytes]) -> Submission:
    """Add the included files. One that is called main, in any folder, starts the program."""
    language, own = submission.language, submission.files
    if submission.single and own.keys() <= files.keys():  # Else nothing of it would be left.
        own = {f"solution{language.source_extensions()[0]}": data for data in own.values()}
    drivers = [
        name
        for name in files
        if has_extension(name, language.source_extensions())
        and PurePosixPath(name).stem.strip("_").lower() == "main"
    ]
    entry = drivers[0] if drivers and language.sources.entry != "linked" else submission.entry
    return replace(submission, files=own, included=submission.included | files, entry=entry)
