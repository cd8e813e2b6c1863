"""A package's `submissions/`, and what its folders and `submissions.yaml` expect of them."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

from judgebox.files.text import printable
from judgebox.files.tree import Entry, Tree
from judgebox.files.yaml import Settings
from judgebox.problems.expectation import (
    FAILURES,
    OUTCOMES,
    Expectation,
    JurySubmission,
    Requirement,
    by_name,
)
from judgebox.problems.formats.icpc.manifest import Manifest, language_of
from judgebox.problems.programs import program_source, programs_in

_DEFAULTS = {
    "accepted": ({"AC"}, OUTCOMES),
    "rejected": (OUTCOMES, FAILURES),
    "wrong_answer": ({"AC", "WA"}, {"WA"}),
    "time_limit_exceeded": ({"AC", "TLE"}, {"TLE"}),
    "run_time_error": ({"AC", "RTE"}, {"RTE"}),
    "brute_force": ({"AC", "RTE", "TLE"}, {"RTE", "TLE"}),
}
_TOLERATED = {"time_limit_exceeded": {"WA"}, "run_time_error": {"WA", "TLE"}}
"""Before 2025-09, these folders ask only for some test that ends so."""
_REQUIREMENT_KEYS = ("permitted", "required", "score", "message", "use_for_time_limit")
_OTHER_KEYS = ("language", "entrypoint", "authors", "model_solution")


def read_jury(tree: Tree, manifest: Manifest) -> list[JurySubmission]:
    """Return every file or folder in a folder of `submissions/`, and the files beside those."""
    files = tree.below("submissions")
    rules = Settings.of(files.pop("submissions.yaml", None))
    entry_points = Settings.of(tree.files.get("submissions.json"))
    found = []
    for path, entries, single in _programs(files):
        label = printable(path)
        code = program_source(label, entries, single=single, prepare=manifest.fill_bytes)
        stated = entry_points.table(f"submissions/{path}{'/' * (not single)}").text("entry_point")
        matching = [rules.table(glob) for glob in rules if _pattern(glob, rules).match(path)]
        language = next((x.text("language") for x in matching if "language" in x), None)
        entry = next((x.text("entrypoint") for x in matching if "entrypoint" in x), stated)
        code = replace(code, language=language and language_of(language), entry=entry or None)
        found.append(JurySubmission(label, code, _expectation(path, rules, manifest)))
    return found


def _programs(files: dict[str, Entry]) -> Iterator[tuple[str, dict[str, Entry], bool]]:
    for folder, inside in programs_in(files).items():
        if folder in files:
            yield folder, inside, True
        else:
            for name, entries in programs_in(inside).items():
                yield f"{folder}/{name}", entries, name in inside


def _expectation(path: str, rules: Settings, manifest: Manifest) -> Expectation:
    folder = path.rpartition("/")[0]
    expectation, requirements = by_name(folder), []
    overridden = any(key in rules.table(folder) for key in _REQUIREMENT_KEYS[:2])
    if folder in _DEFAULTS and (overridden or manifest.is_2025 or folder == "brute_force"):
        permitted, required = map(frozenset, _DEFAULTS[folder])
        requirements = _requirements(
            rules.table(folder), Requirement(permitted=permitted, required=required)
        )
        expectation = Expectation(share=None if overridden else expectation.share)
    for glob in rules:
        if _pattern(glob, rules).match(path) and not (requirements and glob == folder):
            requirements += _requirements(rules.table(glob), None)
    label = expectation.label or next(filter(None, map(_summary, requirements)), None)
    return replace(
        expectation,
        label=label,
        tolerated=frozenset(_TOLERATED.get(folder, ())),
        is_official=folder in ("accepted", "wrong_answer", *_TOLERATED),
        requirements=tuple(requirements),
    )


def _requirements(table: Settings, default: Requirement | None) -> list[Requirement]:
    table.check_spelling((*_REQUIREMENT_KEYS, *_OTHER_KEYS))
    requirements = [_requirement(table, default or Requirement())]
    for glob in table:
        if glob not in (*_REQUIREMENT_KEYS, *_OTHER_KEYS) and table.is_table(glob):
            table.table(glob).check_spelling(_REQUIREMENT_KEYS)
            part = Requirement(tests=_pattern(glob, table), label=printable(glob))
            requirements.append(_requirement(table.table(glob), part))
    return [requirement for requirement in requirements if requirement != Requirement()]


def _requirement(table: Settings, base: Requirement) -> Requirement:
    if not any(key in table for key in _REQUIREMENT_KEYS):
        return base
    outcomes = {}
    for key in ("permitted", "required"):
        outcomes[key] = frozenset(table.words(key)) or getattr(base, key)
        if not outcomes[key] <= OUTCOMES:
            raise table.fault(key, "give a list of AC, WA, TLE and RTE")
    use = table.text("use_for_time_limit", "true").lower()
    if use not in ("true", "false", "lower", "upper"):
        raise table.fault("use_for_time_limit", "give true, false, lower or upper")
    score = table.numbers("score")
    if len(score) > 2:
        raise table.fault("score", "give one number, or the lowest and the highest")
    return replace(
        base,
        permitted=outcomes["permitted"] - ({"TLE"} if use == "lower" else set()),
        required=frozenset({"TLE"}) if use == "upper" else outcomes["required"],
        message=table.text("message"),
        score=(score[0], score[-1]) if score else None,
        times=use != "false",
        stated=True,
    )


def _summary(requirement: Requirement) -> str:
    outcomes = requirement.required if requirement.required != OUTCOMES else requirement.permitted
    text = " or ".join(sorted(outcomes)) if outcomes != OUTCOMES else ""
    return f"{text} in {requirement.label}" if text and requirement.label else text


def _pattern(glob: str, table: Settings) -> re.Pattern[str]:
    """Return what matches the paths that a glob names, and all that lies below them."""
    pattern, depth = "", 0
    for character in re.sub(r"\*+", "*", glob.rstrip("/")):
        depth += (character == "{") - (character == "}")
        special = {"*": "[^/]*", "{": "(?:", "}": ")", ",": "|" if depth else ","}
        pattern += special.get(character) or re.escape(character)
    if len(glob) < 500 and glob.count("*") <= 6 and glob.count("{") <= 6:
        with contextlib.suppress(re.error):
            return re.compile(rf"(?:{pattern})(?:/|\Z)")
    raise table.fault(glob, "write a glob with at most 6 stars and 6 pairs of braces")
