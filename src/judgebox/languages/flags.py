"""Applying a caller's compile flags to a submission's language."""

import re
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from judgebox.errors import InputError
from judgebox.languages.definition import FlagRule, Language
from judgebox.languages.submission import Submission


def with_compile_flags(submission: Submission, more: Sequence[str]) -> Submission:
    """Return a submission with `more` after its own flags, and its language adjusted to them all.

    The flags themselves never become part of the language: they are only ever values of `{flags}`.
    Raises `InputError` for a language that has no compiler.
    """
    language, flags = submission.language, (*submission.building.options, *more)
    if not flags:
        return submission
    require_compiler(language, flags)
    for rule in language.compile.flag_rules:
        if re.search(f"(?:^| )(?:{rule.when})", " ".join(flags)):
            language = _apply(rule, language)
    if language.prepare and not all(
        re.fullmatch(language.prepare.compatible_flags, flag) for flag in flags
    ):
        language = structs.replace(language, prepare=None)
    building = replace(submission.building, options=flags)
    return replace(submission, language=language, building=building)


def require_compiler(language: Language, flags: Sequence[str]) -> None:
    """Raise `InputError` if there are flags, and the language has no compiler to take them."""
    if flags and not language.compile.artifacts:
        raise InputError(
            f"{language.title} has no compiler to take flags; leave out --compile-flag"
        )


def _apply(rule: FlagRule, language: Language) -> Language:
    kept = (word for word in language.compile.command if word not in rule.removes)
    needs_utf8 = language.sources.utf8 and not rule.own_encoding
    return structs.replace(
        language,
        compile=structs.replace(language.compile, command=(*kept, *rule.adds)),
        run=structs.replace(language.run, env=language.run.env | rule.run_env),
        sources=structs.replace(language.sources, utf8=needs_utf8),
        address_grace=rule.address_grace or language.address_grace,
    )
